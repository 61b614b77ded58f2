import os
import time
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from dask.distributed import Client, LocalCluster, as_completed, futures_of
from marks import without_rcpmod
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from pyod_ncmod import NCMOD, audit, distributed
from pyod_ncmod.audit._checks import blocks as _blocks
from pyod_ncmod.datasets import make_shop


@pytest.fixture(scope="module")
def detector(views):
    return NCMOD(epoch_num=2, random_state=0).fit({"image": views[0], "text": views[1]})


def chunked(views):
    return [da.from_array(views[0], (30, 4)), da.from_array(views[1], (70, 4))]


def test_arrays_and_frames_equal_local_scores(detector, views):
    frame = dd.from_pandas(pd.DataFrame(views[1]), npartitions=3)
    unknown_length = frame.to_dask_array()
    image = chunked(views)[0]
    for X in (chunked(views), {"text": frame, "image": image}, [image, unknown_length]):
        assert_allclose(distributed.decision_function(detector, X), detector.decision_scores_)
    assert_array_equal(distributed.predict(detector, da.hstack(chunked(views))), detector.labels_)
    scores = distributed.decision_function(detector, [None, frame])
    assert_allclose(scores, detector.decision_function([None, views[1]]))


@without_rcpmod
def test_the_sample_keeps_rows_paired(make, fitted, views):
    assert_allclose(
        distributed.fit(make(), chunked(views)).decision_scores_, fitted.decision_scores_
    )
    sampled = distributed.fit(make(), chunked(views), n_samples=50)
    scores = sampled.decision_function(views)
    assert np.isclose(sampled.decision_scores_[:, None], scores).any(axis=1).sum() == 50


def test_scoring_is_lazy_and_holds_the_model_once(detector, views):
    def fail(block):
        raise OSError("read")

    image, text = chunked(views)
    scores = distributed.decision_function(detector, [image.map_blocks(fail, meta=image), text])
    assert sum(str(key).startswith("detector-") for key in scores.dask) == 1
    with pytest.raises(OSError, match="read"):
        scores.compute()


def test_bad_input(detector, views):
    image, text = chunked(views)
    with pytest.raises(ValueError, match=r"\[200, 199\] rows"):
        distributed.decision_function(detector, [image, text[1:]])
    with pytest.raises(TypeError, match="Dask arrays or frames"):
        distributed.decision_function(detector, views)


def test_a_cluster_survives_a_killed_worker(detector, views):
    def slowly(block):
        time.sleep(0.15)
        return block

    image = da.from_array(views[0], (10, 6))
    X = [image.map_blocks(slowly, meta=image), chunked(views)[1]]
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(dashboard_address=None, **options) as cluster, Client(cluster) as client:
        local = distributed.fit(NCMOD(epoch_num=2, random_state=0), chunked(views))
        assert_allclose(
            distributed.decision_function(local, chunked(views)), local.decision_scores_
        )
        workers = list(client.run(os.getpid).values())
        scores = distributed.decision_function(detector, X).persist()
        next(as_completed(futures_of(scores)))
        assert not all(future.done() for future in futures_of(scores))
        psutil.Process(workers[0]).kill()
        assert_allclose(scores, detector.decision_scores_)
        assert workers[0] not in client.run(os.getpid).values()


@without_rcpmod
def test_masks_are_kept(fitted, views):
    masked = np.ma.masked_array(views[0], np.broadcast_to(np.arange(200)[:, None] < 9, (200, 6)))
    X = [da.from_array(masked, chunks=(70, -1)), da.from_array(views[1], chunks=(110, -1))]
    expected = fitted.decision_function([masked.filled(np.nan), views[1]])
    assert_allclose(distributed.decision_function(fitted, X).compute(), expected)


@without_rcpmod
def test_mixed_views_from_files_with_other_partitions(make, orders, tmp_path):
    for name, view in orders.items():
        view.to_csv(tmp_path / f"{name}.csv", index=False)
    X = {name: dd.read_csv(tmp_path / f"{name}.csv", blocksize=6000) for name in orders}
    detector = distributed.fit(make(), X)
    assert_allclose(distributed.decision_function(detector, X).compute(), detector.decision_scores_)


def stored(result, tmp_path):
    result.save(tmp_path / "a.model")
    return audit.load(tmp_path / "a.model")


