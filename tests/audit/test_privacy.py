"""No stored model holds a cell that it does not check, and no page shows one of another file."""

import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyod.models.lof import LOF
from sklearn.feature_extraction.text import TfidfVectorizer

from pyod_ncmod import NCMOD, RCPMOD, MultiViewEnsemble, audit, save

STORED = Path(__file__).parents[1] / "stored"
N_ROWS = 200
SECRET = ["email", "pin", "order_id"]


def people(seed):
    rng = np.random.default_rng(seed)
    weight = rng.uniform(1, 30, N_ROWS).round(1)
    table = pd.DataFrame({"weight": weight, "fee": (3 * weight + rng.normal(0, 0.3, N_ROWS))})
    table.loc[7, "fee"] *= 100
    return table.assign(
        size=np.where(weight > 15, "large", "small"),
        order_id=[f"J{seed}{number:05}" for number in rng.permutation(N_ROWS)],
        email=[f"user{seed}{number:03}@example.org" for number in rng.integers(0, 30, N_ROWS)],
        pin=rng.integers(10**8, 10**9, N_ROWS),
        customer=[f"key{seed}{number:04}" for number in range(50)] * 4,
        office=f"Office of Ward {seed}",
    )


def content_of(path):
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def leaked(content, table):
    """Return the columns of which a cell is there as text, or as a number."""

    def forms(cell):
        texts = [str(cell).encode(), str(cell).lower().encode(), str(cell).encode("utf-32-le")]
        if isinstance(cell, int):
            return [*texts, np.float64(cell).tobytes(), np.int64(cell).tobytes()]
        return texts

    return [
        name
        for name, cells in table.items()
        if any(form in content for cell in set(cells.tolist()) for form in forms(cell))
    ]


@pytest.fixture(scope="module")
def first():
    return people(1)


@pytest.fixture(scope="module")
def checker(first, tmp_path_factory):
    path = tmp_path_factory.mktemp("privacy") / "a.model"
    audit.check_table(first, ignore=["pin", "customer"]).save(path)
    return audit.load(path)


def check_join(table, **options):
    rates = np.random.default_rng(0).uniform(1, 2, 50)
    customers = table[["customer", "email"]][:50].assign(rate=rates)
    return audit.check_join(table.drop(columns="email"), customers, "customer", **options)


@pytest.mark.parametrize(
    "check",
    [
        audit.check_table,
        lambda table, **options: audit.check_labels(table, "size", **options),
        lambda table, **options: audit.check_pairs(table, ["fee", "email"], **options),
        check_join,
    ],
    ids=["table", "labels", "pairs", "join"],
)
def test_a_saved_check_holds_only_the_columns_that_it_checks(check, first, tmp_path):
    ignored = ["email", "pin", "office"] + ["customer"] * (check is not check_join)
    check(first, ignore=ignored).save(tmp_path / "a.model")
    names = ["size", *SECRET, "customer", "office"]
    assert leaked(content_of(tmp_path / "a.model"), first[names]) == ["size"]


def test_nor_does_it_hold_what_it_could_not_read_or_took_for_a_constant(first, tmp_path):
    types = {"email": "number", "customer": "constant"}
    audit.check_table(first, column_types=types).save(tmp_path / "a.model")
    others = first[first["customer"] != first["customer"][0]]
    assert leaked(content_of(tmp_path / "a.model"), others[["email", "customer"]]) == []
    assert leaked(content_of(tmp_path / "a.model"), first[["email"]]) == []


def test_a_few_later_ids_are_still_checked_by_the_shape_of_the_first(checker, first):
    later = people(2)[10:20].copy()
    later.loc[12, "order_id"] = "JJ200123"
    cells = checker.check(later).cells()
    assert cells.query("column == 'order_id'")["expected"].to_dict() == {12: "J200123"}
    assert leaked(cells.to_csv().encode(), first[["order_id"]]) == []


