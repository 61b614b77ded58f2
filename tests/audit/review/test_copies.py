"""A copy differs from its file or frame in the changes, and in nothing else, or is refused."""

import datetime as dt
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from workbooks import SHEET, edit_parts, read_parts, save_rows

from pyod_ncmod.audit._read.dialect import Cutter
from pyod_ncmod.audit._read.files import read_table
from pyod_ncmod.audit._read.grid import Format
from pyod_ncmod.audit._read.inputs import Inputs
from pyod_ncmod.audit._read.parsed import parse_first
from pyod_ncmod.audit._review.copies import apply_to_frame, obstacles, write_copy
from pyod_ncmod.audit._review.rewriting import markup, parquet


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def as_changes(table, changes):
    """Each change is a position, a column and a text."""
    lines = pd.DataFrame(list(changes), columns=["position", "column", "after"], dtype=object)
    return lines.set_axis(table.cells.index[lines["position"].astype(int)])


def copy_of(name, *changes, types=None, **flags):
    table = read_table(Path(name), Format(**flags))
    columns = parse_first(table, types or {}, []).columns
    draft = Path(f"new-{name}")
    write_copy(table, as_changes(table, changes), columns, draft)
    return draft


def refused(source, *changes, **flags):
    """Return the obstacles in a file or a frame, each as its place and the reason."""
    if isinstance(source, str):
        table = read_table(Path(source), Format(**flags))
    else:
        (table,) = Inputs.of(source, [], ()).tables
    found = obstacles(table, as_changes(table, changes), parse_first(table, {}, []).columns)
    return [f"{edit.place} {why}" for edit, why in found]


def changed_frame(frame, *changes, types=None):
    (table,) = Inputs.of(frame, [], ()).tables
    columns = parse_first(table, types or {}, []).columns
    return apply_to_frame(frame, as_changes(table, changes), columns)


ROWS = "n,town,fee\r\n1,Köln,5\n2,{},6\r3,Bonn,7"


@pytest.mark.parametrize(
    ("mark", "codec", "flag"),
    [
        ("\ufeff", "utf-16-be", "utf-16"),
        ("\ufeff", "utf-16-le", "utf-16"),
        ("", "utf-16-be", "utf-16-be"),
        ("\ufeff", "utf-32-be", "utf-32"),
        ("", "utf-8", "utf-8-sig"),
        ("\ufeff", "utf-8", "utf-8-sig"),
        ("", "cp1252", "cp1252"),
    ],
)
def test_text_keeps_its_encoding_its_byte_order_and_its_line_ends(mark, codec, flag):
    Path("t.csv").write_bytes((mark + ROWS.format("Kln")).encode(codec))
    copy = copy_of("t.csv", (1, "town", "Köln"), encoding=flag)
    assert copy.read_bytes() == (mark + ROWS.format("Köln")).encode(codec)


def test_a_character_keeps_the_rarer_of_its_two_spellings():
    rows = b"n,town\n1,\xfb\xfc\n2,%s\n"
    assert rows.decode("cp932").encode("cp932") != rows
    Path("t.csv").write_bytes(rows % b"Osak")
    assert copy_of("t.csv", (1, "town", "Osaka"), encoding="cp932").read_bytes() == rows % b"Osaka"


