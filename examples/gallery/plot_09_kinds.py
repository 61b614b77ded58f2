"""
Three kinds of outlier
======================

The top and bottom halves of a digit are two views. Some rows get the bottom of another digit
(class), some become a digit that the data does not otherwise hold (attribute), and some both.
"""

import matplotlib.pyplot as plt
import numpy as np

from pyod_ncmod import NCMOD, plotting
from pyod_ncmod.datasets import load_views, plant_outliers

views, y = load_views("digits")
data = plant_outliers(
    [view[y < 5] for view in views],
    y[y < 5],
    attribute=0.02,
    class_=0.02,
    class_attribute=0.02,
    foreign=[view[y >= 5] for view in views],
    random_state=0,
)
X = dict(zip(["top", "bottom"], data.views, strict=True))
detector = NCMOD(contamination=0.06, random_state=0).fit(X)
explanation = detector.explain(X)
plotting.plot_kinds(explanation)

# %%
# The strongest class outlier. Each half has close neighbours, but they are different digits.
worst = explanation[explanation.kind == "class"].top(1)
print(worst)
plotting.plot_neighbors(detector, X, worst.row[0], shapes=[(4, 8), (4, 8)])

# %%
# Whole digits make it plain: the row, and the nearest row by each of its halves.
rows = [worst.row[0], *worst.view_neighbors[0, :, 0]]
_, axes = plt.subplots(1, 3, figsize=(5, 2), layout="constrained")
for ax, row, title in zip(axes, rows, ["the row", "like its top", "like its bottom"], strict=True):
    ax.imshow(np.hstack(data.views)[row].reshape(8, 8), cmap="gray_r")
    ax.set(title=title, xticks=[], yticks=[])
