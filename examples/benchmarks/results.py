"""Measure the tables of the manual, and write them to docs/tables.

    python examples/benchmarks/results.py FOLDER                  # all: about an hour
    python examples/benchmarks/results.py FOLDER paper missing    # some
    python examples/benchmarks/results.py FOLDER --ours           # keep the other methods' lines

FOLDER holds the data sets that the manual's results page lists, as .npz files. Finished runs are
kept in build/runs.csv; delete it to measure them again.
"""

import argparse
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.preprocessing import scale

from pyod_ncmod import NCMOD, RCPMOD
from pyod_ncmod.benchmark import make_cases, run
from pyod_ncmod.benchmark._command import build
from pyod_ncmod.datasets import load_views

ROOT = Path(__file__).parents[2]

OURS = ["NCMOD", "RCPMOD"]
PRESETS = ["NCMOD.from_reference()", "NCMOD.from_paper()"]
RIVALS = ["MUVAD", "SCoNE", "MODGD", "SRLSP", "CC", "AP", "HOAD", "DMOD", "CRMOD", "MODDIS"]
PYOD = ["LOF", "KNN", "IForest", "OCSVM", "AutoEncoder(verbose=0)"]

PAPER = ["mnist", "reuters", "ttc"]
NATURAL = ["handwritten", "bdgp", "scene15", "landuse21", "reuters_multilingual"]
PARTIAL = ["bdgp", "scene15:0,1", "landuse21:1,2"]
ALL_MIXES, THREE_MIXES = (1, 2, 3, 4, 5, 6), (1, 4, 5)

# The means of lines M1 to M6 of the NCMOD paper's Tables 3 and 5, by the number of views.
IN_PAPER = ["OCSVM", "HOAD", "DMOD", "CRMOD", "MUVAD", "MODDIS", "NCMOD"]
PUBLISHED = {
    2: [0.634, 0.502, 0.290, 0.320, 0.868, 0.678, 0.890],
    3: [0.644, 0.500, 0.310, 0.324, 0.848, 0.684, 0.877],
}


def cases(protocol, data, mixes=THREE_MIXES, **options):
    folder = None if data is None else FOLDER
    return make_cases(protocol, data, folder=folder, seeds=[0], mixes=mixes, **options)


def is_wanted(spec):
    """The AutoEncoder always runs, since times are ratios to it."""
    return not ONLY_OURS or (spec.startswith((*OURS, "AutoEncoder")) and ".from_" not in spec)


def measure(specs, cases):
    """``specs`` lists detectors as the command line takes them, or is a dict that names them."""
    if isinstance(specs, list):
        specs = {spec.replace("(verbose=0)", ""): spec for spec in specs}
    detectors = {name: build(spec) for name, spec in specs.items() if is_wanted(spec)}
    runs = run(detectors, cases, output=ROOT / "build" / "runs.csv")
    if (failed := runs[runs["error"] != ""]).size:
        raise SystemExit(failed[["detector", "data", "error"]].to_string())
    return runs.assign(data=runs["data"].str.replace(r"(:\S+)? \dv", "", regex=True))


def pivot(runs, values="auc", columns="data"):
    return runs.pivot_table(values, "detector", columns, sort=False)


def overview(runs):
    """AUC by data set, then means over data sets."""
    table = pivot(runs)
    titles = {"auc": "mean", "f1": "F1", "auc_attribute": "attr.", "auc_class": "class"}
    for column, title in {**titles, "auc_class_attribute": "both"}.items():
        table[title] = pivot(runs, column).mean(axis=1)
    return table.sort_values("mean", ascending=False)


def save(name, table, keeps_others=False):
    table = table.rename_axis(index=None, columns=None)
    path = ROOT / "docs" / "tables" / f"{name}.csv"
    if ONLY_OURS and keeps_others:
        old = pd.read_csv(path, index_col=0)
        old.update(table)
        table = old.sort_values("mean", ascending=False) if "mean" in old else old
    table.to_csv(path, float_format="%.3f", na_rep="")
    print(f"\n{name}\n{table.round(3).to_string()}", flush=True)