@pytest.mark.parametrize("block_rows", [500, 5000])
def test_a_stored_check_finds_the_same_in_any_partitions(tmp_path, monkeypatch, block_rows):
    monkeypatch.setattr(_blocks, "BLOCK_ROWS", block_rows)
    orders, products = make_shop(2000, 40, random_state=0)
    checker = stored(audit.check_join(orders[::3], products, "sku"), tmp_path)
    later, sku = orders.drop(orders.index[::3]).reset_index(drop=True), products["sku"][3]
    later.loc[[20, 1300], "paid"] *= 1000
    later.loc[700, "carrier"] = (carrier := later["carrier"].mode()[0])[:3] + "x" + carrier[3:]
    products.loc[3, "price"] *= 100
    local = checker.check(later, products)
    assert {20, 700, 1300} <= set(local.findings().index)
    assert local.findings().query("key == @sku")["count"].tolist() == [(later["sku"] == sku).sum()]
    assert local.corrected()["carrier"][700] == carrier

    for number, start in enumerate(range(0, len(later), 310)):
        later[start : start + 310].to_parquet(tmp_path / f"{number}.parquet", index=False)
    found = distributed.check(checker, dd.read_parquet(tmp_path / "*.parquet"), products)
    assert found.n_rows == len(later)
    assert found.alerts == local.alerts
    assert_frame_equal(found.findings, local.findings())
    assert_frame_equal(found.cells, local.cells())


def test_blocks_of_a_sorted_table_hide_no_column_but_a_changed_one(tmp_path, monkeypatch):
    monkeypatch.setattr(_blocks, "BLOCK_ROWS", 400)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.uniform(10, 20, 1600), "c": rng.uniform(10, 20, 1600)})
    table["b"] = 2 * table["a"] + rng.normal(0, 0.1, 1600)
    checker = stored(audit.check_table(table[:400]), tmp_path)
    later = table[400:].sort_values("a").assign(c=table["c"] * 1000).rename_axis("number")
    later.iloc[5, 2] = 39.0
    found = distributed.check(checker, dd.from_pandas(later, npartitions=4, sort=False))
    assert found.findings.index.tolist() == [later.index[5]]
    assert [alert.split(":")[0] for alert in found.alerts] == ["c may be in other units"]
    assert_frame_equal(found.findings, checker.check(later).findings())


@pytest.fixture(scope="module")
def halves():
    """Two frames whose rows fit only those with the same id."""
    rng = np.random.default_rng(0)
    left = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    right = (left + rng.normal(0, 0.05, left.shape)).set_axis(["c", "d"], axis=1)
    detector = NCMOD(epoch_num=1, random_state=0).fit([left, right])
    return detector, left.assign(id=range(400)), right.assign(id=range(400))


def apart(frame):
    return [frame[["a", "b"]], frame[["c", "d"]]]


def in_any_order(part):
    return part.iloc[np.random.default_rng().permutation(len(part))].reset_index(drop=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame,
        lambda frame: frame[frame["id"] >= 0].repartition(npartitions=3),
        lambda frame: frame.shuffle("a", ignore_index=True),
        lambda frame: frame.set_index("id"),
        lambda frame: frame.map_partitions(in_any_order),
    ],
    ids=["merged", "filtered", "shuffled", "indexed", "random"],
)
def test_views_of_one_frame_stay_paired(halves, change):
    detector, left, right = halves
    frame = change(dd.from_pandas(left, 4).merge(dd.from_pandas(right[::-1], 5), on="id"))
    scores = distributed.decision_function(detector, apart(frame)).compute(num_workers=2)
    assert_allclose(np.sort(scores), np.sort(detector.decision_scores_))


def test_views_whose_rows_may_differ_are_refused(halves):
    detector, left, right = halves
    first, second = dd.from_pandas(left, 4), dd.from_pandas(right, 4)
    merged = first.merge(second, on="id")
    for X in (
        [view.to_dask_array(lengths=True) for view in apart(merged)],
        [first[["a", "b"]], merged[["c", "d"]]],
    ):
        with pytest.raises(ValueError, match="shuffled apart"):
            distributed.fit(NCMOD(), X)
    for X in (
        [first[["a", "b"]], dd.from_pandas(right[::-1], 4, sort=False)[["c", "d"]]],
        [first[first["id"] > 0][["a", "b"]], second[second["id"] < 399][["c", "d"]]],
    ):
        with pytest.raises(ValueError, match="The index of view 1 differs"):
            distributed.decision_function(detector, X).compute()


