"""Files as people save them give the rows, the values and the findings of the clean one."""

import datetime as dt
import gzip
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from workbooks import SHEET, edit_parts, save_rows

from pyod_ncmod.audit import check_join, check_table
from pyod_ncmod.audit import load as load_check
from pyod_ncmod.audit._command import main
from pyod_ncmod.audit._read import delimited, limits
from pyod_ncmod.audit._read.files import read_table
from pyod_ncmod.audit._read.grid import Format
from pyod_ncmod.audit._read.parsed import parse_first
from pyod_ncmod.audit._read.workbook import opened

N = 120


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def deliveries(seed=0):
    """Return a table whose fee at position 7 is a hundred times too high."""
    rng = np.random.RandomState(seed)
    size = np.sort(rng.randint(3, size=N))
    km = (300 * (1 + size) + 200 * rng.rand(N)).round(1)
    table = pd.DataFrame(
        {
            "zip": np.array(["02134", "10001", "00501"])[size],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.randint(360, size=N), "D"),
            "km": km,
            "load": (km / 20 + rng.rand(N)).round(1),
            "fee": (2 * km + rng.rand(N)).round(2),
        }
    )
    table.loc[7, "fee"] *= 100
    return table


TABLE = deliveries()
CLEAN = TABLE.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines()
GERMAN = TABLE.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%y")


def lines(*parts):
    return "\n".join(parts) + "\n"


def dressed(table):
    """Return the table as texts with units, a currency and spelled months."""
    return table.assign(
        day=table["day"].dt.strftime("%d %b %Y"),
        km=table["km"].map("{} km".format),
        load=table["load"].map("{}%".format),
        fee=table["fee"].map("${:,.2f}".format),
    )


def read(text, **flags):
    Path("t.csv").write_text(text, "utf-8", newline="")
    return read_table(Path("t.csv"), Format(**flags))


def values(written):
    """Return the parsed values of a table that was read."""
    return parse_first(written, {}, []).values.to_numpy()


TOTALS = f"{TABLE.km.sum():.1f},,{TABLE.fee.sum():.2f}"
# The text, the row of the first record, and a word of what must be said.
SAVED = {
    "byte order mark": ("\ufeff" + CLEAN, 2, ""),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 5).replace("1\n", "1\r"), 2, ""),
    "empty rows": ("\n" + CLEAN + "\n,,,\n  \n", 3, ""),
    "empty columns": (lines(*(f",{line},," for line in [HEADER, *LINES])), 2, ""),
    "spaces": (lines(*('"' + x.replace(",", '", "') + '"' for x in [HEADER, *LINES])), 2, ""),
    "padded names": (lines(" zip ,day  ,km,load,fee\u00a0", *LINES), 2, ""),
    "semicolons": (GERMAN, 2, "semicolons"),
    "tabs": (CLEAN.replace(",", "\t"), 2, "tabs"),
    "bars": (CLEAN.replace(",", "|"), 2, "bars"),
    "sep line": ("sep=;\n" + GERMAN, 3, "semicolons"),
    "title": ("Deliveries, 2024\n" + GERMAN, 3, '"Deliveries, 2024"'),
    "padded title": ("Deliveries,,,,\n,,,,\n" + CLEAN, 4, "begins in row 3"),
    "metadata": ("Report,Fees,All\nRows,120\nMade,2024-05-06\n\n" + CLEAN, 6, "begins in row 5"),
    "groups": (lines("zip,,Trip,,", ",day,km,load,fee", *LINES), 3, "begins in row 2"),
    "units": (lines(HEADER, ",,km,%,EUR", *LINES), 3, "row 2 holds units"),
    "header twice": (lines(HEADER, *LINES, HEADER), 2, "again in row 122"),
    "totals": (CLEAN + f"Total,,{TOTALS}\n", 2, "totals in row 122"),
    "bare totals": (CLEAN + f",,{TOTALS}\n", 2, "totals in row 122"),
    "remarks": (CLEAN + f"Sum,,{TOTALS}\n\nSource: our books\n", 2, "remarks in row 124"),
    "currency and units": (dressed(TABLE).to_csv(index=False), 2, ""),
}  # fmt: skip


