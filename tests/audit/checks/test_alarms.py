"""A check keeps quiet about what is right, speaks of what is gross, and gives modest reasons."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pyod_ncmod.audit import check_pairs, check_table, load
from pyod_ncmod.audit._command import main
from pyod_ncmod.datasets import make_shop


def sales(n_rows=400, seed=0):
    rng = np.random.RandomState(seed)
    quantity = rng.randint(1, 30, n_rows)
    paid = (3 * quantity + rng.normal(0, 0.5, n_rows)).round(2)
    return pd.DataFrame(
        {"quantity": quantity, "paid": paid, "kind": np.where(quantity > 15, "bulk", "small")}
    )


def stored(table, tmp_path):
    check_table(table).save(tmp_path / "m.model")
    return load(tmp_path / "m.model")


def test_independent_columns_add_almost_no_findings():
    n_findings = 0
    for seed in range(8):
        rng, n = np.random.RandomState(seed), [200, 1000][seed % 2]
        words = ["".join(rng.choice(list("abcdeiklmnorstu"), 6)) for _ in range(300)]
        table = sales(n, seed).assign(
            gift=rng.rand(n) < rng.uniform(0.03, 0.13),
            region=rng.choice([*list("NSEW"), "abroad"], n, p=[0.4, 0.3, 0.15, 0.12, 0.03]),
            note=[" ".join(rng.choice(words, 6)) for _ in range(n)],
            at=pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.randint(10**7, size=n), "s"),
        )
        n_findings += len(check_table(table).findings())
    assert n_findings <= 3


@pytest.mark.parametrize("seed", range(2))
def test_rare_claims_that_add_up_are_no_findings(seed):
    rng = np.random.default_rng(seed)
    has_claim = rng.random(2000) < 0.06
    parts, labour = np.where(has_claim & (rng.random((2, 2000)) < 0.4), 1, 0) * (
        rng.lognormal(7.5, 2, (2, 2000)).round()
    )
    table = pd.DataFrame(
        {"claim": np.where(has_claim, "yes", "no"), "age": rng.integers(18, 90, 2000)}
    )
    assert (
        check_table(table.assign(parts=parts, labour=labour, total=parts + labour)).findings().empty
    )


def test_the_shop_without_faults_has_no_findings():
    text = str(check_table(make_shop(2000, random_state=0)[0]))
    assert "Checked 2,000 rows in 6 columns for wrong cells. No findings." in text


@pytest.mark.parametrize("n_slips", [1, 20, 300])
def test_a_gross_slip_is_found_alone_or_among_hundreds(n_slips):
    table = sales(2000)
    table.loc[: n_slips - 1, "paid"] *= 100
    audit = check_table(table)
    found = audit.findings()
    assert set(found.index) >= set(range(n_slips))
    assert len(found) <= 1.1 * n_slips + 1
    assert set(found.loc[list(range(n_slips)), "column"]) == {"paid"}
    assert str(audit).count("paid is") <= 3


def test_a_blank_beside_an_exact_relation_is_no_finding(tmp_path):
    rng = np.random.RandomState(0)
    net, noise = rng.uniform(10, 900, (2, 600)).round(2)
    table = pd.DataFrame(
        {"net": net, "gross": (1.2 * net).round(2), "size": (net + noise / 3).round()}
    )
    later = table[300:].assign(gross=lambda t: t["gross"].mask(t.index % 5 == 0))
    assert len(stored(table[:300], tmp_path).check(later).findings()) <= 1


def test_time_moves_on_and_its_slips_are_still_found(tmp_path):
    def week(start, seed):
        minutes = np.random.RandomState(seed).randint(7 * 1440, size=400)
        placed = pd.Timestamp(start) + pd.to_timedelta(minutes, "min")
        table = sales(seed=seed).assign(placed=placed, week=placed.isocalendar().week.to_numpy(int))
        return table.assign(due=placed + pd.to_timedelta(table["quantity"], "h"), year=placed.year)

    checker = stored(week("2024-12-12", 0), tmp_path)
    for start in "2024-12-19", "2025-03-06":
        later = week(start, 1)
        audit = checker.check(later)
        assert (len(audit.findings()), audit.alerts, audit.unchecked) == (0, [], [])
    right = later["due"][7]
    later.loc[7, "due"] += pd.Timedelta(days=365)
    (found,) = checker.check(later).findings().itertuples()
    assert (found.Index, found.column) == (7, "due")
    assert abs(found.expected - right) < pd.Timedelta(hours=12)


def test_a_new_category_and_a_changed_constant_are_alerts(tmp_path):
    checker, later = stored(sales().assign(vat=20), tmp_path), sales(seed=1).assign(vat=20)
    later.loc[:39, "kind"], later.loc[99, "vat"] = "trial", 2000
    audit = checker.check(later)
    assert audit.findings()["reason"].to_dict() == {
        99: "vat is 2000, but it was 20 in every row of the first table"
    }
    assert "kind has new categories in 40 rows" in audit.alerts[0]
    assert checker.check(later.assign(vat=19)).alerts[1].startswith("vat was always 20, but is 19")


def test_of_two_cells_that_conflict_neither_is_blamed():
    table = sales().drop(columns="kind")
    table.loc[7] = 5, 75.0
    table.loc[8] = 5, 7500.0
    found = check_table(table).findings()
    assert found.loc[7, "column"] is None
    assert "quantity 5" in found.loc[7, "reason"] and "paid 75" in found.loc[7, "reason"]
    assert found.loc[8, "column"] == "paid"


def test_a_range_holds_values_that_the_column_could():
    table = sales().assign(boxes=lambda t: np.random.RandomState(0).poisson(t["quantity"]))
    table.loc[table["quantity"].idxmin(), "boxes"] = 900
    low, high = check_table(table).findings()["reason"].iloc[0].split("have ")[1].split(" to ")
    assert 0 <= int(low) < int(high) < 12


def catalogue():
    rng = np.random.RandomState(0)
    codes = ["".join(rng.choice(list("abcdefghkmnprstxz0123456789"), 7)) for _ in range(150)]
    kinds = rng.choice(["desk lamp", "floor lamp", "wall clock"], 150)
    left = pd.DataFrame({"title": [f"{k} {c}" for k, c in zip(kinds, codes, strict=True)]})
    right = pd.DataFrame(
        {"title": [f"{c.upper()}, {k}" for k, c in zip(kinds, codes, strict=True)]}
    )
    right.loc[[3, 40, 90], "title"] = right["title"][40], right["title"][3], "QQ77QQ7, wall clock"
    return left, right


def test_pairs_name_the_likelier_partner():
    audit = check_pairs(*catalogue())
    found = audit.findings()
    assert found["partner"].to_dict() == {3: 40, 40: 3, 90: None}
    assert found.loc[3, "reason"].endswith("the right side of row 40 fits better")
    assert "false alarms" not in str(audit)
    with pytest.raises(ValueError, match="Pairs go by position"):
        check_pairs(catalogue()[0], catalogue()[1][1:])


def test_the_command_takes_the_two_sides_of_one_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    left, right = catalogue()
    left.add_prefix("a_").join(right.add_prefix("b_")).assign(x=1).to_csv("t.csv", index=False)
    for flags in "--left a_title --right b_* --save m.model", "--model m.model":
        assert main(["check", "t.csv", "--output", "r.csv", *flags.split()]) == 0
        sheet = pd.read_csv("r.csv").set_index("row")
        assert (sorted(sheet.index), sheet["likelier partner"][5]) == ([5, 42, 92], 42)
        Path("r.csv").unlink()
    assert main(["check", "t.csv", "--right", "c_*"]) == 2
    assert 'has no column "c_*"' in capsys.readouterr().err
