import os
import time

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from dask.distributed import Client, LocalCluster, as_completed, futures_of
from numpy.testing import assert_allclose, assert_array_equal

from pyod_ncmod import NCMOD, distributed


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
        time.sleep(0.3)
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


def test_masks_are_kept(fitted, views):
    masked = np.ma.masked_array(views[0], np.broadcast_to(np.arange(200)[:, None] < 9, (200, 6)))
    X = [da.from_array(masked, chunks=(70, -1)), da.from_array(views[1], chunks=(110, -1))]
    expected = fitted.decision_function([masked.filled(np.nan), views[1]])
    assert_allclose(distributed.decision_function(fitted, X).compute(), expected)


def test_mixed_views_from_files_with_other_partitions(make, orders, tmp_path):
    for name, view in orders.items():
        view.to_csv(tmp_path / f"{name}.csv", index=False)
    X = {name: dd.read_csv(tmp_path / f"{name}.csv", blocksize=6000) for name in orders}
    detector = distributed.fit(make(), X)
    assert_allclose(distributed.decision_function(detector, X).compute(), detector.decision_scores_)
