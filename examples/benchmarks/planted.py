"""The job that measures NCMOD on planted faults, in matrices and in real tables."""

from itertools import chain

import numpy as np
import pandas as pd
from bench import NATURAL, PAPER, PARTIAL, SEEDS, cached
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import scale
from tables import TABLES, load

from pyod_ncmod import NCMOD
from pyod_ncmod.benchmark import Case, make_table_cases
from pyod_ncmod.datasets import load_views

FDR = 0.1
MISSING_RATES = (0, 0.3)
MATCHES_PER_LOOK_ALIKE = 20
# By fault: the parameters that state the task.
STATED = {
    "joins": {"task": "join"},
    "labels": {"label": "label"},
    "cells": {"task": "cells"},
    "matches": {"task": "pairs"},
}


def plain_cases(bench):
    """Yield standardised tables of numbers, with their own outliers."""
    for path in bench.files("plain/*.npz"):
        (X,), y = load_views(path.stem, path.parent)
        views = [scale(X.astype(float))]
        for seed in SEEDS:
            yield Case(path.stem, "plain", seed, views, np.where(y, "attribute", "inlier"))


def matrix_suites(bench):
    """Return the cases of each suite of matrices."""
    paper = [bench.cases("paper", PAPER, n_views=n_views) for n_views in (2, 3)]
    partial = [bench.cases("partial", PARTIAL, (1, 4), missing_rate=rate) for rate in MISSING_RATES]
    return {
        "paper": chain(*paper),
        "natural": bench.cases("natural", NATURAL),
        "partial": chain(*partial),
        "plain": plain_cases(bench),
    }


def table_cases():
    """Yield each case of wrong joins, labels or cells, and its input with nothing planted."""
    for name, table in TABLES.items():
        rows, views = load(table)
        for case in make_table_cases(rows, name=name, views=views, label=table.label, seeds=SEEDS):
            if isinstance(case.views, dict):
                yield case, {name: rows[view.columns] for name, view in case.views.items()}
            else:
                yield case, rows


def match_cases(bench):
    """Yield the matches of two sources among a few look-alikes. They have no clean form."""
    for path in bench.files("pairs/*.csv.gz"):
        pairs = pd.read_csv(path)
        right = pairs[pairs["match"] == 1]
        for seed in SEEDS:
            count = len(right) // MATCHES_PER_LOOK_ALIKE
            wrong = pairs[pairs["match"] == 0].sample(count, random_state=seed)
            rows = pd.concat([right, wrong]).sample(frac=1, random_state=seed, ignore_index=True)
            X = {side: rows.filter(regex=f"^{side}_") for side in ("left", "right")}
            kind = np.where(rows["match"], "inlier", "class")
            yield Case(path.name.split(".")[0], "matches", seed, X, kind), None


@cached
def judge(X, params):
    """Return the scores of the training rows, and which of them are selected."""
    detector = NCMOD(**params, random_state=0).fit(X)
    return detector.decision_scores_, detector.select(fdr=FDR)


def measure(case, clean):
    """Return the average precision of the score, and the precision and recall of ``select``."""
    is_wrong = case.kind != "inlier"
    scores, is_selected = judge(case.views, STATED[case.setting])
    if clean is not None:
        # A row that is selected with nothing planted may be a real fault.
        _, is_selected_anyway = judge(clean, STATED[case.setting])
        is_selected = is_selected & (is_wrong | ~is_selected_anyway)
    return {
        "AP": average_precision_score(is_wrong, scores),
        "precision": is_wrong[is_selected].mean() if is_selected.any() else np.nan,
        "recall": is_selected[is_wrong].mean(),
    }


def planted(bench):
    aucs = {
        suite: bench.measure(["NCMOD"], cases)["auc"].mean()
        for suite, cases in matrix_suites(bench).items()
    }
    runs = []
    for case, clean in chain(table_cases(), match_cases(bench)):
        runs.append({"fault": case.setting, **measure(case, clean)})
        if case.setting == "cells":
            scores, _ = judge(case.views, {})
            precision = average_precision_score(case.kind != "inlier", scores)
            runs.append({"fault": "cells with no task", "AP": precision})
    means = pd.DataFrame(runs).groupby("fault", sort=False).mean()
    bench.save("planted-matrices", pd.DataFrame({"AUC": aucs}))
    bench.save("planted-tables", means.rename_axis(None))
