"""Checks of a table, its labels and a join, from Python."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from openpyxl import Workbook, load_workbook

from pyod_ncmod._tables.numbers import Number
from pyod_ncmod._tables.words import Category
from pyod_ncmod.audit import check_join, check_labels, check_table, load
from pyod_ncmod.audit._checks.findings import SuspectCell
from pyod_ncmod.audit._gate.profiles import Profile
from pyod_ncmod.audit._read.keys import match
from pyod_ncmod.audit._review.wording import cell_reason
from pyod_ncmod.datasets import make_shop

COLUMNS = [
    "key",
    "column",
    "value",
    "expected",
    "low",
    "high",
    "reason",
    "count",
    "score",
    "likely_wrong",
]


@pytest.fixture(scope="module")
def shop():
    orders, products = make_shop(1600, 300, random_state=0)
    return orders[:800].set_axis(range(100, 900)), products, orders[800:]


@pytest.fixture(scope="module")
def faulty(shop):
    """A sofa that 60 orders share has a mug's record, and one order a slipped decimal point."""
    orders, products = shop[0].copy(), shop[1].copy()
    sofa, mug = (products["kind"].eq(kind).idxmax() for kind in ("sofa", "mug"))
    of_sofas = orders.index[orders["sku"].isin(products["sku"][products["kind"] == "sofa"])]
    orders.loc[of_sofas[:60], "sku"] = products["sku"][sofa]
    products.loc[sofa, "title":] = products.loc[mug, "title":]
    orders.loc[of_sofas[-1], "paid"] *= 100
    return orders, products, products["sku"][sofa], of_sofas[-1]


@pytest.fixture(scope="module")
def audit(faulty):
    return check_join(*faulty[:2], on="sku")


@pytest.fixture(scope="module")
def checker(shop, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "shop.model"
    clean = check_join(*shop[:2], on="sku")
    assert "No findings." in str(clean)
    clean.save(path)
    assert b"pyod_ncmod." not in path.read_bytes()
    return load(path)


def test_a_repeated_record_is_one_finding_and_does_not_vouch_for_itself(audit, faulty):
    orders, _, sku, slipped = faulty
    found = audit.findings()
    assert list(found) == COLUMNS
    assert found[found["key"] == sku]["count"].tolist() == [orders["sku"].eq(sku).sum()]
    assert found.loc[slipped, ["column", "value"]].tolist() == ["paid", orders["paid"][slipped]]
    assert len(found) <= 3
    assert "sku" not in audit.column_types


def test_a_table_and_its_labels(shop):
    table = shop[0].merge(shop[1]).drop(columns=["sku", "title"])[:400]
    table["kind"] = pd.factorize(kinds := table["kind"])[0]
    table.loc[7, "kind"] = table["kind"][kinds.eq("mug" if kinds[7] != "mug" else "sofa")].iloc[0]
    table.loc[9, "kilos"] *= 1e4
    table.loc[11] = np.nan
    cells, labels = (
        check_table(table).findings(),
        check_labels(pl.from_pandas(table), "kind").findings(),
    )
    assert cells.loc[9, ["key", "column"]].tolist() == [table["order_id"][9], "kilos"]
    assert labels.index[0] == 7
    assert set(labels["column"]) == {"kind"}
    assert labels["expected"][7] == pd.factorize(kinds)[0][7]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ((4, 161.0, 140.2, 190.4), "seats is 4; rows like this one have 140 to 190"),
        ((41.0, 42.03, 42.021, 42.044), "seats is 41; rows like this one have 42.02 to 42.04"),
        (("a", "b", None, None), 'seats is "a"; rows like this one have "b"'),
        (("a", None, None, None), 'seats is "a", which is rare in rows like this one'),
    ],
)
def test_reasons(cell, text):
    column = Category() if isinstance(cell[0], str) else Number()
    written, expected, low, high = cell
    value = column.parse_cell(written)
    suspect = SuspectCell(0, "seats", column, written, value, expected, low=low, high=high)
    assert cell_reason(suspect) == text


def test_keys():
    left = pd.DataFrame({"k": ["7", "007", " ab", "AB", None, "", 8.0, "x"]}, dtype=object)
    right = pd.DataFrame({"k": [7, "ab", "AB", 8, "x", "x", None]}, dtype=object)
    matched = match(left, right)
    assert matched.records.tolist() == [0, -1, 1, 2, -1, -1, 3, 4]
    assert matched.problems.groupby("problem")["count"].sum().to_dict() == {
        "unmatched": 1,
        "blank": 2,
        "respelled": 2,
        "duplicated": 4,
        "blank in the joined table": 1,
    }
    assert matched.problems["key"][0] == "007"


def test_a_key_of_two_columns():
    left = pd.DataFrame({"a": ["x", "X ", "x"], "b": [1.0, 2, np.nan]})
    assert match(left, pd.DataFrame({"c": ["x", "x"], "d": [2, 1]})).records.tolist() == [1, 0, -1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda o, p: (o, p, "id"), 'has no column "id"'),
        (lambda o, p: (o, p.assign(sku=p.index), "sku"), "No key matches"),
        (lambda o, p: (o[["sku", "order_id"]], p, "sku"), "nothing to check"),
        (lambda o, p: (o[:0], p, "sku"), "no rows"),
    ],
)
def test_refusals(shop, change, cause):
    with pytest.raises(ValueError, match=cause):
        check_join(*change(*shop[:2]))


