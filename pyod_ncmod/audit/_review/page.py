"""Write the findings as one HTML file that needs no network."""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np
from jinja2 import Environment
from matplotlib.figure import Figure

from pyod_ncmod.audit._words import show

from .report import Report
from .wording import reason

_MAX_FINDINGS = 1000
_MAX_KEYS = 200
_N_BINS = 60


def write_html(report: Report, path: Path) -> None:
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    findings = report.findings[:_MAX_FINDINGS]
    rows = report.rows.head(_MAX_FINDINGS).astype(object).map(show)
    page = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(template)
    text = page.render(
        report=report,
        findings=[
            (label, finding, cells, _marked_first(list(report.rows), finding.marked))
            for label, finding, cells in zip(rows.index, findings, rows.to_numpy(), strict=True)
        ],
        duplicates=list(report.duplicates.head(_MAX_KEYS).itertuples(name=None)),
        keys=report.keys.head(_MAX_KEYS).to_dict("records"),
        columns=list(report.rows),
        plot=_plot(report),
        show=show,
        reason=reason,
    )
    path.write_text(text, "utf-8", errors="replace")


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
