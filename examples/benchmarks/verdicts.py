"""The job that measures what a reviewer's verdicts add to the ranking of other rows."""

import numpy as np
import pandas as pd
from anomalies import EVENTS, as_views, read_sets, standardiser
from bench import cached
from scipy.stats import rankdata
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import average_precision_score

from pyod_ncmod import NCMOD

ROUND = 10
VERDICTS = range(0, 51, ROUND)
MIN_ROWS = 300  # of a set, so that the verdicts cover less than a third of the reviewed half
TREES = 60


def review(scores, rescore, is_anomaly):
    """Return the average precision on the odd rows, after each round of verdicts on even ones.

    ``rescore`` takes the rows that were judged so far, and returns new scores for all rows.
    """
    waiting = np.arange(0, len(scores), 2)
    judged = np.empty(0, int)
    precisions = []
    for count in VERDICTS:
        if count:
            highest = waiting[np.argsort(-scores[waiting], kind="stable")[:ROUND]]
            waiting = np.setdiff1d(waiting, highest)
            judged = np.append(judged, highest)
            scores = rescore(judged)
        precisions.append(average_precision_score(is_anomaly[1::2], scores[1::2]))
    return precisions


@cached
def curves(table, is_anomaly):
    """Return the average precision of each way to use verdicts, by their number."""
    detector = NCMOD(random_state=0).fit(as_views(table[::2]))
    first = detector.decision_function(as_views(table))
    ranks = rankdata(standardiser().fit_transform(table), axis=0)

    def learn(judged):
        latest = judged[-ROUND:]
        detector.learn(as_views(table.iloc[latest]), is_anomaly[latest].astype(int))
        return detector.decision_function(as_views(table))

    def grow_trees(judged):
        trees = ExtraTreesClassifier(TREES, random_state=0).fit(ranks[judged], is_anomaly[judged])
        if trees.n_classes_ == 1:
            return first
        # The detector's score orders the rows that the trees tie.
        return np.lexsort([first, trees.predict_proba(ranks)[:, 1]]).argsort()

    ways = {"learn": learn, "extra trees": grow_trees, "no learning": lambda judged: first}
    precisions = {way: review(first, rescore, is_anomaly) for way, rescore in ways.items()}
    return pd.DataFrame(precisions, pd.Index(VERDICTS, name="verdicts"))


def verdicts(bench):
    sets = [data for data in read_sets(bench, EVENTS) if len(data.later) > MIN_ROWS]
    runs = pd.concat(
        [curves(data.later, data.is_anomaly) for data in sets],
        keys=[data.family for data in sets],
        names=["family"],
    )
    by_family = runs.groupby(["family", "verdicts"]).mean()
    print(by_family.round(3).to_string())
    bench.save("verdicts", by_family.groupby("verdicts").mean())
