"""Readable tables of results."""

from __future__ import annotations

import pandas as pd

from ._results import METRICS

_TITLES = ["AUC", "F1", "AUC attribute", "AUC class", "AUC class-attribute", "seconds"]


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
        groups = runs.groupby("detector", sort=False)[METRICS]
        table = groups.agg(_mean_and_spread).set_axis(_TITLES, axis=1).assign(runs=groups.size())
        sections.append(f"{data}\n{table.rename_axis(None).to_string()}")
    for (detector, error), count in results[failed].groupby(["detector", "error"]).size().items():
        sections.append(f"{detector} failed {count} time(s): {error}")
    return "\n\n".join(sections)


def _mean_and_spread(values: pd.Series) -> str:
    if values.count() < 2:
        return f"{values.mean():.3f}" if values.count() else "-"
    return f"{values.mean():.3f} ± {values.std():.3f}"
