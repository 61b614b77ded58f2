"""
Swapping into PyOD
==================

The protocol of PyOD's benchmark script, with one more detector: a 60/40 split, standardised
columns, and scores on the held-out rows. The outliers are a few rows of a class that is otherwise
left out, and no views are named.
"""

import numpy as np
import pandas as pd
from pyod.models.iforest import IForest
from pyod.models.lof import LOF
from pyod.utils.utility import standardizer
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from pyod_ncmod import NCMOD

results = {}
for name, load, rare in [("breast cancer", load_breast_cancer, 0), ("digits", load_digits, 8)]:
    X, classes = load(return_X_y=True)
    rng = np.random.RandomState(42)
    keep = (classes != rare) | (rng.random(len(X)) < 0.15)
    X, y = X[keep], classes[keep] == rare
    X_train, X_test, _, y_test = train_test_split(X, y, test_size=0.4, stratify=y, random_state=rng)
    X_train, X_test = standardizer(X_train, X_test)
    detectors = {
        "IForest": IForest(contamination=y.mean(), random_state=rng),
        "LOF": LOF(contamination=y.mean()),
        "NCMOD": NCMOD(contamination=y.mean(), random_state=rng),
    }
    results[name] = {
        label: roc_auc_score(y_test, detector.fit(X_train).decision_function(X_test))
        for label, detector in detectors.items()
    }

table = pd.DataFrame(results).T
print(table.round(3))
ax = table.plot.bar(rot=0, ylabel="Held-out AUC", color=["#AAAAAA", "#E69F00", "#0072B2"])
ax.legend(ncols=3, frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1))
