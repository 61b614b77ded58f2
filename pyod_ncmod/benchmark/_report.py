"""Readable tables of results."""

from __future__ import annotations

import pandas as pd

_TITLES = {
    "auc": "AUC",
    "f1": "F1",
    "auc_attribute": "AUC attribute",
    "auc_class": "AUC class",
    "auc_class_attribute": "AUC class-attribute",
    "average_precision": "AP",
    "auc_new": "AUC new rows",
    "average_precision_new": "AP new rows",
    "seconds": "seconds",
}
_BY_KIND = ["auc_attribute", "auc_class", "auc_class_attribute"]


def summarize(results: pd.DataFrame) -> str:
    """Return a table per data set with the mean ± standard deviation of each measure.

    Parameters
    ----------
    results : pandas.DataFrame
        As :func:`run` returns it.
    """
    failed = results["error"].fillna("") != ""
    sections = []
    for data, runs in results[~failed].groupby("data", sort=False):
        shown = list(runs.reindex(columns=list(_TITLES)).dropna(axis=1, how="all"))
        if len(set(shown) & set(_BY_KIND)) == 1:  # it equals the AUC
            shown = [name for name in shown if name not in _BY_KIND]
        groups = runs.groupby("detector", sort=False)[shown]
        table = groups.agg(_mean_and_spread).rename(columns=_TITLES).assign(runs=groups.size())
        sections.append(f"{data}\n{table.rename_axis(None).to_string()}")
    for (detector, error), count in results[failed].groupby(["detector", "error"]).size().items():
        sections.append(f"{detector} failed {count} time(s): {error}")
    return "\n\n".join(sections)


def _mean_and_spread(values: pd.Series) -> str:
    if values.count() == 0:
        return "-"
    if values.count() == 1:
        return f"{values.mean():.3f}"
    return f"{values.mean():.3f} ± {values.std():.3f}"
