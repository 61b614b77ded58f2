"""The CSV file of finished runs."""

from __future__ import annotations

import os
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from pyod_ncmod._base.files import as_csv_text, replacing

_TEXT = ["detector", "data", "setting", "error", "run"]
_MEASURES = ["auc", "f1", "auc_attribute", "auc_class", "auc_class_attribute", "seconds"]
_OPTIONAL = ["average_precision", "auc_new", "average_precision_new"]  # files of 0.1 lack them
METRICS = [*_MEASURES, *_OPTIONAL]
COLUMNS = ["detector", "data", "setting", "seed", *_MEASURES, "error", "run", *_OPTIONAL]


class Results:
    """Runs by their digest. The file is replaced in one step, so an interruption loses none."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self._path = None if path is None else Path(path).expanduser()
        self._records: dict[str, dict[str, Any]] = {}
        if self._path is None:
            return
        if self._path.exists() and self._path.stat().st_size:
            self._records = {record["run"]: record for record in _read(self._path)}
        self._path.parent.mkdir(parents=True, exist_ok=True)

    def finished(self, run: str) -> dict[str, Any] | None:
        """Return the record of a run, unless it is unknown or failed."""
        record = self._records.get(run)
        return None if record is None or pd.isna(record.get("auc")) else record

    def add(self, record: dict[str, Any]) -> dict[str, Any]:
        """Keep a record, write the file, and return the record."""
        self._records[record["run"]] = record
        if self._path is not None:
            table = pd.DataFrame(list(self._records.values()), columns=COLUMNS)
            table[_TEXT] = table[_TEXT].astype(str).map(as_csv_text)
            with replacing(self._path) as draft:
                table.to_csv(draft, index=False)
        return record


def _read(path: Path) -> list[dict[str, Any]]:
    """Return the records in a results file, and refuse any other file."""
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False, index_col=False)
        if set(table.columns) | set(_OPTIONAL) != set(COLUMNS):
            raise ValueError(f"its columns are {list(table.columns)}")
        table = table[table["run"] != ""].reindex(columns=COLUMNS, fill_value="")
        table[_TEXT] = table[_TEXT].replace("^'", "", regex=True)
        table[METRICS] = table[METRICS].replace("", "nan").astype(float)
        table["seed"] = table["seed"].astype(int)
    except (ValueError, EOFError, OSError, BadZipFile, zlib.error) as error:
        raise ValueError(
            f"{path} is not a results file as the benchmark wrote it ({error}). It was left "
            "untouched: restore it, or choose another output."
        ) from error
    return table.to_dict("records")
