"""Time and memory of NCMOD and RCPMOD, each beside a peer from the same run.

    python examples/benchmarks/performance.py                 # all
    python examples/benchmarks/performance.py fit latency     # some

Every measurement runs in a fresh process, so that its peak memory is its own. Linux or macOS.
"""

import argparse
import resource
import signal
import sys
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from pyod.models.iforest import IForest
from scipy import sparse
from sklearn.metrics import average_precision_score

from pyod_ncmod import NCMOD, RCPMOD, audit
from pyod_ncmod.datasets import make_multiview, make_shop

OURS = (NCMOD, RCPMOD)


def alone(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_gb():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def dense_views(n_rows, n_views=2, width=64):
    return make_multiview(n_rows, [width] * n_views, n_clusters=10, n_factors=8, random_state=0)[0]


def one_matrix(n_rows):
    return np.hstack(dense_views(n_rows))


def sparse_views(n_rows, width=50_000, per_row=50):
    rng = np.random.default_rng(0)
    topics = rng.integers(20, size=(n_rows, 1))
    rows = np.repeat(np.arange(n_rows), per_row)
    views = []
    for _ in range(2):
        words = (topics * 2500 + rng.geometric(1 / 2000, (n_rows, per_row))) % width
        views.append(sparse.csr_array((np.ones(len(rows)), (rows, words.ravel())), (n_rows, width)))
    return views


def mixed_views(n_rows):
    """Twenty columns of numbers, categories and dates, some of them with blanks."""
    orders, products = make_shop(n_rows, 3000, random_state=0)
    table, rng = orders.merge(products).drop(columns=["order_id", "sku"]), np.random.default_rng(0)
    for index in range(8):
        table[f"x{index}"] = table[["paid", "kilos"][index % 2]] * rng.lognormal(0, 0.3, n_rows)
    for index in range(3):
        table[f"c{index}"] = np.array(list("abcdefghijkl"))[rng.integers(12, size=n_rows)]
    return [table.iloc[:, ::2], table.iloc[:, 1::2]]


def narrow_views(n_rows, n_views, missing=0.0):
    views, rng = dense_views(n_rows, n_views, 2), np.random.default_rng(0)
    return [np.where(rng.random((n_rows, 1)) < missing, np.nan, view) for view in views]


def side_by_side(views):
    if isinstance(views[0], np.ndarray):
        return np.hstack(views)
    table = pd.concat(views, axis=1).drop(columns="title").astype({"placed": "int64"})
    return pd.get_dummies(table, dtype=float).fillna(0).to_numpy()


def timed_fit(cls, make, *arguments):
    """Return seconds and peak memory. A small fit first keeps imports out of the time."""
    X, prepare = make(*arguments), (lambda views: views) if cls in OURS else side_by_side
    cls().fit(prepare(dense_views(100)))
    start = time.perf_counter()
    cls().fit(prepare(X))
    return time.perf_counter() - start, peak_gb()


def fit_from_file(path):
    """Return seconds, and the memory beyond the data. Making the data would raise the peak."""
    X = list(np.load(path))
    NCMOD().fit(dense_views(100))
    start = time.perf_counter()
    NCMOD().fit(X)
    return time.perf_counter() - start, peak_gb() - sum(view.nbytes for view in X) / 1e9


def save_views(path, n_rows):
    np.save(path, dense_views(n_rows))


def longest_wait(make, n_rows):
    """Python hears Ctrl-C only between its calls, as it hears this timer."""
    X, heard = make(n_rows), []
    NCMOD().fit(dense_views(100))
    signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    NCMOD().fit(X)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return np.diff(heard).max()


def fit():
    """100,000 and 1,000,000 rows, two views of 64 columns."""
    cases = {"IForest": (IForest, dense_views), "NCMOD": (NCMOD, dense_views)}
    cases |= {"NCMOD, one matrix": (NCMOD, one_matrix), "RCPMOD": (RCPMOD, dense_views)}
    rounds = [[alone(timed_fit, *case, 100_000)[0] for case in cases.values()] for _ in range(3)]
    times = dict(zip(cases, np.median(rounds, axis=0), strict=True))
    for name, seconds in times.items():
        print(f"{name}: {seconds:.1f} s = {seconds / times['IForest']:.1f} x IForest")
    with TemporaryDirectory() as folder:
        alone(save_views, path := f"{folder}/views.npy", 1_000_000)
        large, extra = alone(fit_from_file, path)
    print(
        f"NCMOD, 1,000,000 rows: {large:.1f} s = {large / times['NCMOD']:.1f} x 100,000 rows; "
        f"peak {extra:.2f} GB beyond the data, libraries included"
    )


def mixed():
    """1,000,000 rows of a mixed table of 20 columns, in two views."""
    forest, _ = alone(timed_fit, IForest, mixed_views, 1_000_000)
    seconds, peak = alone(timed_fit, NCMOD, mixed_views, 1_000_000)
    print(f"NCMOD: {seconds:.0f} s = {seconds / forest:.1f} x one-hot IForest; peak {peak:.2f} GB")


def text():
    """100,000 rows, two sparse views of 50,000 columns, 50 entries a row."""
    for cls in OURS:
        seconds, peak = alone(timed_fit, cls, sparse_views, 100_000)
        print(f"{cls.__name__}: {seconds:.1f} s, peak {peak:.2f} GB")


def views():
    """10,000 rows in 10 and 30 views of 2 columns, and with a tenth of the 30 missing."""
    (few, _), (many, peak), (holed, _) = (
        alone(timed_fit, NCMOD, narrow_views, 10_000, *case) for case in [(10,), (30,), (30, 0.1)]
    )
    print(f"NCMOD, 30 views: {many:.1f} s = {many / few:.1f} x 10 views; peak {peak:.2f} GB")
    print(f"NCMOD, missing views: {holed / many:.1f} x complete ones")


def groups():
    """Average precision on 2% of mismatched rows, among many tight groups."""
    rng = np.random.default_rng(0)
    for n_rows, n_groups in (4000, 40), (50_000, 500), (50_000, 2000):
        first = rng.integers(n_groups, size=n_rows)
        second = np.where(rng.random(n_rows) < 0.02, rng.permutation(first), first)
        X = [rng.normal(rng.normal(size=(n_groups, 32))[group], 0.3) for group in (first, second)]
        for cls in OURS:
            scores = cls(random_state=0).fit(X).decision_scores_
            precision = average_precision_score(first != second, scores)
            print(f"{cls.__name__}, {n_rows:,} rows in {n_groups} groups: {precision:.2f}")


def interrupt():
    """The longest that Ctrl-C can go unheard in a fit of 100,000 rows."""
    for make in dense_views, mixed_views:
        print(f"NCMOD, {make.__name__}: {alone(longest_wait, make, 100_000):.2f} s")


def latency():
    """One new row of 16 and of 128 columns, with a model fitted on 10,000."""
    for width in 8, 64:
        X = np.hstack(dense_views(10_001, width=width))
        detectors = [cls().fit(X[1:]) for cls in (IForest, *OURS)]
        calls = [partial(detector.decision_function, X[:1]) for detector in detectors]
        times = np.median([[timeit.timeit(c, number=10) for c in calls] for _ in range(7)], axis=0)
        for detector, seconds in zip(detectors, times, strict=True):
            name = f"{type(detector).__name__}, {2 * width} columns"
            print(f"{name}: {seconds * 100:.1f} ms = {seconds / times[0]:.1f} x IForest")


def cluster():
    """A stored check over Parquet files of 100,000 rows each, on two workers of one thread."""
    import dask.dataframe as dd
    from dask.distributed import Client

    from pyod_ncmod import distributed

    def table(seed):
        orders = make_shop(100_000, 40, random_state=0)[0]
        rng = np.random.default_rng(seed)
        paid = orders["paid"] * np.where(rng.random(len(orders)) < 1e-4, 1000, 1)
        return orders.assign(paid=paid * rng.normal(1, 0.01, len(orders))).drop(columns="order_id")

    with TemporaryDirectory() as folder:
        audit.check_table(table(100)[:20_000]).save(model := f"{folder}/check.model")
        checker, files = audit.load(model), [f"{folder}/{n:03}.parquet" for n in range(100)]
        for seed, file in enumerate(files):
            table(seed).to_parquet(file)
        for some in files[:10], files:
            with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
                start = time.perf_counter()
                result = distributed.check(checker, dd.read_parquet(some))
                seconds, peak = time.perf_counter() - start, max(client.run(peak_gb).values())
            print(
                f"{result.n_rows:,} rows: {seconds:.0f} s, {len(result.findings):,} findings, "
                f"peak {peak:.2f} GB in a worker"
            )
            if len(some) < len(files):
                local = alone(local_findings, model, some)
                print("The same as one local run:", local.index.equals(result.findings.index))


def local_findings(model, files):
    return audit.load(model).check(pd.read_parquet(files)).findings()


if __name__ == "__main__":
    of_fits = fit, mixed, text, views, groups, interrupt
    jobs = {job.__name__: job for job in (*of_fits, latency, cluster)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", default=list(jobs), help=", ".join(jobs))
    if set(names := parser.parse_args().jobs) - set(jobs):
        parser.error(f"choose from {list(jobs)}")
    for name in names:
        print(f"\n{name}: {jobs[name].__doc__}", flush=True)
        jobs[name]()
