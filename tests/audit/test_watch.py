"""``ncmod watch``, on files and on standard input."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from pyod_ncmod.audit._command import main


class Trickle(io.BytesIO):
    """A pipe that hands over a few lines at a time, cut anywhere."""

    def read1(self, size):
        return super().read1(997)


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(700, 1)) + 0.3 * rng.normal(size=(700, 3))
    log = pd.DataFrame(values.round(3), columns=["flow", "pressure", "current"]).assign(valve=1.0)
    log.insert(0, "at", pd.date_range("2024-03-01", periods=700, freq="min"))
    log[:400].to_csv("healthy.csv", index=False, sep=";", decimal=",")
    return log[400:].copy()


def run(capsys, flags):
    status = main(["watch", *flags.split()])
    return status, *capsys.readouterr()


def test_a_healthy_file_passes_and_a_fault_is_reported(log, capsys):
    log.to_csv("later.csv", index=False)
    status, text, _ = run(capsys, "healthy.csv later.csv")
    assert status == 0 and text.startswith("0 alarms in 300 rows.")
    log.loc[500:549, "pressure"] += 3
    log.loc[600:649, "valve"] = 0
    log.iloc[::-1, ::-1].to_excel("later.xlsx", index=False)
    status, text, _ = run(capsys, "healthy.csv later.xlsx --json --view pipe=flow --view pipe=pr*")
    first, second = json.loads(text)["alarms"]
    assert status == 1 and first["start"] in ("2024-03-01T08:20:00", "2024-03-01T08:21:00")
    assert (first["views"], first["columns"], second["columns"]) == (
        ["pipe"],
        ["pressure"],
        ["valve"],
    )


def test_a_sensor_without_any_reading_is_named(log, capsys):
    log.assign(flow=None).to_csv("later.csv", index=False)
    _, text, errors = run(capsys, "healthy.csv later.csv")
    assert text.startswith("0 alarms") and "has no reading of" in errors and "flow" in errors


def test_a_stream_announces_an_alarm_and_its_end_and_survives_bad_lines(log, capsys, monkeypatch):
    log.loc[500:549, "pressure"] += 3
    lines = log.to_csv(index=False, sep=";", decimal=",").splitlines(keepends=True)
    lines[30:30] = ["torn line\n", lines[5]]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(Trickle("".join(lines).encode())))
    status, text, errors = run(capsys, "healthy.csv")
    began, ended = text.splitlines()
    assert status == 1 and began.startswith("Alarm since 2024-03-01 08:2")
    assert ended.startswith("Alarm from 2024-03-01 08:2") and " to 2024-03-01 09:1" in ended
    assert ended.endswith(": pressure")
    assert "Line 31 was skipped: it has 1 cell" in errors and "Line 32 was skipped" in errors


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("healthy.csv later.csv", 'later.csv has no column "flow"'),
        ("healthy.csv absent.csv", "Cannot read absent.csv"),
        ("healthy.csv healthy.csv --time when", 'has no column "when"'),
        ("healthy.csv healthy.csv --window 100", "needs 800 rows"),
    ],
)
def test_bad_input_is_named(log, capsys, flags, cause):
    log.drop(columns="flow").to_csv("later.csv", index=False)
    status, _, errors = run(capsys, flags)
    assert status == 2 and cause in errors
