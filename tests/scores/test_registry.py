"""The seam for new evidence."""

import pickle
import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pyod_ncmod import NCMOD, RCPMOD
from pyod_ncmod._base import records
from pyod_ncmod._scores import registry
from pyod_ncmod._scores.disagreement.subsamples import Subsamples
from pyod_ncmod._scores.family import ODDNESS, Family


@records.stored("test peak", "", height="ceiling")
@dataclass(frozen=True)
class PeakState:
    ceiling: float


class Peak(Family[PeakState]):
    name = "peak"
    parts: ClassVar = {"peak": (ODDNESS, "it finds a high value")}

    @classmethod
    def fit(cls, reference, context):
        return PeakState(float(reference.views.blocks[0].max()))

    def measure(self, rows, names):
        peaks = np.column_stack([block.max(axis=1) for block in rows.views.blocks])
        return {"peak": np.where(rows.views.present, peaks / self.state.ceiling, np.nan)}


def test_a_new_part_takes_one_class_and_one_line(monkeypatch, views, fresh):
    monkeypatch.setattr(registry, "FAMILIES", [*registry.FAMILIES, Peak])
    detector = NCMOD(score_parts=["peak"], epoch_num=0, random_state=0).fit(views)
    high, low = ([view[:1] + shift for view in views] for shift in (5, -5))
    assert detector.decision_function(low) < detector.threshold_ < detector.decision_function(high)
    loaded = pickle.loads(pickle.dumps(detector))
    assert_array_equal(loaded.decision_function(fresh), detector.decision_function(fresh))


@pytest.mark.parametrize("name", ["isolation", "pairing", "sparsity"])
def test_the_error_for_a_retired_part_names_one_that_runs(neural, views, name):
    for parts in ["novelty", name], {name: 2.0}:
        with pytest.raises(ValueError, match=f"'{name}' is retired") as error:
            neural(score_parts=parts).fit(views)
    replacement = re.search(r"Put '(\w+)'", str(error.value))[1]
    assert list(neural(score_parts=[replacement]).fit(views).plan_.weights) == [replacement]


@pytest.mark.parametrize("name", ["novelity", ("novelty",), None])
def test_the_error_for_an_unknown_part_lists_the_known_ones(views, name):
    with pytest.raises(ValueError, match=r"must be one of .*'novelty'"):
        NCMOD(score_parts=[name]).fit(views)


def test_a_stored_key_need_not_be_the_name_of_its_field():
    state = records.pack({}, {"state": PeakState(2.0)})
    assert state["fitted"]["state"] == {"__record__": "test peak", "height": 2.0}
    assert records.unpack(state, "baseline")[1]["state"] == PeakState(2.0)


def test_a_family_that_the_score_does_not_use_is_not_built(monkeypatch, views):
    built = []
    monkeypatch.setattr(Subsamples, "__init__", lambda *arguments: built.append(arguments))
    RCPMOD(score_parts=["contrastive"], epoch_num=1).fit(views).predict(views)
    assert not built
