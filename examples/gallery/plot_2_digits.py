"""
Digits with mismatched halves
=============================

The top and bottom halves of a digit are two views. Some rows get the bottom of another digit
(class), some become a digit that the data does not otherwise hold (attribute), and some both.
"""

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
