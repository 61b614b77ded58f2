"""Verdicts add up, follow their findings, and are never erased."""

import csv
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.comments import Comment

from pyod_ncmod.audit import check_table, load
from pyod_ncmod.audit._command import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sales(seed, slips=()):
    """In the rows of ``slips``, a hundred times too much is paid."""
    rng = np.random.RandomState(seed)
    quantity = rng.randint(1, 30, 200)
    paid = (3 * quantity + rng.normal(0, 0.5, 200)).round(2)
    paid[list(slips)] *= 100
    return pd.DataFrame(
        {
            "sale_id": [f"S{seed}{row:03}" for row in range(200)],
            "quantity": quantity,
            "paid": paid.round(2),
            "grade": np.where(quantity > 15, "premium", "regular"),
            "till": rng.choice(list("ABCD"), 200),
        }
    )


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    check_table(sales(0)).save(path := tmp_path_factory.mktemp("review") / "m.model")
    return load(path)


@pytest.fixture(scope="module")
def audit(checker):
    return checker.check(sales(1, [7, 20, 33]))


def read(path):
    if path.endswith(".xlsx"):
        return pd.read_excel(path, dtype=str, engine="openpyxl").fillna("")
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def review(path, **columns):
    """Each argument maps rows to what is written beside them, under its name."""
    sheet = read(path)
    for name, cells in columns.items():
        for row, cell in cells.items():
            sheet.loc[sheet["row"] == str(row), name] = cell
    if path.endswith(".xlsx"):
        sheet.to_excel(path, index=False)
    else:
        sheet.to_csv(path, index=False, lineterminator="\r\n")
    return path


def rows(audit, reviewed):
    return sorted(audit.findings(reviewed=reviewed).index)


def test_three_weeks_through_the_command(capsys):
    def run(command):
        return main(["check", *command.split()]), capsys.readouterr().out.splitlines()[-1]

    gate = "--model m.model --fail-above 0"
    sales(0).to_csv("week1.csv", index=False)
    assert run("week1.csv --save m.model") == (0, "Saved the model as m.model")

    second = sales(1, [7, 20])
    second.loc[50, "grade"] = second["grade"][50][:2] + second["grade"][50][3:]
    second.to_csv("week2.csv", index=False)
    assert run(f"week2.csv {gate} --output review.xlsx") == (
        1,
        "Failed: 1.50% of the rows are suspect, which is above the limit of 0%.",
    )
    right = f"{second['paid'][20] / 100:.2f}"
    review("review.xlsx", verdict={9: "fine"}, correction={22: right}, why={9: "a yearly bill"})
    gate += " --reviewed review.xlsx"
    run(f"week2.csv {gate} --corrected mended.csv")
    pd.testing.assert_frame_equal(pd.read_csv("mended.csv"), sales(1, [7]))
    assert run(f"mended.csv {gate} --output review.xlsx")[0] == 0

    # The third week repeats the sale that was fine, now at another till, and has a new slip.
    third = pd.concat([sales(2, [3]), second[7:8].assign(till="ABCD"[second["till"][7] == "A"])])
    third.to_csv("week3.csv", index=False)
    assert run(f"week3.csv {gate} --output review.xlsx")[0] == 1
    assert read("review.xlsx")[["row", "verdict", "correction", "why"]].to_numpy().tolist() == [
        ["5", "", "", ""],
        ["", "fine", "", "a yearly bill"],
        ["", "", right, ""],
    ]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_sheets_add_up_and_the_later_one_decides(audit, suffix):
    first, second, both = (f"{name}{suffix}" for name in "abc")
    audit.write(first), audit.write(second)
    review(first, verdict={7: "fine", 20: "fine"}, note={7: "why;=not", 33: "ask"})
    review(second, verdict={20: "wrong: see the till", 33: "OK"}, note={33: "asked"})
    assert rows(audit, [first, second]) == [20]
    assert rows(audit, [second, first]) == []
    audit.write(both, reviewed=[first, second])
    before = read(both)
    audit.write(both, reviewed=[first, second, both])
    pd.testing.assert_frame_equal(read(both), before)
    assert rows(audit, both) == [20]
    lines = before.set_index("key")
    assert lines.loc["S1020", ["verdict", "overruled"]].tolist() == ["wrong: see the till", "fine"]
    assert lines["note"]["S1033"] == "ask | asked"
    assert lines["note"]["S1007"] == ("why;'=not" if suffix == ".csv" else "why;=not")


