"""Each column is read by what it holds, whatever its container and its spelling."""

import datetime as dt
import decimal
import io
import uuid

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from marks import without_rcpmod
from numpy.testing import assert_allclose, assert_array_equal
from orders import changed, joined
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from pyod_ncmod import NCMOD
from pyod_ncmod._views.reading.reader import InputSpec, read, read_training

TYPES = {
    "ordered": "date",
    "delivered": "date",
    "transit": "duration",
    "carrier": "category",
    "quantity": "number",
    "total": "number",
    "gift": "boolean",
    "kind": "category",
    "title": "text",
    "price": "number",
    "kilos": "number",
}


def quick(**params):
    return NCMOD(epoch_num=1, random_state=0, **params)


@pytest.fixture(scope="module")
def detector(orders):
    return quick().fit(orders)


def untidy(frame):
    """Return a frame in which every third word is in capitals, between stray spaces."""
    words = frame.select_dtypes(exclude=["number", "datetime", "timedelta", "bool"])
    return frame.assign(
        **{
            name: c.mask(c.index % 3 == 0, " " + c.str.upper() + "\u00a0")
            for name, c in words.items()
        }
    )


FORMS = {
    "polars": pl.from_pandas,
    "arrow": pa.table,
    "record batch": pa.RecordBatch.from_pandas,
    "narwhals": nw.from_native,
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow dtypes": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda frame: frame.astype(object),
    "categoricals": lambda frame: frame.astype(
        {c: "category" for c in ("kind", "carrier") if c in frame}
    ),
    "csv": lambda frame: pd.read_csv(io.StringIO(frame.to_csv(index=False))),
    "all text": lambda frame: frame.astype(str),
    "case and spaces": untidy,
}


@pytest.mark.parametrize("name", FORMS)
def test_the_form_of_a_table_changes_nothing(detector, orders, name):
    X = {view: FORMS[name](frame) for view, frame in orders.items()}
    other = quick().fit(X)
    assert other.column_types_ == TYPES
    assert_allclose(other.decision_scores_, detector.decision_scores_, rtol=1e-6)
    assert_allclose(detector.decision_function(X), detector.decision_scores_, rtol=1e-6)


def test_one_frame_equals_its_views(detector, orders):
    spec = {view: list(frame) for view, frame in orders.items()}
    for X in (joined(orders), pa.table(joined(orders))):
        whole = quick(views=spec).fit(X)
        assert_array_equal(whole.decision_scores_, detector.decision_scores_)
        assert whole.feature_names_in_.tolist() == list(TYPES)
    assert_array_equal(
        detector.decision_function(joined(orders).to_numpy()), whole.decision_scores_
    )
    assert not hasattr(quick().fit(np.eye(6)), "feature_names_in_")


@without_rcpmod
def test_ids_and_constants_change_nothing(make, orders):
    rng = np.random.default_rng(0)
    extra = {
        "number": np.arange(400),
        "customer": rng.choice(10**8, 400, replace=False),
        "reference": [f"ORD-{row}" for row in rng.permutation(400)],
        "token": [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(400)],
        "shop": "Main street",
        "rate": 0.2,
        "unused": None,
    }
    X = changed(orders, "order", **extra)
    with_them = make().fit(X)
    assert [with_them.column_types_[name] for name in extra] == ["id"] * 4 + ["constant"] * 3
    assert_allclose(with_them.decision_scores_, make().fit(orders).decision_scores_)
    later = changed(X, "order", number=np.arange(400, 800), shop="Harbour")
    assert_allclose(with_them.decision_function(later), with_them.decision_scores_)


def test_a_constant_number_that_departs_is_evidence(orders):
    X = changed(orders, "order", rate=0.2)
    assert quick().fit(X).predict(changed(X, "order", rate=20.0)).all()


def test_dates_are_read_on_the_clock_of_their_zone(detector, orders):
    def zoned(zone):
        dates = orders["order"][["ordered", "delivered"]]
        return changed(
            orders,
            "order",
            **{n: c.dt.tz_localize("Asia/Tokyo").dt.tz_convert(zone) for n, c in dates.items()},
        )

    tokyo = quick().fit(
        {view: pl.from_pandas(frame) for view, frame in zoned("Asia/Tokyo").items()}
    )
    assert_allclose(tokyo.decision_scores_, detector.decision_scores_)
    assert_allclose(tokyo.decision_function(zoned("Europe/Oslo")), detector.decision_scores_)
    with pytest.raises(ValueError, match=r"(?s)'ordered' has no time zone.*'delivered' has no"):
        tokyo.decision_function(orders)