@pytest.mark.parametrize("name", SAVED)
def test_a_text_file_needs_no_flag(name):
    text, first_row, words = SAVED[name]
    written = read(text)
    assert list(written.cells) == list(TABLE)
    assert list(written.cells.index) == list(range(first_row, first_row + N))
    assert_allclose(values(written), values(read(CLEAN)), 1e-12)
    said = " ".join(written.notes + written.alerts)
    assert words in said if words else not said


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (CLEAN.replace(",", "¦"), {"sep": "¦"}),
        (CLEAN.replace(",", "::"), {"sep": "::"}),
        (CLEAN.replace(",", "\t"), {"sep": "\\t"}),
        ("a,b,c,d,e\n" + CLEAN, {"skip_rows": 1}),
        (GERMAN, {"sep": ";", "decimal": ",", "thousands": ".", "date_format": "%d.%m.%y"}),
    ],
)
def test_flags_win(text, flags):
    assert_allclose(values(read(text, **flags)), values(read(CLEAN)), 1e-12)


@pytest.mark.parametrize("ends", [('"gate', '"gate'), ('"gate', 'pipe 5"'), ('"gate', "gate")])
def test_a_stray_quote_swallows_no_row(ends):
    places = ["door"] * N
    places[20], places[90] = ends
    written = read(lines(HEADER + ",at", *(f"{a},{b}" for a, b in zip(LINES, places, strict=True))))
    assert written.cells["at"].tolist() == places
    assert "quote" in written.alerts[0] and "22" in written.alerts[0]


def test_a_cell_may_hold_lines_and_separators():
    table = TABLE.assign(address='12 "Main" St\nSpringfield, IL, 62701\nUSA')
    written = read(table.to_csv(index=False))
    assert (written.cells["address"].tolist(), written.alerts) == (list(table["address"]), [])


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("every", [1, 10])
@pytest.mark.parametrize(
    "rest", ["\nFlat 2, Block B, Leeds\nYorkshire, England, UK", "\n2, Mill Lane, Leeds" * 5]
)
def test_quoted_lines_as_long_as_rows_are_one_cell(place, every, rest):
    table = TABLE[["km", "fee"]].copy()
    table.insert(place, "address", [f"{n} Mill Road" + rest * (n % every == 0) for n in range(N)])
    written = read(table.to_csv(index=False))
    assert (written.cells["address"].tolist(), written.alerts) == (list(table["address"]), [])


def test_a_valid_cell_that_may_hide_rows_of_words_is_an_alert():
    rows = ["Ada,door"] * 40
    rows[5] = 'Ben,"gate'
    rows[30] = 'Cleo,pipe 5"'
    written = read(lines("name,at", *rows))
    assert len(written.cells) == 15
    assert "lines look like rows in row 7" in written.alerts[0]


@pytest.mark.parametrize("first", [0, 300])
@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (r'"monitor 24\", black"', 'monitor 24", black'),
        (r'"say \"hi\""', 'say "hi"'),
        ('"a \\"b\\"\nc:\\\\"', 'a "b"\nc:\\'),
        ('"C:\\a, b\\"', "C:\\a, b\\"),  # a plain file, in which a backslash escapes nothing
    ],
)
def test_quotes_may_be_escaped_as_spark_does(cell, text, first):
    rows = [rf"{n},stand,\\host\new" for n in range(320)]
    rows[first] = rf"{first},{cell},\\host\new"
    written = read(lines("n,item,folder", *rows))
    assert (len(written.cells), written.alerts) == (320, [])
    assert written.cells["item"].iloc[first] == text
    assert set(written.cells["folder"]) == {r"\\host\new"}


@pytest.mark.parametrize(
    "first", ["Ada,7 Elm Close,9 Oak Way", "Ada,pending,refused", ",<5,<2", ",12O,"]
)
@pytest.mark.parametrize("unit", ["", " {} Road"])
def test_a_first_record_is_not_taken_for_units(first, unit):
    streets = [unit.format(a + b) for a in ("Ash", "Elm", "Red") for b in ("ley", "by", "ton")]
    rows = [f"N{n},{n}{streets[n % 9]},{n + 3}{streets[n % 7]}" for n in range(40)]
    written = read(lines("name,from,to", first, *rows))
    assert (len(written.cells), written.notes) == (41, [])