@pytest.mark.parametrize(
    ("sep", "before", "text", "after"),
    [
        (" ", "  2   x   Bnn", "Bonn", "  2   x   Bonn"),
        (" ", '2  "x y"  Bnn ', "Bad Ems", '2  "x y"  "Bad Ems" '),
        (r"\s+", "  2 \t x   Bnn ", "Bonn", "  2 \t x   Bonn "),
        ("::", "2::::Bnn", "Bonn", "2::::Bonn"),
        (",", '2,"x,\n""y""","Bnn"', "Bonn", '2,"x,\n""y""","Bonn"'),
        (",", r'2,"24\", x",Bnn', 'a "b"', r'2,"24\", x","a \"b\""'),
        (",", "2, x, Bnn", "Bonn", "2, x, Bonn"),
        (",", "2", "Bonn", "2,,Bonn"),
        (",", "2,x,Bonn,Rhein,", "Bonn", "2,x,Bonn,"),
        (",", '2,"x,Bnn', "Bonn", '2,"x,Bonn'),
        (",", "2,x,Bnn", "", "2,x,"),
    ],
)
def test_a_change_lands_in_its_own_cell(sep, before, text, after):
    rows = "n,kind,town\n1,y,Ulm\n{}\n3,y,Ulm\n4,y,Ulm\n".replace(",", sep.replace(r"\s+", " "))
    Path("t.txt").write_text(rows.format(before), newline="")
    assert copy_of("t.txt", (1, "town", text), sep=sep).read_bytes() == rows.format(after).encode()


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        ("Bad Ems", {"sep": r"\s+"}, 'row 3, column "town" would be cut in two'),
        ("Łódź", {"sep": " ", "encoding": "cp1252"}, 'cp1252, which cannot spell "Łódź"'),
    ],
)
def test_text_that_a_file_cannot_hold_is_refused(text, flags, words):
    Path("t.txt").write_text("n town\n1 Ulm\n2 Bnn\n")
    (why,) = refused("t.txt", (0, "town", "Trier"), (1, "town", text), **flags)
    assert words in why


def workbook(values, code="General"):
    save_rows("t.xlsx", [["n", "v"], *([n, v] for n, v in enumerate(values))], B=code)


DAYS = [dt.datetime(2024, 1, day) for day in range(13, 19)]
SPANS = [0.25, 0.5, 1.5, 0.75, 2.0]


@pytest.mark.parametrize("old", ["kept", None, "oops"])
@pytest.mark.parametrize("types", [{}, {"v": "ignored"}])
@pytest.mark.parametrize(
    ("values", "code", "text", "value"),
    [
        ([0.1, 0.25, 0.3, 0.4, 0.5], "0.00%", "23.45%", 0.2345),
        ([2134, 501, 10001, 502, 503], "00000", "02135", 2135),
        (DAYS, "d-mmm-yy", "2024-03-05", dt.datetime(2024, 3, 5)),
        ([0.25, 0.5, 0.75, 0.1, 0.2], "h:mm", "07:30:00", dt.time(7, 30)),
        (SPANS, "[h]:mm", "30:00:00", dt.timedelta(hours=30)),
        ([True, False, True, True, False], "General", "False", False),
        ([1.5, 2.5, 3.5, 4.5, 5.5], "General", "7.25", 7.25),
    ],
)
def test_a_cell_of_a_workbook_becomes_like_its_column(values, code, text, value, old, types):
    workbook([*values[:3], values[0] if old == "kept" else old, *values[3:]], code)
    book = openpyxl.load_workbook("t.xlsx")
    book.active["B5"].font = openpyxl.styles.Font(bold=True)
    book.save("t.xlsx")
    cell = openpyxl.load_workbook(copy_of("t.xlsx", (3, "v", text), types=types)).active["B5"]
    assert (cell.value, type(cell.value)) == (value, type(value))
    assert (cell.number_format, cell.font.bold) == (code, True)


def test_a_number_that_excel_took_for_a_date_becomes_a_number():
    workbook([1.25, 2.5, dt.datetime(2024, 5, 1), 4.5, 5.5, 6.5])
    edit = openpyxl.load_workbook("t.xlsx")
    edit.active["B4"].number_format = "d-mmm"
    edit.save("t.xlsx")
    assert openpyxl.load_workbook(copy_of("t.xlsx", (2, "v", "1.5"))).active["B4"].value == 1.5


@pytest.mark.parametrize("text", ["=1+1", "a\r\nb\x01", "_x000D_", " <&> ", "007"])
def test_text_in_a_workbook_stays_that_text(text):
    workbook(["red", "blue", "red"])
    copy = copy_of("t.xlsx", (1, "v", text))
    assert read_table(copy, Format()).cells["v"].tolist() == ["red", text, "red"]
    assert openpyxl.load_workbook(copy).active["B3"].data_type == "s"


