"""Write fixtures of monitors and of verdicts: ``python tests/stored/write_layers.py NUMBER``.

The folder ``layers-N`` has models that were saved amid their work, and ``answers.npz`` what each
said as it went on. Those of a released format must never be written again.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from pyod_ncmod import NCMOD, Monitor, MultiViewEnsemble, save

sys.path.insert(0, str(Path(__file__).parents[1]))
from stored.write import TINY

CASES = ("detector", "ensemble", "monitor")
VIEWS = {"motor": ["speed", "current"], "pipe": ["flow", "level"]}


def readings():
    """The flow lags, the level wanders, and the current is off in two stretches."""
    rng = np.random.RandomState(0)
    load = np.convolve(rng.normal(size=709), np.ones(5), "valid")
    values = np.column_stack([load[5:], load[5:], load[:-5], rng.normal(size=700).cumsum()])
    values = values + rng.normal(0, 0.2, values.shape)
    values[np.r_[440:460, 590:620], 1] += 6
    times = pd.date_range("2024-03-01", periods=700, freq="min")
    return pd.DataFrame(values, times, [*VIEWS["motor"], *VIEWS["pipe"]])


def amid_work(name):
    log = readings()
    detector = NCMOD(views=VIEWS, **TINY)
    if name == "monitor":
        monitor = Monitor(detector).fit(log[:400])
        monitor.learn(log[400:500], monitor.alarms(log[400:500]).assign(verdict=1))
        monitor.update(log[500:600])
        return monitor
    if name == "ensemble":
        detector = MultiViewEnsemble([NCMOD(**TINY)], views=VIEWS, random_state=0)
    else:
        detector.set_params(max_samples=200)
    return detector.fit(log[:500]).learn(log[436:444], [0, 0, 0, 0, 1, 1, 1, 1])


def go_on(detector):
    later = readings()[600:]
    if isinstance(detector, Monitor):
        scores = detector.update(later)
        return {"scores": scores, "alarms": detector.alarms()[["rows", "severity"]].to_numpy()}
    scores = detector.decision_function(later)
    detector.learn(later[:2], [1, 0])
    return {"scores": scores, "training scores": detector.decision_scores_}


if __name__ == "__main__":
    folder = Path(__file__).with_name(f"layers-{sys.argv[1]}")
    folder.mkdir()
    saved = {}
    for name in CASES:
        detector = amid_work(name)
        save(detector, folder / f"{name}.model")
        saved |= {f"{name}.{key}": value for key, value in go_on(detector).items()}
    np.savez_compressed(folder / "answers.npz", **saved)
