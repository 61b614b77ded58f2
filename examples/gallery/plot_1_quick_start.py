"""
Quick start
===========

Plant outliers in two views of scikit-learn's wine data, and find them.
"""

from sklearn.metrics import roc_auc_score

from pyod_ncmod import NCMOD, plotting
from pyod_ncmod.datasets import load_views, plant_outliers

data = plant_outliers(*load_views("wine"), random_state=0)
detector = NCMOD(contamination=0.15, random_state=0).fit(data.views)
print(f"AUC: {roc_auc_score(data.is_outlier, detector.decision_scores_):.3f}")
plotting.plot_scores(detector)

# %%
# The training loss, by epoch.
plotting.plot_training(detector)
