"""Only typos are mended unasked, and each line of a sheet is applied or refused aloud."""

import numpy as np
import pandas as pd
import pytest
from workbooks import SHEET, edit_parts, save_rows

from pyod_ncmod.audit import check_join, check_table, load
from pyod_ncmod.audit._command import main
from pyod_ncmod.audit._review.typos import is_typo
from pyod_ncmod.datasets import make_shop

APPLIED = "applied by --corrected"
pytestmark = pytest.mark.filterwarnings(
    "error:The sheet is not applied", "ignore::pyod_ncmod._base.files.KeptFileWarning"
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def orders(seed):
    rng = np.random.RandomState(seed)
    quantity = rng.randint(1, 30, 300)
    area = np.arange(300) % 8
    return pd.DataFrame(
        {
            "zip": [f"Z{2100 + number}" for number in area],
            "country": np.array(["Zambia", "Ireland", "Portugal", "Morocco"])[area % 4],
            "carrier": rng.choice(["courier", "freight"], 300),
            "quantity": quantity,
            "paid": (3 * quantity + rng.normal(0, 0.5, 300)).round(2),
        }
    )


RIGHT = orders(0)
WRONG = RIGHT.copy()
WRONG.loc[[3, 5], "carrier"] = "corier", "freihgt"
WRONG.loc[[5, 8, 10], "country"] = "Irelnad", "Gambia", None
WRONG.loc[20, "paid"] *= 100
TYPOS = {(3, "carrier"): "courier", (5, "carrier"): "freight", (5, "country"): "Ireland"}


@pytest.fixture(scope="module")
def audit():
    return check_table(WRONG)


@pytest.fixture(scope="module")
def checker(audit, tmp_path_factory):
    audit.save(path := tmp_path_factory.mktemp("repairs") / "m.model")
    return load(path)


def read(path):
    if path.endswith(".xlsx"):
        return pd.read_excel(path, dtype=str, engine="openpyxl").fillna("")
    return pd.read_csv(path, dtype=str).fillna("")


def save(sheet, path):
    (sheet.to_excel if path.endswith(".xlsx") else sheet.to_csv)(path, index=False)
    return path


def reviewed(audit, edits=None, added=(), path="r.csv"):
    """``edits`` maps rows to what is typed on their lines."""
    audit.write(path)
    sheet = read(path)
    for row, cells in (edits or {}).items():
        assert (sheet["row"] == str(row)).sum() == 1
        for title, cell in cells.items():
            sheet.loc[sheet["row"] == str(row), title] = cell
    return save(pd.concat([sheet, pd.DataFrame(list(added))]), path)


def changed(audit, **arguments):
    log = audit.changes(**arguments)
    return dict(zip(zip(log.index, log["column"], strict=True), log["after"], strict=True))


@pytest.mark.parametrize(
    ("text", "repair"),
    [
        ("corier", "courier"),
        ("FEMLE", "Female"),
        ("12 Mill Avenxue, Leeds", "12 Mill Avenue, Leeds"),
        ("Mill Avenuenorth", "Mill Avenue north"),
        ("geliefret", "geliefert"),
        ("zapłcaona", "zapłacona"),
    ],
)
def test_a_typo(text, repair):
    assert is_typo(text, repair)


@pytest.mark.parametrize(
    ("text", "repair"),
    [
        ("Gambia", "Zambia"),
        ("Marta", "Maria"),
        ("Homburg", "Hamburg"),
        ("Lahtinen", "Lehtinen"),
        ("hydralazine", "hydrazine"),
        ("Brzeczynska", "Brzeczynski"),
        ("Type II", "Type I"),
        ("Stage IIxb", "Stage IIb"),
        ("courierB", "courier"),
        ("uninvoiced", "invoiced"),
        ("XSmall", "Small"),
        ("courier2", "courier"),
        ("premium+", "premium"),
        ("corier?", "courier"),
        ("QXRTV", "QXRUV"),
        ("Departmt.", "Department"),
        ("ann.smiht@example.org", "ann.smith@example.org"),
        ("東京都港区", "東京都北区"),
    ],
)
def test_no_typo(text, repair):
    assert not is_typo(text, repair)


def test_only_typos_are_mended_unasked_but_all_are_found(audit):
    assert changed(audit) == TYPOS
    assert set(audit.cells().index) >= {3, 5, 8, 10, 20}


def test_a_kind_is_accepted(audit):
    assert changed(audit, accept="blank") == TYPOS | {(10, "country"): "Portugal"}
    assert changed(audit, accept=["misspelling"]) == TYPOS | {(8, "country"): "Zambia"}
    paid = audit.corrected(accept="unexpected")["paid"]
    assert paid[20] == pytest.approx(RIGHT["paid"][20], abs=2)
    assert paid.drop(20).equals(RIGHT["paid"].drop(20))
    with pytest.raises(ValueError, match='Cannot accept "typo"'):
        audit.corrected(accept="typo")


@pytest.mark.parametrize("verdict", ["unsure", "Unsure: ask Sales", "fine", "always fine"])
def test_a_protected_row_stays_whatever_is_accepted(audit, verdict):
    sheet = reviewed(audit, {row: {"verdict": verdict} for row in (5, 8, 10, 20)})
    kinds = ["misspelling", "blank", "dependency", "unexpected"]
    assert changed(audit, reviewed=sheet, accept=kinds) == {(3, "carrier"): "courier"}


@pytest.mark.parametrize("verdict", ["wrong", "fixed"])
def test_other_verdicts_neither_accept_nor_protect(audit, verdict):
    sheet = reviewed(audit, {row: {"verdict": verdict} for row in (3, 8, 10, 20)})
    assert changed(audit, reviewed=sheet) == TYPOS


def test_what_is_accepted_is_the_value_in_the_sheet(audit):
    nearby = f"{audit.findings()['expected'][20] + 0.1:.2f}"
    edits = {8: {"expected": "Namibia"}, 20: {"expected": nearby}}
    sheet = reviewed(audit, {row: edit | {"verdict": "accept"} for row, edit in edits.items()})
    for _ in range(2):
        found = audit.corrected(reviewed=sheet)
        assert (found["country"][8], found["paid"][20]) == ("Namibia", float(nearby))
        audit.write(sheet, reviewed=sheet)


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        ({"verdict": "unsure", "correction": "7"}, 'is marked as "unsure"'),
        ({"verdict": "fine", "correction": "7"}, 'is marked as "fine"'),
        ({"verdict": "accept", "expected": "123456"}, "expects another value"),
        ({"verdict": "accept", "column": "zip"}, "there is none"),
        ({"column": "payed", "correction": "7"}, "name of a checked column"),
    ],
)
def test_a_findings_line_is_refused_aloud(audit, edit, why):
    with pytest.warns(UserWarning, match=f"not applied to row 20: .*{why}"):
        assert changed(audit, reviewed=reviewed(audit, {20: edit})) == TYPOS