DAY = 86_400
CELLS = [
    (
        ["1.5", " 2 ", "n/a", "", "3e1", "4", "5", "6", "1O"],
        "number",
        [1.5, 2, np.nan, np.nan, 30, 4, 5, 6, np.inf],
    ),
    (["\uff15\uff0e\uff15", "\u22122", "3", "4", "10²"], "number", [5.5, -2, 3, 4, np.inf]),
    (["1970-01-0\uff12", "1970-01-01"] * 2, "date", [DAY, 0, DAY, 0]),
    (["1970/01/02", "1970/02/01"] * 2, "date", [DAY, 31 * DAY] * 2),
    (["1970.01.02", "1970.02.01"] * 2, "date", [DAY, 31 * DAY] * 2),
    ([decimal.Decimal("0.1"), None, 2, pd.NA], "number", [0.1, np.nan, 2, np.nan]),
    ([True, None, False, True], "boolean", [1, np.nan, 0, 1]),
    (
        ["13/01/1970", "02/01/1970", "01/02/1970", "03/01/1970", "soon"],
        "date",
        [12 * DAY, DAY, 31 * DAY, 2 * DAY, np.inf],
    ),
    (["Jan 2, 1970", "Feb 1, 1970", None, "Jan 1, 1970"], "date", [DAY, 31 * DAY, np.nan, 0]),
    ([dt.date(1970, 1, day) for day in (1, 2, 3, 4)], "date", [0, DAY, 2 * DAY, 3 * DAY]),
    (["1970-01-01 01:00+01:00", "1970-01-01T00:01Z"] * 2, "date", [3600, 3660] * 2),
    ([dt.time(1), dt.time(0, 1), None, dt.time(0)], "time", [3600, 60, np.nan, 0]),
    (["1:30", "0:05", "1 days 00:00:00", "0:00:07"], "duration", [5400, 300, DAY, 7]),
]


@pytest.mark.parametrize(("cells", "kind", "expected"), CELLS)
def test_cells(cells, kind, expected):
    X = pd.DataFrame({"a": pd.Series(cells, dtype=object), "b": np.arange(len(cells)) ** 0.5})
    source = read_training(X, InputSpec(views=1))
    assert source.layout.column_types()["a"] == kind
    assert_array_equal(source.take().blocks[0][:, 0], expected)
    alone = [read(X[row : row + 1], source.layout, "").take().blocks[0][0, 0] for row in X.index]
    assert_array_equal(alone, expected)


@without_rcpmod
def test_stray_cells_are_evidence(make, orders):
    price = orders["product"].price.astype(object)
    price[[50, 60]] = "12O.5", "#DIV/0!"
    detector = make().fit(changed(orders, "product", price=price))
    assert detector.column_types_["price"] == "number"
    assert detector.labels_[[50, 60]].all()


def test_one_error_names_every_ambiguous_column(orders):
    days = ["01/02/2025", "03/04/2025"] * 200
    X = changed(orders, "order", day=days, tags=[["a"]] * 400)
    message = r"(?s)'day' holds dates that could be.*'tags' holds lists"
    with pytest.raises(ValueError, match=message):
        quick().fit(X)
    declared = {"day": "category", "tags": "id"}
    assert declared.items() <= quick(column_types=declared).fit(X).column_types_.items()


def test_column_types_name_a_column_by_name_view_or_position(orders):
    X = changed(orders, "product", total=orders["order"].total)
    types = quick(column_types={("product", "total"): "id", 4: "category"}).fit(X).column_types_
    assert [types[key] for key in [("order", "total"), ("product", "total"), "quantity"]] == [
        "number",
        "id",
        "category",
    ]
    for declared, message in [
        ({"a": "text", "b": "text"}, "'a', 'b'"),
        ({"kind": "word"}, "types are"),
    ]:
        with pytest.raises(ValueError, match=message):
            quick(column_types=declared).fit(orders)


def test_a_label_may_come_in_any_container(orders):
    kind = orders["product"].kind
    expected = quick().fit([orders["order"], kind.to_frame()]).decision_scores_
    for label in (
        kind,
        kind.tolist(),
        kind.to_numpy(str),
        pl.Series(kind),
        pa.chunked_array([kind]),
    ):
        assert_array_equal(quick().fit([orders["order"], label]).decision_scores_, expected)


def test_selectors_survive_a_pipeline_that_changes_the_columns(orders):
    encode = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["carrier"]), remainder="passthrough"
    ).set_output(transform="pandas")
    spec = {
        "carrier": make_column_selector("carrier"),
        "rest": lambda X: ~X.columns.str.contains("carrier"),
    }
    detector = make_pipeline(encode, quick(views=spec)).fit(joined(orders))[-1]
    assert [len(columns) for columns in detector.view_columns_.values()] == [4, 10]


@pytest.mark.parametrize(
    ("X", "message"), [("a.csv", "Read the file"), (pl.LazyFrame(), "collect")]
)
def test_what_is_not_yet_a_table(X, message):
    with pytest.raises(TypeError, match=message):
        quick().fit(X)
