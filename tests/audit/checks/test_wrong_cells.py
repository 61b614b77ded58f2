"""The mistakes that people make in cells, the one list of them, and duplicates."""

import uuid

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from pyod_ncmod.audit import check_labels, check_table, load

N = 600
TOWNS = ["Springfield", "Riverton", "Lakewood", "Fairview", "Milltown", "Brookside"]


def people(seed=0):
    rng = np.random.RandomState(seed)
    area, is_shipped = rng.randint(60, size=N), rng.rand(N) < 0.6
    streets = [
        f"{rng.randint(1, 999)} {rng.choice(TOWNS)} {rng.choice(['Avenue', 'Street'])}"
        for _ in area
    ]
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.randint(360, size=N), "D")
    return pd.DataFrame(
        {
            "id": np.arange(N) + 1000 * seed,
            "sex": rng.choice(["Female", "Male"], N),
            "state": rng.choice(
                ["MA", "MD", "ME", "MI", "MN", "NM"], N, p=[0.3, 0.3, 0.2, 0.1, 0.08, 0.02]
            ),
            "zip": [f"0{2100 + number}" for number in area],
            "town": np.array(TOWNS)[area % 6],
            "street": streets,
            "phone": [f"({rng.randint(200, 999)}) 555-{rng.randint(1000, 9999)}" for _ in area],
            "kilos": [f"{value:.1f} kg" for value in rng.normal(70, 8, N)],
            "status": np.where(is_shipped, "shipped", "open"),
            "shipped": np.where(is_shipped, days.strftime("%Y-%m-%d"), None),
        }
    )


def spoil(table):
    """Return the table with one fault of each kind, and the kind and repair of each."""
    right, shipped = table.copy(), table.index[table["status"] == "shipped"][-2:]
    faults = {
        (10, "sex"): ("Femle", "misspelling", "Female"),
        (11, "street"): ("12 Riverton Avenxue", "misspelling", "12 Riverton Avenue"),
        (12, "phone"): ("(617) 555-12x34", "shape", "(617) 555-1234"),
        (13, "kilos"): ("154 lb", "unit", None),
        (14, "kilos"): ("tbd", "placeholder", None),
        (15, "town"): (TOWNS[TOWNS.index(right["town"][15]) - 1], "dependency", right["town"][15]),
        (15, "sex"): ("Mlae", "misspelling", "Male"),
        (18, "town"): (None, "blank", right["town"][18]),
        (17, "id"): (right["id"][400], "sequence", str(right["id"][17])),
        (shipped[0], "shipped"): (None, "blank", None),
        (shipped[1], "shipped"): ("2024-05-0x6", "shape", pd.Timestamp("2024-05-06")),
    }
    for place, (cell, _, _) in faults.items():
        right.loc[place] = cell
    return right, {place: fault[1:] for place, fault in faults.items()}


def listed(audit):
    return {(c.Index, c.column): (c.kind, c.expected) for c in audit.cells().itertuples()}


@pytest.fixture(scope="module")
def clean():
    return check_table(people())


def test_a_clean_table_has_no_suspect_cell(clean):
    assert list(clean.cells()) == [
        "column",
        "value",
        "expected",
        "kind",
        "probability",
        "reason",
        "likely_wrong",
    ]
    assert clean.cells().empty and clean.duplicates.empty and clean.changes().empty


def test_each_kind_of_mistake_is_found_with_its_repair():
    table, faults = spoil(people())
    audit = check_table(table)
    assert listed(audit) == faults
    assert audit.cells()["probability"].is_monotonic_decreasing
    found = audit.findings()
    assert sorted(found.index) == sorted({row for row, _ in faults})
    assert "sex is" in found["reason"][15] and "town is" in found["reason"][15]


def test_a_stored_check_serves_a_small_next_file(clean, tmp_path):
    clean.save(tmp_path / "m.model")
    table, faults = spoil(people(1))
    rows = sorted({row for row, _ in faults} - {17})
    found = listed(load(tmp_path / "m.model").check(table.loc[rows]))
    assert found == {place: fault for place, fault in faults.items() if place[1] != "id"}


def misspelled(word, rng):
    place = rng.randint(len(word) - 1)
    return [
        word[:place] + word[place + 1 :],
        word[:place] + rng.choice(list("bcdghkpqxz")) + word[place:],
        word[:place] + word[place + 1] + word[place] + word[place + 2 :],
    ][rng.randint(3)]


def test_a_seventh_of_the_cells_may_be_wrong():
    right, rng = (
        people()[["sex", "zip", "town", "status"]].assign(n=np.arange(N)),
        np.random.RandomState(0),
    )
    table = right.copy()
    for name in "sex", "town", "status":
        rows = rng.rand(N) < 0.25
        table.loc[rows, name] = [misspelled(word, rng) for word in table[name][rows]]
    audit = check_table(table)
    wrong = {place for place, differs in (table != right).stack().items() if differs}
    found = set(listed(audit))
    assert len(wrong) > table.size / 7
    assert len(found & wrong) >= 0.95 * max(len(found), len(wrong))
    assert (audit.corrected(accept="misspelling") != right).to_numpy().sum() < 0.1 * len(wrong)
    unasked = audit.corrected()
    assert ((unasked == right) | (unasked == table)).all(axis=None)
    assert (unasked != right).to_numpy().sum() < 0.3 * len(wrong)


def test_a_repeated_slip_is_shown_once_and_mended_in_a_label():
    table = people()[["sex", "kilos"]]
    table.loc[table.index[table["sex"] == "Female"][:8], "sex"] = "Femle"
    for audit in check_table(table), check_labels(table, "sex"):
        assert "sex: 8 misspelled (Femle → Female, 8 rows)" in str(audit)
        assert str(audit).count("Femle") == 2
        assert set(audit.corrected()["sex"]) == {"Female", "Male"}


