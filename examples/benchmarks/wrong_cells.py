"""The job that measures the checks of cells on the two dirty tables that Raha also gets."""

import zipfile

import numpy as np
import pandas as pd

from pyod_ncmod.audit import check_table


def measure(dirty, clean):
    """Return the precision, recall and F1 of a check's suspect cells."""
    is_wrong = (dirty != clean).to_numpy()
    cells = check_table(dirty.replace("", None)).cells()
    hits = is_wrong[cells.index, dirty.columns.get_indexer(cells["column"])]
    return {
        "precision": hits.mean() if len(hits) else np.nan,
        "recall": hits.sum() / is_wrong.sum(),
        "F1": 2 * hits.sum() / (len(hits) + is_wrong.sum()),
    }


def wrong_cells(bench):
    (path,) = bench.files("dirty/known.zip")
    lines = {}
    with zipfile.ZipFile(path) as archive:
        for name in "beers", "flights":
            dirty, clean = (
                pd.read_csv(archive.open(f"{name}/{kind}.csv"), dtype=str, na_filter=False)
                for kind in ("dirty", "clean")
            )
            lines[f"{name}, our checks"] = measure(dirty, clean.set_axis(dirty.columns, axis=1))
    bench.save("wrong-cells", pd.DataFrame(lines).T)
