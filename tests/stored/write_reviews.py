"""Write a fixture of each further kind of check: ``python tests/stored/write_reviews.py NUMBER``.

The folder ``reviews-N`` has files, the checks that were saved of them, and their review sheets as
workbooks and as CSV, with verdicts and notes filled in. Those of a released format must never be
written again.
"""

import os
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

from pyod_ncmod import audit
from pyod_ncmod.audit._command import main

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# By check: its file with the flags of every run, and the flags of a run without a stored model.
CHECKS = {
    "titled": ("titled.csv --skip-rows 1", "--encoding cp1252 --ignore contact --blank -1"),
    "joins": ("jobs.csv --join vans.csv --join depots.csv", "--on van --on depot"),
    "pairs": ("pairs.csv", "--left a_* --right b_*"),
    "encoded": ("notes.csv", f"--label topic --encoder {ENCODER}"),
}
NEEDS_ENCODER = ("encoded",)
NOTE = "asked the depot"


def write_jobs(rng):
    """Forty vans recur, so that their records are judged too. Jobs 10, 20 and 30 are wrong."""
    size, van = np.arange(40) % 3, np.arange(160) % 40
    vans = {"van": [f"V{number}" for number in range(40)], "load": 100 * 4**size + np.arange(40)}
    pd.DataFrame(vans).to_csv("vans.csv", index=False)
    depots = {"depot": ["D0", "D1", "D2"], "area": ["town", "coast", "hills"], "bays": [2, 9, 30]}
    pd.DataFrame(depots).to_csv("depots.csv", index=False)
    km = (400 * (1 + size[van]) + 90 * rng.rand(160)).round(1)
    jobs = pd.DataFrame(
        {
            "job": [f"J{number:04}" for number in range(160)],
            "van": [f"V{number}" for number in van],
            "depot": [f"D{kind}" for kind in size[van]],
            "service": np.array(["vélo", "parcel", "freight"])[size[van]],
            "km": km,
            "fee": (2 * km + rng.rand(160)).round(1),
        }
    )
    jobs.loc[10, "fee"] *= 100
    jobs.loc[20, "service"] = "frieght"
    jobs.loc[30, "km"] *= 100
    jobs.to_csv("jobs.csv", index=False)
    titled = jobs.drop(columns=["van", "depot"]).assign(contact=[f"ext {n}" for n in range(160)])
    titled.loc[50, "km"] = -1
    Path("titled.csv").write_bytes(f"Jobs of May\n{titled.to_csv(index=False)}".encode("cp1252"))


def write_texts(rng):
    """The first three pairs, and the first three topics, are wrong."""
    names = [
        " ".join("".join(w) for w in rng.choice(list("abcdefghik"), (3, 5))) for _ in range(80)
    ]
    others = [names[row].upper() for row in (1, 2, 0, *range(3, 80))]
    pd.DataFrame({"a_name": names, "b_name": others}).to_csv("pairs.csv", index=False)
    words = [["soup", "bread", "rice", "tea", "pie"], ["goal", "race", "team", "cup", "ski"]]
    texts = [f"A note on {', '.join(rng.choice(words[row % 2], 4))}" for row in range(120)]
    topics = [["food", "sport"][(row + (row < 3)) % 2] for row in range(120)]
    pd.DataFrame({"note": texts, "topic": topics}).to_csv("notes.csv", index=False)


def review(name):
    """Call the first finding fine, and put a note beside the last."""
    lines = pd.read_csv(f"{name}-sheet.csv", dtype=str).assign(remark=None)
    lines.loc[0, "verdict"] = "fine"
    lines.loc[len(lines) - 1, ["verdict", "remark"]] = "wrong", NOTE
    lines.to_csv(f"{name}-sheet.csv", index=False)
    book = openpyxl.load_workbook(f"{name}-sheet.xlsx")
    tab = book["Findings"]
    tab.cell(1, tab.max_column + 1, "remark")
    tab["A2"] = "fine"
    tab.cell(len(lines) + 1, 1, "wrong")
    tab.cell(len(lines) + 1, tab.max_column, NOTE)
    book.save(f"{name}-sheet.xlsx")


def write_checks():
    write_jobs(np.random.RandomState(0))
    write_texts(np.random.RandomState(0))
    for name, (always, at_first) in CHECKS.items():
        sheets = f"--output {name}-sheet.csv --output {name}-sheet.xlsx"
        for flags in f"{at_first} --save {name}.model", f"--model {name}.model {sheets}":
            assert main(["check", *always.split(), *flags.split()]) == 0
        review(name)
    pairs = pd.read_csv("pairs.csv")
    audit.check_pairs(pairs[["a_name"]], pairs[["b_name"]]).save("sides.model")


if __name__ == "__main__":
    folder = Path(__file__).resolve().with_name(f"reviews-{sys.argv[1]}")
    folder.mkdir()
    os.chdir(folder)
    write_checks()
