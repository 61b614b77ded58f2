"""Write the fixtures of a new format: ``python tests/stored/write.py NUMBER``.

Those of a released format must never be written again. Each file holds fitted detectors, and its
``.npz`` twin some training rows and new rows, with all that the detectors said about them.
"""

import contextlib
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from pyod_ncmod import NCMOD, RCPMOD, MultiViewEnsemble, save
from pyod_ncmod.audit import check_table
from pyod_ncmod.datasets import make_multiview, plant_outliers, remove_views

TINY = {"n_components": 3, "hidden_neuron_list": [4, 2], "n_folds": 2, "epoch_num": 4}
TINY |= {"device": "cpu", "random_state": 0}
UNUSUAL_PARTS = ["contrastive", "consensus", "distance", "rarity"]
N_NEW = 24


def planted(n_rows, widths, missing):
    views, y = make_multiview(n_rows + N_NEW, widths, noise=0.3, random_state=0)
    views = remove_views(views, missing, random_state=0)
    return np.hstack(plant_outliers(views, y, random_state=0).views)


def counts(n_rows):
    rng = np.random.default_rng(0)
    words = rng.dirichlet(np.full(400, 0.1), (2, 3))[:, rng.integers(3, size=n_rows + N_NEW)]
    return np.hstack(rng.poisson(20 * words)).astype(float)


def cases():
    """Yield a name, the detectors and their rows. The last ``N_NEW`` rows are not trained on."""
    yield "capped", [NCMOD(views=[2, 1], **TINY)], planted(4200, (2, 1), 0)
    detectors = [
        NCMOD(views=[2, 1], score_parts=UNUSUAL_PARTS, **TINY),
        RCPMOD(views=[2, 1], **TINY),
    ]
    yield "long", detectors, planted(2100, (2, 1), 0.2)
    named = {"views": {"left": ["c0", "c1"], "middle": ["c2"], "right": ["c3", "c4"]}, **TINY}
    presets = [NCMOD.from_paper, NCMOD.from_reference, RCPMOD.from_reference]
    yield (
        "frames",
        [make(**named) for make in (NCMOD, RCPMOD, *presets)],
        planted(300, (2, 1, 2), 0.3),
    )
    yield "sparse", [NCMOD(views=2, **TINY), RCPMOD(views=2, **TINY)], counts(100)
    members = [NCMOD(**TINY), RCPMOD(**TINY)]
    ensemble = MultiViewEnsemble(members, views=[2, 1], method="maximization", random_state=0)
    yield "ensemble", [ensemble], planted(300, (2, 1), 0.2)
    halves = {"left": ["number", "kind", "name"], "right": ["date", "flag", "alias"]}
    detectors = [NCMOD(views=halves, **TINY), NCMOD(views="auto", **TINY)]
    detectors.append(MultiViewEnsemble([RCPMOD(**TINY)], views=halves, random_state=0))
    yield "mixed", detectors, planted(120, (3, 3), 0)
    yield "many", [NCMOD(views=6, **TINY)], planted(100, (1,) * 6, 0.5)
    rng = np.random.default_rng(0)
    groups = rng.normal(size=(150, 4))[rng.integers(150, size=600)]
    yield "groups", [NCMOD(views=2, **TINY)], rng.normal(groups, 0.01)
    stated = [{"task": task, "views": halves} for task in ("cells", "join", "pairs")]
    detectors = [NCMOD(**params, **TINY) for params in (*stated, {"label": "kind"})]
    yield "tasks", detectors, planted(120, (3, 3), 0)
    yield "features", [NCMOD(views=[16, 2], **TINY)], planted(100, (16, 2), 0)
    encoded = {"views": [8, 8], "encoders": dict.fromkeys([0, 1], "precomputed")}
    labelled = {"views": [15, 1], "encoders": {0: "precomputed"}, "label": 1}
    X = rng.normal(np.tile(rng.normal(size=(100 + N_NEW, 8)), 2), 0.3)
    X[:, -1] = X[:, 0] > 0
    yield "embeddings", [NCMOD(**encoded, **TINY), NCMOD(**labelled, **TINY)], X


def mixed_table(X):
    """Turn six columns of numbers into all types, with blanks and a stray cell."""
    names = [f"item {a:.0f} lot {b:.0f} box" for a, b in 9 * X[:, [2, 5]]]
    table = pd.DataFrame(
        {
            "number": pd.Series(X[:, 0], dtype=object).mask(X[:, 1] > 1).mask(X[:, 4] > 1.5, "x"),
            "kind": np.array(["low", "mid", "high"])[np.digitize(X[:, 1], [-0.5, 0.5])],
            "name": names,
            "date": pd.to_datetime((1.7e9 + 3e7 * X[:, 3]).round(), unit="s", utc=True),
            "flag": X[:, 4] > 0,
            "alias": [f"{name.upper()}es" for name in names],
        }
    )
    return table.assign(kind=table["kind"].mask(X[:, 5] > 1))


def as_given(name, X):
    """Put the rows of a case into the container that the case is about."""
    if name in ("mixed", "tasks"):
        return mixed_table(X)
    if name == "frames":
        return pd.DataFrame(X).add_prefix("c")
    return sparse.csr_array(X) if name == "sparse" else X


def answers(detector, X, with_decisions=True):
    """Return the scores, and every field of the explanation, as arrays that need no pickle."""
    result = {"decision_function": detector.decision_function(X)}
    if not isinstance(detector, MultiViewEnsemble):
        explanation = detector.explain(X, n_neighbors=3, n_columns=2)
        fields = {k: v for k, v in vars(explanation).items() if k != "index" and k[0] != "_"}
        result |= {f"parts.{name}": values for name, values in fields.pop("parts").items()}
        result |= fields | {"columns": fields["columns"].astype(str)}
        with contextlib.suppress(ValueError):  # some models judge no cells
            cells = explanation.cells(2)
            result |= {"cells.column": cells["column"].to_numpy(str), "cells.score": cells["score"]}
    if with_decisions and getattr(detector, "n_folds", 2) > 1:
        result |= {"p_values": detector.predict_pvalue(X), "selected": detector.select()}
    return result


def write(name, detectors, X, number):
    path = Path(__file__).with_name(f"{name}-{number}.pkl")
    for detector in detectors:
        detector.fit(as_given(name, X[:-N_NEW]))
    with path.open("xb") as file:
        pickle.dump(detectors, file, protocol=4)
    if name == "mixed":
        save(detectors[0], path.with_suffix(".model"))
    X = X[-2 * N_NEW :]
    saved = {
        f"{index}.{field}": values
        for index, detector in enumerate(detectors)
        for field, values in answers(detector, as_given(name, X)).items()
    }
    np.savez_compressed(path.with_suffix(".npz"), X=X, **saved)


if __name__ == "__main__":
    for case in cases():
        write(*case, int(sys.argv[1]))
    check_table(mixed_table(planted(40, (3, 3), 0))[["kind", "date"]]).save(
        Path(__file__).with_name(f"check-{sys.argv[1]}.model")
    )