def test_uneven_rows_are_kept_and_named():
    written = read(lines(HEADER, *LINES[:5], LINES[5] + ",50", "02134,2024-01-01", *LINES[7:]))
    assert len(written.cells) == N
    assert written.cells["fee"][7] == LINES[5].split(",")[-1] + ",50"
    assert "more cells than its header in row 7" in written.alerts[0]
    assert "fewer cells than columns in row 8" in written.notes[0]


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        (lines(*LINES), [f"column {n}" for n in range(1, 6)], N),
        (lines(*(f"{n % 7},{n * n % 31}" for n in range(5, 45))), ["column 1", "column 2"], 40),
        (lines(*["red,big", "blue,small", "red,small"] * 9), ["column 1", "column 2"], 27),
        (lines("a,2019,2020", *(f"L{n},{n},{3 * n}" for n in range(9))), ["a", "2019", "2020"], 9),
        (lines("zip,day,fee,fee ,", *LINES), ["zip", "day", "fee", "fee.1", "Unnamed: 4"], N),
        (lines("zip,day,,,", *LINES), ["zip", "day", *(f"Unnamed: {n}" for n in (2, 3, 4))], N),
        (lines("a,b", *(f"r{n},{n % 3},{n}" for n in range(9))), ["Unnamed: 0", "a", "b"], 9),
        (lines("name,n", "Ada,unknown", *(f"N{n},{n}" for n in range(9))), ["name", "n"], 10),
        (lines("firm,n", *(f"F{n},{n + 5}" for n in range(9)), "Total,7"), ["firm", "n"], 10),
        (lines("kind,n,m", "a,1,9", "b,1,8", "a,0,7", "b,0,9", "a,2,8"), ["kind", "n", "m"], 5),
    ],
)  # fmt: skip
def test_no_record_is_taken_for_a_header_or_for_totals(text, names, n_rows):
    written = read(text)
    assert (list(written.cells), len(written.cells)) == (names, n_rows)
    assert bool(written.alerts) == (names[0] == "column 1")


def workbook(table=TABLE):
    """Return a workbook whose table has a title, formats and merged cells.

    A hidden sheet and a cover come first.
    """
    book = openpyxl.Workbook()
    book.active.append(["old"])
    book.active.append([1])
    book.create_sheet("Cover").append(["Exported", "today"])
    book.active.sheet_state = "hidden"
    sheet = book.create_sheet("Fees")
    book.active = sheet
    sheet.append(["Deliveries"])
    sheet.merge_cells("A1:E1")
    sheet.append(list(table))
    for code, day, km, load, fee in table.itertuples(index=False):
        sheet.append([int(code), day, km, load / 100, fee])
        row = sheet[sheet.max_row]
        row[0].number_format = "00000"
        row[3].number_format = "0.0%"
    for rows in table.groupby("zip").groups.values():
        sheet.merge_cells(f"A{rows[0] + 3}:A{rows[-1] + 3}")
    return book


def run(capsys, *arguments):
    """Return the command's exit status, and all that it printed."""
    status = main(["check", *arguments])
    return status, "".join(capsys.readouterr())


