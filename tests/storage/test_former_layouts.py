"""An older detector gets from a ``Table`` the values that it got from converted frames."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

from pyod_ncmod._storage.legacy.columns import FormerColumn
from pyod_ncmod._storage.legacy.layouts import FormerLayout
from pyod_ncmod._tables.dates import Date
from pyod_ncmod._tables.numbers import Number
from pyod_ncmod._tables.table import Table
from pyod_ncmod._views.reading.frames import as_input
from pyod_ncmod._views.reading.reader import InputSpec, read_training

LAYOUT = FormerLayout(1, [np.arange(1)], None, [["a"]], True, ["a"])
HUGE = 2**60


def parsed(cells, column):
    return Table.parse(pd.DataFrame({"a": cells}), {"a": column}).column_at(0)


def test_a_stray_cell_is_a_blank_where_its_word_was_common():
    dates = parsed(["1970-01-02", "soon"], Date())
    assert_array_equal(LAYOUT.values_of(dates, Date(format="%Y")), [86_400, np.inf])
    assert_array_equal(LAYOUT.values_of(dates, Date(blanks=("stray",))), [86_400, np.nan])


def test_huge_integers_of_format_2_stay_exact_under_another_offset():
    column = FormerColumn(kind="number", zone=None, format="", value=None, offset=HUGE)
    integers = parsed([HUGE + 1, HUGE + 4], column)
    assert_array_equal(LAYOUT.values_of(integers, replace(column, offset=HUGE + 3)), [-2, 1])


def test_an_ensembles_member_gets_huge_integers_without_their_offset():
    source = read_training(pd.DataFrame({"a": HUGE + np.array([0, 1, 1, 1, 5])}), InputSpec())
    table = as_input(source.take(), source.layout)
    assert_array_equal(LAYOUT.values_of(table.column_at(0), Number()), [-1, 0, 0, 0, 4])
