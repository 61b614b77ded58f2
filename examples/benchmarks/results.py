"""Measure the tables of the manual, and write them to docs/tables.

    pip install ".[benchmarks]"
    python examples/benchmarks/data.py FOLDER                         # once
    python examples/benchmarks/results.py FOLDER                      # all
    python examples/benchmarks/results.py FOLDER anomalies verdicts   # some

Finished runs are kept in build/runs. Delete it to measure them again, as after a change of code.
"""

import argparse
from pathlib import Path

import published
from anomalies import anomalies
from bench import Bench
from planted import planted
from verdicts import verdicts
from wrong_cells import wrong_cells

if __name__ == "__main__":
    own = anomalies, verdicts, planted, wrong_cells
    jobs = {job.__name__: job for job in (*own, *published.JOBS)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(jobs), help=", ".join(jobs))
    options = parser.parse_args()
    if set(options.jobs) - set(jobs):
        parser.error(f"choose from {list(jobs)}")
    for name in options.jobs:
        jobs[name](Bench(options.folder, name))
