import json
import pkgutil
import subprocess
import sys

import numpy as np
import pyod.models
import pytest

import pyod_ncmod
from pyod_ncmod._detectors.pyod.registration import register

each_name = pytest.mark.parametrize("name", ["NCMOD", "RCPMOD"])


def python(code):
    subprocess.run([sys.executable, "-c", code], check=True)


def test_importable_from_pyod():
    from pyod.models.ncmod import NCMOD
    from pyod.models.rcpmod import RCPMOD

    assert (NCMOD, RCPMOD) == (pyod_ncmod.NCMOD, pyod_ncmod.RCPMOD)
    assert {"ncmod", "rcpmod"} <= {m.name for m in pkgutil.iter_modules(pyod.models.__path__)}


def test_registration_is_light_and_spares_other_detectors():
    pytest.importorskip("pyod.utils.knowledge")
    python(
        "import copy, sys\n"
        "from pyod.utils.knowledge import KnowledgeBase\n"
        "old = KnowledgeBase(); before = copy.deepcopy(old.algorithms)\n"
        "import pyod_ncmod\n"
        "from pyod.models.ncmod import NCMOD\n"
        "assert 'torch' not in sys.modules\n"
        "after = dict(old.algorithms); del after['NCMOD'], after['RCPMOD']\n"
        "assert after == before"
    )


def test_registration_is_idempotent():
    knowledge = pytest.importorskip("pyod.utils.knowledge").KnowledgeBase
    before = list(pyod.models.__path__), knowledge.algorithms
    register()
    assert (list(pyod.models.__path__), knowledge.algorithms) == before


@each_name
def test_ad_engine(name, views):
    engine = pytest.importorskip("pyod.utils.ad_engine").ADEngine()
    assert name in [entry["name"] for entry in engine.list_detectors()]
    assert "views" in engine.explain_detector(name)["strengths"][0]
    plan = json.loads(json.dumps(engine.make_plan([name], params=[{"views": [6, 4]}])))
    assert engine.build_detector(plan).views == [6, 4]
    assert engine.run_detection(np.hstack(views), plan)["labels_train"].sum() == 20


@each_name
def test_embedding_od(name, views):
    embedding = pytest.importorskip("pyod.models.embedding")
    detector = embedding.EmbeddingOD(np.asarray, name).fit(list(np.hstack(views)))
    assert type(detector.detector_).__name__ == name
    assert detector.predict(list(np.hstack(views))).sum() == 20


@each_name
def test_time_series_od(name):
    series = np.sin(np.arange(300) / 4)
    series[150] = 9
    detector = pytest.importorskip("pyod.models.ts_od").TimeSeriesOD(name, window_size=8)
    assert detector.fit(series).labels_[150] == 1


def test_names_that_wait_for_their_first_use_are_listed_all_the_same():
    python(
        "import sys, pyod_ncmod, pyod_ncmod.audit\n"
        "assert 'sklearn' not in sys.modules\n"
        "for package in pyod_ncmod, pyod_ncmod.audit:\n"
        "    assert set(package.__all__) <= set(vars(package)) & set(dir(package))\n"
        "from pyod.models.ncmod import NCMOD\n"
        "assert NCMOD is pyod_ncmod.NCMOD"
    )
