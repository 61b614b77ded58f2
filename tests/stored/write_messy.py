"""Write the fixtures of untidy tables: ``python tests/stored/write_messy.py NUMBER``.

They hold how a release read cells and files, so those of a released format must never be written
again. ``messy-N`` has detectors with their scores. ``checks-N`` has files, the checks that the
command saved of them, and the review sheets that it wrote with those checks.
"""

import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from pyod_ncmod import NCMOD
from pyod_ncmod.audit._command import main

TINY = {"n_components": 3, "hidden_neuron_list": [4, 2], "n_folds": 2, "epoch_num": 4}
TINY |= {"device": "cpu", "random_state": 0}
N_ROWS, N_TRAINING = 140, 100

GERMAN = "--sep ; --decimal , --thousands . --date-format %d.%m.%Y"
# By check: the flags of every run, and those of a run without a stored model.
CHECKS = {
    "table": ("", "--type depot=category"),
    "label": (GERMAN, "--label service"),
    "join": ("--join vans.xlsx", "--on van"),
}


def spoiled(cells, *others):
    """Put each of ``others`` once among the training rows, and once among the new ones."""
    cells = pd.Series(list(cells), dtype=object)
    for index, other in enumerate(others):
        cells[[3 + 7 * index, N_TRAINING + 3 * index]] = other
    return cells


def tables():
    """Yield a name, a table, and the parameters of its detector."""
    rng = np.random.RandomState(0)
    size = rng.randint(3, size=N_ROWS)
    km = (10 * (1 + size) + 5 * rng.rand(N_ROWS)).round(2)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta((km * 8.64e5).round(-2), "s")
    words = np.array(["bike", "van", "Truck"])[size]
    text = {
        "km": spoiled(map("{:.2f}".format, km), "12O", "n/a", "\\N", ".", "\uff11\uff12", "$5"),
        "fee": spoiled(2 * km, " 30 ", "1,234", "true", None, "-", "4e1", "inf"),
        "service": spoiled(words, " BIKE ", "tr\u00fcck", "", "NULL", "NA", "-", "\\N"),
        "is_far": spoiled(map(str, size > 0), "TRUE", "none", None),
        "note": [
            f"{word} for lot {lot:.0f}, gate {lot % 1:.2f}"
            for word, lot in zip(words, km, strict=True)
        ],
    }
    yield "text", pd.DataFrame(text), {"views": "auto"}
    codes = {
        "zip": np.array(["02134", "10001", "00501"])[size],
        "depot": spoiled(np.array(["01", "02", "X9"])[size], 1, 2.0, "2.0"),
        "grade": pd.Categorical(size + 1),
        "serial": 2**60 + 1000 * size + rng.randint(9, size=N_ROWS),
        "job": [f"J{number:04}" for number in range(N_ROWS)],
        "vat": np.where(np.arange(N_ROWS) == N_ROWS - 1, 200, 20),
        "km": km,
    }
    yield "codes", pd.DataFrame(codes), {"views": 2, "column_types": {"depot": "category"}}
    dates = {
        "day": spoiled(days.strftime("%d/%m/%Y"), "soon", "2024-05-06", "n/a", "1/2/2024"),
        "named": days.strftime("%b %d, %Y"),
        "stamp": spoiled(days.strftime("%Y-%m-%dT%H:%M:%S+02:00"), "2024-05-06T10:00:00Z", "?"),
        "zoned": days.tz_localize("UTC").tz_convert("Europe/Berlin"),
        "clock": spoiled(days.strftime("%H:%M"), "25:10", "7:10 pm", "1 days 02:00:00"),
        "span": pd.to_timedelta(km.round(), "h"),
        "km": km,
    }
    yield "dates", pd.DataFrame(dates), {"views": "auto"}
    titles = [f"{word} XA{number}-{rng.randint(999)} kit" for number, word in enumerate(words)]
    pairs = {
        "title": titles,
        "price": km,
        "name": spoiled([title.upper().replace("-", " ") for title in titles], titles[50], None),
        "cost": spoiled(map(str, km + 1), "none"),
    }
    sides = {"left": ["title", "price"], "right": ["name", "cost"]}
    yield "pairs", pd.DataFrame(pairs), {"views": sides}


def answers(detector, table):
    cells = detector.explain(table).cells()
    return {
        "scores": detector.decision_function(table),
        "types": np.array(list(detector.column_types_.values())),
        "column": cells["column"].to_numpy(str),
        "cell_scores": cells["score"].to_numpy(float),
    }


def write_detectors(path):
    detectors, saved = {}, {}
    for name, table, params in tables():
        detectors[name] = detector = NCMOD(**params, **TINY).fit(table[:N_TRAINING])
        saved |= {f"{name}.{key}": values for key, values in answers(detector, table).items()}
    with path.with_suffix(".pkl").open("xb") as file:
        pickle.dump(detectors, file, protocol=4)
    np.savez_compressed(path.with_suffix(".npz"), **saved)


def deliveries(seed):
    """Each has a wrong fee, a wrong service, a wrong van, and a cell that is no number."""
    rng = np.random.RandomState(seed)
    size = rng.randint(3, size=120)
    km = (400 * (1 + size) + 90 * rng.rand(120)).round(1)
    table = pd.DataFrame(
        {
            "job": [f"{1000 * seed + number:05}" for number in range(120)],
            "van": [f"{10 * kind + rng.randint(5):03}" for kind in size],
            "service": np.array(["bike", "van", "truck"])[size],
            "depot": np.array(["01", "02", "03"])[size],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.randint(360, size=120), "D"),
            "km": km,
            "fee": (2 * km + rng.rand(120)).round(1),
        }
    )
    table.loc[10, "fee"] *= 100
    table.loc[20, "service"] = ["truck", "bike", "bike"][size[20]]
    table.loc[30, "van"] = ["020", "000", "000"][size[30]]
    return table.assign(km=table["km"].map("{:.2f}".format).mask(table.index == 40, "12O"))


def write_checks():
    kinds = np.repeat([0, 1, 2], 5)
    vans = {"van": [f"{10 * kind + n % 5:03}" for n, kind in enumerate(kinds)]}
    vans |= {
        "load": 100 * 4**kinds + np.arange(15) % 4,
        "fuel": np.array(["no", "gas", "oil"])[kinds],
    }
    pd.DataFrame(vans).to_excel("vans.xlsx", index=False)
    for seed, week in enumerate(["first", "next"]):
        table = deliveries(seed)
        table.drop(columns="van").to_csv(f"table-{week}.csv", index=False, float_format="%.2f")
        table.to_csv(f"join-{week}.csv", index=False, date_format="%d/%m/%Y")
        table.drop(columns=["van", "depot"]).assign(km=table["km"].str.replace(".", ",")).to_csv(
            f"label-{week}.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y"
        )
    for name, (always, at_first) in CHECKS.items():
        lines = [f"{name}-first.csv {at_first} --save {name}.model"]
        lines += [
            f"{name}-{week}.csv --model {name}.model --output {name}-{week}-sheet.csv"
            for week in ("first", "next")
        ]
        for line in lines:
            assert main(["check", *line.split(), *always.split()]) == 0


if __name__ == "__main__":
    here, number = Path(__file__).resolve(), int(sys.argv[1])
    write_detectors(here.with_name(f"messy-{number}"))
    (folder := here.with_name(f"checks-{number}")).mkdir()
    os.chdir(folder)
    write_checks()