@pytest.mark.parametrize(("ignore", "shown"), [([], ["email"]), (["email"], [])])
def test_a_page_shows_only_checked_cells_of_the_first_table(
    checker, first, ignore, shown, tmp_path
):
    later = people(2).assign(office=first["office"])
    later["email"] = first["email"].str.upper()
    checker.check(later, ignore=ignore).write(tmp_path / "page.html")
    assert leaked((tmp_path / "page.html").read_bytes(), first[[*SECRET, "customer"]]) == shown


def test_a_column_that_is_ignored_later_is_not_saved_again(checker, first, tmp_path):
    checker.check(first).save(tmp_path / "b.model")
    assert leaked(content_of(tmp_path / "b.model"), first[["office"]]) == ["office"]
    checker.check(first, ignore=["office", "order_id"]).save(tmp_path / "b.model")
    assert leaked(content_of(tmp_path / "b.model"), first[["office", "order_id"]]) == []
    assert audit.load(tmp_path / "b.model").check(first).findings().index[0] == 7

    with pytest.raises(ValueError, match='has learnt from "email", and cannot forget'):
        checker.check(first, ignore="email").save(tmp_path / "c.model")
    assert not (tmp_path / "c.model").exists()


def test_a_check_of_format_3_loses_its_ids_and_keys(tmp_path):
    folder = STORED / "reviews-3"
    jobs = pd.read_csv(folder / "jobs.csv", dtype=str)[["job", "van"]]
    quoted = '"' + jobs + '"'
    assert leaked(content_of(folder / "joins.model"), quoted) == ["job", "van"]
    audit.load(folder / "joins.model").save(tmp_path / "again.model")
    assert leaked(content_of(tmp_path / "again.model"), quoted) == []


@pytest.mark.parametrize("number", [2, 3])
def test_a_check_of_an_earlier_release_shows_no_id_of_its_first_table(number):
    folder = STORED / f"checks-{number}"
    result = audit.load(folder / "table.model").check(pd.read_csv(folder / "table-next.csv"))
    rows = [row for finding in result._find(0.1).findings for row in finding.similar]
    similar = pd.DataFrame(rows, columns=[*result.column_types])
    assert similar.ne("").all().to_dict() == {name: name != "job" for name in similar}
    assert set(similar["job"]) == {""}


LEFT_OUT = {"email": "ignored", "pin": "ignored"}
QUICK = {"epoch_num": 1, "random_state": 0}


@pytest.mark.filterwarnings("ignore:No view covers")
@pytest.mark.parametrize(
    "detector",
    [
        NCMOD(column_types=LEFT_OUT, **QUICK),
        RCPMOD(
            views=[["weight", "email", "order_id"], ["size", "fee"]],
            column_types={"email": "id"},
            **QUICK,
        ),
        MultiViewEnsemble([NCMOD(**QUICK), LOF()], column_types=LEFT_OUT),
        MultiViewEnsemble([NCMOD(column_types=LEFT_OUT, **QUICK)]),
    ],
    ids=["NCMOD", "RCPMOD", "ensemble", "member"],
)
def test_a_detector_holds_no_ignored_column_id_or_index(detector, first, tmp_path):
    table = first.set_index("customer")
    detector.fit(table).explain(table[:5])
    names = ["size", *SECRET, "customer"]
    assert leaked(pickle.dumps(detector), first[names]) == ["size"]
    if isinstance(detector, NCMOD | RCPMOD):
        save(detector, tmp_path / "a.model")
        assert leaked(content_of(tmp_path / "a.model"), first[names]) == ["size"]


def test_an_encoder_is_not_given_an_ignored_column(first):
    views = {"words": ["size", "email"], "numbers": ["weight", "fee"]}
    table = first[["size", "email", "weight", "fee"]]
    encoders = {"words": TfidfVectorizer()}
    with pytest.raises(ValueError, match="its encoder reads every column"):
        NCMOD(views=views, encoders=encoders, column_types={"email": "ignored"}).fit(table)
