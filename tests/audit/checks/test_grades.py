"""What is likely wrong, what is only unusual, what is right, and how verdicts move findings."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from pyod_ncmod.audit import check_table, load

N = 500


def trips(seed=0):
    rng = np.random.default_rng(seed)
    km = rng.uniform(5, 90, N).round(1)
    goods = rng.choice(["copper", "timber", "canvas", "rubber", "leather"], (N, 2))
    return pd.DataFrame(
        {
            "service": rng.choice(["van", "truck", "café & bar"], N),
            "country": rng.choice(["Zambia", "Portugal"], N),
            "load": [f"{a} and {b} tools" for a, b in goods],
            "km": km,
            "fee": (2 * km * rng.normal(1, 0.03, N)).round(2),
            "kilos": rng.normal(500, 30, N).round(1),
        }
    )


@pytest.fixture(scope="module")
def audit():
    table = trips()
    dirt = ["Van", "van ", "cafÃ© & bar", "café &amp; bar", "#REF!"]
    table.loc[:4, "service"] = dirt
    table.loc[5:6, "country"] = "Portgual", "Gambia"
    table.loc[7, "load"] = "old copper and timber pools"
    table.loc[9, "load"] = "some canvases and coppers"
    table.loc[8, "fee"] *= 30
    table.loc[10:15, "service"] = "TRUCK"
    return check_table(table)


def test_dirt_is_likely_wrong_and_a_real_word_or_a_large_number_is_not(audit):
    cells = audit.cells().sort_index()
    assert list(cells[["kind", "likely_wrong"]].itertuples(name=None))[:8] == [
        (0, "variant", True),
        (1, "variant", True),
        (2, "characters", True),
        (3, "characters", True),
        (4, "placeholder", True),
        (5, "misspelling", True),
        (6, "misspelling", False),
        (8, "unexpected", False),
    ]
    mended = audit.corrected(accept=["variant", "characters"])["service"]
    assert set(mended) == {"van", "truck", "café & bar", "#REF!"}


def test_a_spelling_that_many_cells_have_is_shown_once_and_not_mended():
    table = trips()[["country", "km"]]
    table.loc[table.index[table["country"] == "Zambia"][:60], "country"] = "ZAMBIA"
    audit = check_table(table)
    (cell,) = audit.cells().itertuples()
    assert not cell.likely_wrong and "so in 60 rows" in cell.reason
    assert audit.changes(accept="variant").empty


def test_no_repair_adds_a_space():
    table = trips()[["country", "km"]].replace("Zambia", "Zambia ")
    table.loc[0, "country"] = "Zambia"
    assert check_table(table).cells()["value"].tolist() == ["Zambia "]


PHONES = [f"({200 + n}) 555-{13 * n:04}" for n in range(N)]
POINTS = ["N", "NE", "E", "SE", "S", "SW", "W", "NW"] * 63


@pytest.mark.parametrize(
    ("column", "cell", "grades"),
    [
        (PHONES, "(617) 555-123", [True]),
        (PHONES, "tbd", [True]),
        (PHONES, "617.555.1234", [False]),
        (PHONES, "not given", []),
        ([f"T-{n}" for n in range(90, 90 + N)], "T-89", []),
        ([f"v1.{n % 9}.{n % 7}" for n in range(N)], "v1.2.11", []),
        (POINTS[:N], "NNE", [False]),
        (["open", "closed"] * (N // 2), "#BEZUG!", [True]),
    ],
)
def test_the_grade_of_a_cell_that_is_unlike_its_column(column, cell, grades):
    table = trips()[["km", "fee"]].assign(own=[cell, *column[1:]])
    assert check_table(table).cells()["likely_wrong"].tolist() == grades


def test_names_that_crowd_around_common_ones_are_no_typos():
    import wordfreq

    # As with the names of pets, many right ones lie an edit from another, and some are no words.
    names = np.array([word for word in wordfreq.top_n_list("en", 90_000) if 3 < len(word) < 6])
    rng = np.random.default_rng(0)
    drawn = np.append(names[rng.zipf(1.3, 6000) % 300], rng.choice(names, 4000))
    table = pd.DataFrame({"name": drawn, "kilos": rng.normal(9, 1, len(drawn))})
    assert check_table(table).cells()["likely_wrong"].sum() <= 3


def test_many_cells_of_another_shape_are_a_convention():
    zips = [str(98100 + n % 90) for n in range(N)]
    table = trips()[["km", "fee"]].assign(zip=zips, phone=PHONES)
    table.loc[:11, "zip"] += [f"-{1000 + n}" for n in range(12)]
    table.loc[20:31, "phone"] = "unknown"
    cells = check_table(table, column_types={"zip": "number"}).cells()
    assert set(cells["column"]) == {"zip"} and not cells["likely_wrong"].any()


def test_a_remark_among_numbers_is_only_unusual():
    table = trips()[["service", "km"]].astype(str)
    table.loc[:4, "km"] = "tbd", "1x2.5", "#REF!", "40 by road or 60", "<5"
    audit = check_table(table)
    for found in audit.cells(), audit.findings():
        assert found.sort_index()["likely_wrong"].tolist() == [1, 1, 1, 0, 0]
    assert audit.failures(fail_above=4.5 / N)  # programs cannot read any of them


def test_every_output_lists_the_unusual_second(audit, tmp_path):
    assert audit.findings()["likely_wrong"].tolist() == [True] * 12 + [False] * 2
    wrong, unusual = str(audit).split("Likely wrong:\n")[1].split("Only unusual:\n")
    assert "Portgual" in wrong and "Gambia" in unusual and "false alarms" not in str(audit)
    for suffix in "csv", "json", "html":
        audit.write(tmp_path / f"out.{suffix}")
    grades = pd.read_csv(tmp_path / "out.csv")["grade of finding"].tolist()
    assert grades == ["likely wrong"] * 12 + ["unusual"] * 2
    lines = json.loads((tmp_path / "out.json").read_text("utf-8"))["findings"]
    assert [line["likely_wrong"] for line in lines] == [True] * 12 + [False] * 2
    page = (tmp_path / "out.html").read_text("utf-8")
    assert page.rindex("<td>likely wrong") < page.index("<td>unusual")
    assert page.count("service is &#34;TRUCK") == wrong.count('service is "TRUCK') == 1


def test_similar_rows_bear_out_the_reason(audit, tmp_path):
    audit.write(tmp_path / "out.html")
    (entry,) = (
        e for e in (tmp_path / "out.html").read_text("utf-8").split("<tbody>") if "fee is" in e
    )
    fees = re.findall(r"<th>similar</th><td>([\d.]+)", entry)
    low, high = audit.findings().loc[8, ["low", "high"]]
    assert len(fees) == 3 and all(low <= float(fee) <= high for fee in fees)


def test_a_blank_of_its_own_group_and_a_longer_number_are_right():
    rng = np.random.default_rng(0)
    day = np.sort(rng.integers(1, 15, N))
    table = pd.DataFrame({"day": day, "source": rng.choice(["door", "pump"], N)})
    table["process"] = rng.integers(100, 30000, N).astype(float)
    table["seen"] = [f"2025-1-{n}" for n in rng.integers(1, 10, N)]
    table.loc[table.drop_duplicates("day").index, ["source", "process"]] = "timer", np.nan
    table.loc[day == 13, ["source", "process"]] = "boot", np.nan
    table.loc[7, "seen"] = "2025-1-23"
    assert check_table(table).cells().empty


def with_faults(table):
    """Return it with high fees in rows 0 to 3, loads in 4 to 7, and a low fee and a far trip."""
    table.loc[:3, "fee"] = [3000, 3100, 3300, 2900]
    table.loc[4:7, "kilos"] = [5000, 5200, 4900, 5100]
    table.loc[8, "fee"] = -900
    table.loc[9, "km"] = 4000
    return table


def test_findings_sink_or_rise_with_those_like_them_in_an_earlier_sheet(tmp_path):
    check_table(trips()).save(tmp_path / "m.model")
    checker = load(tmp_path / "m.model")
    checker.check(with_faults(trips(1))).write(tmp_path / "first.csv")
    sheet = pd.read_csv(tmp_path / "first.csv")
    sheet["verdict"] = sheet["row"].map({0: "fine", 1: "fine", 4: "wrong", 5: "wrong"})
    sheet.to_csv(tmp_path / "reviewed.csv", index=False)

    later = with_faults(trips(2))
    later.loc[:7, ["fee", "kilos"]] *= 1.04
    audit = checker.check(later)
    before = audit.findings()
    after = audit.findings(reviewed=tmp_path / "reviewed.csv")
    assert set(before.index) == set(after.index) >= set(range(10))
    assert set(after.index[:4]) == {4, 5, 6, 7} and set(after.index[-4:]) == {0, 1, 2, 3}
    assert after["likely_wrong"].tolist() == [True] * 4 + [False] * (len(after) - 4)
    assert after["reason"][0].endswith("findings like it were marked fine")
    pd.testing.assert_frame_equal(after.loc[[8, 9]], before.loc[[8, 9]])
