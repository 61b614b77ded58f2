"""Write a fixture of each further kind of model: ``python tests/stored/write_kinds.py NUMBER``.

With those of ``write.py``, they hold every detector, task, score part and stored record. The folder
``kinds-N`` has a model file for each case, and ``answers.npz`` what they said of their last rows.
Those of a released format must never be written again.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from pyod_ncmod import NCMOD, RCPMOD, MultiViewEnsemble, baselines, save

sys.path.insert(0, str(Path(__file__).parents[1]))
from stored.write import N_NEW, TINY, answers, counts, planted

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
NEEDS_ENCODER = ("named encoder",)


def shifts():
    """Times of day, amounts with a unit, a code for a blank, rounding noise and a private note."""
    rng = np.random.default_rng(0)
    start = rng.uniform(20, 26, 120)
    hours = rng.integers(1, 9, 120)

    def clock(values):
        return pd.to_datetime(values % 24, unit="h").strftime("%H:%M")

    return pd.DataFrame(
        {
            "start": clock(start),
            "end": clock(start + hours),
            "pay": [f"${15 * n + rng.random():.2f}" for n in hours],
            "load": [f"{40 * n + rng.integers(9)} kg" for n in hours],
            "depth": np.where(np.arange(120) % 30, start.round(2), -999999),
            "rate": [sum([0.1] * n) / n * (1 + n % 2) for n in hours],
            "team": np.where(hours > 4, "long", "short"),
            "note": [f"call {number}" for number in rng.integers(10**6, size=120)],
        }
    )


def groups(n_rows, n_groups, width):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(n_groups, width))
    return rng.normal(centres[rng.integers(n_groups, size=n_rows)], 0.01)


def twins():
    rng = np.random.default_rng(0)
    return rng.normal(np.tile(rng.normal(size=(100, 16)), 2), 0.3)


def notes():
    rng = np.random.default_rng(0)
    words = {"food": ["soup", "bread", "rice", "tea"], "sport": ["goal", "race", "team", "cup"]}
    topics = rng.choice(list(words), 70)
    texts = [f"A note on {' and '.join(rng.choice(words[topic], 3))}" for topic in topics]
    return pd.DataFrame({"note": texts, "topic": topics})


def cases():
    """Yield a name, a detector and its rows. The last ``N_NEW`` rows are not trained on."""
    private = {"column_types": {"note": "ignored"}, **TINY}
    yield "shifts", NCMOD(views="auto", **private), shifts()
    halves = {"times": ["start", "end", "team"], "rest": ["pay", "load", "depth", "rate", "note"]}
    yield "label in a view", NCMOD(views=halves, label="team", **private), shifts()
    narrow, wide = planted(80, (3, 3), 0), planted(80, (16, 2), 0)
    yield "rows", NCMOD(task="rows", **TINY), narrow
    yield "one view", NCMOD(views=1, **TINY), narrow
    yield "RCPMOD of a table", RCPMOD(**TINY), narrow
    yield "unscaled", NCMOD(views=2, preprocessing=False, **TINY), narrow
    yield "joined features", NCMOD(views=[16, 2], task="join", **TINY), wide
    yield "RCPMOD of features", RCPMOD(views=[16, 2], **TINY), wide
    yield "joined counts", NCMOD(views=2, task="pairs", **TINY), counts(60)
    yield "noticed embeddings", NCMOD(views=2, **TINY), twins()
    yield "paired embeddings", NCMOD(views=2, task="pairs", **TINY), twins()
    yield "RCPMOD of embeddings", RCPMOD(views=2, **TINY), twins()
    few_compared = NCMOD(views=2, score_parts=["neighborhood", "residual", "alignment"], **TINY)
    yield "few compared", few_compared, groups(20_000, 4, 2)
    yield "named encoder", NCMOD(label="topic", encoders={"note": ENCODER}, **TINY), notes()
    members = [NCMOD(**TINY), baselines.SCoNE()]
    yield "ensemble", MultiViewEnsemble(members, views=2, random_state=0), narrow
    for name in baselines.__all__:
        yield name, getattr(baselines, name)(views=2), planted(40, (3, 3), 0)


def last_answers(detector, X):
    if isinstance(detector, NCMOD | RCPMOD):
        return answers(detector, X[-2 * N_NEW :])
    return {"decision_function": detector.decision_function(X[:-N_NEW])}


if __name__ == "__main__":
    folder = Path(__file__).with_name(f"kinds-{sys.argv[1]}")
    folder.mkdir()
    saved = {}
    for name, detector, X in cases():
        save(detector.fit(X[:-N_NEW]), folder / f"{name.replace(' ', '-')}.model")
        saved |= {f"{name}.{key}": value for key, value in last_answers(detector, X).items()}
    save(NCMOD(task="join", n_neighbors=5), folder / "unfitted.model")
    np.savez_compressed(folder / "answers.npz", **saved)
