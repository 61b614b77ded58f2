"""``python -m pyod_ncmod.demo``: NCMOD beside LOF and IForest, on scikit-learn's digits."""

from __future__ import annotations

from pyod.models.iforest import IForest
from pyod.models.lof import LOF

from . import NCMOD
from .benchmark import make_cases, run, summarize


def main() -> None:
    print(
        "Handwritten digits, with the top and bottom halves as two views. 15% of the rows are\n"
        "made outliers: an unseen digit (attribute), halves of two digits (class), or both.\n"
    )
    cases = make_cases("natural", ["digits"], seeds=[0])
    print(summarize(run([NCMOD(), LOF(), IForest()], cases, verbose=0)))


if __name__ == "__main__":
    main()
