"""Exact relations, codes for a blank, other units, angles, and numbers that are codes."""

import numpy as np
import pandas as pd
import pytest

from pyod_ncmod._tables.column import Spelling
from pyod_ncmod._tables.inference import Request, infer
from pyod_ncmod._tables.table import Table
from pyod_ncmod.audit import check_table, load
from pyod_ncmod.audit._checks.rules.rulebook import Rulebook
from pyod_ncmod.audit._read.parsed import Parsed

N = 400


def invoices(seed=0):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 20, N)
    price = rng.lognormal(3, 1.5, N).round(2)
    freight = np.where(rng.random(N) < 0.3, rng.uniform(5, 90, N), 0).round(2)
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, N), "D")
    table = pd.DataFrame({"count": count, "price": price, "goods": (count * price).round(2)})
    return table.assign(
        freight=freight,
        total=(table["goods"] + freight).round(2),
        start=start,
        end=start + pd.to_timedelta(rng.integers(0, 400, N), "D"),
        rating=rng.integers(11, 78, N),
    )


def parsed(frame):
    columns = {name: infer(Request(frame[name], name, None, ()), Spelling()) for name in frame}
    table = Table.parse(frame, columns)
    return Parsed(table, table, {})


def broken(frame):
    """Return the row, column and repair of each cell that the table's own rules suspect."""
    table = parsed(frame)
    lines = Rulebook.fit(table, np.arange(len(frame))).check(table)
    return {(each.row, each.column): each.repair for each in lines if each.probability > 0.9}


def test_a_check_gives_the_relation_as_its_reason_and_keeps_it_for_a_small_file(tmp_path):
    table = invoices()
    table.loc[3, ["count", "price", "goods", "freight", "total"]] = 19, 9e4, 171e4, 0, 171e4
    table.loc[5, "total"] += 7
    audit = check_table(table)
    assert audit.findings().query("likely_wrong").index.tolist() == [5]
    assert 3 not in audit.findings().index
    assert "nearly all rows have total = goods + freight" in audit.findings()["reason"][5]
    assert audit.changes().empty
    assert audit.corrected(accept="relation")["total"][5] == invoices()["total"][5]

    audit.save(tmp_path / "m.model")
    later = invoices(1)[:6]
    later.loc[1, "goods"] += 40
    later.loc[2, "end"] = later["start"][2] - pd.Timedelta(days=30)
    later.loc[4, "rating"] = -99
    cells = load(tmp_path / "m.model").check(later).cells().query("likely_wrong")
    found = {(cell.Index, cell.column, cell.kind) for cell in cells.itertuples()}
    assert found == {(1, "goods", "relation"), (2, "end", "relation"), (4, "rating", "placeholder")}


@pytest.mark.parametrize(
    "formula",
    [
        "a + b + c + d",
        "a - b",
        "a + b - c",
        "a * b",
        "100 * a / b",
        "4046.86 * a",
    ],
)
def test_a_row_that_breaks_a_rounded_equation_is_found(formula):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(20, 900, (N, 5)).round(1), columns=list("abcde"))
    table.insert(2, "result", table.eval(formula).round(1))
    assert not broken(table)
    table.loc[7, "result"] = round(table["result"][7] * 1.15, 1)
    assert [row for row, _ in broken(table)] == [7]


def test_a_term_that_is_nearly_always_zero_explains_its_rows():
    table = invoices()[["goods", "freight", "rating"]]
    table["fine"] = table.pop("rating").where(table.index < 12, 0)
    table["total"] = table.sum(axis=1).round(2)
    table.loc[50, "total"] += 3
    assert [row for row, _ in broken(table)] == [50]


def test_the_cell_whose_repair_would_be_negative_is_not_blamed():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 9000, (N, 3)), columns=["men", "women", "young"])
    table.loc[7] = 0
    table["all"] = table["men"] + table["women"]
    table["old"] = table["all"] - table["young"]
    for name in "men", "women":
        assert broken(table.assign(**{name: table[name].mask(table.index == 7, 66)})) == {
            (7, name): "0"
        }


def test_days_between_two_dates_are_a_difference():
    table = invoices()[["start", "end"]]
    table["days"] = (table["end"] - table["start"]).dt.days
    table.loc[7, "days"] += 5
    assert [row for row, _ in broken(table)] == [7]


