"""A broken delivery fails the gate, a sound one passes, and programs can read the result."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pyod_ncmod.audit import check_join, check_table, load
from pyod_ncmod.audit._command import main
from pyod_ncmod.datasets import make_shop


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def week(number, n_rows=300, n_days=7):
    """Ids, dates, the month and the stamps of the export all move on."""
    rng = np.random.RandomState(number)
    end = pd.Timestamp("2025-02-03") + pd.Timedelta(weeks=number)
    placed = end - pd.to_timedelta(1 + rng.randint(n_days * 1440, size=n_rows), "min")
    quantity = rng.randint(1, 30, n_rows)
    return pd.DataFrame(
        {
            "order_id": [f"A{number}{row:04}" for row in range(n_rows)],
            "placed": placed,
            "month": placed.month_name(),
            "quantity": quantity,
            "paid": (3 * quantity + rng.normal(0, 0.5, n_rows)).round(2),
            "region": rng.choice(["north", "south", "east"], n_rows, p=[0.5, 0.35, 0.15]),
            "remark": np.where(rng.rand(n_rows) < 0.03, rng.choice(["a", "b"], n_rows), None),
            "vat": 20,
            "currency": "EUR",
            "exported": str(end.date()),
            "source": f"orders-{number}.csv",
            "batch": 40 + number,
        }
    )


def saved(audit, path):
    audit.save(path)
    return load(path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    check_table(week(0)).save(path := tmp_path_factory.mktemp("gate") / "orders.model")
    return path


@pytest.fixture(scope="module")
def checker(model):
    return load(model)


def result_of(audit, **settings):
    def refuse(constant):
        raise AssertionError(f"{constant} is no JSON")

    audit.write("result.json", **settings)
    return json.loads(Path("result.json").read_text("utf-8"), parse_constant=refuse)


def failing(audit, **settings):
    return [alert["kind"] for alert in result_of(audit, **settings)["alerts"] if alert["fails"]]


@pytest.mark.parametrize(("number", "n_rows"), [(1, 300), (2, 90), (4, 900), (9, 200)])
def test_a_sound_week_passes(checker, number, n_rows):
    later = week(number, n_rows).assign(remark=None if n_rows < 100 else lambda t: t["remark"])
    later.loc[later.index % 12 == 0, "region"] = "abroad"
    assert checker.check(later).failures(fail_above=0.02) == []


def in_a_third(table, name, cells):
    return table.assign(**{name: table[name].mask(table.index % 3 == 0, cells)})


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("lost columns", lambda t: t.drop(columns="order_id")),
        ("more blanks", lambda t: t.assign(paid=None)),
        ("more blanks", lambda t: in_a_third(t, "region", None)),
        ("more blanks", lambda t: t.assign(currency="")),
        ("collapsed", lambda t: t.assign(paid=0)),
        ("collapsed", lambda t: t.assign(region="north")),
        ("collapsed", lambda t: t.assign(placed=pd.Timestamp("1970-01-01"))),
        ("changed constant", lambda t: t.assign(vat=21)),
        ("changed constant", lambda t: in_a_third(t, "currency", "USD")),
        ("changed unit", lambda t: t.assign(paid=100 * t["paid"])),
        ("duplicated rows", lambda t: pd.concat([t, t])),
        ("duplicated rows", lambda t: pd.concat([t, t[:25]])),
        ("duplicated ids", lambda t: in_a_third(t, "order_id", "A1")),
        ("blank ids", lambda t: t.assign(order_id=None)),
        ("few rows", lambda t: t[:12]),
        ("old rows", lambda t: week(0)[100:].assign(exported="2025-02-10")),
        ("collapsed", lambda t: in_a_third(t, "paid", 0)),
        ("frozen", lambda t: t.assign(paid=t["paid"].mask(t.index >= 260, 41.5))),
        ("missing group", lambda t: t[t["region"] != "south"]),
        ("shuffled", lambda t: t.assign(paid=np.sort(t["paid"]))),
        ("far dates", lambda t: t.assign(placed=t["placed"] + pd.DateOffset(years=100))),
        ("renamed", lambda t: t.replace({"region": {"east": "orient"}})),
        ("renamed", lambda t: in_a_third(t, "region", t["region"] + " (new)")),
    ],
)
def test_a_broken_delivery_fails_whatever_share_is_allowed(checker, kind, change):
    assert failing(checker.check(change(week(1))), fail_above=1) == [kind]


def test_an_ignored_column_cannot_fail_the_gate(checker):
    later = week(1).assign(order_id=None, vat=21, paid=0).drop(columns="region")
    assert checker.check(later, ignore=["order_id", "vat", "paid", "region"]).alerts == []


def test_a_few_new_duplicates_count_against_the_allowed_share(checker):
    audit = checker.check(pd.concat([week(1), week(1)[:3]]))
    assert audit.failures(fail_above=0.02) == []
    assert audit.failures(fail_above=0.005) == audit.alerts != []


def test_a_first_table_fails_only_on_what_is_never_right():
    table = week(0, 100)[["order_id", "quantity", "paid"]]
    audit = check_table(pd.concat([table, table]))
    assert failing(audit, fail_above=0.1) == ["duplicated rows"]
    audit = check_table(in_a_third(table, "order_id", None))
    assert (len(audit.alerts), audit.failures(fail_above=0.1)) == (1, [])


def test_rows_that_repeat_by_nature_pass_unless_they_are_sent_twice():
    def answers(seed, n_rows):
        return pd.DataFrame(np.random.RandomState(seed).randint(4, size=(n_rows, 3)))

    checker = saved(check_table(answers(0, 200)), "m.model")
    assert failing(checker.check(answers(1, 600)), fail_above=0) == []
    assert failing(checker.check(pd.concat([answers(1, 200)] * 2))) == ["duplicated rows"]


def test_a_week_is_no_small_fraction_of_a_history():
    names = ["placed", "quantity", "paid"]
    checker, later = saved(check_table(week(0, 800, 70)[names]), "m.model"), week(1, 80)[names]
    assert checker.check(later).failures() == []
    assert checker.check(later, min_rows=81).failures() == [
        "The table has only 80 rows, where at least 81 are asked for."
    ]
    assert checker.check(later[:9], min_rows=0).failures() == []


@pytest.mark.parametrize(("stamps", "later"), [(range(1, 13), 1), (range(202401, 202413), 202501)])
def test_nor_is_a_month_of_a_year_without_dates(stamps, later):
    year = week(0, 480)[["quantity", "paid"]].assign(mois=np.repeat(stamps, 40))
    month = week(1, 40)[["quantity", "paid"]].assign(mois=later)
    assert saved(check_table(year), "m.model").check(month).failures() == []


def test_what_wanders_with_time_is_not_in_other_units():
    def delays(number, size):
        table = week(number)[["placed", "quantity", "paid"]]
        by_day = np.array([1, 3, 2, 5, 1, 4, 2])[table["placed"].dt.day_of_week]
        return table.assign(delay=size * by_day * np.random.RandomState(0).gamma(9, size=300))

    checker = saved(check_table(delays(0, 1)), "m.model")
    assert failing(checker.check(delays(1, 0.5))) == []
    assert failing(checker.check(delays(1, 60))) == ["changed unit"]


def year_of_days(start, n_days):
    """Trade has its seasons and weekends, snow falls in winter, and a meter rests in summer."""
    rng = np.random.RandomState(n_days)
    days = pd.date_range(start, periods=n_days)
    warmth = -np.cos(days.day_of_year.to_numpy() / 58)
    level = np.exp(warmth) * np.where(days.day_of_week < 5, 1, 0.5)
    return pd.DataFrame(
        {
            "day": days,
            "visits": (9000 * level * rng.normal(1, 0.03, n_days)).round(),
            "sales": (400 * level * rng.normal(1, 0.03, n_days)).round(2),
            "sky": np.where(warmth < -0.4, "snow", rng.choice(["sun", "rain"], n_days)),
            "heating": np.where(warmth > 0.7, np.nan, rng.uniform(5, 9, n_days).round(2)),
        }
    )


def test_each_season_of_a_trusted_year_passes():
    checker = saved(check_table(year_of_days("2023-01-01", 365)), "m.model")
    for start, n_days in ("2024-02-01", 29), ("2024-06-01", 61), ("2025-01-01", 90):
        assert checker.check(year_of_days(start, n_days)).failures(fail_above=0) == []
    summer = year_of_days("2024-06-01", 61)
    assert failing(checker.check(summer.assign(sales=summer["sales"] / 1000))) == ["changed unit"]


def test_sorted_rows_and_a_snapshot_with_news_pass(checker):
    assert checker.check(week(1, 150).sort_values("quantity")).failures() == []
    audit = checker.check(pd.concat([week(0), week(0, 20).assign(order_id=week(1)["order_id"])]))
    assert audit.alerts[0] == "The table repeats the first table in 94% of its rows."
    assert "old rows" not in failing(audit)


def test_only_wrong_rows_beyond_the_usual_ones_fail():
    def dirty(number, n_wrong):
        table = week(number)[["quantity", "paid"]].astype(str)
        table.loc[: n_wrong - 1, "paid"] += "?!"
        return table

    checker = saved(check_table(dirty(0, 9)), "m.model")
    assert checker.check(dirty(1, 12)).failures(fail_above=0.01) == []
    assert checker.check(dirty(1, 30)).failures(fail_above=0.01) == [
        "10.00% of the rows are suspect, which is above the limit of 1% over the 5.33% that "
        "the first table allows."
    ]


@pytest.mark.parametrize("number", [2, 3])
def test_a_check_of_an_earlier_release_still_gates(number):
    folder = Path(__file__).parents[2] / "stored" / f"checks-{number}"
    checker = load(folder / "table.model")
    later = pd.read_csv(folder / "table-next.csv", dtype={"depot": str} if number == 3 else None)
    assert failing(checker.check(later)) == []
    assert failing(checker.check(later.assign(fee=later["fee"] * 1000))) == ["changed unit"]
    assert failing(checker.check(later.assign(fee=0))) == ["collapsed"]


def test_the_result_holds_all_that_the_summary_says(checker):
    later = week(1).assign(vat=21, order_id=2**60 + np.arange(300))
    later.loc[7, "paid"] = 1e5
    result = result_of(audit := checker.check(later), fail_above=0.01)
    (alert,), (finding,), (cell,) = (result[name] for name in ("alerts", "findings", "cells"))
    assert result["verdict"]["passed"] is False
    assert result["verdict"]["reason"] == f"Failed: {audit.alerts[0]}"
    assert [alert[name] for name in ("columns", "rows", "examples")] == [["vat"], 300, [21]]
    assert [finding[name] for name in ("row", "key", "value")] == [7, str(2**60 + 7), 1e5]
    assert (cell["row"], cell["column"]) == (7, "paid")
    assert (result["counts"]["rows"], result["counts"]["suspect_rows"]) == (300, 1)
    assert {c["name"]: c["type"] for c in result["columns"]} == audit.column_types
    manual = (Path(__file__).parents[3] / "docs" / "gate.rst").read_text("utf-8")
    for fields in result, result["verdict"], result["counts"], alert, result["columns"][0]:
        assert [name for name in fields if f"``{name}``" not in manual] == []


def test_a_file_that_ends_within_a_line_fails(model, capsys):
    Path("week.csv").write_text(week(1).to_csv(index=False).rsplit(",", 1)[0])
    assert main(["check", "week.csv", "--model", str(model), "--fail-above", "1"]) == 1
    assert capsys.readouterr().out.endswith("Failed: week.csv ends in the middle of a line.\n")


def test_the_last_line_says_why(model, capsys):
    week(1).assign(paid=None).to_csv("week.csv", index=False)
    command = ["check", "week.csv", "--model", str(model), "--output", "result.json"]
    assert main(command) == 0
    assert main([*command, "--fail-above", "0.05"]) == 1
    last = capsys.readouterr().out.splitlines()[-1]
    assert last == "Failed: paid has more blanks: 100% of its cells, up from 0%."
    assert json.loads(Path("result.json").read_text())["verdict"]["reason"] == last


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Orders with their products and customers, and a saved check of the first 300."""
    orders, products = make_shop(600, 30, random_state=0)
    rng = np.random.RandomState(0)
    customers = pd.DataFrame({"number": range(30), "kind": ["near", "far"] * 15})
    customers["km"] = (np.tile([10, 400], 15) * rng.uniform(0.8, 1.2, 30)).round()
    orders = orders[["order_id", "sku", "quantity", "paid", "carrier"]]
    orders = orders.assign(customer=(chosen := rng.randint(30, size=600)))
    orders["postage"] = (customers["km"].to_numpy()[chosen] * rng.normal(0.1, 0.002, 600)).round(2)
    joined = [products.drop(columns="title"), customers]
    audit = check_join(orders[:300], joined, ["sku", {"customer": "number"}])
    assert (len(audit.findings()), audit.column_types["kind (joined 2)"]) == (0, "category")
    audit.save(path := tmp_path_factory.mktemp("shop") / "shop.model")
    return orders[300:].reset_index(drop=True), joined, path


