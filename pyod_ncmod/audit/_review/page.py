"""Write the findings as one HTML file that needs no network."""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment
from matplotlib.figure import Figure

from pyod_ncmod.audit._words import in_rows, show

from .report import Report
from .similar import SimilarRows
from .wording import grade, reason

_MAX_FINDINGS = 1000
_MAX_KEYS = 200
_N_BINS = 60


def write_html(report: Report, path: Path) -> None:
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    patterns = report.patterns[:_MAX_FINDINGS]
    similar = SimilarRows(report.checked)
    page = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(template)
    text = page.render(
        report=report,
        entries=[_entry(report, numbers, similar) for numbers in patterns],
        duplicates=list(report.duplicates.head(_MAX_KEYS).itertuples(name=None)),
        keys=report.keys.head(_MAX_KEYS).to_dict("records"),
        columns=list(report.rows),
        plot=_plot(report),
        show=show,
        reason=reason,
        grade=grade,
        in_rows=in_rows,
    )
    path.write_text(text, "utf-8", errors="replace")


def _entry(report: Report, numbers: list[int], similar: SimilarRows) -> dict[str, Any]:
    """Return what the page shows of one pattern: its first finding, and the rows of all."""
    finding = report.findings[numbers[0]]
    columns = list(report.rows)
    cited = [name for cell in finding.cells if cell.reason for name in cell.reason.columns]
    cells = [show(cell) for cell in report.rows.iloc[[numbers[0]]].astype(object).iloc[0]]
    return {
        "finding": finding,
        "labels": list(report.rows.index[numbers]),
        "count": sum(report.findings[number].count for number in numbers),
        "cells": cells,
        "order": _marked_first(columns, list(dict.fromkeys([*finding.marked, *cited]))),
        "similar": similar.beside(finding),
    }


def _marked_first(columns: list[str], marked: Sequence[str]) -> list[int]:
    """Order a row's cells so that the suspect ones are in sight, however wide the table."""
    return [
        *map(columns.index, marked),
        *(i for i, name in enumerate(columns) if name not in marked),
    ]


def _plot(report: Report) -> str:
    """Return a histogram of the scores as base64 SVG."""
    first = report.checked.joins[0].scores
    scored = first.of_rows or first.of_records
    scores = np.concatenate([np.zeros(0), *(part.scores for part in scored)])
    of_findings = [finding.score for finding in report.findings]
    edges = np.histogram_bin_edges([*scores, *of_findings], _N_BINS).tolist()
    figure = Figure(figsize=(8, 2.2), layout="constrained")
    ax = figure.subplots()
    ax.hist(scores, edges, color="#b4b9c0", label="all rows", log=len(scores) > 0)
    if of_findings:
        ax.hist(of_findings, edges, color="#b3541e", label="findings")
    ax.set(xlabel="Score: higher is more suspect", ylabel="Rows", ylim=(0.5, None))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return base64.b64encode(image.getvalue()).decode()
