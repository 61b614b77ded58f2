"""Wrong joins, labels and cells, planted in a user's frame."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

from pyod_ncmod.datasets import make_shop, plant_wrong_cells, plant_wrong_joins, plant_wrong_labels

VIEWS = {"order": ["placed", "paid", "carrier", "days"], "product": ["title", "kind", "price"]}
PLANTERS = {
    "joins": partial(plant_wrong_joins, views=VIEWS),
    "labels": partial(plant_wrong_labels, label="kind"),
    "cells": plant_wrong_cells,
}
FORMS = {
    "plain": lambda table: table,
    "nullable": lambda table: table.convert_dtypes(),
    "arrow": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "narrow": lambda table: table.astype({"kind": "category", "paid": "f4", "stock": "uint8"}),
    "one label for all rows": lambda table: table.set_axis(["row"] * len(table)),
}


def spelled(table):
    return table.astype(object).map(repr).astype(object)


@pytest.fixture(scope="module")
def shop():
    orders, products = make_shop(200, random_state=0)
    return orders.merge(products).assign(stock=np.arange(200) % 60 * 4, country="NZ")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("fault", PLANTERS)
def test_exactly_the_marked_cells_change(shop, fault, form):
    clean = FORMS[form](shop)
    kept, data = clean.copy(), PLANTERS[fault](clean, share=0.5, random_state=0)
    assert_frame_equal(clean, kept)
    assert_frame_equal(data.table.mask(data.touched), clean.mask(data.touched))
    assert data.table.dtypes.equals(clean.dtypes)
    assert (spelled(data.table) != spelled(clean)).equals(data.touched)
    assert data.is_outlier.sum() == 100
    assert_frame_equal(PLANTERS[fault](clean, share=0.5, random_state=0).table, data.table)


def test_a_wrong_join_brings_one_whole_view_of_a_real_row(shop):
    data = plant_wrong_joins(pl.from_pandas(shop), VIEWS, share=0.2, random_state=0)
    changed = [data.touched[columns].any(axis=1) for columns in VIEWS.values()]
    assert (sum(changed) == data.is_outlier).all()
    for name, view in data.X.items():
        assert {*map(str, view.to_numpy())} <= {*map(str, shop[VIEWS[name]].to_numpy())}


def test_a_blank_or_another_spelling_is_no_wrong_label():
    table = pd.DataFrame({"x": np.arange(40) % 7, "y": ["cat", " Cat", "dog", None] * 10})
    data = plant_wrong_labels(table, "y", share=0.75, random_state=0)
    assert list(data.X["features"]) == ["x"]
    assert (data.table["y"][::4] == "dog").all()
    assert data.table["y"][3::4].isna().all()


def test_a_wrong_number_is_far_away_or_slipped(shop):
    new = plant_wrong_cells(shop, columns=["paid"], share=1, random_state=0).table["paid"]
    is_slipped = np.isclose(np.abs(np.log10(new / shop["paid"])), 1)
    ranks = shop["paid"].rank(pct=True).groupby(shop["paid"]).first()
    assert 0.15 < is_slipped.mean() < 0.35
    assert np.abs(new.map(ranks) - shop["paid"].map(ranks))[~is_slipped].min() >= 0.25


@pytest.mark.parametrize("dtype", [float, "Float64", object, str])
def test_numbers_slip_alike_whatever_their_dtype(dtype):
    table = pd.DataFrame({"grams": np.arange(200) % 50 * 7 + 101})
    expected = plant_wrong_cells(table, share=1, random_state=0).table["grams"]
    found = plant_wrong_cells(table.astype(dtype), share=1, random_state=0).table["grams"]
    assert (expected < 100).any()
    assert found.astype(float).tolist() == expected.tolist()
    assert found.dtype == table.astype(dtype)["grams"].dtype


def test_wrong_cells_spare_ids_constants_and_blanks(shop):
    touched = plant_wrong_cells(shop, share=1, random_state=0).touched
    assert (touched.sum(axis=1) == 1).all()
    assert list(touched.columns[~touched.any()]) == ["order_id", "country"]
    assert not (touched & shop.isna()).any(axis=None)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda t: plant_wrong_joins(t, {"all": ["paid"]}), "two views"),
        (lambda t: plant_wrong_joins(t, {"a": "paid", "b": ["kind"]}), "list of column names"),
        (lambda t: plant_wrong_labels(t, "colour"), r"no columns \['colour'\]"),
        (lambda t: plant_wrong_labels(t, "country"), "cannot be made wrong"),
        (lambda t: plant_wrong_cells(t, share=2), "share"),
        (lambda t: plant_wrong_cells(t.to_numpy()), "data frame"),
    ],
)
def test_refusals(shop, call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call(shop)
