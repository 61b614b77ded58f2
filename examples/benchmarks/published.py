"""Jobs that compare the published methods on matrices."""

import pandas as pd
from bench import NATURAL, PAPER

OURS = ["NCMOD", "RCPMOD"]
RIVALS = ["MUVAD", "SCoNE", "MODGD", "SRLSP", "CC", "AP", "HOAD", "DMOD", "CRMOD", "MODDIS"]
PYOD = ["LOF", "KNN", "IForest", "OCSVM", "AutoEncoder(verbose=0)"]

# The means of lines M1 to M6 of the NCMOD paper's Tables 3 and 5, by the number of views.
IN_PAPER = ["OCSVM", "HOAD", "DMOD", "CRMOD", "MUVAD", "MODDIS", "NCMOD"]
PUBLISHED = {
    2: [0.634, 0.502, 0.290, 0.320, 0.868, 0.678, 0.890],
    3: [0.644, 0.500, 0.310, 0.324, 0.848, 0.684, 0.877],
}


def pivot(runs, values="auc", columns="data"):
    return runs.pivot_table(values, "detector", columns, sort=False).rename_axis(None)


def overview(runs):
    """AUC by data set, then means over data sets."""
    table = pivot(runs)
    table["mean"] = table.mean(axis=1)
    table["±"] = pivot(runs, columns="seed").std(axis=1)
    titles = {"f1": "F1", "auc_attribute": "attr.", "auc_class": "class"}
    for column, title in {**titles, "auc_class_attribute": "both"}.items():
        table[title] = pivot(runs, column).mean(axis=1)
    return table.sort_values("mean", ascending=False)


def compare(bench, cases):
    return overview(bench.measure(OURS + RIVALS + PYOD, cases))


def paper(bench):
    for n_views, mixes in (2, (1, 4, 5)), (3, (1, 5)):
        table = compare(bench, bench.cases("paper", PAPER, mixes, n_views=n_views))
        table.insert(0, "published", pd.Series(PUBLISHED[n_views], IN_PAPER))
        bench.save(f"paper-{n_views}-views", table)


def slow(bench):
    specs = ["NCMOD", "NCMOD.from_reference()", "NCMOD.from_paper()", "LDSR"]
    plan = [(["mnist"], (1, 4, 5), 2), (["mnist"], [1], 3), (PAPER[1:], [1], 2)]
    runs = []
    for data, mixes, n_views in plan:
        found = bench.measure(specs, bench.cases("paper", data, mixes, [0], n_views=n_views))
        runs.append(found.assign(data=found["data"] + f" {n_views}v"))
    bench.save("slow", overview(pd.concat(runs)).drop(columns=["±", "attr.", "class", "both"]))


def natural(bench):
    table = compare(bench, bench.cases("natural", NATURAL, (1, 5)))
    bench.save("natural", table.rename(columns={"reuters_multilingual": "reuters5"}))


def unclustered(bench):
    table = compare(bench, bench.cases("unclustered", None, (1, 5)))
    bench.save("unclustered", table.drop(columns="synthetic"))


def ablation(bench):
    specs = {
        "from_paper()": "NCMOD.from_paper()",
        "AE only": "NCMOD.from_paper(alpha=0, score_parts=['reconstruction'])",
        "NC only": "NCMOD.from_paper(reconstruction_weight=0, score_parts=['consensus'])",
    }
    runs = bench.measure(specs, bench.cases("paper", ["mnist"], seeds=[0]))
    means = runs.groupby("detector", sort=False)[["auc", "f1"]].mean()
    bench.save("ablation-printed", means.rename(columns=str.upper).rename_axis(None))


JOBS = paper, slow, natural, unclustered, ablation
