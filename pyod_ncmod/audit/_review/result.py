"""Write the result as JSON, for programs."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import pandas as pd

from pyod_ncmod import __version__
from pyod_ncmod.audit._gate.alerts import Alert
from pyod_ncmod.audit._words import json_value

from .report import Report

_MAX_VALUES = 20  # of one alert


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
            "suspect_rows": min(int(findings["count"].sum()), len(checked.rows)),
            "wrong_rows": decision.n_wrong,
            "usual_wrong_rows": decision.n_usual,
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
    text = json.dumps(json_value(result), indent=1, ensure_ascii=False, allow_nan=False)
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
