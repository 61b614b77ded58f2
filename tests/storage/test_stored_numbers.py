"""A stored model's answers follow from its file, and not from the installed code's settings."""

import importlib
import pkgutil
from contextlib import ExitStack
from dataclasses import fields, is_dataclass
from numbers import Real
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from orders import make_orders
from scipy import sparse

import pyod_ncmod
from pyod_ncmod import NCMOD, RCPMOD, MultiViewEnsemble, load, save
from pyod_ncmod.datasets import make_multiview, remove_views

MODULES = [
    importlib.import_module(module.name)
    for module in pkgutil.walk_packages(pyod_ncmod.__path__, "pyod_ncmod.")
    if module.name.split(".")[1].startswith("_") and "__main__" not in module.name
]
# These are no settings: the format's number, and facts of the calendar.
DEFINITIONS = {"FORMAT", "DAY", "_EPOCH"}


def changed(value):
    """Return another number in place of a number, and likewise for a tuple or list of them."""
    if isinstance(value, tuple | list) and value:
        items = [changed(item) for item in value]
        return None if None in items else type(value)(items)
    if isinstance(value, bool) or not isinstance(value, Real):
        return None
    return value * 2 + 1 if isinstance(value, int) else value * 1.3


def tables():
    orders = make_orders(130, n_wrong=4)
    titles = orders["product"]["title"]
    times = pd.to_datetime(np.arange(130) * 977, unit="m")
    orders["order"] = orders["order"].assign(item=titles.str.upper(), at=times.strftime("%H:%M"))
    orders["product"].loc[::9, "kilos"] = np.nan
    orders["product"].loc[[125, 127], "price"] = 1e30, np.nan
    return orders


def cases():
    vectors = make_multiview(130, (20, 16), random_state=0)[0]
    words = [sparse.random(130, 1100, 0.02, "csr", random_state=seed) for seed in (0, 1)]
    yield NCMOD(), tables()
    yield NCMOD(task="join"), tables()
    yield NCMOD(task="cells"), tables()
    yield NCMOD(), [np.vstack([vectors[0][:-1, :5], np.full(5, 1e20)])]
    yield NCMOD(), vectors
    yield NCMOD(), words
    yield RCPMOD(epoch_num=2), remove_views(vectors, 0.3, random_state=0)
    yield MultiViewEnsemble([NCMOD(epoch_num=1)]), vectors


def rows(X, span):
    return {k: v[span] for k, v in X.items()} if isinstance(X, dict) else [v[span] for v in X]


def answers(detector, X):
    return [detector.decision_function(X), detector.predict_pvalue(X), detector.select(X, fdr=0.5)]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Files, each with some training rows and new rows, and what its detector said of them."""
    result, folder = [], tmp_path_factory.mktemp("models")
    for number, (detector, X) in enumerate(cases()):
        detector.set_params(random_state=0).fit(rows(X, slice(110)))
        save(detector, folder / str(number))
        X = rows(X, slice(100, None))
        result.append((folder / str(number), X, answers(detector, X)))
    return result


def check(stored):
    for path, X, expected in stored:
        assert_allclose(answers(load(path), X), expected, 1e-9, 1e-12, err_msg=path.name)


def test_no_constant_of_any_module_moves_a_stored_model(stored):
    with ExitStack() as patches:
        count = 0
        for module in MODULES:
            for name, value in list(vars(module).items()):
                if name.isupper() and name not in DEFINITIONS and changed(value) is not None:
                    patches.enter_context(mock.patch.object(module, name, changed(value)))
                    count += 1
        assert count > 100
        check(stored)


def records():
    classes = {
        value for module in MODULES for value in vars(module).values() if type(value) is type
    }
    return [cls for cls in classes if is_dataclass(cls) and cls.__module__.startswith("pyod_ncmod")]


def test_nor_does_the_default_of_any_setting(stored):
    with ExitStack() as patches:
        for cls in records():
            for field in fields(cls):
                if (other := changed(field.default)) is not None:
                    patches.enter_context(mock.patch.object(cls, field.name, other))
            if defaults := cls.__init__.__defaults__:
                others = tuple(
                    value if changed(value) is None else changed(value) for value in defaults
                )
                patches.callback(setattr, cls.__init__, "__defaults__", defaults)
                cls.__init__.__defaults__ = others
        check(stored)


def test_nothing_is_fitted_again(stored):
    with ExitStack() as patches:
        # The trial at a load lacks a view, whose calibration is by design made on first use.
        patches.enter_context(mock.patch("pyod_ncmod._storage.saving._tried", lambda model: model))
        for cls in records():
            for name in {"fit", "fit_tail"} & set(vars(cls)):
                patches.enter_context(mock.patch.object(cls, name, side_effect=AssertionError(cls)))
        check(stored)
