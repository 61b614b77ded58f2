"""The job that measures NCMOD and simple rivals on real anomalies."""

import time
from typing import NamedTuple

import numpy as np
import pandas as pd
from anomaly_sets import TRAINING, TRUTH
from bench import cached
from pyod.models.iforest import IForest
from pyod.models.knn import KNN
from scipy.linalg import cholesky, solve_triangular
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.covariance import ShrunkCovariance
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from pyod_ncmod import NCMOD, Monitor

EVENTS = ("defects", "network", "records")
MACHINES = ("pumps", "servers", "water")
CONTAMINATION = 0.01
SHRINKAGE = 0.001  # just enough to invert the covariance of constant and one-hot columns


class AnomalySet(NamedTuple):
    """Rows to learn from, and later rows with their truth."""

    family: str
    training: pd.DataFrame
    later: pd.DataFrame
    is_anomaly: np.ndarray


class Mahalanobis(BaseEstimator):
    """The Mahalanobis distance from the mean, with PyOD's names."""

    def fit(self, X):
        fitted = ShrunkCovariance(shrinkage=SHRINKAGE, store_precision=False).fit(X)
        self.mean_ = fitted.location_
        self.root_ = cholesky(fitted.covariance_, lower=True)
        self.decision_scores_ = self.decision_function(X)
        self.threshold_ = np.quantile(self.decision_scores_, 1 - CONTAMINATION)
        return self

    def decision_function(self, X):
        return np.linalg.norm(solve_triangular(self.root_, (X - self.mean_).T, lower=True), axis=0)


RIVALS = {
    "KNN": KNN(contamination=CONTAMINATION),
    "IForest": IForest(contamination=CONTAMINATION, random_state=0),
    "Mahalanobis": Mahalanobis(),
}
DETECTORS = {
    "NCMOD": NCMOD(contamination=CONTAMINATION, random_state=0),
    "Monitor": Monitor(NCMOD(random_state=0), contamination=CONTAMINATION),
    **RIVALS,
}


def read_sets(bench, families):
    """Yield each ``AnomalySet`` of some families."""
    for family in families:
        for path in bench.files(f"anomalies/{family}/*.parquet"):
            table = pd.read_parquet(path)
            is_later = table[TRUTH] != TRAINING
            rows = table.filter(regex="^[^_]")
            is_anomaly = table[TRUTH][is_later].to_numpy(bool)
            yield AnomalySet(family, rows[~is_later], rows[is_later], is_anomaly)


def as_views(table):
    """Return the views that the names of the columns state, or else the table."""
    if ":" not in table.columns[0]:
        return table
    owners = table.columns.str.split(":").str[0]
    return {view: table.loc[:, owners == view] for view in owners.unique()}


def standardiser():
    """Return a transformer from a table to standardised one-hot columns."""
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    words = make_column_selector(dtype_exclude="number")
    doubles = FunctionTransformer(lambda numbers: numbers.to_numpy(float))
    columns = make_column_transformer((one_hot, words), remainder=doubles)
    return make_pipeline(columns, StandardScaler())


@cached
def measure(name, data, is_mixed):
    """Return the measures of one detector on one set. A mixed set is its later rows alone."""
    start = time.process_time()
    training = data.later if is_mixed else data.training
    prepare = standardiser().fit(training).transform if name in RIVALS else as_views
    detector = clone(DETECTORS[name]).fit(prepare(training))
    if is_mixed:
        scores = detector.decision_scores_
    else:
        scores = detector.decision_function(prepare(data.later))
    seconds = time.process_time() - start
    is_flagged = scores > detector.threshold_
    return {
        "AUC": roc_auc_score(data.is_anomaly, scores),
        "AP": average_precision_score(data.is_anomaly, scores),
        "alarms": is_flagged[~data.is_anomaly].mean(),
        "caught": is_flagged[data.is_anomaly].mean(),
        "seconds": seconds,
    }


def summary(sets, names, is_mixed=False):
    """Return a line for each detector: "AUC; AP" by family, and then means over the families."""
    runs = pd.DataFrame(
        {"detector": name, "family": data.family, **measure(name, data, is_mixed)}
        for data in sets
        for name in names
    )
    by_family = runs.groupby(["detector", "family"]).mean()
    means = by_family.groupby("detector").mean()
    seconds = runs.groupby("detector")["seconds"].sum()
    both = "{0.AUC:.3f}; {0.AP:.3f}".format
    table = by_family.apply(both, axis=1).unstack()
    table["mean"] = means.apply(both, axis=1)
    table["time"] = (seconds / seconds["IForest"]).map("{:.1f}".format)
    return table.join(means[["alarms", "caught"]]).loc[names].rename_axis(None)


def anomalies(bench):
    for suite in "events", "mixed":
        table = summary(read_sets(bench, EVENTS), ["NCMOD", *RIVALS], is_mixed=suite == "mixed")
        bench.save(suite, table.drop(columns=["alarms", "caught"]))
    bench.save("machines", summary(read_sets(bench, MACHINES), ["Monitor", "NCMOD", *RIVALS]))