def test_the_other_half_raises_no_alert(checker, shop):
    later = shop[2].assign(placed=lambda t: t["placed"].dt.strftime("%d %b %Y"))
    result = checker.check(later, shop[1])
    assert (result.alerts, len(result.findings())) == ([], 0)


def test_what_changed_as_a_whole_is_said_first(checker, shop):
    later = shop[2].assign(
        days=lambda t: t["days"].where(t.index % 2 == 0),
        carrier=lambda t: t["carrier"].where(t.index % 20 > 0, "drone"),
        note="new",
    )
    products = shop[1].assign(kilos=lambda t: t["kilos"] * 2.2046)
    result = checker.check(later.drop(columns="quantity"), products)
    said = str(result).partition("Checked")[0]
    for words in '"note"', '"quantity"', "days has more blanks", '"drone"', "kilos may be in other":
        assert words in said
    assert "2.2 times" in said
    assert result.unchecked == ["quantity", "kilos"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [(lambda x: x * 1.609, (1.609, 0)), (lambda x: (x - 32) / 1.8, (1 / 1.8, -32 / 1.8))],
)
def test_units_are_told_from_seasons(change, expected):
    old, new = np.random.default_rng(0).normal(55, 18, (2, 2000))
    known = Profile.of(Number(), old)
    assert known.unit_change(change(new)) == pytest.approx(expected, rel=0.1)
    assert known.unit_change(new) is None
    assert known.unit_change(new + 10) is None


@pytest.mark.parametrize("suffix", [".xlsx", ".csv"])
def test_verdicts_outlast_sorting_and_another_file(audit, checker, faulty, tmp_path, suffix):
    audit.write(path := tmp_path / f"review{suffix}")
    sheet = pd.read_excel(path) if suffix == ".xlsx" else pd.read_csv(path)
    sheet["verdict"] = np.where(sheet["key"] == faulty[2], " Fine", "wrong")
    if suffix == ".xlsx":
        sheet[::-1].to_excel(path, index=False)
    else:
        sheet[::-1].to_csv(path, sep=";", index=False)
    for result in audit, checker.check(faulty[0][::-1].reset_index(drop=True), faulty[1]):
        assert faulty[2] in set(result.findings()["key"])
        assert len(result.findings(reviewed=path)) == len(result.findings()) - 1
    audit.write(path, reviewed=path)
    assert len(audit.findings(reviewed=path)) == len(audit.findings()) - 1


def test_a_verdict_on_a_record_follows_it_to_other_rows(audit, checker, faulty, tmp_path):
    orders, products, sku, _ = faulty
    audit.write(path := tmp_path / "review.csv")
    pd.read_csv(path, dtype=str).assign(verdict="fine").to_csv(path, index=False)
    later = orders.drop(audit.findings().index)
    retitled = checker.check(later, products.assign(title=products["title"] + " II"))
    assert sku in set(retitled.findings()["key"]) - set(retitled.findings(reviewed=path)["key"])
    products = products.copy()
    products.loc[products["sku"] == sku, ["price", "kilos"]] *= 1.1
    assert sku in set(checker.check(later, products).findings(reviewed=path)["key"])


def test_the_sheet_marks_the_cell_and_keeps_text_as_text(checker, faulty, tmp_path):
    orders = faulty[0].copy()
    orders.loc[faulty[3], "carrier"] = "=1+1\x07"
    result = checker.check(orders, faulty[1])
    result.write(tmp_path / "r.xlsx"), result.write(tmp_path / "r.csv")
    header, *lines = load_workbook(tmp_path / "r.xlsx")["Findings"].rows
    cells = next(
        dict(zip([h.value for h in header], c, strict=True))
        for c in lines
        if c[1].value == faulty[3]
    )
    assert (cells["carrier"].value, cells["carrier"].data_type) == ("=1+1\\x07", "s")
    marked = [name for name, cell in cells.items() if cell.fill.fill_type]
    assert marked == ["value", cells["column"].value]
    assert "'=1+1\x07" in set(pd.read_csv(tmp_path / "r.csv")["carrier"])


def test_a_failed_write_leaves_the_old_file(audit, tmp_path, monkeypatch):
    def fail(book, path):
        path.write_text("half")
        raise OSError("No space left on device")

    (path := tmp_path / "review.xlsx").write_text("old")
    monkeypatch.setattr(Workbook, "save", fail)
    with pytest.raises(OSError, match="No space"):
        audit.write(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_new_records_are_not_suspect_for_being_new(checker):
    orders, products = make_shop(400, 100, random_state=1)
    orders["sku"], products["sku"] = orders["sku"] + "n", products["sku"] + "n"
    orders.loc[3, "paid"] *= 1000
    found = checker.check(orders, products).findings()
    assert 3 in found.index
    assert len(found) <= 3
