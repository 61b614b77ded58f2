"""Time and memory of NCMOD and RCPMOD, each beside a peer from the same run.

    python examples/benchmarks/performance.py                 # all but "cap"
    python examples/benchmarks/performance.py fit latency     # some
    python examples/benchmarks/performance.py cap --fashion FOLDER

Every measurement runs in a fresh process, so that its peak memory is its own. Linux or macOS.
"""

import argparse
import gzip
import resource
import sys
import tempfile
import time
import timeit
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from pyod.models.iforest import IForest
from pyod.models.lof import LOF
from scipy import sparse
from sklearn.metrics import roc_auc_score

from pyod_ncmod import NCMOD, RCPMOD
from pyod_ncmod.datasets import make_multiview, plant_outliers

OURS = (NCMOD, RCPMOD)


def alone(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_gb():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def dense_views(n_rows, n_views=2, width=64):
    return make_multiview(n_rows, [width] * n_views, n_clusters=10, n_factors=8, random_state=0)[0]


def sparse_views(n_rows, width=50_000, per_row=50):
    rng = np.random.default_rng(0)
    topics = rng.integers(20, size=(n_rows, 1))
    rows = np.repeat(np.arange(n_rows), per_row)
    views = []
    for _ in range(2):
        words = (topics * 2500 + rng.geometric(1 / 2000, (n_rows, per_row))) % width
        views.append(sparse.csr_array((np.ones(len(rows)), (rows, words.ravel())), (n_rows, width)))
    return views


def timed_fit(cls, make, *arguments):
    """Return seconds and peak memory. A small fit first keeps imports out of the time."""
    X, small = make(*arguments), dense_views(100)
    if cls not in OURS:
        X, small = np.hstack(X), np.hstack(small)
    cls().fit(small)
    start = time.perf_counter()
    cls().fit(X)
    return time.perf_counter() - start, peak_gb()


def fit(_):
    """100,000 and 1,000,000 rows, two views of 64 columns."""
    lof, _ = alone(timed_fit, LOF, dense_views, 100_000)
    print(f"LOF, 100,000 rows: {lof:.1f} s")
    for cls in OURS:
        small, _ = alone(timed_fit, cls, dense_views, 100_000)
        print(f"{cls.__name__}, 100,000 rows: {small:.1f} s = {small / lof:.2f} x LOF")
        large, peak = alone(timed_fit, cls, dense_views, 1_000_000)
        print(
            f"{cls.__name__}, 1,000,000 rows: {large:.1f} s = {large / small:.1f} x 100,000 rows; "
            f"peak {peak:.2f} GB for 1.02 GB of input"
        )


def text(_):
    """100,000 rows, two sparse views of 50,000 columns, 50 entries a row."""
    for cls in OURS:
        seconds, peak = alone(timed_fit, cls, sparse_views, 100_000)
        print(f"{cls.__name__}: {seconds:.1f} s, peak {peak:.2f} GB")


def views(_):
    """10,000 rows, 3 and 12 views of 32 columns."""
    for cls in OURS:
        few, many = (alone(timed_fit, cls, dense_views, 10_000, n, 32)[0] for n in (3, 12))
        print(f"{cls.__name__}: {few:.1f} s and {many:.1f} s = {many / few:.1f} x")


def latency(_):
    """One new row, with a model fitted on 10,000."""
    X = np.hstack(dense_views(10_001))
    detectors = [cls().fit(X[1:]) for cls in (IForest, *OURS)]
    times = np.median(
        [
            [timeit.timeit(lambda d=d: d.decision_function(X[:1]), number=20) for d in detectors]
            for _ in range(15)
        ],
        axis=0,
    )
    for detector, seconds in zip(detectors, times, strict=True):
        name = type(detector).__name__
        print(f"{name}: {seconds * 50:.2f} ms = {seconds / times[0]:.2f} x IForest")


def timed_scoring(cls, path, n_rows):
    X = np.load(path, mmap_mode="r")
    detector = cls().fit(X[:1000])
    tracemalloc.start()  # sees NumPy's arrays, but not the mapped pages that the system may drop
    start = time.perf_counter()
    scores = detector.decision_function(X[:n_rows])
    return time.perf_counter() - start, (tracemalloc.get_traced_memory()[1] - scores.nbytes) / 1e6


def mapped(_):
    """Score 100,000 and 1,000,000 memory-mapped rows, with a model fitted on 1,000."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.npy"
        np.save(path, np.hstack(dense_views(1_000_000)))
        for cls in OURS:
            for n_rows in (100_000, 1_000_000):
                seconds, extra = alone(timed_scoring, cls, path, n_rows)
                print(f"{cls.__name__}, {n_rows:,} rows: {seconds:.0f} s, {extra:.0f} MB extra")


def cap(options):
    """What max_samples costs on Fashion-MNIST's 60,000 training rows, with 15% outliers."""

    def read(name, offset):
        return np.frombuffer(gzip.decompress((options.fashion / name).read_bytes())[offset:], "u1")

    X = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)
    y = read("train-labels-idx1-ubyte.gz", 8)
    # All ten classes are inliers, so foreign rows are pictures turned on their side.
    foreign = X.reshape(-1, 28, 28).transpose(0, 2, 1).reshape(-1, 784)
    data = plant_outliers(np.hsplit(X, 2), y, foreign=np.hsplit(foreign, 2), random_state=0)
    for cls in OURS:
        for detector in (cls(random_state=0), cls(max_samples=None, random_state=0)):
            start = time.perf_counter()
            auc = roc_auc_score(data.is_outlier, detector.fit(data.views).decision_scores_)
            seconds = time.perf_counter() - start
            print(f"{cls.__name__}, max_samples={detector.max_samples}: {auc:.4f}, {seconds:.0f} s")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (fit, text, views, latency, mapped, cap)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", default=list(jobs)[:-1], help=", ".join(jobs))
    parser.add_argument("--fashion", type=Path, help="the folder of Fashion-MNIST's .gz files")
    options = parser.parse_args()
    if set(options.jobs) - set(jobs) or ("cap" in options.jobs and not options.fashion):
        parser.error(f"choose from {list(jobs)}; cap needs --fashion")
    for name in options.jobs:
        print(f"\n{name}: {jobs[name].__doc__}", flush=True)
        jobs[name](options)
