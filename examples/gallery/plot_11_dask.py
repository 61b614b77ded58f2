"""
Dask
====

Fit on a sample, and score everything lazily. This runs on Dask's threads; with a ``Client``
open, the same code runs on its cluster.
"""

import dask.array as da
import matplotlib.pyplot as plt

from pyod_ncmod import NCMOD, distributed
from pyod_ncmod.datasets import make_multiview, plant_outliers

views, y = make_multiview(20_000, random_state=0)
data = plant_outliers(views, y, attribute=0.01, class_=0.01, class_attribute=0, random_state=0)
X = [da.from_array(data.views[0], (5000, -1)), da.from_array(data.views[1], (3000, -1))]

detector = distributed.fit(NCMOD(contamination=0.02, random_state=0), X, n_samples=1500)
scores = distributed.decision_function(detector, X)
print(scores)

# %%
scores = scores.compute()
groups = [scores[~data.is_outlier], scores[data.is_outlier]]
_, ax = plt.subplots(layout="constrained")
ax.hist(
    groups, 60, stacked=True, log=True, color=["#AAAAAA", "#0072B2"], label=["inliers", "planted"]
)
ax.set(xlabel="Outlier score", ylabel="Rows")
ax.legend(frameon=False)