def test_what_holds_only_as_a_rule_is_no_relation():
    rng = np.random.default_rng(0)
    size = rng.lognormal(3, 1, N)
    table = pd.DataFrame({"a": size, "b": 1.5 * size * rng.lognormal(0, 0.18, N)}).round(2)
    table["nearly"] = (table["a"] + table["b"] + 0.005 * rng.standard_t(3, N)).round(2)
    table["copy"] = table["a"].mask(table.index < 5, 1.0)
    assert 0 < (table["a"] > table["b"]).sum() < 10
    assert not broken(table)


def test_a_minimum_above_its_maximum_is_found():
    rng = np.random.default_rng(0)
    low = rng.normal(10, 8, N).round(1)
    table = pd.DataFrame({"t_min": low, "t_max": low + rng.uniform(3, 12, N).round(1)})
    table.loc[7] = table.loc[7].to_numpy()[::-1]
    assert [row for row, _ in broken(table)] == [7]


def test_a_code_for_a_blank_is_told_from_a_value_and_from_a_convention():
    table = invoices()[["rating", "price"]].assign(level=np.arange(N) % 2)
    table.loc[:2, ["rating", "price", "level"]] = 999, 99, -1
    assert set(broken(table)) == {(row, "rating") for row in range(3)}
    table.loc[:99, "rating"] = 999
    assert set(broken(table)) == {(0, "rating")}


def test_the_detector_takes_a_code_for_a_blank_and_finds_what_it_would_have_masked():
    rng = np.random.default_rng(0)
    km = rng.uniform(5, 90, N).round(1)
    table = pd.DataFrame({"km": km, "fee": (2 * km * rng.normal(1, 0.03, N)).round(2)})
    table.loc[:99, "fee"] = -9999
    table.loc[200, "fee"] *= 3
    assert sorted(check_table(table).findings().index) == [0, 200]


def test_amounts_in_another_unit_are_told_from_a_long_tail():
    table = pd.DataFrame({"millions": np.random.default_rng(0).lognormal(1, 2.3, 2000).round(3)})
    assert not broken(table)
    table.loc[:19, "millions"] = (table["millions"][:20] * 1e6).round()
    rows = {row for row, _ in broken(table)}
    assert len(rows) >= 17 and max(rows) < 20


def test_a_column_that_thins_out_has_no_second_unit():
    rng = np.random.default_rng(0)
    ages = rng.exponential(12, 4000)
    assert not broken(pd.DataFrame({"age": np.where(ages < 1, ages.round(1), ages.round())}))


def test_cents_are_told_from_large_amounts_by_their_decimals():
    amounts = np.random.default_rng(0).lognormal(3, 0.4, N).round(2)
    amounts[:12] *= 100
    assert set(broken(pd.DataFrame({"paid": amounts.round(2)}))) == {(n, "paid") for n in range(12)}
    assert not broken(pd.DataFrame({"pieces": amounts.round()}))


@pytest.mark.parametrize("code", [-88, -7, 998, 7777])
def test_a_survey_has_more_codes_than_nines(code):
    table = invoices()[["rating"]]
    table.loc[:3, "rating"] = code
    assert set(broken(table)) == {(row, "rating") for row in range(4)}


def test_angles_agree_across_north():
    rng = np.random.default_rng(0)
    vanes = (rng.uniform(0, 360, (N, 1)) + rng.normal(0, 4, (N, 3))).round(1)
    vanes[:2] = [359, 2, 1], [358, 170, 3]
    findings = check_table(pd.DataFrame(vanes % 360, columns=list("abc"))).findings()
    assert findings["column"].to_dict() == {1: "b"}


def test_nothing_is_expected_of_a_code_that_one_row_has():
    rng = np.random.RandomState(0)
    zips = rng.randint(300, size=1200)
    towns = np.array(["".join(rng.choice(list("abcdefghiklmnoprstu"), 8)) for _ in range(300)])
    table = pd.DataFrame({"zip": 10_000 + 7 * zips, "town": towns[zips // 3], "x": rng.rand(1200)})
    table["town"] = rng.permutation(towns[np.arange(300) // 3])[zips]
    assert check_table(table).findings().empty
