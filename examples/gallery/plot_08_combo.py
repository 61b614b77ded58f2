"""
An ensemble through combo
=========================

NCMOD with IForest and LOF, on digits with all three kinds of outlier.
"""

import matplotlib.pyplot as plt
from pyod.models.iforest import IForest
from pyod.models.lof import LOF
from sklearn.metrics import roc_auc_score

from pyod_ncmod import NCMOD, MultiViewEnsemble
from pyod_ncmod.benchmark import make_cases

(case,) = make_cases("natural", ["digits"], seeds=[0], mixes=[4])
ensemble = MultiViewEnsemble([NCMOD(), IForest(), LOF()], weights=[3, 1, 1], random_state=0)
ensemble.fit(case.views)

aucs = {
    type(detector).__name__: roc_auc_score(case.kind != "inlier", detector.decision_scores_)
    for detector in [ensemble, *ensemble.estimators_]
}
_, ax = plt.subplots(figsize=(6, 3), layout="constrained")
ax.bar_label(ax.barh(list(aucs), list(aucs.values()), color="#0072B2"), fmt="%.3f", padding=3)
ax.set(xlabel="AUC", xlim=(0, 1.1))

# %%
# A single row scores as it does in a batch.
print(f"{ensemble.decision_function([view[:1] for view in case.views])[0]:.4f}")
print(f"{ensemble.decision_scores_[0]:.4f}")
