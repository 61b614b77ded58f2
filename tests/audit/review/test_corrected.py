"""The corrected copy has the repairs, and is otherwise the file that was checked."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.chart import BarChart, Reference

from pyod_ncmod.audit import check_table
from pyod_ncmod.audit._command import main

N = 200
ACCEPT = ["--accept", "misspelling", "--accept", "blank"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tables():
    """Return a right table, and one with a typo, a blank and a slipped decimal point."""
    rng = np.random.RandomState(0)
    area, quantity = rng.randint(8, size=N), rng.randint(1, 30, N)
    right = pd.DataFrame(
        {
            "zip": [f"0{2100 + number}" for number in area],
            "town": np.array(["Köln; Süd", "Riverton", "Lakewood", "Fairview"])[area % 4],
            "quantity": quantity,
            "paid": (3 * quantity + rng.normal(0, 0.5, N)).round(2),
            "note": rng.choice(['says "hi"\nand leaves', "none at all"], N),
        }
    )
    wrong = right.copy()
    wrong.loc[3, "town"], wrong.loc[5, "town"] = right["town"][3][:2] + right["town"][3][3:], None
    wrong.loc[7, "paid"] *= 100
    return right.assign(paid=wrong["paid"]), wrong


MENDED, WRONG = tables()


def run(*arguments):
    assert main(["check", *arguments]) == 0


def german(table):
    text = table.to_csv(
        sep=";", decimal=",", float_format="%.2f", index=False, lineterminator="\r\n"
    )
    return f"Verkäufe\r\n\r\n{text}"


@pytest.mark.parametrize(
    ("name", "save", "flags"),
    [
        ("t.csv", lambda t: german(t).encode("cp1252"), ["--encoding", "cp1252"]),
        ("t.csv", lambda t: t.to_csv(index=False, quoting=1).rstrip().encode("utf-8-sig"), []),
        ("t.csv.gz", lambda t: t.to_csv(index=False).encode(), []),
    ],
)
def test_a_text_file_changes_only_in_its_repairs(name, save, flags):
    pack, unpack = (gzip.compress, gzip.decompress) if name.endswith("gz") else (bytes, bytes)
    Path(name).write_bytes(before := pack(save(WRONG)))
    run(name, "--corrected", f"new{name}", *ACCEPT, *flags)
    assert unpack(Path(f"new{name}").read_bytes()) == save(MENDED)
    assert Path(name).read_bytes() == before
    log = pd.read_csv("newt.csv.gz.changes.csv" if name.endswith("gz") else "newt.changes.csv")
    assert log["after"].tolist() == MENDED["town"][[3, 5]].tolist()
    assert (log["row"].diff()[1], set(log["source"])) == (2, {"accepted by kind"})


def test_a_workbook_keeps_its_other_sheets_formats_and_charts():
    book = openpyxl.Workbook()
    for row in [list(WRONG), *WRONG.astype(object).where(WRONG.notna(), None).to_numpy().tolist()]:
        book.active.append(row)
    book.active["B5"].font = openpyxl.styles.Font(bold=True)
    book.active["D9"].number_format = "0.00"
    (chart := BarChart()).add_data(Reference(book.active, 3, 1, 3, 20))
    book.create_sheet("Chart").add_chart(chart)
    book.save("t.xlsx")
    run("t.xlsx", "--output", "r.xlsx")
    sheet = pd.read_excel("r.xlsx", engine="openpyxl")
    sheet.assign(correction=np.where(sheet["row"] == 9, 23.5, np.nan)).to_excel(
        "r.xlsx", index=False
    )
    run("t.xlsx", "--reviewed", "r.xlsx", "--corrected", "new.xlsx", *ACCEPT)
    found = pd.read_excel("new.xlsx", dtype={"zip": str}, engine="openpyxl")
    pd.testing.assert_frame_equal(
        found, MENDED.assign(paid=MENDED["paid"].mask(MENDED.index == 7, 23.5))
    )
    cells = openpyxl.load_workbook("new.xlsx").active
    assert cells["B5"].font.bold and cells["D9"].number_format == "0.00"
    with zipfile.ZipFile("t.xlsx") as old, zipfile.ZipFile("new.xlsx") as new:
        changed = [name for name in old.namelist() if old.read(name) != new.read(name)]
    assert changed == ["xl/worksheets/sheet1.xml"]


def test_a_frame_and_parquet_keep_their_types():
    typed = WRONG.astype({"town": "category", "quantity": "int16"})
    corrected = check_table(typed).corrected(accept=["misspelling", "blank"])
    assert corrected["town"].tolist() == MENDED["town"].tolist()
    assert list(map(str, corrected.dtypes)) == list(map(str, typed.dtypes))
    assert typed["town"].isna().sum() == 1
    typed.to_parquet("t.parquet")
    run("t.parquet", "--corrected", "new.parquet", *ACCEPT)
    found = pd.read_parquet("new.parquet")
    pd.testing.assert_frame_equal(found, corrected, check_categorical=False)


def test_a_sheet_accepts_types_in_and_vetoes_repairs():
    Path("t.csv").write_text(german(WRONG), "utf-8", newline="")
    run("t.csv", "--output", "r.csv")
    sheet = pd.read_csv("r.csv", dtype=object).set_index("row")
    sheet.loc["7", "verdict"], sheet.loc["11", "verdict"] = "fine", "Accept"
    sheet.loc["9", "correction"] = "Zürich; West"
    sheet.to_csv("r.csv")
    run("t.csv", "--reviewed", "r.csv", "--corrected", "new.csv", *ACCEPT)
    log = pd.read_csv("new.changes.csv", dtype=str).set_index("row")
    assert log["source"].to_dict() == {"9": "typed in the sheet", "11": "accepted in the sheet"}
    found = pd.read_csv("new.csv", sep=";", skiprows=2, dtype=str)
    assert found["town"][[3, 5]].tolist() == [WRONG["town"][3], "Zürich; West"]
    whole, cents = found["paid"][7].split(",")
    assert abs(int(whole) - 3 * WRONG["quantity"][7]) <= 1 and len(cents) == 2


@pytest.mark.parametrize(
    ("name", "words"),
    [("t.csv", "is an input"), ("./t.csv", "is an input"), ("n.xlsx", "must end in")],
)
def test_the_input_is_never_overwritten(capsys, name, words):
    WRONG.to_csv("t.csv", index=False)
    assert main(["check", "t.csv", "--corrected", name]) == 2
    assert words in capsys.readouterr().err