def paper_cases(n_views):
    text = cases("paper", PAPER[1:], n_views=n_views)
    return chain(cases("paper", ["mnist"], ALL_MIXES, n_views=n_views), text)


def paper():
    times = {}
    for n_views in (2, 3):
        runs = measure(OURS + RIVALS + PYOD, paper_cases(n_views))
        table = overview(runs)
        table.insert(0, "published", pd.Series(PUBLISHED[n_views], IN_PAPER))
        save(f"paper-{n_views}-views", table, True)
        seconds = pivot(runs, "seconds")
        times |= (seconds.loc[OURS] / seconds.loc["AutoEncoder"]).add_suffix(f" {n_views}v")
    save("fit-time", pd.DataFrame(times).map("{:.2f}".format))


def slow():
    specs, runs = ["NCMOD", *PRESETS, "LDSR"], []
    for data, mixes, n_views in (
        (["mnist"], THREE_MIXES, 2),
        (["mnist"], [1], 3),
        (PAPER[1:], [1], 2),
    ):
        found = measure(specs, cases("paper", data, mixes, n_views=n_views))
        runs.append(found.assign(data=found["data"] + f" {n_views}v"))
    save("slow", overview(pd.concat(runs)).drop(columns=["attr.", "class", "both"]), True)


def natural():
    runs = measure(OURS + RIVALS + PYOD, cases("natural", NATURAL, (1, 5)))
    save("natural", overview(runs).rename(columns={"reuters_multilingual": "reuters5"}), True)


def unclustered():
    runs = measure(OURS + RIVALS + PYOD, cases("unclustered", None))
    save("unclustered", overview(runs).drop(columns="synthetic"), True)


def tables():
    specs, results = ["NCMOD", "NCMOD(views='auto')", "RCPMOD", "IForest", "KNN", "LOF"], {}
    for path in sorted(
        [*Path(FOLDER).glob("odds/*.npz"), *Path(FOLDER).glob("plain/*.npz")], key=lambda p: p.stem
    ):
        (X,), y = load_views(path.stem, path.parent)
        X, results[path.stem] = scale(X.astype(float)), {}
        for spec in specs:
            if "random_state" in (detector := build(spec)).get_params():
                detector.set_params(random_state=0)
            results[path.stem][spec] = roc_auc_score(y, detector.fit(X).decision_scores_)
    table = pd.DataFrame(results)
    save("tables", table.assign(mean=table.mean(axis=1)).T)


def ablation():
    weights = {k: v for k, v in NCMOD._default_parts.vectors.items() if k != "neighborhood"}
    learnt = {name: weights[name] for name in ("alignment", "reconstruction")}
    direct = {name: weight for name, weight in weights.items() if name not in learnt}
    specs = {
        "default": "NCMOD",
        "untrained networks": "NCMOD(epoch_num=0)",
        "parts for vectors": f"NCMOD(score_parts={weights})",
        "those without the networks'": f"NCMOD(epoch_num=0, score_parts={direct})",
        "the networks' alone": f"NCMOD(score_parts={learnt})",
        "AE only": "NCMOD(alpha=0, score_parts=['reconstruction'])",
        "NC only": "NCMOD(reconstruction_weight=0, score_parts=['alignment', 'distance'])",
    }
    both = chain(cases("paper", PAPER), cases("natural", NATURAL[:4], (1, 5)))
    table = pivot(measure(specs, both))
    save("ablation", table.assign(mean=table.mean(axis=1)))
    if ONLY_OURS:
        return
    specs = {
        "from_paper()": "NCMOD.from_paper()",
        "AE only": "NCMOD.from_paper(alpha=0, score_parts=['reconstruction'])",
        "NC only": "NCMOD.from_paper(reconstruction_weight=0, score_parts=['consensus'])",
    }
    runs = measure(specs, cases("paper", ["mnist"]))
    save(
        "ablation-printed",
        runs.groupby("detector", sort=False)[["auc", "f1"]].mean().rename(columns=str.upper),
    )


