"""Write the corrected file, and the log of its changes."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from pyod_ncmod._base.files import replacing_together
from pyod_ncmod._tables.column import Column
from pyod_ncmod.audit._names import log_path
from pyod_ncmod.audit._read.files import Written

from .copies import write_copy
from .corrections import LOG
from .spreadsheets import write_text_cells


def write_corrected(
    table: Written, changes: pd.DataFrame, columns: Mapping[str, Column], target: Path
) -> None:
    """Write the copy and its log, both or neither."""
    paths = [target, log_path(target)]
    with replacing_together(paths, role=f"copy {target.name}") as (draft, log):
        write_copy(table, changes, columns, draft)
        write_text_cells(changes[LOG].rename_axis("row").reset_index(), log)
