"""Jobs that compare detectors on matrices."""

from itertools import chain

import pandas as pd
from bench import NATURAL, OURS, PAPER, PARTIAL, SEEDS, pivot, with_spread
from sklearn.preprocessing import scale

from pyod_ncmod.benchmark import Case
from pyod_ncmod.datasets import load_views

RIVALS = ["MUVAD", "SCoNE", "MODGD", "SRLSP", "CC", "AP", "HOAD", "DMOD", "CRMOD", "MODDIS"]
PYOD = ["LOF", "KNN", "IForest", "OCSVM", "AutoEncoder(verbose=0)"]

# The means of lines M1 to M6 of the NCMOD paper's Tables 3 and 5, by the number of views.
IN_PAPER = ["OCSVM", "HOAD", "DMOD", "CRMOD", "MUVAD", "MODDIS", "NCMOD"]
PUBLISHED = {
    2: [0.634, 0.502, 0.290, 0.320, 0.868, 0.678, 0.890],
    3: [0.644, 0.500, 0.310, 0.324, 0.848, 0.684, 0.877],
}


def overview(runs):
    """AUC by data set, then means over data sets."""
    table = pivot(runs)
    table["mean"], table["±"] = table.mean(axis=1), pivot(runs, columns="seed").std(axis=1)
    titles = {"f1": "F1", "auc_attribute": "attr.", "auc_class": "class"}
    for column, title in {**titles, "auc_class_attribute": "both"}.items():
        table[title] = pivot(runs, column).mean(axis=1)
    return table.sort_values("mean", ascending=False)


def compare(bench, cases):
    return overview(bench.measure(OURS + bench.rivals(RIVALS + PYOD), cases))


def paper(bench):
    for n_views, mixes in (2, (1, 4, 5)), (3, (1, 5)):
        table = compare(bench, bench.cases("paper", PAPER, mixes, n_views=n_views))
        table.insert(0, "published", pd.Series(PUBLISHED[n_views], IN_PAPER))
        bench.save(f"paper-{n_views}-views", table, True)


def slow(bench):
    specs = ["NCMOD", *bench.rivals(["NCMOD.from_reference()", "NCMOD.from_paper()", "LDSR"])]
    plan = [(["mnist"], (1, 4, 5), 2), (["mnist"], [1], 3), (PAPER[1:], [1], 2)]
    runs = []
    for data, mixes, n_views in plan:
        found = bench.measure(specs, bench.cases("paper", data, mixes, [0], n_views=n_views))
        runs.append(found.assign(data=found["data"] + f" {n_views}v"))
    bench.save(
        "slow", overview(pd.concat(runs)).drop(columns=["±", "attr.", "class", "both"]), True
    )


def natural(bench):
    table = compare(bench, bench.cases("natural", NATURAL, (1, 5)))
    bench.save("natural", table.rename(columns={"reuters_multilingual": "reuters5"}), True)


def unclustered(bench):
    table = compare(bench, bench.cases("unclustered", None, (1, 5)))
    bench.save("unclustered", table.drop(columns="synthetic"), True)


def plain(bench):
    def cases():
        paths = chain(bench.folder.glob("odds/*.npz"), bench.folder.glob("plain/*.npz"))
        for path in sorted(paths, key=lambda path: path.stem):
            (X,), y = load_views(path.stem, path.parent)
            table, kind = (
                pd.DataFrame(scale(X.astype(float))),
                pd.Series(["inlier", "attribute"])[y],
            )
            yield from (Case(path.stem, "plain", seed, table, kind.to_numpy()) for seed in SEEDS)

    runs = bench.measure(["NCMOD", "IForest", "KNN", "LOF"], cases())
    table = with_spread(pd.concat([runs, runs.assign(data="mean")]), "auc", "data", "detector", 3)
    bench.save("plain", table)


def missing(bench):
    specs, runs = [*OURS, "KNN", "LOF", "IForest"], []
    for rate in (0, 0.3, 0.45):
        cases = bench.cases("partial", [*PARTIAL, "handwritten"], [1], missing_rate=rate)
        runs.append(bench.measure(specs, cases).assign(data=f"{rate:.0%} missing"))
    bench.save("missing", with_spread(pd.concat(runs), "auc", "detector", "data", 3))


def speed(bench):
    """Run it alone."""
    times = {}
    for n_views in (2, 3):
        cases = bench.cases("paper", PAPER, [1], n_views=n_views)
        seconds = pivot(bench.measure([*OURS, PYOD[-1]], cases), "seconds").add_suffix(
            f" {n_views}v"
        )
        times |= seconds
    table = pd.DataFrame(times).assign(all=lambda table: table.sum(axis=1))
    bench.save("fit-time", (table.loc[OURS] / table.loc["AutoEncoder"]).map("{:.2f}".format))


JOBS = paper, slow, natural, unclustered, plain, missing, speed
