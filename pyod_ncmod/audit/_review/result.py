"""Write the result as JSON, for programs."""

from __future__ import annotations

import datetime as dt
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyod_ncmod import __version__
from pyod_ncmod.audit._gate.alerts import Alert
from pyod_ncmod.audit._words import show

from .report import Report

_MAX_VALUES = 20  # of one alert
_LARGEST_EXACT = 2**53  # JavaScript and jq would round a longer id


def write_json(report: Report, path: Path) -> None:
    checked = report.checked
    decision = report.decision
    findings = report.findings_frame().assign(finding=[each.identity for each in report.findings])
    result = {
        "version": __version__,
        "task": checked.task,
        "verdict": {
            "passed": not decision.failures,
            "reason": str(decision),
            "fail_above": decision.fail_above,
            "fdr": report.fdr,
        },
        "counts": {
            "rows": len(checked.rows),
            "suspect_rows": decision.n_suspect,
            "findings": len(findings),
            "cells": len(report.cells),
            "alerts": len(report.alerts),
            "marked_fine": report.n_fine,
        },
        "alerts": [_alert(alert, decision.limit) for alert in report.alerts],
        "findings": _lines(findings),
        "cells": _lines(report.cells_frame()),
        "columns": [
            {
                "name": column.name,
                "type": column.type,
                "checked": not column.why_unused and column.name not in checked.parsed.hidden,
                "why_ignored": column.why_unused,
                "blanks": column.n_blank,
            }
            for column in report.columns
        ],
        "notes": report.notes,
    }
    text = json.dumps(_plain(result), indent=1, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", "utf-8", errors="backslashreplace")


def _alert(alert: Alert, limit: float) -> dict[str, Any]:
    return {
        "kind": alert.kind,
        "table": alert.table,
        "columns": alert.columns,
        "rows": alert.n_rows,
        "share": alert.share,
        "share_before": alert.share_before,
        "examples": alert.values[:_MAX_VALUES],
        "fails": alert.fails(limit),
        "message": str(alert),
    }


def _lines(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        {"row": label, **line}
        for label, line in zip(table.index, table.to_dict("records"), strict=True)
    ]


def _plain(value: Any) -> Any:
    """Return a value in the types of JSON, and as text where those would not be exact."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if isinstance(value, np.number | np.bool_) and not isinstance(value, np.timedelta64):
        value = value.item()
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    is_whole = isinstance(value, int) and abs(value) <= _LARGEST_EXACT
    return value if is_whole or (isinstance(value, float) and math.isfinite(value)) else show(value)