BOAT = {"row": "50", "column": "carrier", "correction": "boat"}


@pytest.mark.parametrize("path", ["r.csv", "r.xlsx"])
def test_an_added_line_is_applied_to_its_own_table_only(audit, checker, path):
    sheet = reviewed(audit, added=[BOAT], path=path)
    later = checker.check(orders(1))
    for why in "may be of another table", "has another value, key or cells":
        assert changed(audit, reviewed=sheet) == TYPOS | {(50, "carrier"): "boat"}
        with pytest.warns(UserWarning, match=why):
            assert changed(later, reviewed=sheet) == {}
        audit.write(sheet, reviewed=sheet)
    later.write(sheet, reviewed=sheet)
    assert changed(later, reviewed=sheet) == {}
    assert "boat" in set(read(sheet)["correction"])


@pytest.mark.parametrize(
    ("lines", "why"),
    [
        ([BOAT | {"row": "900"}], "no such row"),
        ([BOAT | {"row": ""}], "needs a number under row"),
        ([BOAT | {"value": "post"}], "another value"),
        ([BOAT | {"column": ""}], "name of a checked column"),
        ([BOAT | {"correction": "", "verdict": "wrong"}], "has no correction"),
        ([BOAT, BOAT | {"correction": "ship"}], "correct the cell differently"),
        ([BOAT, BOAT | {"correction": "", "verdict": "unsure"}], "as fine or unsure"),
    ],
)
def test_an_added_line_is_refused_aloud(audit, lines, why):
    with pytest.warns(UserWarning, match=why):
        assert changed(audit, reviewed=reviewed(audit, added=lines)) == TYPOS


def test_an_added_line_protects_one_cell_of_several(audit):
    sheet = reviewed(audit, added=[{"verdict": "unsure", "row": "5", "column": "country"}])
    assert set(TYPOS) - set(changed(audit, reviewed=sheet)) == {(5, "country")}


def test_a_copy_of_a_line_corrects_a_second_cell_and_no_other_row(audit):
    sheet = read(reviewed(audit, {8: {"verdict": "accept"}}))
    copy = sheet[sheet["row"] == "8"].assign(verdict="", column="carrier", correction="boat")
    save(pd.concat([copy, sheet, copy.assign(row="50")]), "r.csv")
    with pytest.warns(UserWarning, match="row 50: the row has another value"):
        found = changed(audit, reviewed="r.csv")
    assert found == TYPOS | {(8, "country"): "Zambia", (8, "carrier"): "boat"}


@pytest.mark.parametrize("path", ["r.csv", "r.xlsx"])
def test_the_sheet_shows_what_the_copy_changes(audit, path):
    edits = {3: {"verdict": "unsure"}, 20: {"correction": "7"}}
    audit.write(path, reviewed=reviewed(audit, edits, [BOAT], path), accept="blank")
    sheet = read(path).set_index("row")
    changing = sheet.index[sheet[APPLIED].str.startswith("this row will change")]
    assert sorted(map(int, changing)) == [5, 10, 20, 50]
    assert set(audit.changes(reviewed=path, accept="blank").index) == {5, 10, 20, 50}
    assert sheet[APPLIED]["5"].count("(sure repair)") == 2
    assert sheet[APPLIED]["3"] == sheet[APPLIED]["8"] == "this row will stay"


