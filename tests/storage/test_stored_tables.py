"""Detectors, checks and review sheets of untidy tables, as each release wrote them."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from stored.write_messy import CHECKS, answers, tables

from pyod_ncmod.audit._command import main

STORED = Path(__file__).parents[1] / "stored"
TABLES = {name: table for name, table, _ in tables()}


@pytest.fixture(autouse=True, params=[2, 3, 4])
def number(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / f"checks-{request.param}", tmp_path / "checks"))
    return request.param


@pytest.mark.parametrize("name", TABLES)
def test_a_detector_reads_cells_as_it_did(name, number):
    detector = pickle.loads((STORED / f"messy-{number}.pkl").read_bytes())[name]
    with np.load(STORED / f"messy-{number}.npz") as saved:
        for each in detector, pickle.loads(pickle.dumps(detector)):
            for key, found in answers(each, TABLES[name]).items():
                if found.dtype.kind == "f":
                    assert_allclose(found, saved[f"{name}.{key}"], 1e-5, 1e-6, err_msg=key)
                else:
                    assert_array_equal(found, saved[f"{name}.{key}"], err_msg=key)


def sheet_of(name, week, flags):
    line = f"{name}-{week}.csv {CHECKS[name][0]} {flags} --output now.csv"
    assert main(["check", *line.split()]) == 0
    return pd.read_csv("now.csv")


@pytest.mark.parametrize("week", ["first", "next"])
@pytest.mark.parametrize("name", CHECKS)
def test_a_check_gives_its_findings(name, week, number):
    then = pd.read_csv(f"{name}-{week}-sheet.csv")
    now = sheet_of(name, week, f"--model {name}.model")
    newer = set(now) - set(then)
    assert [title for title in now if title not in newer] == list(then)
    assert newer <= {"applied by --corrected", "grade of finding", "kind of finding", "correction"}
    pd.testing.assert_frame_equal(*(s[["row", "count"]] for s in (now, then)))
    # Where cells conflict, none is blamed any longer.
    is_blamed = now["column"].notna()
    assert is_blamed.mean() > 0.7
    now, then = now[is_blamed], then[is_blamed]
    assert list(now["column"]) == list(then["column"])
    for field in "expected", "low", "high":
        numbers = (
            pd.to_numeric(s[field].replace(",", ".", regex=True), "coerce") for s in (now, then)
        )
        assert_allclose(*numbers, rtol=5e-3)


@pytest.mark.parametrize("is_stored", [True, False])
@pytest.mark.parametrize("name", CHECKS)
def test_a_sheet_keeps_its_verdicts(name, is_stored):
    then = pd.read_csv(f"{name}-first-sheet.csv", dtype=str)
    then.assign(verdict="fine").to_csv("reviewed.csv", index=False)
    flags = f"--model {name}.model" if is_stored else CHECKS[name][1]
    rows = set(then["row"].astype(int))
    assert rows & set(sheet_of(name, "first", flags)["row"])
    assert not rows & set(sheet_of(name, "first", f"{flags} --reviewed reviewed.csv")["row"])


def test_a_former_check_fails_a_broken_delivery_and_passes_a_sound_one():
    table = pd.read_csv("table-first.csv", dtype=str)
    broken = [pd.concat([table, table]), table.assign(fee=None), table.assign(fee=1), table[:12]]
    statuses = []
    for each in pd.read_csv("table-next.csv", dtype=str), *broken:
        each.to_csv("t.csv", index=False)
        statuses.append(main(["check", "t.csv", "--model", "table.model", "--fail-above", "1"]))
    assert statuses == [0, 1, 1, 1, 1]
