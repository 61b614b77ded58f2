"""
Wrongly joined records
======================

scikit-learn's breast cancer data has three groups of columns: the mean, the standard error and
the worst value of ten measurements. Suppose that they came from three tables, and that a faulty
join gave six samples the worst values of other samples.
"""

import numpy as np
from sklearn.datasets import load_breast_cancer

from pyod_ncmod import NCMOD, plotting

table = load_breast_cancer(as_frame=True).data
groups = {word: [name for name in table if word in name] for word in ("mean", "error", "worst")}

rows, others = np.random.default_rng(0).choice(len(table), (2, 6), replace=False)
table.loc[rows, groups["worst"]] = table.loc[others, groups["worst"]].to_numpy()

detector = NCMOD(views=groups, contamination=0.02, random_state=0).fit(table)
print("Wrongly joined:", np.sort(rows))
print("Flagged:       ", np.flatnonzero(detector.labels_))

# %%
# Every value is a real measurement, so no range check would notice. A wrong partner that happens
# to be similar stays hidden, and the data has some odd samples of its own.
explanation = detector.explain(table, n_neighbors=3, n_columns=2)
print(explanation.top(2))
plotting.plot_view_scores(explanation, n_rows=12)
