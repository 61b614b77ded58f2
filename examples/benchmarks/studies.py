"""Jobs that take NCMOD and RCPMOD apart, on one seed."""

from itertools import chain

import numpy as np
import pandas as pd
from bench import NATURAL, PAPER, PARTIAL, pivot
from sklearn.metrics import balanced_accuracy_score

from pyod_ncmod import NCMOD, RCPMOD
from pyod_ncmod._scores.registry import needs_networks
from pyod_ncmod.datasets import load_views, make_multiview


def cases(bench, *arguments, **options):
    return bench.cases(*arguments, seeds=[0], **options)


def default_parts():
    """Return the parts that NCMOD runs on any two views of numbers, with their weights."""
    views, _ = make_multiview(100, (300, 200), random_state=0)
    return NCMOD(epoch_num=0, random_state=0).fit(views).plan_.weights


def ablation(bench):
    weights = default_parts()
    learnt = {name: weight for name, weight in weights.items() if needs_networks(name)}
    direct = {name: weight for name, weight in weights.items() if name not in learnt}
    specs = {
        "default": "NCMOD",
        "untrained networks": "NCMOD(epoch_num=0)",
        "without the networks' parts": f"NCMOD(epoch_num=0, score_parts={direct})",
        "the networks' parts alone": f"NCMOD(score_parts={learnt})",
        "AE only": "NCMOD(alpha=0, score_parts=['reconstruction'])",
        "NC only": "NCMOD(reconstruction_weight=0, score_parts=['alignment', 'distance'])",
    }
    both = chain(cases(bench, "paper", PAPER), cases(bench, "natural", NATURAL[:4], (1, 5)))
    table = pivot(bench.measure(specs, both))
    bench.save("ablation", table.assign(mean=table.mean(axis=1)))
    if bench.only_ours:
        return
    specs = {
        "from_paper()": "NCMOD.from_paper()",
        "AE only": "NCMOD.from_paper(alpha=0, score_parts=['reconstruction'])",
        "NC only": "NCMOD.from_paper(reconstruction_weight=0, score_parts=['consensus'])",
    }
    runs = bench.measure(specs, cases(bench, "paper", ["mnist"]))
    bench.save(
        "ablation-printed",
        runs.groupby("detector", sort=False)[["auc", "f1"]].mean().rename(columns=str.upper),
    )


def sensitivity(bench):
    for name, values in ("n_neighbors", [2, 4, 8, 16, 32]), ("alpha", [0, 0.1, 0.3, 1, 3, 10]):
        specs = {str(value): f"NCMOD({name}={value})" for value in values}
        bench.save(
            f"ncmod-{name}", pivot(bench.measure(specs, cases(bench, "paper", PAPER, (1, 5))))
        )


def rcpmod(bench):
    off = ["contrastive_weight", "alignment_weight", "spreading_weight", "reconstruction_weight"]
    changes = [f"{name}=0" for name in off] + ["relation_transfer=False"]
    changes += [f"bank_size={size}" for size in (0, 20)] + [f"n_neighbors={k}" for k in (2, 16)]
    specs = {change or "unchanged": f"RCPMOD({change})" for change in ["", *changes]}
    runs = bench.measure(specs, cases(bench, "partial", PARTIAL, [4], missing_rate=0.3))
    table = pivot(runs.assign(data=runs["data"].str.split().str[0]))
    bench.save("rcpmod", table.assign(mean=table.mean(axis=1)))


def explanations(bench):
    kinds = []
    for case in chain(
        cases(bench, "paper", PAPER),
        cases(bench, "paper", PAPER, [1], n_views=3),
        cases(bench, "natural", NATURAL, [1]),
    ):
        rows = case.kind != "inlier"
        for cls in (NCMOD, RCPMOD):
            result = cls(random_state=0).fit(case.views).explain([v[rows] for v in case.views])
            accuracy = balanced_accuracy_score(case.kind[rows], result.kind)
            kinds.append({"detector": cls.__name__, "data": case.data, "accuracy": accuracy})
    bench.save("kinds", pivot(pd.DataFrame(kinds), "accuracy").T)

    views, y = load_views("handwritten", bench.folder)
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
    bench.save("suspects", pivot(pd.DataFrame(blame), "right"))


JOBS = ablation, sensitivity, rcpmod, explanations