def test_each_join_has_its_wrong_keys_found(shop, capsys):
    orders, (products, customers), path = shop[0].copy(), *shop[1:]
    by_freight = orders["carrier"].eq("freight").idxmax()
    orders.loc[by_freight, "sku"] = products["sku"][products["kind"].eq("mug").idxmax()]
    orders.loc[99, "customer"] ^= 1
    orders.loc[120, "customer"] = 77
    for name, table in {"o": orders, "p": products, "c": customers}.items():
        table.to_csv(f"{name}.csv", index=False, sep=";" if name == "c" else ",")
    command = f"check o.csv --join p.csv --join c.csv --model {path} --output r.csv"
    assert main([*command.split(), "--join-sep", ",", "--join-sep", ";"]) == 0
    assert "Unmatched keys (customer in c.csv): no record" in capsys.readouterr().out
    sheet = pd.read_csv("r.csv").set_index("row")
    assert sheet["joined on"].to_dict() == {by_freight + 2: "sku", 101: "customer"}
    assert sheet["joined row"][101] == orders["customer"][99] + 2
    with pytest.raises(ValueError, match='on "sku", then a table to join on "customer"'):
        load(path).check(orders, products)


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("blank keys", lambda o, p, c: (o.assign(customer=None), [p, c])),
        ("unmatched keys", lambda o, p, c: (o, [p[:15], c])),
        ("duplicated joined keys", lambda o, p, c: (o, [p, pd.concat([c, c])])),
    ],
)
def test_broken_keys_fail(shop, kind, change):
    orders, joined, path = shop
    assert failing(load(path).check(*change(orders, *joined))) == [kind]