def test_a_dependency_with_a_thousand_groups():
    rng = np.random.RandomState(0)
    zips, cities = rng.randint(1000, size=4000), rng.randint(300, size=1000)
    is_wrong = rng.rand(4000) < 0.01
    city = np.where(is_wrong, (cities[zips] + rng.randint(1, 300, 4000)) % 300, cities[zips])
    names = ["".join(rng.choice(list("abcdefghiklmnoprstu"), 8)) for _ in range(300)]
    table = pd.DataFrame(
        {"zip": 10_000 + 7 * zips, "city": np.array(names)[city], "x": rng.rand(4000)}
    )
    audit = check_table(table)
    cells = audit.cells(fdr=0.9).query("column == 'city'")
    assert (
        average_precision_score(is_wrong, cells["probability"].reindex(table.index, fill_value=0))
        > 0.95
    )
    sure = audit.cells()
    sure = sure[np.bincount(zips)[zips][sure.index] > 1]  # nothing vouches for a lone zip
    assert is_wrong[sure.index].mean() > 0.85 and is_wrong[sure.index].sum() > 0.75 * is_wrong.sum()


def test_a_key_that_several_columns_contradict_takes_the_blame():
    table = people()[["zip", "town", "sex"]]
    table["district"] = "D" + table["zip"].str[-2:].map(lambda n: "abcdefghij"[int(n) // 6] * 3)
    right, table.loc[5, "zip"] = (
        table["zip"][5],
        f"0{2100 + (int(table['zip'][5]) - 2100 + 31) % 60}",
    )
    assert listed(check_table(table)) == {(5, "zip"): ("dependency", right)}


def test_a_key_that_only_explains_the_blanks_says_nothing_of_the_values():
    rng = np.random.RandomState(0)
    year = np.repeat(np.arange(60), 20)
    is_joint = rng.rand(len(year)) < 0.4
    table = pd.DataFrame(
        {
            "year": year,
            "champion": np.where(year < 20, None, np.where(np.arange(1200) % 20, "no", "yes")),
            "kind": np.where(is_joint, "joint", "single"),
            "second income": np.where(is_joint, 1000 * rng.lognormal(4, 0.5, 1200).round(), np.nan),
        }
    )
    assert "dependency" not in set(check_table(table).cells(fdr=0.3)["kind"])


def test_duplicates_are_listed_apart_and_vouch_for_nothing():
    table = people()
    table.loc[10, "sex"], table.loc[20, "id"] = "Femle", table["id"][21]
    again = table.loc[[10] * 30 + [30]].assign(id=[10] * 30 + [9999])
    audit = check_table(pd.concat([table, again], ignore_index=True))
    counts = audit.duplicates.groupby(["problem", "first"]).size().to_dict()
    assert counts == {("row", 10): 30, ("row but for its id", 30): 1, ("key", 20): 1}
    assert audit.findings()["count"][10] == 31
    assert (audit.cells()["column"] == "sex").sum() == 31
    assert "Femle" not in set(audit.corrected()["sex"])


def test_rows_that_repeat_by_chance_are_no_duplicates():
    rng = np.random.RandomState(0)
    quantity = rng.randint(1, 30, 1500)
    sales = pd.DataFrame(
        {"quantity": quantity, "paid": (3 * quantity + rng.randn(1500) / 2).round(2)}
    )
    for table in people()[["sex", "state", "town"]], people()[["zip", "town"]], sales:
        assert table.duplicated().any() and check_table(table).duplicates.empty
    assert len(check_table(pd.concat([people()] * 2)).duplicates) == N


def test_a_lone_number_from_another_group_is_found():
    table = people()[["sex", "state", "town"]]
    rates = table["town"].map(TOWNS.index) * 10 + np.random.RandomState(0).normal(10, 0.5, N)
    table["rate"] = rates.round(2)
    row = table.index[table["town"] == TOWNS[3]][0]
    table.loc[row, "rate"] = 10.1
    assert check_table(table).findings().index.tolist() == [row]


def test_random_codes_and_a_heavy_tail_are_no_findings():
    rng = np.random.RandomState(0)
    acres = np.exp(rng.normal(3, 3.3, N))
    table = people()[["sex", "town"]].assign(
        guid=[str(uuid.UUID(bytes=rng.bytes(16))).upper() for _ in range(N)],
        acres=acres.round(4),
        metres=(4047 * acres * rng.normal(1, 0.001, N)).round(1),
    )
    audit = check_table(table)
    assert len(audit.findings()) <= 3 and audit.changes().empty


def test_a_rare_word_in_a_sentence_is_no_misspelling():
    rng = np.random.RandomState(0)
    words = ["and", "the", "market", "rose", "after", "talks", "with", "union", "leaders", "today"]
    texts = [" ".join(rng.choice(words, 16)) for _ in range(300)]
    texts[5] += " ad"
    table = pd.DataFrame({"text": texts, "size": rng.normal(size=300)})
    assert check_table(table).changes().empty


def test_an_unreadable_cell_that_its_group_mends_is_not_called_blank():
    table = pd.DataFrame({"route": [f"route {n % 20}" for n in range(400)]})
    table["leaves"] = [f"{n % 20 + 1}:15" for n in range(400)]
    table["load"] = np.random.RandomState(0).normal(size=400)
    table.loc[7, "leaves"] = "8:15aDec 1"
    (cell,) = check_table(table).cells().itertuples()
    assert (cell.kind, cell.likely_wrong, str(cell.expected)) == ("shape", True, "08:15:00")