def test_every_form_gives_the_same_findings_in_its_own_spelling(capsys):
    workbook().save("a.xlsx")
    TABLE.to_parquet("b.parquet")
    dressed(TABLE).to_csv("c.csv", index=False)
    Path("d.csv").write_text(GERMAN)
    Path("e.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    sheets = []
    first_rows = {"a.xlsx": 3, "b.parquet": 1, "c.csv": 2, "d.csv": 2, "e.csv.gz": 2}
    for name, first_row in first_rows.items():
        assert run(capsys, name, "--output", "sheet.csv")[0] == 0
        sheet = pd.read_csv("sheet.csv", dtype=str)
        sheets.append(sheet)
        assert sheet[["row", "column", "zip"]].values.tolist() == [
            [str(first_row + 7), "fee", "02134"]
        ]
    assert len({sheet["finding"][0] for sheet in sheets}) == 1
    assert sheets[2]["value"][0] == dressed(TABLE)["fee"][7]
    assert sheets[2]["reason"][0].count("$") == 3
    assert sheets[3]["day"][0] == f"{TABLE['day'][7]:%d.%m.%y}"


def test_errors_and_bare_formulas_in_a_workbook(capsys):
    book = workbook()
    book["Fees"]["C20"] = "#REF!"
    book["Fees"]["E30"] = "=C30*2"
    book.save("a.xlsx")
    text = run(capsys, "a.xlsx")[1]
    assert 'row 20: km is "#REF!", which is not a number' in text
    assert 'formulas without a saved value in column "fee", in row 30' in text
    assert 'the sheet "Fees" was read, and not "Sheet", "Cover"' in text
    assert (
        'Choose one of "Sheet", "Cover", "Fees" with --sheet'
        in run(capsys, "a.xlsx", "--sheet", "x")[1]
    )


def test_escapes_in_a_workbook_are_the_characters_that_they_stand_for():
    stored = ["a_x000D_\nb", "_x005F_x000D_", "_xD83D__xDE00_", "box005F_1", "my_x_file"]
    save_rows("t.xlsx", [["n", "text"], *enumerate(stored)])
    texts = read_table(Path("t.xlsx"), Format()).cells["text"].tolist()
    assert texts == ["a\r\nb", "_x000D_", "\U0001f600", "box005F_1", "my_x_file"]


@pytest.mark.parametrize(
    ("days", "kind", "hours"),
    [
        ([0.25, 0.5, 0.75, 0.125, 0.375, 1.5], "duration", [6, 12, 18, 3, 9, 36]),
        ([1.25, 70.5, 2.0, -0.5], "duration", [30, 1692, 48, -12]),
        ([0.25, 0.5, 0.75], "time", [6, 12, 18]),
        ([25569.25, 25570.5, 25571], "date", [6, 36, 48]),
    ],
)
def test_a_clock_format_shows_times_spans_and_stamps(days, kind, hours):
    save_rows("t.xlsx", [["n", "took"], *enumerate(days)], B="h:mm:ss")
    parsed = parse_first(read_table(Path("t.xlsx"), Format()), {}, [])
    assert parsed.columns["took"].type == kind
    assert (parsed.values["took"] / 3600).tolist() == hours


def test_a_date_in_a_format_of_an_east_asian_edition():
    save_rows("t.xlsx", [["n", "day"], [1, 45306], [2, 45307]], B="mm-dd-yy")
    edit_parts("t.xlsx", {"xl/styles.xml": ('numFmtId="14"', 'numFmtId="31"')})
    assert read_table(Path("t.xlsx"), Format()).cells["day"][2] == dt.datetime(2024, 1, 15)


@pytest.mark.parametrize("text", [" ", "x"])
@pytest.mark.parametrize("place", ["XFD1", "XFD50", "A1048576", "XFD1048576"])
def test_a_stray_cell_far_out_costs_nothing(place, text):
    save_rows("t.xlsx", [list(TABLE), *TABLE.to_numpy(object).tolist()], cells={place: text})
    start = time.process_time()
    cells = read_table(Path("t.xlsx"), Format()).cells
    assert time.process_time() - start < 2
    assert (cells[list(TABLE)].to_numpy() == TABLE.to_numpy(object)).all()
    assert cells.shape[1] <= 6


def test_a_table_may_lie_anywhere_in_a_sheet_whose_cells_are_not_numbered():
    save_rows("t.xlsx", [*[[]] * 900, [None, "a", None, "b"], [None, 9, 2, 3], [None, 4, 5, 6]])
    assert read_table(Path("t.xlsx"), Format()).cells.loc[903].to_dict() == {
        "a": 4,
        "Unnamed: 2": 5,
        "b": 6,
    }
    save_rows("t.xlsx", [["a", "b"], [1, 2], [3, 4]])
    edit_parts("t.xlsx", {SHEET: (r' r="\w+"', "")})
    assert read_table(Path("t.xlsx"), Format()).cells.loc[3].tolist() == [3, 4]


def test_parquet_has_finer_times_and_later_stamps_than_pandas():
    end = dt.datetime(9999, 12, 31)
    table = pa.table({"to": [end, None], "at": pa.array([10**9 + 1, None], pa.time64("ns"))})
    pq.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_table(Path("t.parquet"), Format()).cells.loc[1].tolist() == [end, dt.time(0, 0, 1)]


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet", None])
@pytest.mark.parametrize(
    ("limit", "size", "words"),
    [
        ("MAX_COLUMNS", 4, "has 5 columns, which is over the limit of 4"),
        ("MAX_CELL_LENGTH", 20, r"a cell of 21 characters in row \d, column"),
    ],
)
def test_a_table_past_a_limit_is_refused(monkeypatch, name, limit, size, words):
    table = TABLE.assign(zip=TABLE["zip"].mask(TABLE.index == 3, "x" * 21))
    table.to_csv("t.csv", index=False)
    table.to_excel("t.xlsx", index=False)
    table.to_parquet("t.parquet")
    monkeypatch.setattr(limits, limit, size)
    with pytest.raises(ValueError, match=words):
        read_table(Path(name), Format()) if name else check_table(table)


def test_a_sheet_past_the_limit_is_refused(monkeypatch):
    save_rows("t.xlsx", [[None] * n + [n] for n in range(30)])
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 899)
    with pytest.raises(ValueError, match="uses 30 rows and 30 columns, which is over the limit"):
        read_table(Path("t.xlsx"), Format())


