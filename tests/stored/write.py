"""Write the fixtures of a new format. Those of a released format must never be written again."""

import pickle
from pathlib import Path

import numpy as np

from pyod_ncmod import NCMOD, RCPMOD, MultiViewEnsemble, baselines
from pyod_ncmod._evidence import PARTS
from pyod_ncmod._storage import FORMAT
from pyod_ncmod.datasets import make_multiview, remove_views


def write(name, detectors, X):
    """Fit on the first 60 rows, and keep the scores of all."""
    path = Path(__file__).with_name(f"{name}-{FORMAT}.pkl")
    with path.open("xb") as file:
        pickle.dump([detector.fit(X[:60]) for detector in detectors], file, protocol=4)
    scores = [detector.decision_function(X) for detector in detectors]
    np.savez_compressed(path.with_suffix(".npz"), X=X, scores=scores)


if __name__ == "__main__":
    views, _ = make_multiview(70, (3, 2, 260), random_state=0)
    views[2] = (views[2] > np.quantile(views[2], 0.95)) * 1.0  # sparse counts
    X = np.hstack(remove_views(views, 0.2, random_state=0))
    tiny = {"n_components": 3, "hidden_neuron_list": [4, 2], "n_folds": 2, "epoch_num": 4}
    tiny |= {"device": "cpu", "random_state": 0}
    named = {"views": {"a": range(3), "b": range(3, 5), "c": range(5, 265)}, **tiny}
    write(
        "NCMOD", [NCMOD(**named), NCMOD(score_parts=PARTS, **named), NCMOD.from_paper(**named)], X
    )
    write("RCPMOD", [RCPMOD(**named), RCPMOD.from_reference(**named)], X)
    members = [NCMOD(**tiny), RCPMOD(**tiny)]
    X = np.hstack(remove_views(views[:2], 0.2, random_state=0))
    write("MultiViewEnsemble", [MultiViewEnsemble(members, views=[3, 2], random_state=0)], X)
    write("baselines", [getattr(baselines, name)() for name in baselines.__all__], views[0][:60])