def test_views_that_were_sorted_apart_are_paired_if_their_keys_agree(halves):
    detector, left, right = halves
    X = [
        dd.from_pandas(t.sample(frac=1, random_state=n), n, sort=False)
        for t, n in [(left, 3), (right, 4)]
    ]
    scores = distributed.decision_function(detector, [view.set_index("id") for view in X])
    assert_allclose(scores, detector.decision_scores_)


def test_data_that_changes_between_two_readings_is_refused(halves, tmp_path):
    detector, left, right = halves
    table = left.merge(right).drop(columns="id")
    table.to_pickle(tmp_path / "a.pkl")
    frame = dd.from_map(pd.read_pickle, [tmp_path / "a.pkl"])
    scores = distributed.decision_function(detector, frame)
    pd.concat([table[:5], table]).to_pickle(tmp_path / "a.pkl")
    with pytest.raises(ValueError, match="had 400 rows, and now has 405"):
        scores.compute()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    orders, products = make_shop(900, 30, random_state=0)
    first = audit.check_join(orders[::3], products, "sku")
    later = orders.drop(orders.index[::3])
    return stored(first, tmp_path_factory.mktemp("shop")), later, products


@pytest.mark.parametrize(
    ("spoil", "start"),
    [
        (lambda t: t.loc[t.index.repeat(2)].reset_index(drop=True), "Duplicated rows: 600 rows"),
        (lambda t: pd.concat([t, t[:7].set_axis(range(900, 907))]), "Duplicated rows: 7 rows"),
        (lambda t: t.assign(sku=t["sku"].mask(t.index == 2, "none such")), "Unmatched keys"),
        (lambda t: t.assign(paid=t["paid"].mask(t.index % 2 == 1)), "paid has more blanks"),
    ],
    ids=["twice", "far apart", "one key", "every other"],
)
def test_the_alerts_of_a_long_table_are_the_local_ones(shop, spoil, start, monkeypatch):
    checker, later, products = shop
    later = spoil(later)
    monkeypatch.setattr(_blocks, "BLOCK_ROWS", len(later) // 2 + 1)
    with dask.config.set(scheduler="synchronous"):
        found = distributed.check(checker, dd.from_pandas(later, 3), products)
    assert any(alert.startswith(start) for alert in found.alerts)
    assert found.alerts == checker.check(later, products).alerts


def test_alerts_for_which_no_worker_has_room_are_refused(shop, monkeypatch):
    checker, later, products = shop
    monkeypatch.setattr(_blocks, "BLOCK_ROWS", 300)
    monkeypatch.setattr(distributed, "_WORKING_COPIES", 2**40)
    with pytest.raises(ValueError, match=r"on one worker.* alerts=False"):
        distributed.check(checker, dd.from_pandas(later, 3), products)
    found = distributed.check(checker, dd.from_pandas(later, 3), products, alerts=False)
    assert found.alerts is None
    assert_frame_equal(found.findings, checker.check(later, products).findings())


def test_rows_that_have_neither_a_label_nor_an_order_are_refused(shop):
    checker, later, products = shop
    keys = dd.from_pandas(products[["sku"]], 3)
    shuffled = dd.from_pandas(later, 3).merge(keys, shuffle_method="disk", broadcast=False)
    with pytest.raises(ValueError, match="another order each time"):
        distributed.check(checker, shuffled, products)
    assert distributed.check(checker, shuffled.persist(), products).n_rows == len(later)


def test_the_sides_of_pairs_must_have_one_index():
    folder = Path(__file__).with_name("stored") / "reviews-3"
    checker, pairs = audit.load(folder / "sides.model"), pd.read_csv(folder / "pairs.csv")
    left, right = dd.from_pandas(pairs[["a_name"]], 2), dd.from_pandas(pairs[["b_name"]], 3)
    assert sorted(distributed.check(checker, left, right).findings.index) == [0, 1, 2]
    with pytest.raises(ValueError, match="The index of the right side differs"):
        distributed.check(checker, left, dd.from_pandas(pairs[["b_name"]][::-1], 3, sort=False))