def test_a_long_cell_is_read_again_by_a_stored_check():
    Path("t.csv").write_text(lines("n,note", "1," + "x " * 70_000, "2,y"))
    written = read_table(Path("t.csv"), Format(), Format(sep=","), ["n", "note"])
    assert written.cells["note"].str.len().tolist() == [140_000, 1]


def test_every_unreadable_cell_is_a_finding():
    km = TABLE["km"].astype(object)
    km[20:38] = [f"{n}O" if n % 2 else f"x{n}" for n in range(18)]
    fee = TABLE["fee"].mask(TABLE.index == 50, np.inf)
    found = check_table(TABLE.assign(km=km, fee=fee)).findings()
    assert set(found.index[found["column"] == "km"]) >= set(range(20, 38))
    assert found.loc[50, "reason"].startswith("fee is inf, which is not a number")


def test_a_column_that_is_not_checked_is_named_with_the_reason(capsys):
    extra = {"job": [bytes([n, 7]) for n in range(N)], "tags": [["a"]] * N, "vat": 20, "note": "x"}
    table = TABLE.assign(
        **extra, word=["a", "b"] * (N // 2), km=TABLE["km"].mask(TABLE.index == 9, -1)
    )
    table.set_index(pd.Index(TABLE["load"], name="share")).to_parquet("t.parquet")
    flags = (
        "--ignore fee --ignore note --type word=number --blank=-1 --output r.xlsx --output r.html"
    )
    status, text = run(capsys, "t.parquet", *flags.split())
    assert status == 0
    for words in [
        "number: share, km, load",
        "fee, note: ignored on request",
        "tags: it holds lists",
        "vat: one value throughout",
        'column "word" was not checked: it holds mostly cells that are not a number',
        'km: "-1" taken for a blank',
    ]:
        assert words in text
    assert "ignored on request" in Path("r.html").read_text("utf-8")
    assert 't.parquet has no column "fe"' in run(capsys, "t.parquet", "--ignore", "fe")[1]


def test_a_stored_check_reads_the_next_file_as_the_first(capsys):
    def save(table, name):
        text = "a¦b¦c¦d¦é\n" + table.to_csv(index=False, sep="¦", date_format="%d/%m/%Y")
        Path(name).write_text(text, "cp1252")

    save(TABLE.assign(load=TABLE["load"].mask(TABLE.index == 3, -1)), "first.csv")
    later = deliveries(1).assign(
        day=pd.Timestamp("2024-06-03"), load=lambda t: t["load"].mask(t.index == 5, -1)
    )
    save(later, "next.csv")
    flags = "--sep ¦ --encoding cp1252 --skip-rows 1 --blank=-1 --save m.model"
    assert run(capsys, "first.csv", *flags.split())[0] == 0
    status, text = run(capsys, "next.csv", "--model", "m.model")
    assert (status, text.count("row 10: fee is"), text.count("  row ")) == (0, 1, 1)
    assert "day: read with the day first" in text
    assert "fee is" not in run(capsys, "next.csv", "--model", "m.model", "--ignore", "fee")[1]


@pytest.mark.parametrize(
    ("name", "low"), [("sales_to_date", 40_000), ("YearToDate", 40_000), ("valued_at", 60_000)]
)
def test_amounts_with_a_name_like_a_dates_stay_numbers(name, low):
    table = pd.DataFrame({"n": range(20), name: low + 350.5 * np.arange(20)})
    assert parse_first(read(table.to_csv(index=False)), {}, []).columns[name].type == "number"


def test_dates_may_come_as_a_spreadsheets_day_numbers(capsys):
    TABLE.to_csv("first.csv", index=False)
    numbered = TABLE.assign(day=(TABLE["day"] - pd.Timestamp("1899-12-30")).dt.days)
    nameless = read(numbered.rename(columns={"day": "due"}).to_csv(index=False))
    assert parse_first(nameless, {}, []).columns["due"].type == "number"
    declared = parse_first(nameless, {"due": "date"}, [])
    assert declared.inputs["due"].tolist() == TABLE["day"].tolist()
    assert declared.columns["due"].write(np.array([0.0])) == ["25569"]
    assert_allclose(values(read(CLEAN)), values(read(numbered.to_csv(index=False))))
    run(capsys, "first.csv", "--save", "m.model")
    text = run(capsys, "t.csv", "--model", "m.model")[1]
    assert "day: read with five digits for a spreadsheet's day number" in text
    # Only with the right days is it seen to be the same file.
    assert text.count("Alert") == 1 and "repeats the first table in 100%" in text
    assert text.count("  row ") == 1


def test_a_check_of_format_3_reads_a_workbook_as_it_learnt_it():
    save_rows("t.xlsx", [["text", "took"], ["a_x000D_", 1.5], ["b", 0.5]], B="h:mm")
    first = load_check(Path(__file__).parents[2] / "stored/reviews-3/titled.model").forms[0]
    cells = read_table(Path("t.xlsx"), Format(), first, ["text", "took"]).cells
    assert cells.to_numpy().tolist() == [
        ["a_x000D_", dt.datetime(1900, 1, 1, 12)],
        ["b", dt.time(12)],
    ]


def test_a_unit_that_changes_is_an_alert(capsys):
    dressed(TABLE).to_csv("first.csv", index=False)
    Path("next.csv").write_text(Path("first.csv").read_text().replace("$", "£"), "utf-8")
    run(capsys, "first.csv", "--save", "m.model")
    assert 'fee is in "£", but was in "$"' in run(capsys, "next.csv", "--model", "m.model")[1]


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame])
def test_long_keys_stay_apart_beside_a_null(make):
    keys = [2**60 + n for n in range(30)]
    left = make({"id": [None, *(keys * 2)[1:]], "v": [n % 30 + n / 100 for n in range(60)]})
    audit = check_join(left, make({"id": keys, "w": [n**1.5 for n in range(30)]}), "id")
    assert audit.keys[["problem", "count"]].values.tolist() == [["blank", 1]]


