"""Write the fixtures of a new format. Those of a released format must never be written again."""

import pickle
from pathlib import Path

import numpy as np

from pyod_ncmod import NCMOD, RCPMOD, MultiViewEnsemble
from pyod_ncmod._evidence import PARTS
from pyod_ncmod._storage import FORMAT
from pyod_ncmod.datasets import make_multiview, remove_views

if __name__ == "__main__":
    views, _ = make_multiview(70, (3, 2, 300), random_state=0)
    views[2] = (views[2] > np.quantile(views[2], 0.95)) * 1.0  # sparse counts
    X = np.hstack(remove_views(views, 0.2, random_state=0))
    tiny = {"n_components": 3, "hidden_neuron_list": [4, 2], "n_folds": 2, "epoch_num": 4}
    common = {"views": [3, 2, 300], "random_state": 0}
    members = [NCMOD(score_parts=PARTS, **tiny), NCMOD(score_fusion="sum", **tiny)]
    for detector in (
        NCMOD(**tiny, **common),
        RCPMOD(**tiny, **common),
        MultiViewEnsemble(members, **common),
    ):
        path = Path(__file__).with_name(f"{type(detector).__name__}-{FORMAT}.pkl")
        with path.open("xb") as file:
            pickle.dump(detector.fit(X[:60]), file, protocol=4)
        np.savez_compressed(path.with_suffix(".npz"), X=X, scores=detector.decision_function(X))