@pytest.mark.parametrize(
    ("formula", "position"),
    [
        ("<f>A3*2</f>", 1),
        ('<f t="shared" ref="B3:B4" si="0">A3*2</f>', 1),
        ('<f t="array" ref="B3:B4">A3:A4*2</f>', 2),
    ],
)
def test_no_formula_is_replaced(formula, position):
    workbook([0, 2, 4, 6])
    edit_parts("t.xlsx", {SHEET: ('(<c r="B3"[^>]*>)', rf"\1{formula}")})
    (why,) = refused("t.xlsx", (0, "v", "5"), (position, "v", "5"))
    assert why.startswith(f'row {position + 2}, column "v" is the result of a formula')


@pytest.mark.parametrize("settings", ["", '<calcPr calcId="1" fullCalcOnLoad="0"/>'])
def test_formulas_keep_their_results_and_are_computed_again(settings):
    workbook([0, 2, 4, 6])
    formula = (SHEET, ('(<c r="A2"[^>]*>)', r"\1<f>B3-2</f>"))
    edit_parts("t.xlsx", dict([formula, ("xl/workbook.xml", ("<calcPr[^>]*>", settings))]))
    before = read_parts("t.xlsx")
    after = read_parts(copy_of("t.xlsx", (1, "v", "5")))
    assert {name for name in before if before[name] != after[name]} == {SHEET, "xl/workbook.xml"}
    assert "<f>B3-2</f><v>0</v>" in after[SHEET]
    assert after["xl/workbook.xml"].endswith('fullCalcOnLoad="1"/></workbook>')
    assert read_parts(copy_of("t.xlsx")) == before


def test_a_merged_cell_changes_for_all_its_rows_or_for_none():
    workbook(["red", "bleu", None, "red"])
    book = openpyxl.load_workbook("t.xlsx")
    book.active.merge_cells("B3:B4")
    book.save("t.xlsx")
    copy = copy_of("t.xlsx", (1, "v", "blue"), (2, "v", "blue"))
    assert read_table(copy, Format()).cells["v"].tolist() == ["red", "blue", "blue", "red"]
    assert not refused("t.xlsx", (1, "v", "blue"), (2, "v", "blue"))
    for changes in [(1, "v", "blue")], [(2, "v", "blue")], [(1, "v", "blue"), (2, "v", "grey")]:
        found = refused("t.xlsx", (0, "v", "blue"), *changes)
        assert ["part of a merged cell" in why for why in found] == [True] * len(changes)


TYPED = pa.table(
    {
        "town": pa.array(["Ulm", "Bonn", "Bnn", None] * 2).dictionary_encode(),
        "name": pa.array(["a", "", None, "b"] * 2, pa.large_string()),
        "paid": pa.array([Decimal("1.50"), None, Decimal(2), Decimal(3)] * 2, pa.decimal128(9, 2)),
        "rate": pa.array([np.nan, None, 0.1, 0.3] * 2, pa.float32()),
        "key": [2**60 + 1, None, 2**60 + 2, 2**60 + 3] * 2,
        "size": pa.array([1, 2, 3, None] * 2, pa.uint8()),
        "day": [day.date() for day in DAYS[:4]] * 2,
        "seen": pa.array(10**18 + np.arange(8) * (10**14 + 1), pa.timestamp("ns")),
        "at": pa.array(np.arange(8) * (10**12 + 1), pa.time64("ns")),
        "tags": [[np.nan], [], None, [1.0]] * 2,
    }
).replace_schema_metadata({"made by": "us"})
CHANGES = {
    "town": ("Trier", "Trier"),
    "name": ("c", "c"),
    "paid": ("7.25", Decimal("7.25")),
    "rate": ("0.7", float(np.float32(0.7))),
    "key": (str(2**60 + 5), 2**60 + 5),
    "size": ("200", 200),
    "day": ("2024-03-05", dt.date(2024, 3, 5)),
    "seen": ("2024-03-05 10:00:00", dt.datetime(2024, 3, 5, 10)),
    "at": ("07:30:00", dt.time(7, 30)),
}


def storage(path):
    file = pq.read_metadata(path)
    groups = [file.row_group(index) for index in range(file.num_row_groups)]
    chunks = [[group.column(index) for index in range(file.num_columns)] for group in groups]
    facts = [[(c.num_values, c.compression, c.physical_type) for c in each] for each in chunks]
    return facts, file.metadata, pq.read_schema(path)


