"""Plant wrong joins, labels and cells in a table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from pyod_ncmod._base.parameters import check_number, make_rng
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.numbers import Number
from pyod_ncmod._views.reading.containers import is_frame, to_pandas
from pyod_ncmod._views.reading.reader import InputSpec, read_training

_RandomState = int | np.random.RandomState | None

_RANK_GAP = 0.25  # a nearer number or date would be no fault that anyone could see
_SLIPPED_SHARE = 0.25  # of the faults in a column of measurements are a slipped decimal point
_MANY_VALUES = 20  # with fewer, a number is rather a code


class PlantedTable(NamedTuple):
    """A table with known faults."""

    table: pd.DataFrame
    """A copy of the table, with the faults in it."""
    views: dict[Any, list[Any]] | None
    """The columns of each view, or ``None`` for wrong cells."""
    touched: pd.DataFrame
    """Like ``table``: true where a cell was changed."""

    @property
    def X(self) -> Any:
        """What to fit on: a dict of frames, or for wrong cells the table."""
        if self.views is None:
            return self.table
        return {name: self.table[columns] for name, columns in self.views.items()}

    @property
    def is_outlier(self) -> Array:
        """Per row: whether a fault was planted."""
        return self.touched.any(axis=1).to_numpy(bool)


def plant_wrong_joins(
    table: Any,
    views: Mapping[Any, Sequence[Any]],
    *,
    share: float = 0.03,
    random_state: _RandomState = None,
) -> PlantedTable:
    """Give some rows one whole view of another row, as a join on a wrong key would.

    Parameters
    ----------
    table : data frame
    views : dict from view name to a list of column names
        The columns that came from each source. Others stay as they are, and are left out of ``X``.
    share : float, default=0.03
        Exactly ``round(share * n_samples)`` rows change.
    random_state : int, RandomState or None, default=None

    Returns
    -------
    PlantedTable

    Examples
    --------
    >>> orders, products = make_shop(200, random_state=0)
    >>> views = {"order": ["quantity", "paid", "carrier"], "product": ["kind", "price"]}
    >>> data = plant_wrong_joins(orders.merge(products), views, random_state=0)
    >>> int(data.is_outlier.sum())
    6
    """
    if not isinstance(views, Mapping) or len(views) < 2:
        raise ValueError("views must be a dict that gives the columns of two views or more.")
    planter = _Planter(table, random_state)
    groups = [planter.positions(columns) for columns in views.values()]
    codes = [planter.codes(group) for group in groups]
    for row, view in planter.draw(codes, share):
        planter.copy(row, groups[view], _differing(codes[view], row))
    return planter.result({name: list(columns) for name, columns in views.items()})


def plant_wrong_labels(
    table: Any, label: Any, *, share: float = 0.05, random_state: _RandomState = None
) -> PlantedTable:
    """Give some rows the label of a row from another class.

    Parameters
    ----------
    table : data frame
    label : column name
        It becomes the view "label", and the other columns the view "features".
    share : float, default=0.05
        Exactly ``round(share * n_samples)`` rows change. Blank labels stay blank.
    random_state : int, RandomState or None, default=None

    Returns
    -------
    PlantedTable
    """
    planter = _Planter(table, random_state)
    column = planter.positions([label])
    codes = planter.codes(column)
    for row, _ in planter.draw([codes], share):
        planter.copy(row, column, _differing(codes, row))
    features = list(planter.clean.columns.delete(column))
    return planter.result({"features": features, "label": [label]})


def plant_wrong_cells(
    table: Any,
    *,
    columns: Sequence[Any] | None = None,
    share: float = 0.05,
    random_state: _RandomState = None,
) -> PlantedTable:
    """Give some rows one wrong cell: another row's value, or a slipped decimal point.

    A number or date comes from a row that lies at least a quarter of the column away, by rank. In
    a column of over 20 distinct numbers, a quarter of the faults are instead ten times too large
    or too small. Whole numbers stay whole.

    Parameters
    ----------
    table : data frame
    columns : list of column names, default=None
        Where faults may fall. ``None`` is all but ids and constants. Blank cells stay blank.
    share : float, default=0.05
        Exactly ``round(share * n_samples)`` rows change.
    random_state : int, RandomState or None, default=None

    Returns
    -------
    PlantedTable
    """
    planter = _Planter(table, random_state)
    positions = np.flatnonzero(planter.is_used) if columns is None else planter.positions(columns)
    codes = [planter.codes([column]) for column in positions.tolist()]
    for row, index in planter.draw(codes, share):
        column = positions[index]
        others = _differing(codes[index], row)
        is_measure = planter.types[column].type == "number" and codes[index].max() >= _MANY_VALUES
        if is_measure and planter.rng.rand() < _SLIPPED_SHARE and planter.slip(row, column):
            continue
        if planter.types[column].type in ("number", "date", "time", "duration"):
            ranks = pd.Series(planter.values[:, column]).rank(pct=True).to_numpy()
            others &= np.abs(ranks - ranks[row]) >= _RANK_GAP
        planter.copy(row, [column], others)
    return planter.result(None)


def _differing(codes: Array, row: int) -> Array:
    """Mark the rows that are not blank, and hold something other than ``row`` does."""
    return (codes >= 0) & (codes != codes[row])


class _Planter:
    """Plants faults in a copy of a table, and notes which cells it changed.

    It compares cells as a detector reads them, so that another spelling counts as no fault.
    """

    def __init__(self, table: Any, random_state: _RandomState) -> None:
        self.clean = to_pandas(table, "table")
        self.rng = make_rng(random_state)
        if not is_frame(self.clean) or not self.clean.columns.is_unique:
            raise TypeError("table must be a data frame whose columns have distinct names.")
        (self.types,) = read_training(self.clean, InputSpec(views=1)).layout.types or []
        if not self.types:
            raise ValueError("table has too many columns to tell apart. Use plant_outliers.")
        self.is_used = np.array([column.is_used for column in self.types])
        self.values = np.full(self.clean.shape, np.nan)
        for index in np.flatnonzero(self.is_used):
            self.values[:, index] = self.types[index].parse(self.clean.iloc[:, index])
        self._table = self.clean.copy()
        self._touched = np.zeros(self.clean.shape, bool)

    def positions(self, names: Sequence[Any]) -> Array:
        """Return the positions of some named columns."""
        if isinstance(names, str) or not len(names):
            raise ValueError(f"Expected a list of column names; got {names!r}.")
        unknown = [name for name in names if name not in self.clean]
        if unknown:
            raise ValueError(f"The table has no columns {unknown}. It has {list(self.clean)}.")
        return self.clean.columns.get_indexer(list(names))

    def codes(self, columns: Array | list[int]) -> Array:
        """Number the distinct values of some columns together, with -1 where all are blank."""
        values = pd.DataFrame(self.values[:, columns])
        groups = values.dropna(how="all").groupby(list(values), dropna=False).ngroup()
        return groups.reindex(values.index, fill_value=-1).to_numpy()

    def draw(self, codes: list[Array], share: float) -> list[tuple[int, int]]:
        """Choose rows, each with one of the ``codes`` in which it can be given another value."""
        check_number(share, "share", 0, 1, "both")
        can_change = np.column_stack([(own >= 0) & (own.max() > 0) for own in codes])
        rows = np.flatnonzero(can_change.any(axis=1))
        count = round(share * len(self.clean))
        if count > len(rows):
            raise ValueError(
                f"{count} rows cannot be made wrong: only {len(rows)} have a value that another "
                "row's differs from, outside of ids. Lower share, or choose other columns."
            )
        chosen = self.rng.choice(rows, count, replace=False)
        return [(row, self.rng.choice(np.flatnonzero(can_change[row]))) for row in chosen]

    def copy(self, row: int, columns: Array | list[int], donors: Array) -> None:
        """Overwrite some cells of a row with those of one of the rows that ``donors`` marks."""
        donor = self.rng.choice(np.flatnonzero(donors))
        for column in columns:
            cells = self.clean.iloc[[row, donor], column]
            self._table.iat[row, column] = cells.iloc[1]
            self._touched[row, column] = cells.nunique(dropna=False) > 1

    def slip(self, row: int, column: int) -> bool:
        """Move a decimal point, and return whether that gave a new value that the column holds."""
        values = self.values[:, column]
        dtype = self.clean.dtypes.iloc[column]
        number = self.types[column]
        assert isinstance(number, Number)
        old = float(values[row]) + number.offset
        if not np.isfinite(old) or not (dtype.kind in "iuf" or is_string_dtype(dtype)):
            return False
        new = old * 10 if self.rng.rand() < 0.5 else old / 10
        are_whole = not (values[np.isfinite(values)] % 1).any()
        if are_whole:
            new = round(new)
        if new == old:
            return False
        cell: Any = new
        if isinstance(self.clean.iat[row, column], str):
            rounded = float(f"{new:.15g}")  # or 1.1 would become 0.11000000000000001
            (cell,) = number.write(np.array([rounded - number.offset]))
        if dtype.kind in "iuf":
            scalar = getattr(dtype, "numpy_dtype", dtype).type  # also of nullable and Arrow columns
            if dtype.kind != "f" and not np.iinfo(scalar).min <= new <= np.iinfo(scalar).max:
                return False
            cell = scalar(new)
        self._table.iat[row, column] = cell
        self._touched[row, column] = True
        return True

    def result(self, views: dict[Any, list[Any]] | None) -> PlantedTable:
        touched = pd.DataFrame(self._touched, self.clean.index, self.clean.columns)
        return PlantedTable(self._table, views, touched)