def test_times_of_day_wrap_at_midnight():
    rng = np.random.RandomState(0)
    leaves = rng.randint(1440, size=600)
    minutes = rng.randint(30, 200, size=600)
    arrives = leaves + minutes + rng.randint(3, size=600) + 720 * (np.arange(600) == 7)

    def clock(values):
        return [f"{value // 60 % 24:02}:{value % 60:02}" for value in values]

    audit = check_table(
        pd.DataFrame({"leaves": clock(leaves), "arrives": clock(arrives), "minutes": minutes})
    )
    assert audit.column_types["arrives"] == "time"
    assert (arrives >= 1440).sum() > 30
    assert list(audit.findings().index) == [7]


@pytest.mark.parametrize(
    ("content", "words", "cure"),
    [
        (CLEAN.replace("zip", "zíp").encode("cp1252"), "as row 1 shows", "--encoding cp1252"),
        (CLEAN.encode("utf-16-le"), "another encoding", "--encoding utf-16-le"),
        (
            TABLE[TABLE.day.dt.day < 13].to_csv(index=False, date_format="%d/%m/%Y 10:00").encode(),
            "t.csv: column 'day' holds dates that could be %d/%m/%Y or %m/%d/%Y",
            "--date-format %d/%m/%Y",
        ),
        (b"a;b\n" + b"1.200;1\n850;2\n2.345;3\n" * 9, '"1.200" in row 2', "--decimal ,"),
    ],
)
def test_the_flag_that_is_asked_for_helps(capsys, content, words, cure):
    Path("t.csv").write_bytes(content)
    status, text = run(capsys, "t.csv")
    assert status == 2 and words in text and cure.split()[0] in text
    assert run(capsys, "t.csv", *cure.split())[0] == 0


def test_a_packed_file_past_the_limit_is_refused_for_its_size(capsys, monkeypatch):
    for module in limits, delimited:
        monkeypatch.setattr(module, "MAX_BYTES", 2000)
    Path("t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    workbook().save("t.xlsx")
    for name in "t.csv.gz", "t.xlsx":
        assert "once unpacked, which is over the limit" in run(capsys, name)[1]


def test_threads_that_open_workbooks_leave_the_warnings_filters_alone(tmp_path):
    path = tmp_path / "t.xlsx"
    pd.DataFrame({"n": range(60)}).to_excel(path, index=False)

    def count(_):
        # Without pandas, which swaps the filters itself and has no lock for it.
        with opened(path, data_only=True) as book:
            time.sleep(0.002)  # so that the threads overlap
            return len(list(book.active.rows))

    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(count, range(24))) == {61}
    assert warnings.filters == before


def test_decimal_commas_are_not_taken_for_the_commas_of_the_first_file():
    Path("t.csv").write_text("km;fee\n" + "".join(f"{n},5;{2 * n},25\n" for n in range(20)))
    written = read_table(Path("t.csv"), Format(), Format(sep=","), ["km", "fee"])
    assert list(written.cells) == ["km", "fee"]
