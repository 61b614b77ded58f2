"""The ``ncmod`` command, on files as people save them, and its page in a browser."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import Workbook
from selenium import webdriver
from selenium.webdriver.common.by import By

from pyod_ncmod import __version__, demo
from pyod_ncmod._tables.inference import TYPES
from pyod_ncmod.audit._cli.options import parse
from pyod_ncmod.audit._command import main
from pyod_ncmod.audit._names import MEGABYTES
from pyod_ncmod.datasets import make_shop

MARKUP = "<b>x</b><script>document.title=1</script>"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def table():
    orders, products = make_shop(300, 30, random_state=0)
    table = orders.merge(products).drop(columns=["sku", "title"])
    table.loc[5, "paid"] *= 1e4
    table.loc[40, ["kilos", "carrier"]] = 1e6, MARKUP
    return table


def run(capsys, command):
    status = main(["check", *command.split()])
    return status, "".join(capsys.readouterr())


def test_from_two_exports_to_a_sheet_and_the_next_file(capsys):
    orders, products = make_shop(400, 30, random_state=0)
    orders["sku"], products["sku"] = (t["sku"].str.replace("P1", "0") for t in (orders, products))
    orders.loc[3, "paid"] *= 1e4
    orders.loc[4, "sku"] = "7"
    orders.to_csv("orders.csv", index=False), products.to_excel("products.xlsx", index=False)
    both = "orders.csv --join products.xlsx"
    status, text = run(capsys, f"{both} --on sku --output review.xlsx --save shop.model")
    assert status == 0
    assert text.startswith('Alert: Unmatched keys: no record is joined to 1 row ("7")')
    assert f"row 5 ({orders['sku'][3]}): paid is" in text
    assert "date: placed" in text
    status, text = run(capsys, f"{both} --model shop.model --fail-above 1")
    assert status == 1 and "Failed: orders.csv repeats the first table" in text
    assert run(capsys, f"{both} --on sku --fail-above 0.001")[0] == 1
    pd.read_excel("review.xlsx").assign(verdict="fine").to_excel("review.xlsx")
    assert run(capsys, f"{both} --on sku --reviewed review.xlsx --fail-above 0")[0] == 0
    assert "'tpu' is not available" in run(capsys, f"{both} --model shop.model --device tpu")[1]
    assert "a table to join" in run(capsys, "orders.csv --model shop.model")[1]


def with_totals(table):
    return pd.concat([table, table[["quantity", "paid"]].sum().to_frame().T])


@pytest.mark.parametrize(
    ("write", "flags", "cure"),
    [
        (lambda t: t.to_csv("t.csv", encoding="utf-16"), "", "--encoding"),
        (lambda t: t[:0].to_csv("t.csv"), "", "no rows below a header"),
        (lambda t: t[:3].to_csv("t.csv"), "", "t.csv has 3 rows to check"),
        (lambda t: Path("t.csv").write_text("a,b\n" + "1,5,2,5\n" * 9), "", "4 in row 2"),
        (lambda t: Path("t.csv").touch(), "", "Cannot read"),
        (lambda t: None, "", "No such file"),
        (lambda t: t.to_csv("t.csv"), "--output ./t.csv", "is an input"),
        (lambda t: t.to_csv("t.csv"), "--output r.pdf", "must end in"),
        (lambda t: t.to_csv("t.csv"), "--model t.csv", "is no model"),
        (lambda t: t.to_csv("t.csv"), "--reviewed t.csv", "no review sheet"),
        (lambda t: t.to_csv("t.csv"), "--label knd", 'no column "knd"'),
        (lambda t: Path("r.csv").mkdir(), "--output r.csv", "r.csv: it is a folder"),
        (lambda t: t.to_csv("t.csv"), "--save t.csv/m", "no file can be made"),
        (lambda t: None, "--accept typo --corrected c.csv", 'Cannot accept "typo"'),
        (lambda t: None, "--accept blank", "--accept goes with --corrected"),
        (lambda t: t.to_csv("t.csv"), "--device tpu", "device='tpu' is not available"),
        (lambda t: None, "--label a --label b", "--label is given twice"),
        (lambda t: None, "--sep , --sep ;", "--sep is given twice"),
        (lambda t: None, "--type a=id --type a=text", 'both "id" and "text"'),
        (lambda t: None, "--join a --join b --on x --on y --on z", "--on is given 3 times"),
        (lambda t: None, "--join a --on x --join-sep , --join-sep ;", "--join-sep is given 2"),
    ],
)
def test_bad_input_names_its_cause(table, capsys, write, flags, cure):
    write(table)
    status, text = run(capsys, f"t.csv {flags}")
    assert status == 2
    assert cure in text


@pytest.mark.parametrize(
    ("flags", "keys"),
    [
        ("--join t.csv --on a --on b", ["ab"]),
        ("--join t.csv --join t.csv --on a", ["a", "a"]),
        ("--on a --on b --join t.csv --join t.csv", ["a", "b"]),
        ("--join t.csv --on a --on b --join t.csv --on c", ["ab", "c"]),
    ],
)
def test_each_join_gets_its_key(flags, keys):
    Path("t.csv").touch()
    assert ["".join(key) for key in parse(["check", "t.csv", *flags.split()]).keys] == keys


def test_help_and_version(capsys):
    for flags in ["--version"], ["check", "--help"]:
        with pytest.raises(SystemExit, match="0"):
            main(flags)
    text = " ".join(capsys.readouterr().out.split())
    assert text.startswith(f"ncmod {__version__}")
    assert ", ".join(TYPES) in text


def test_a_failed_write_costs_neither_the_findings_nor_the_other_files(table, capsys, monkeypatch):
    def fail(book, path):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Workbook, "save", fail)
    table.to_csv("t.csv", index=False)
    status, text = run(capsys, "t.csv --output r.xlsx --output r.json")
    assert (status, Path("r.json").exists()) == (2, True)
    assert "row 7" in text
    assert "ncmod: Cannot write r.xlsx: No space left on device." in text


def test_a_closed_pipe_costs_neither_the_files_nor_the_verdict(table, capsys, monkeypatch):
    table.to_csv("t.csv", index=False)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert run(capsys, "t.csv --output r.csv --fail-above 0") == (1, "")
    assert Path("r.csv").exists()


def test_the_libraries_wait_for_a_readable_file():
    Path("empty.csv").touch()
    script = """if True:
        import sys
        from pyod_ncmod.audit._command import main

        class Interrupt:
            def find_spec(self, name, *rest):
                if name == "pandas":
                    raise KeyboardInterrupt

        sys.meta_path.insert(0, Interrupt())
        print(main(["check", "missing.csv"]), main(["check", "empty.csv"]))
        del sys.meta_path[0]
        print(main(["check", "empty.csv"]), *{"pyod", "sklearn", "torch"} & set(sys.modules))
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["2", "130", "2"]
    assert "Traceback" not in done.stderr


