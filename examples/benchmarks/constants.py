"""Fit the weights by which _explain/verdicts.py tells the kind of an outlier.

    python examples/benchmarks/constants.py FOLDER

FOLDER is that of results.py. The seeds here, from 100 on, are never used for a reported figure.
"""

import argparse
from itertools import chain

import numpy as np
from bench import NATURAL, PAPER
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from pyod_ncmod import NCMOD
from pyod_ncmod._scores.explaining.diagnosis import DiagnosisRule
from pyod_ncmod._scores.explaining.explanation import KINDS
from pyod_ncmod.benchmark import make_cases

SEED = 100


def planted(folder, protocol, names, mixes=(1, 5), **options):
    return make_cases(protocol, names, folder=folder, seeds=[SEED], mixes=mixes, **options)


def kinds(folder):
    """A multinomial logistic regression on the planted outliers' signs."""
    features, labels, names = [], [], []
    for case in chain(
        planted(folder, "paper", PAPER),
        planted(folder, "paper", PAPER, [4], n_views=3),
        planted(folder, "natural", NATURAL),
        planted(None, "partial", ["digits", "wine", "breast_cancer"], (1, 4, 5)),
        planted(None, "unclustered", None, (1, 4, 5)),
        planted(None, "unclustered", None, (1, 4, 5), n_views=3),
    ):
        detector, is_outlier = NCMOD(random_state=SEED).fit(case.views), case.kind != "inlier"
        rows = detector._scorer.prepare(detector._read([v[is_outlier] for v in case.views]).take())
        statistics, _ = detector._explainer.statistics(rows, 1)
        features.append(DiagnosisRule().kind_features(statistics, rows.views.present))
        labels += [KINDS.index(kind) for kind in case.kind[is_outlier]]
        names += [case.data.split()[0]] * len(rows)
    X, model = np.vstack(features), LogisticRegression(fit_intercept=False, class_weight="balanced")
    print(model.fit(X, labels).coef_.round(2).tolist())
    held_out = cross_val_predict(model, X, labels, groups=names, cv=LeaveOneGroupOut())
    installed = (X @ DiagnosisRule().kind_weights.T).argmax(axis=1)
    for title, found in ("with each data set left out", held_out), ("as installed", installed):
        print(f"balanced accuracy {title}: {balanced_accuracy_score(labels, found):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder")
    kinds(parser.parse_args().folder)