def test_that_column_is_no_note_and_takes_no_other_columns_place(audit, checker):
    audit.write("r.csv")
    checker.check(RIGHT).write("r.csv")
    assert not set(read("r.csv")["row"]) & {""}
    audit.write("r.csv")
    save(read("r.csv").assign(**{APPLIED: "by Sales"}), "r.csv")
    for _ in range(2):
        audit.write("r.csv")
        sheet = read("r.csv")
        assert set(sheet[APPLIED]) == {"by Sales"}
        assert [title for title in sheet if APPLIED in title] == [f"{APPLIED} (ncmod)", APPLIED]
    check_table(WRONG.rename(columns={"zip": APPLIED})).write("data.csv")
    assert read("data.csv")[APPLIED].str.startswith("Z").all()


def test_a_former_sheets_column_of_data_is_no_correction():
    audit = check_table(WRONG.rename(columns={"zip": "correction"}))
    sheet = read(reviewed(audit, {3: {"verdict": "fine"}})).drop(columns=["correction", APPLIED])
    save(sheet.rename(columns={"correction (data)": "correction"}), "r.csv")
    assert set(changed(audit, reviewed="r.csv")) == {(5, "carrier"), (5, "country")}


def test_a_correction_reaches_no_other_row_of_its_joined_record():
    table, products = make_shop(300, 20, random_state=0)
    sku = table["sku"][40]
    table.loc[40, "carrier"] = "corier"
    products.loc[products["sku"] == sku, "kilos"] *= 1000
    audit = check_join(table, products, "sku")
    (row,) = audit.findings().query("column == 'kilos' and key == @sku").index
    assert row != 40
    sheet = reviewed(audit, {row: {"column": "quantity", "correction": "77"}})
    assert changed(audit, reviewed=sheet) == {(row, "quantity"): "77", (40, "carrier"): "courier"}


def test_the_command_says_what_it_refuses(capsys):
    WRONG.to_csv("t.csv", index=False)
    assert main(["check", "t.csv", "--output", "r.csv"]) == 0
    save(pd.concat([read("r.csv"), pd.DataFrame([BOAT, BOAT | {"row": "900"}])]), "r.csv")
    flags = "--reviewed r.csv --output r.csv --corrected c.csv --accept blank --accept misspelling"
    assert main(["check", "t.csv", *flags.split()]) == 0
    assert "Alert: The sheet is not applied to row 900: " in capsys.readouterr().out
    copy = pd.read_csv("c.csv")
    assert copy["country"].equals(RIGHT["country"])
    assert copy["carrier"][48] == "boat"


def test_a_cell_that_cannot_take_its_change_costs_no_other(capsys):
    rows = WRONG.astype(object).where(WRONG.notna(), None).to_numpy().tolist()
    save_rows("t.xlsx", [list(WRONG), *rows])
    formula = '<c r="C5" t="str"><f>TRIM(Z5)</f><v>corier</v></c>'
    edit_parts("t.xlsx", {SHEET: ('<c r="C5".*?</c>', formula)})

    def run(flags):
        assert main(["check", "t.xlsx", "--corrected", "c.xlsx", *flags.split()]) == 0
        assert read("c.xlsx")["carrier"][[3, 5]].tolist() == ["corier", "freight"]
        assert "5" not in set(read("c.xlsx.changes.csv")["row"])
        return capsys.readouterr().out

    assert "not applied" not in run("--output r.csv --save m.model")
    sheet = read("r.csv")
    (outcome,) = sheet[APPLIED][sheet["row"] == "5"]
    assert outcome.startswith("this row will stay; carrier is the result of a formula")
    save(sheet.assign(verdict=np.where(sheet["row"] == "5", "accept", "")), "r.csv")
    why = "is not applied to row 5: carrier is the result of a formula"
    assert f"Alert: The sheet {why}" in run("--model m.model --reviewed r.csv")
    assert f"Alert: An accepted repair {why}" in run("--model m.model --accept misspelling")


def test_ordered_categories_cost_no_other_change(checker):
    audit = checker.check(WRONG.astype({"carrier": pd.CategoricalDtype(ordered=True)}))
    sheet = reviewed(audit, added=[BOAT])
    with pytest.warns(UserWarning, match="row 50: carrier holds ordered categories"):
        assert changed(audit, reviewed=sheet) == TYPOS
        carriers = audit.corrected(reviewed=sheet)["carrier"]
    assert carriers.cat.ordered
    assert carriers[[3, 5, 50]].tolist() == ["courier", "freight", WRONG["carrier"][50]]
