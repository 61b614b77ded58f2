"""An output costs no work, is no more readable than its inputs, and leaves no draft."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import pyod_ncmod
from pyod_ncmod import audit
from pyod_ncmod._base.access import gates_of, guarded_by
from pyod_ncmod._base.files import KeptFileWarning, replacing
from pyod_ncmod.audit._command import main
from pyod_ncmod.audit._names import log_path
from pyod_ncmod.datasets import make_shop

pytestmark = pytest.mark.filterwarnings("error::pyod_ncmod._base.files.KeptFileWarning")
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs modes and signals")
OUTPUTS = "--output r.xlsx --output r.html --output r.json --corrected c.csv --save m.model"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mask = os.umask(0o022)
    yield
    os.umask(mask)


def write(name, text, **arguments):
    with replacing(name, **arguments) as draft:
        draft.write_text(text)


def contents():
    return {path.name: path.read_text() for path in Path().iterdir()}


def mode(name):
    return Path(name).stat().st_mode & 0o777


def source(name, bits):
    Path(name).touch()
    Path(name).chmod(bits)
    return name


def run(command):
    orders, products = make_shop(150, 10, random_state=0)
    if not Path("t.csv").exists():
        orders.merge(products)[["quantity", "price", "paid"]].to_csv("t.csv", index=False)
    assert main(["check", "t.csv", *command.split()]) == 0


def test_an_unedited_output_leaves_no_copy():
    for text in "abc":
        write("r.txt", text)
    assert contents() == {"r.txt": "c"}


def test_each_foreign_or_edited_file_is_kept_under_a_name_of_its_own():
    for text in "theirs", "edited":
        Path("r.txt").write_text(text)
        with pytest.warns(KeptFileWarning, match=r"r\.kept-\d\.txt"):
            write("r.txt", "ours")
    assert contents() == {"r.txt": "ours", "r.kept-1.txt": "theirs", "r.kept-2.txt": "edited"}


def test_an_edit_during_the_run_is_kept_even_with_its_old_time():
    write("r.txt", "ours")
    before = Path("r.txt").stat()
    with pytest.warns(KeptFileWarning), replacing("r.txt") as draft:
        draft.write_text("next")
        Path("r.txt").write_text("mine")
        os.utime("r.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert contents() == {"r.txt": "next", "r.kept-1.txt": "mine"}


def test_an_output_in_another_role_is_kept():
    write("r.txt", "carried verdicts", role="sheet")
    with pytest.warns(KeptFileWarning):
        write("r.txt", "data", role="copy")


@pytest.mark.parametrize(("owner", "name"), [(Path, "replace"), (os, "replace")])
def test_a_failed_move_leaves_the_old_file_in_its_place(monkeypatch, owner, name):
    def fail(*paths):
        raise PermissionError(13, "Locked")

    Path("r.txt").write_text("mine")
    monkeypatch.setattr(owner, name, fail)
    with pytest.raises(PermissionError, match=r"Cannot write r\.txt: Locked"):
        write("r.txt", "ours")
    assert contents() == {"r.txt": "mine"}


def test_the_command_keeps_every_edited_output_and_says_so(capsys):
    run(OUTPUTS)
    run(OUTPUTS)
    assert not list(Path().glob("*kept*"))
    book = openpyxl.load_workbook("r.xlsx")
    book["Summary"]["A9"] = "my note"
    book.save("r.xlsx")
    for name in "r.html", "r.json", "c.csv", "m.model":
        Path(name).write_text("mine")
    run(OUTPUTS)
    said = capsys.readouterr().out
    for name in "r.kept-1.html", "r.kept-1.json", "c.kept-1.csv", "m.kept-1.model":
        assert Path(name).read_text() == "mine"
        assert name in said
    assert Path("c.changes.kept-1.csv").exists()  # a kept copy keeps its log
    assert openpyxl.load_workbook("r.kept-1.xlsx")["Summary"]["A9"].value == "my note"


@on_posix
@pytest.mark.parametrize(
    ("sources", "old", "wanted"),
    [
        ([0o644], None, 0o644),
        ([0o644, 0o640], None, 0o640),
        ([0o600], 0o666, 0o600),
        ([0o644], 0o600, 0o600),
        ([0o664], 0o664, 0o664),
    ],
)
def test_an_output_is_no_more_readable_than_any_input(sources, old, wanted):
    gates = gates_of(source(f"in{number}", bits) for number, bits in enumerate(sources))
    if old:
        source("out", old)
    with guarded_by(gates), replacing("out") as draft:
        draft.write_text("data")
        assert mode(draft.parent) == 0o700
    assert mode("out") == wanted


@on_posix
def test_a_closed_folder_counts_where_the_output_leaves_it():
    Path("closed").mkdir(0o700)
    with guarded_by(gates_of([source("closed/in", 0o644)])):
        write("closed/out", "data")
        write("out", "data")
    assert (mode("closed/out"), mode("out")) == (0o644, 0o600)


@on_posix
def test_another_group_gains_nothing():
    others = {1} if os.geteuid() == 0 else set(os.getgroups())
    others -= {Path(source("in", 0o640)).stat().st_gid}
    if not others:
        pytest.skip("needs a second group")
    os.chown("in", -1, min(others))
    with guarded_by(gates_of(["in"])):
        write("out", "data")
    assert mode("out") == 0o600


@on_posix
@pytest.mark.parametrize("private", ["t.csv", "first.csv", "first.model"])
def test_every_input_of_the_command_closes_every_output(private):
    run("--output first.csv --save first.model")
    Path("r.json").write_text("mine")
    Path(private).chmod(0o600)
    run(f"--model first.model --reviewed first.csv {OUTPUTS}")
    modes = {path.name: mode(path) for path in Path().glob("[rcm].*")}
    assert (len(modes), set(modes.values())) == (7, {0o600})


@on_posix
def test_a_model_that_python_loads_closes_what_is_made_of_it():
    run("--save check.model")
    pyod_ncmod.save(pyod_ncmod.NCMOD(), "detector.model")
    for path in Path().glob("*.model"):
        path.chmod(0o600)
    checker = audit.load("check.model")
    result = checker.check(pd.read_csv("t.csv"))
    result.write("new.html")
    result.save("new.a")
    checker.save("new.b")
    pyod_ncmod.save(pyod_ncmod.load("detector.model"), "new.c")
    assert [mode(path) for path in Path().glob("new.*")] == [0o600] * 4


@on_posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_a_cancelled_run_leaves_no_draft(name):
    Path("r.txt").write_text("mine")
    script = f"""if True:
        import signal
        from pyod_ncmod._base.files import replacing

        usual = signal.default_int_handler if "{name}" == "SIGINT" else signal.SIG_DFL
        signal.signal(signal.{name}, usual)
        with replacing("r.txt") as draft:
            draft.write_text("data")
            signal.raise_signal(signal.{name})
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    number = getattr(signal, name)
    assert done.returncode in (128 + number, -number)
    assert contents() == {"r.txt": "mine"}


def test_each_copy_has_a_log_of_its_own():

    names = ["a.csv", "a.tsv", "a.xlsx", "a.csv.gz", "a.2024-01.csv", "a.2024-02.csv"]
    logs = [log_path(Path(name)).name for name in names]
    assert (len(set(logs)), logs[0]) == (len(names), "a.changes.csv")
