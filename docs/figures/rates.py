import matplotlib.pyplot as plt
import numpy as np

from pyod_ncmod import NCMOD
from pyod_ncmod.datasets import make_multiview, plant_outliers

LEVELS, RATES = np.geomspace(0.001, 0.2, 12), np.linspace(0.02, 0.4, 10)
SHARES = {"attribute": 0.02, "class_": 0.02, "class_attribute": 0.01}

figure, (left, right) = plt.subplots(1, 2, figsize=(7, 3.2), layout="constrained")
views, y = make_multiview(12_000, random_state=0)
clean, fresh = [view[:2000] for view in views], [view[2000:] for view in views]
dirty = plant_outliers(clean, y[:2000], **SHARES, random_state=0)
for label, X, style in ("clean", clean, "C0o-"), ("5% outliers", dirty.views, "C1s-"):
    detector = NCMOD(random_state=0).fit(X)
    observed = (detector.predict_pvalue(fresh)[:, None] <= LEVELS).mean(axis=0)
    left.loglog(LEVELS, np.where(observed, observed, np.nan), style, ms=4, label=label)
false = [1 - dirty.is_outlier[detector.select(fdr=rate)].mean() for rate in RATES]
right.plot(RATES, false, "C1s-", ms=4)
for ax, asked in (left, LEVELS), (right, RATES):
    ax.plot(asked, asked, "k--", lw=1)
left.set(title="predict_pvalue", xlabel="Level", ylabel="Fresh inliers below it")
right.set(title="select", xlabel="fdr", ylabel="False alarms among those chosen")
left.legend(title="Trained on 2,000 rows", frameon=False)
