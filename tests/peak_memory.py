"""Print how far the resident memory of this process rises during some jobs, as JSON."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import torch
from scipy import sparse

from pyod_ncmod import NCMOD, RCPMOD
from pyod_ncmod.datasets import make_multiview

POOL = ThreadPoolExecutor(1)  # one thread for all jobs: each new one gets memory of its own


def rise(function, *arguments):
    process = psutil.Process()
    before = peak = process.memory_info().rss
    job = POOL.submit(function, *arguments)
    while not job.done():
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.002)
    job.result()
    return max(peak, process.memory_info().rss) - before


if __name__ == "__main__":
    rng, path = np.random.default_rng(0), Path(sys.argv[1], "X.npy")
    np.save(path, np.hstack(make_multiview(800_000, random_state=0)[0]))
    X = np.load(path, mmap_mode="r")
    X.sum()  # the pages of the file are then resident, and no part of the rise
    detector = NCMOD(epoch_num=1, score_parts=["global_distance"], random_state=0).fit(X[:50])
    rise(detector.predict, X[:20_000])  # what a chunk needs is then at hand
    peaks = {"mapped": rise(detector.decision_function, X)}
    wide = [sparse.random_array((2000, 50_000), density=1e-3, rng=rng) for _ in range(2)]
    for cls in (NCMOD, RCPMOD):
        detector = cls(max_samples=1000, n_components=8, epoch_num=1, random_state=0)
        peaks[f"sparse {cls.__name__}"] = rise(detector.fit, wide)
    peaks["a tensor of 100 MB"] = rise(torch.ones, 25_000_000)
    print(json.dumps(peaks))
