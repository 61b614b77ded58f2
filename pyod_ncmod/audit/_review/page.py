"""Write the findings as one HTML file that needs no network."""

from __future__ import annotations

import base64
import io
from importlib.resources import files
from pathlib import Path

import numpy as np
from jinja2 import Environment
from matplotlib.figure import Figure

from pyod_ncmod.audit._words import show

from .report import Report

_MAX_FINDINGS = 1000
_MAX_KEYS = 200


def write_html(report: Report, path: Path) -> None:
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    found = report.findings.head(_MAX_FINDINGS)
    rows = report.rows.head(_MAX_FINDINGS).astype(object).map(show).to_numpy()
    page = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(template)
    text = page.render(
        report=report,
        findings=[
            (label, finding, cells, _marked_first(list(report.rows), finding["marked"]))
            for label, finding, cells in zip(
                found.index, found.to_dict("records"), rows, strict=True
            )
        ],
        duplicates=list(report.duplicates.head(_MAX_KEYS).itertuples(name=None)),
        keys=report.keys.head(_MAX_KEYS).to_dict("records"),
        columns=list(report.rows),
        plot=_plot(report),
        show=show,
    )
    path.write_text(text, "utf-8", errors="replace")


def _marked_first(columns: list[str], marked: list[str]) -> list[int]:
    """Order a row's cells so that the suspect ones are in sight, however wide the table."""
    return [
        *map(columns.index, marked),
        *(i for i, name in enumerate(columns) if name not in marked),
    ]


def _plot(report: Report) -> str:
    """Return a histogram of the scores as base64 SVG."""
    first = report.checked.judged[0].scores
    scored = first.of_rows or first.of_records
    scores = np.concatenate([np.zeros(0), *(part.scores for part in scored)])
    edges = np.histogram_bin_edges([*scores, *report.findings["score"]], 60).tolist()
    figure = Figure(figsize=(8, 2.2), layout="constrained")
    ax = figure.subplots()
    ax.hist(scores, edges, color="#b4b9c0", label="all rows", log=len(scores) > 0)
    if len(report.findings):
        ax.hist(report.findings["score"], edges, color="#b3541e", label="findings")
    ax.set(xlabel="Score: higher is more suspect", ylabel="Rows", ylim=(0.5, None))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
    return base64.b64encode(image.getvalue()).decode()