def test_a_sheet_that_is_replaced_keeps_what_reviewers_wrote(audit, checker):
    audit.write("r.xlsx")
    book = openpyxl.load_workbook("r.xlsx")
    book["Findings"]["A2"], book["Findings"]["A9"] = "not my table", "Checked up to here."
    book["Findings"]["E3"].comment = Comment("ask the till", "")
    book.create_sheet("Open points")["A1"] = "prices"
    book.save("r.xlsx")
    with pytest.warns(UserWarning, match="Kept the earlier r.xlsx"):
        checker.check(sales(2, [3])).write("r.xlsx")
    sheet = read("r.xlsx")
    assert list(sheet["verdict"]) == ["", "not my table", "", "Checked up to here."]
    assert list(sheet["cell notes"]) == ["", "", "ask the till", ""]
    assert openpyxl.load_workbook("r.xlsx")["Open points"]["A1"].value == "prices"
    with pytest.raises(ValueError, match='has the verdicts "not my table"'):
        audit.findings(reviewed="r.xlsx")


def test_a_sheet_in_another_encoding_is_read_but_not_replaced(audit):
    audit.write("r.csv")
    read("r.csv").assign(verdict="fine", note="geprüft").to_csv("r.csv", encoding="cp1252")
    assert rows(audit, "r.csv") == []
    with pytest.raises(ValueError, match="would garble its notes"):
        audit.write("r.csv")


def changes_to_row_7():
    def other_till(table):
        return table.assign(
            till=table["till"].mask(table.index == 7, "DC"[table["till"][7] == "D"])
        )

    yield other_till
    yield lambda table: table[table.columns[::-1]].drop(columns="till").assign(new=table.index % 7)


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_verdict_follows_its_finding_and_no_other(has_ids):
    table = sales(1, [7, 20]).iloc[:, 1 - has_ids :]
    check_table(table).save("m.model")
    (checker := load("m.model")).check(table).write("r.csv")
    sheet = read(review("r.csv", verdict={7: "fine"}))
    sheet["paid"] = sheet["paid"].str.replace(".", ",")
    Path("r.csv").write_text("Week 2\n\n" + sheet[::-1].to_csv(sep=";", index=False), "utf-8")
    for change in changes_to_row_7():
        assert rows(check_table(change(table)), "r.csv") == [20]
    worse, twin = table.copy(), sales(2)[list(table)]
    worse.loc[7, "paid"] *= 2
    twin.loc[other := (twin["grade"] != table["grade"][7]).idxmax(), "paid"] = table["paid"][7]
    assert rows(checker.check(worse), "r.csv") == [7, 20]
    assert rows(checker.check(twin), "r.csv") == [other]


def test_a_value_that_is_always_fine_is_so_in_every_row(checker):
    def with_grade(seed, row):
        table = sales(seed, [90])
        table.loc[table.index[table["grade"] == "premium"][row], "grade"] = "premium+"
        return table

    (first := checker.check(with_grade(1, 0))).write("r.csv")
    (row,) = set(first.findings().index) - {90}
    later = checker.check(table := with_grade(2, 5))
    assert len(rows(later, review("r.csv", verdict={row: "fine"}))) == 2
    assert rows(later, review("r.csv", verdict={row: "Always fine"})) == [90]
    assert list(later.cells(reviewed="r.csv").index) == [90]
    assert later.corrected(reviewed="r.csv").equals(table)
    renamed = checker.check(table.replace("premium", "premium+"))
    assert (len(renamed.failures()), renamed.failures(reviewed="r.csv")) == (1, [])


def test_no_cell_of_a_sheet_runs_or_breaks_it(checker):
    texts = ["x;=1+1", "x\r=1+1", 'x\t"@A1', "a\uffffb"]
    table = sales(1, range(4)).astype({"till": object})
    table.loc[:3, "sale_id"], table.loc[0, "till"] = texts, pd.Timestamp("1824-03-01")
    audit = checker.check(table)
    audit.write("r.csv"), audit.write("r.xlsx")
    for separator in ",;\t":
        with open("r.csv", newline="", encoding="utf-8-sig") as file:
            cells = [cell for line in csv.reader(file, delimiter=separator) for cell in line]
        assert [cell for cell in cells if cell.lstrip('"').startswith(("=", "@"))] == []
    sheet = read("r.xlsx").set_index("row")
    assert (sheet["key"]["3"], sheet["till"]["0"]) == ("a\\uffffb", "1824-03-01")
    assert rows(audit, review("r.csv", verdict=dict.fromkeys(range(4), "fine"))) == []