def sensitivity():
    for name, values in ("n_neighbors", [2, 4, 8, 16, 32]), ("alpha", [0, 0.1, 0.3, 1, 3, 10]):
        specs = {str(value): f"NCMOD({name}={value})" for value in values}
        save(f"ncmod-{name}", pivot(measure(specs, cases("paper", PAPER, (1, 5)))))


def missing():
    specs, runs = [*OURS, "KNN", "LOF", "IForest"], []
    for rate in (0, 0.15, 0.3, 0.45):
        found = measure(specs, cases("partial", [*PARTIAL, "handwritten"], [1], missing_rate=rate))
        names = found["data"].str.split().str[0] + ": " + found["detector"]
        runs.append(found.assign(detector=names, data=f"{rate:.0%} missing"))
    save("missing", pivot(pd.concat(runs)), True)


def rcpmod():
    off = ["contrastive_weight", "alignment_weight", "spreading_weight", "reconstruction_weight"]
    changes = [f"{name}=0" for name in off] + ["relation_transfer=False"]
    changes += [f"bank_size={size}" for size in (0, 20)] + [f"n_neighbors={k}" for k in (2, 16)]
    parts = {k: v for k, v in RCPMOD._default_parts.vectors.items() if k != "neighborhood"}
    specs = {
        change or "unchanged": f"RCPMOD(score_parts={parts}, {change})" for change in ["", *changes]
    }
    runs = measure(specs, cases("partial", PARTIAL, [4], missing_rate=0.3))
    table = pivot(runs.assign(data=runs["data"].str.split().str[0]))
    save("rcpmod", table.assign(mean=table.mean(axis=1)))


def explanations():
    kinds = []
    for case in chain(
        paper_cases(2), cases("paper", PAPER, [1], n_views=3), cases("natural", NATURAL, [1])
    ):
        rows = case.kind != "inlier"
        for cls in (NCMOD, RCPMOD):
            result = cls(random_state=0).fit(case.views).explain([v[rows] for v in case.views])
            accuracy = balanced_accuracy_score(case.kind[rows], result.kind)
            kinds.append({"detector": cls.__name__, "data": case.data, "accuracy": accuracy})
    save("kinds", pivot(pd.DataFrame(kinds), "accuracy").T)

    views, y = load_views("handwritten", FOLDER)
    blame = []
    for seed in range(3):
        rng, X = np.random.default_rng(seed), [view.copy() for view in views[:3]]
        rows, faulty = (
            rng.choice(len(y), len(y) // 20, replace=False),
            rng.integers(3, size=len(y) // 20),
        )
        for row, view in zip(rows, faulty, strict=True):
            X[view][row] = views[view][rng.choice(np.flatnonzero(y != y[row]))]
        for cls in (NCMOD, RCPMOD):
            suspects = cls(random_state=seed).fit(X).explain([v[rows] for v in X]).suspect_view
            blame.append(
                {
                    "detector": cls.__name__,
                    "data": f"seed {seed}",
                    "right": np.mean(suspects == faulty),
                }
            )
    save("suspects", pivot(pd.DataFrame(blame), "right"))


if __name__ == "__main__":
    accuracy = paper, slow, natural, unclustered, tables, missing
    jobs = {job.__name__: job for job in (*accuracy, ablation, sensitivity, rcpmod, explanations)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder")
    parser.add_argument("jobs", nargs="*", default=list(jobs), help=", ".join(jobs))
    parser.add_argument("--ours", action="store_true", help="measure only NCMOD and RCPMOD again")
    options = parser.parse_args()
    if set(options.jobs) - set(jobs):
        parser.error(f"choose from {list(jobs)}")
    FOLDER, ONLY_OURS = options.folder, options.ours
    for name in options.jobs:
        jobs[name]()