def test_a_file_past_the_limit_is_not_read(table, capsys, monkeypatch):
    monkeypatch.setitem(MEGABYTES, ".parquet", 0.001)
    table.to_parquet("t.parquet")
    assert "over the limit" in run(capsys, "t.parquet")[1]


def test_the_demo_finds_its_four_faults_and_mends_the_typo(capsys):
    demo.check_shop()
    text = capsys.readouterr().out
    assert all(f"  row {row} (" in text for row in (0, 12, 134, 500))
    assert text.count("\n  row ") <= 5
    assert '"corier" is now "courier"' in text
    assert Path(demo.PAGE).exists()


@pytest.fixture
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in "headless", "disable-background-networking", "disable-component-update":
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_page_in_a_browser(table, capsys, browser):
    with_totals(table).to_parquet("t.parquet")
    assert run(capsys, "t.parquet --output page.html")[0] == 0
    browser.set_window_size(1280, 800)
    browser.get(Path("page.html").resolve().as_uri())

    def find(selector):
        return [
            item for item in browser.find_elements(By.CSS_SELECTOR, selector) if item.is_displayed()
        ]

    def rows():
        return [
            int(cell.text) for cell in find("#findings > tbody > tr:first-child > td:first-child")
        ]

    assert find("#alerts")[0].location["y"] < find("img")[0].location["y"]
    assert browser.execute_script("return document.images[0].naturalWidth") > 0
    assert browser.execute_script("return document.body.scrollWidth <= innerWidth")
    assert (browser.title, find("b")) == ("Findings in t.parquet", [])
    assert MARKUP in find("#findings")[0].text
    assert {6, 41} <= set(rows())
    assert find("#columns")[0].location["y"] < find("#findings")[0].location["y"]
    assert "paid number 1 unexpected" in " ".join(find("#columns")[0].text.split())
    browser.set_window_size(700, 800)
    assert len(find("mark")) >= 2
    for mark in find("mark"):
        assert mark.rect["x"] + min(mark.rect["width"], 100) < 700
    for is_descending in False, True:
        find("th button")[0].click()
        assert rows() == sorted(rows(), reverse=is_descending)
    find("#filter")[0].send_keys("<B>X")
    assert rows() == [41]
    assert len(find(".similar tr")) == 5