@pytest.mark.parametrize(
    "options",
    [
        {"compression": {"town": "zstd", "paid": "gzip", "day": "lz4"}, "row_group_size": 3},
        {"use_deprecated_int96_timestamps": True, "store_decimal_as_integer": True},
        {"store_schema": False, "use_compliant_nested_type": False, "use_dictionary": False},
        None,
    ],
)
def test_parquet_keeps_its_types_its_nulls_and_its_storage(options):
    if options:
        pq.write_table(TYPED, "t.parquet", **options)
    else:
        pl.from_arrow(TYPED).write_parquet("t.parquet")
    copy = copy_of("t.parquet", *((6, name, text) for name, (text, _) in CHANGES.items()))
    assert storage(copy) == storage("t.parquet")
    before = pq.read_table("t.parquet")
    after = pq.read_table(copy)
    for name, (_, value) in CHANGES.items():
        assert after[name][6].as_py() == value
    others = [0, 1, 2, 3, 4, 5, 7]
    for name in ["name", "paid", "key", "seen", "at"]:
        assert after[name].take(others).equals(before[name].take(others))
    for name in ["town", "rate", "tags"]:
        assert str(after[name].take(others).to_pylist()) == str(
            before[name].take(others).to_pylist()
        )


def test_parquet_keeps_late_stamps_and_a_stored_index():
    ends = np.array(["9999-12-31", "2024-01-01", "0001-01-01"], "M8[us]")
    frame = pd.DataFrame({"to": ends, "n": [1, 2, 3]}, ["a", "b", "c"])
    frame.to_parquet("t.parquet", use_deprecated_int96_timestamps=True)
    copy = copy_of("t.parquet", (1, "index", "x"))
    found = pd.read_parquet(copy, coerce_int96_timestamp_unit="us")
    pd.testing.assert_frame_equal(found, frame.rename({"b": "x"}))


@pytest.mark.parametrize(
    ("name", "text"), [("size", "300"), ("size", "2.5"), ("paid", "1.005"), ("day", "soon")]
)
def test_a_value_that_a_column_cannot_hold_is_refused(name, text):
    pq.write_table(TYPED, "t.parquet")
    (why,) = refused("t.parquet", (0, name, text), (1, "name", "c"))
    assert f'column "{name}" holds' in why and why.endswith(f'cannot take "{text}"')


@pytest.mark.parametrize(
    ("cells", "text", "value", "dtype"),
    [
        (pd.Series([1, 2, 3]), "2.5", 2.5, "float64"),
        (pd.Series([1, 2, 3], dtype="int8"), "300", 300, "float64"),
        (pd.Series([1, 2, None], dtype="Int64"), "2.5", 2.5, "Float64"),
        (pd.Series([1, 2, 2**60 + 1]), "2.5", 2.5, "object"),
        (pd.Series([1.5, 2.5, 3.5]), "unknown", "unknown", "object"),
        (pd.Series([True, False, True]), "maybe", "maybe", "object"),
        (pd.Series(DAYS), "soon", "soon", "object"),
    ],
)
def test_a_frames_column_widens_for_a_value_that_it_cannot_hold(cells, text, value, dtype):
    changed = changed_frame(cells.to_frame("v"), (0, "v", text))["v"]
    assert changed.dtype == dtype
    assert changed.tolist() == [value, *cells.tolist()[1:]]


@pytest.mark.skipif(int(pa.__version__.partition(".")[0]) < 21, reason="it writes no string views")
def test_parquet_keeps_string_views():
    pq.write_table(pa.table({"v": pa.array(["a", "b", "c"], pa.string_view())}), "t.parquet")
    cells = pq.read_table(copy_of("t.parquet", (2, "v", "x"), (0, "v", "y")))["v"]
    assert (cells.type, cells.to_pylist()) == (pa.string_view(), ["y", "b", "x"])


