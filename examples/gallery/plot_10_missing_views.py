"""
Missing views
=============

A third of the digits lose one half. They are scored on the half that is left, and the loss
does not count against them.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import roc_auc_score

from pyod_ncmod import RCPMOD
from pyod_ncmod.datasets import load_views, plant_outliers, remove_views

views, y = load_views("digits")
data = plant_outliers(remove_views(views, 1 / 3, random_state=0), y, random_state=0)
scores = RCPMOD(random_state=0).fit(data.views).decision_scores_
print(f"AUC: {roc_auc_score(data.is_outlier, scores):.3f}")

incomplete = np.isnan(np.hstack(data.views)).any(axis=1)
_, ax = plt.subplots(layout="constrained")
ax.ecdf(scores[~data.is_outlier & ~incomplete], label="complete inliers", color="#0072B2")
ax.ecdf(scores[~data.is_outlier & incomplete], label="incomplete inliers", color="#E69F00", ls="--")
ax.ecdf(scores[data.is_outlier], label="outliers", color="black", ls=":")
ax.set(xlabel="Outlier score", ylabel="Share of rows at or below")
ax.legend(frameon=False)
