"""Each type of column reads its usual spellings, and writes what it can read again."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from pyod_ncmod._tables.column import Ambiguous, Spelling, Unreadable
from pyod_ncmod._tables.inference import Request, infer_table
from pyod_ncmod._tables.later import follow

DAY = 86_400
HOUR = 3600
BLANK = np.nan
STRAY = np.inf
SEMICOLONS = {"may_be_decimal_comma": True, "flag": "--"}


def series(cells):
    """Return a column, from a list or from a text with "|" between its cells."""
    return pd.Series(cells.split("|") if isinstance(cells, str) else cells, dtype=object)


def column_of(cells, declared=None, beside=None, ignorable=(), **spelling):
    """Return the inferred column, or the error. ``beside`` is another column of the table."""
    requests = {"x": Request(series(cells), "x", declared, ignorable)}
    if beside:
        requests["y"] = Request(series(beside), "y")
    return infer_table(requests, Spelling(**spelling))["x"]


def seconds(*dates):
    return [(pd.Timestamp(date) - pd.Timestamp(0)).total_seconds() for date in dates]


READINGS = [
    ("$1,234.50|$5.00|-$2.25|($7.00)|$(1.00)", "number", [1234.5, 5, -2.25, -7, -1]),
    ("1.234,50 €|5,00 €|-2,25 €|12,- €", "number", [1234.5, 5, -2.25, 12]),
    ("CHF 1'200.50|CHF 3\u2019000|CHF 7", "number", [1200.5, 3000, 7]),
    ("1 234,5|1\u00a0000|2\u202f000\u202f000|3,25", "number", [1234.5, 1000, 2e6, 3.25]),
    ("12,34,567|1,234|850", "number", [1234567, 1234, 850]),
    ("60.2%|5 %|0.5|100%", "number", [60.2, 5, 0.5, 100]),
    ("5 kg|1 KG|2.5kg|7 kgs|3 lb", "number", [5, 1, 2.5, 7, STRAY]),
    ("$1.2K|$850|$3M|$15k", "number", [1200, 850, 3e6, 15000]),
    ("-3°C|+4°C|\u22121.5°C", "number", [-3, 4, -1.5]),
    ("12.50-|3.00|.5|1e3|2.E-1", "number", [-12.5, 3, 0.5, 1000, 0.2]),
    ("1.5|2|3|4|5|6|7|8|inf|#DIV/0!", "number", [1.5, 2, 3, 4, 5, 6, 7, 8, STRAY, STRAY]),
    ("1.5|2.5|3|4|12,5", "number", [1.5, 2.5, 3, 4, STRAY]),
    ("1|\\N|.|-|NULL|2| |NA", "number", [1, BLANK, BLANK, BLANK, BLANK, 2, BLANK, BLANK]),
    ("1|*|2|*|*", "number", [1, BLANK, 2, BLANK, BLANK]),
    ([1.5, np.inf, 2, 3, 4, "5"], "number", [1.5, STRAY, 2, 3, 4, 5]),
    ("TRUE|false|n/a", "boolean", [1, 0, BLANK]),
    ("01/13/24|2/1/99", "date", seconds("2024-01-13", "1999-02-01")),
    ("13-Jan-24|01-FEB-24", "date", seconds("2024-01-13", "2024-02-01")),
    ("13.01.55|01.02.75|05.06.99", "date", seconds("1955-01-13", "1975-02-01", "1999-06-05")),
    ("24-01-13|24-02-01|24-03-20", "date", seconds("2024-01-13", "2024-02-01", "2024-03-20")),
    ("Monday, November 17, 2014|Sept. 3rd, 2015", "date", seconds("2014-11-17", "2015-09-03")),
    ("20240113|20240201", "date", seconds("2024-01-13", "2024-02-01")),
    ([20240113, 20240201], "date", seconds("2024-01-13", "2024-02-01")),
    ("25570|25571,5|25600|1970-01-13", "date", [DAY, 60 * HOUR, 31 * DAY, 12 * DAY]),
    ([25570, 25571.5, 25572, dt.date(1970, 1, 1)], "date", [DAY, 60 * HOUR, 3 * DAY, 0]),
    ("45304|45323|45324", "number", [45304, 45323, 45324]),
    ("2015 Jul|Aug 2015|2015-09", "date", seconds("2015-07-01", "2015-08-01", "2015-09-01")),
    ("01.02.2024|03.04.2024", "date", seconds("2024-02-01", "2024-04-03")),
    ("7/1/2019|8/1/2019|1/1/2020", "date", seconds("2019-07-01", "2019-08-01", "2020-01-01")),
    ("07/28/15 8:41pm|07/28/15", "date", seconds("2015-07-28 20:41", "2015-07-28")),
    ("1970/01/02 07:00:00+00|9999/09/09 00:00:00+00", "date", [DAY + 7 * HOUR, 253392451200]),
    (
        "1970-01-01T02:30+01:00|1970-01-01T02:30+02:00|1970-01-01 05:00|1970-01-01T00:00+0100",
        "date",
        [2.5 * HOUR, 1.5 * HOUR, 5 * HOUR, 0],
    ),
    ([dt.datetime(1970, 1, 2), "13/01/1970", dt.date(1970, 1, 1)], "date", [DAY, 12 * DAY, 0]),
    ("7:10 a.m.|12:05 AM|7 pm|24:00|14h30|25:61", "time", [25800, 300, 68400, 0, 52200, STRAY]),
    ([dt.time(1), None, "0:00:07.5"], "time", [HOUR, BLANK, 7.5]),
    ("1:30|27:10|100:00|-0:30", "duration", [5400, 97800, 100 * HOUR, -1800]),
    ("59:30|1:00:30|45:00", "duration", [3570, 3630, 2700]),
    ("1h 30m|PT45S|2 days|90 min", "duration", [5400, 45, 2 * DAY, 5400]),
    ("-1 days +23:00:00|1 day, 2:00:00", "duration", [-HOUR, DAY + 2 * HOUR]),
]  # fmt: skip


@pytest.mark.parametrize(("cells", "kind", "expected"), READINGS)
def test_readings(cells, kind, expected):
    column = column_of(cells)
    assert column.type == kind
    assert_array_equal(column.parse(series(cells)), expected)
    if isinstance(cells, str):
        assert_array_equal(column.parse(series(cells).astype("string[pyarrow]")), expected)


@pytest.mark.parametrize(
    "cells",
    [
        "02134|10001|00501|94110",
        "12345678901234567890|12345678901234567891",
        "1|2|3|K|K|K|1|2|3|1|2|3|1|2|3|1",
        "12A|14B|3C|7A",
        "ORD 1|ORD 2",
        "1.2.3|1.10.0|2.0.11|1.4.2|3.1.0",
        "10-12|3-5|1-2",
        "5 kg|7 kg|3 lb|9 lb",
    ],
)
def test_codes_stay_apart(cells):
    column = column_of(cells)
    assert column.type == "category"
    assert len(set(column.parse(series(cells)))) == series(cells).nunique()


def test_a_category_is_the_same_in_any_container():
    column = column_of("01|02|X9")
    values = column.parse(series([1, "1", 1.0, "1.0", " 1", "01"]))
    assert (values == values[0]).tolist() == [True] * 5 + [False]


@pytest.mark.parametrize(
    ("cells", "is_blank"),
    [("red|blue|NA", True), ("EU|APAC|NA", False), ("red|blue|-", True), ("+|o|-", False)],
)
def test_a_placeholder_is_a_value_among_its_like(cells, is_blank):
    assert np.isnan(column_of(cells).parse(series(cells))[-1]) == is_blank


def test_a_mark_is_a_blank_if_it_recurs_or_is_named():
    numbers = [str(n) for n in range(40)]
    for extra, spelling, expected in [
        (["missing"] * 20, {}, BLANK),
        (["<5"] * 5, {}, BLANK),
        (["missing"], {}, STRAY),
        (["#REF!"] * 5, {}, STRAY),
        (["Missing"], {"blanks": ("missing",)}, BLANK),
        (["-999.00"], {"blanks": ("-999",)}, BLANK),
    ]:
        cells = numbers + extra
        assert_array_equal(column_of(cells, **spelling).parse(series(cells))[-1], expected)


def test_what_reads_two_ways_follows_the_other_columns_or_a_flag():
    def first(cells, **more):
        return column_of(cells, **more).parse(series(cells))[0]

    days = "01/02/1970 10:00|03/04/1970 10:00"
    amounts = "1.200|850|2.345"
    assert '"01/02/1970 10:00" in row 0' in str(column_of(days))
    assert first(days, beside="13/01/1970|14/01/1970") == 31 * DAY + 10 * HOUR
    assert first(days, date_format="%m/%d/%Y") == DAY + 10 * HOUR
    assert first(amounts) == 1.2
    assert isinstance(column_of(amounts, **SEMICOLONS), Ambiguous)
    assert first(amounts, beside="1,5|2,25", **SEMICOLONS) == 1200
    assert first(amounts, decimal=",", **SEMICOLONS) == 1200
    assert first(amounts, decimal=".", **SEMICOLONS) == 1.2


def test_a_declared_type_reads_more_or_says_that_it_cannot():
    assert column_of([530, 5, 2359], "time").parse(series([530, "0005"])).tolist() == [19800, 300]
    assert column_of("1_2_70|3_4_70", date_format="%m_%d_%y").parse(series("1_2_70"))[0] == DAY
    assert column_of("007|012", "number").parse(series("007"))[0] == 7
    assert isinstance(column_of("red|blue|3", "number"), Unreadable)


def test_amounts_are_no_ids():
    amounts = np.random.RandomState(0).choice(np.arange(100, 90_000), 400, replace=False)
    for cells in [f"${n}.99" for n in amounts], [f"{n} kg" for n in range(400)], amounts:
        assert column_of(list(cells), ignorable=["id"]).type == "number"


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        ("13/01/1970|14/01/1970", "02/01/1970|03/01/1970", DAY),
        ("13/01/1970|14/01/1970", "01/14/1970|01/15/1970", 13 * DAY),
        ("1970-01-02|1970-01-03", "01/02/1970|01/15/1970", DAY),
        ("1970-01-02T00:00+01:00|1970-01-03T00:00+01:00", "1970-01-01T00:00Z", HOUR),
        ("1,5|2,25", "1.234|850", 1234),
        ("1,5|2,25", "$1.25|$2.50", 1.25),
    ],
)
def test_a_later_column_is_read_as_the_first_unless_it_plainly_differs(first, later, expected):
    column = follow(column_of(first), series(later), Spelling(peers=()))
    assert column.parse(series(later))[0] == expected


def whole(low, high, step=1):
    """Return a strategy for multiples of ``step``, as floats."""
    return st.integers(low // step, high // step).map(lambda n: float(n * step))


NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | whole(-(10**9), 10**9).map(
    lambda n: n / 100
)
DAYS = whole(-60 * 365 * DAY, 8000 * 365 * DAY, DAY) | whole(0, 60 * 365 * DAY)
# Cells as a file has them, and values that their column must be able to write.
SPELLINGS = [
    ("1.5|-2|30.25", NUMBERS),
    ("$1,234.50|($5.00)", NUMBERS),
    ("1.234,50 €|-5,00 €", NUMBERS),
    ("1 234,5 kg|2,25 kg", NUMBERS),
    ("CHF 1'200|CHF 7", NUMBERS),
    ("60.2%|5.0%", NUMBERS),
    ([2**60, 2**60 + 1], whole(-(10**9), 10**9)),
    ("TRUE|FALSE", whole(0, 1)),
    ("13/01/2024|01/02/2024", DAYS),
    ("1/13/24|12/1/24", DAYS),
    ("13-Jan-24|01-Feb-24", DAYS),
    ("20240113|20240201", DAYS),
    ("Monday, November 17, 2014 at 8:41 pm|Friday, May 1, 2015 at 11:00 am", DAYS),
    ("2024-01-13T10:00:00.250+01:00|2024-07-13T10:00:00.000+01:00", DAYS),
    ("2018/06/30 07:00:00+00|2018/07/01 07:00:00+00", DAYS),
    ("07:05|23:59", whole(0, DAY - 1)),
    ("7:05 a.m.|12:59 p.m.", whole(0, DAY - 1)),
    ("07:05:01.5|23:59:00.0", whole(0, 8 * DAY - 1).map(lambda n: n / 8)),
    ("27:10|100:00|1:05", whole(-(10**7), 10**7)),
    ("59:30|1:00:30|45:00", whole(-(10**7), 10**7).map(lambda n: n / 4)),
    ("1h 30m|45s", whole(-(10**7), 10**7)),
    ("1 day|12 days", whole(-(10**7), 10**7, DAY) | whole(0, 10**6)),
]


@pytest.mark.parametrize(("cells", "values"), SPELLINGS, ids=lambda item: str(item)[:20])
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_parse_inverts_write(cells, values, data):
    column = column_of(cells)
    values = np.array(data.draw(st.lists(values, min_size=1)))
    assert_array_equal(column.parse(series(column.write(values))), values)


@pytest.mark.parametrize("cells", [cells for cells, _ in SPELLINGS if isinstance(cells, str)])
def test_a_column_writes_its_cells_as_the_file_has_them(cells):
    column = column_of(cells)
    assert column.write(column.parse(series(cells))) == cells.split("|")


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(st.text("0123456789 .,-+/:$%()eTZapm²٣", max_size=22), min_size=1, max_size=5))
def test_no_cell_makes_a_column_fail(cells):
    for known, _ in SPELLINGS:
        assert len(column_of(known).parse(series(cells))) == len(cells)
    for declared in None, "number", "date", "time", "duration", "boolean":
        column = column_of(cells, declared)
        if not isinstance(column, Ambiguous | Unreadable):
            assert len(column.parse(series(cells))) == len(cells)