def test_ordered_categories_take_no_new_value():
    frame = pd.DataFrame({"v": pd.Categorical(["low", "high"], ["low", "high"], ordered=True)})
    frame.to_parquet("t.parquet")
    assert changed_frame(frame, (0, "v", "high"))["v"].tolist() == ["high", "high"]
    assert pd.read_parquet(copy_of("t.parquet", (0, "v", "high")))["v"].dtype == frame["v"].dtype
    for source in frame, "t.parquet":
        (why,) = refused(source, (0, "v", "mid"), (1, "v", "low"))
        assert why.endswith('holds ordered categories, and cannot take "mid"')


def test_parquet_keeps_its_encodings_and_states_an_order_while_it_holds():
    table = pa.table({"n": [1, 2, 3], "v": ["a", "b", "a"]})
    order = (pq.SortingColumn(0),)
    encodings = {"n": "DELTA_BINARY_PACKED"}
    pq.write_table(
        table, "t.parquet", use_dictionary=["v"], column_encoding=encodings, sorting_columns=order
    )
    group = pq.read_metadata(copy_of("t.parquet", (0, "v", "b"))).row_group(0)
    assert group.sorting_columns == order and encodings["n"] in group.column(0).encodings
    assert not pq.read_metadata(copy_of("t.parquet", (0, "n", "9"))).row_group(0).sorting_columns


def test_a_copy_that_went_wrong_is_refused(monkeypatch):
    """Each writer is made to slip, as it might on a file that nobody foresaw."""
    Path("t.csv").write_text("n,v\n1,a\n2,b\n")
    monkeypatch.setattr(Cutter, "spans", lambda self, record: [(2, 3), (0, 1)])
    with pytest.raises(ValueError, match="would not be read with"):
        copy_of("t.csv", (1, "v", "c"))
    workbook([0, 2, 4])
    with_cells = markup.with_cells
    monkeypatch.setattr(markup, "with_cells", lambda *a: with_cells(*a).replace(b">4<", b">8<"))
    with pytest.raises(ValueError, match="would differ in row 4"):
        copy_of("t.xlsx", (1, "v", "5"))
    pq.write_table(TYPED, "t.parquet", compression="zstd")
    monkeypatch.setattr(parquet, "_CODECS", {"ZSTD": "GZIP"})
    with pytest.raises(ValueError, match="would differ in its compression"):
        copy_of("t.parquet", (1, "name", "c"))


@pytest.mark.parametrize("types", [{}, {"v": "ignored"}])
@pytest.mark.parametrize(
    ("cells", "text", "value"),
    [
        (pd.Series([1, 2, 3], dtype="int8"), "7", 7),
        (pd.Series([2**60 + 1, 2, None], dtype="Int64"), "7", 7),
        (pd.Series([0.1, 0.2, np.nan], dtype="float32"), "0.7", np.float32(0.7)),
        (pd.Series([0.5, 0.2, np.nan], dtype="Sparse[float]"), "0.75", 0.75),
        (pd.Series([Decimal("1.50"), Decimal(2), None]), "7.25", Decimal("7.25")),
        (pd.Series(["a", "b", None], dtype=object), "c", "c"),
        (pd.Series(["a", "b", None], dtype="string"), "c", "c"),
        (pd.Series([True, False, True]), "True", True),
        (pd.Series([20240113, 20240114, 20240115]), "20240305", 20240305),
        (pd.Series([day.date() for day in DAYS]), "2024-03-05", dt.date(2024, 3, 5)),
        (
            pd.Series(DAYS, dtype="M8[ns]").dt.tz_localize("Asia/Tokyo") + pd.Timedelta(1),
            "2024-03-05 10:00:00",
            pd.Timestamp("2024-03-05 10:00", tz="Asia/Tokyo"),
        ),
        (pd.Series([1, 2, 3], dtype="m8[s]"), "0:00:07", pd.Timedelta(seconds=7)),
    ],
)
def test_a_frame_keeps_its_dtypes_and_its_other_cells(cells, text, value, types):
    frame = cells.to_frame("v").set_axis([5] * len(cells))
    changed = changed_frame(frame, (1, "v", text), types=types)
    assert changed["v"].iloc[1] == value
    assert type(changed["v"].iloc[1]) is type(frame["v"].iloc[1])
    others = np.arange(len(cells)) != 1
    pd.testing.assert_frame_equal(changed[others], frame[others], check_exact=True)
