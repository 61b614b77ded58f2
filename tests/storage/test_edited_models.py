"""A file that was edited, and given fresh checksums, is refused as it is opened or else works."""

import copy
import io
import json
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from test_model_file import forged, members_of

from pyod_ncmod import NCMOD, MultiViewEnsemble, audit, load, save
from pyod_ncmod._views.reading import embeddings

QUICK = {"n_components": 2, "hidden_neuron_list": (3, 2), "epoch_num": 1, "random_state": 0}
OTHER_VALUES = [
    None,
    -1,
    0,
    10**12,
    1e308,
    "x",
    [],
    {},
    True,
    {"__type__": "float", "value": "nan"},
]
ARRAY_EDITS = [
    lambda array: array[:-1],
    lambda array: array[..., :-1],
    lambda array: array[None],
    lambda array: array.astype(str),
    lambda array: np.full(array.shape, np.nan),
    lambda array: np.full(array.shape, 10**6),
    lambda array: np.where(np.arange(array.size).reshape(array.shape) == 3, 10**6, array),
    lambda array: np.where(np.arange(array.size).reshape(array.shape) == 3, np.nan, array),
]


def make_table(seed):
    rng = np.random.default_rng(seed)
    weight = rng.uniform(1, 30, 60).round(1)
    table = pd.DataFrame({"weight": weight, "fee": 3 * weight + rng.normal(0, 0.3, 60)})
    table["size"] = np.where(weight > 15, "large", "small")
    table.loc[7, "fee"] *= 100
    table.loc[9, "weight"] = None
    return table


FIRST, LATER = make_table(0), make_table(1)


def places_in(node):
    """Yield each container of a JSON document with a key in it, but few of a long list's."""
    keys = list(node) if isinstance(node, dict) else range(len(node))
    for key in keys[:2] if isinstance(node, list) or len(keys) > 40 else keys:
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places_in(node[key])


def edited(members, rng):
    """Return the members of a file with one random edit, and what that was."""
    if rng.random() < 0.25:
        name = rng.choice([name for name in members if name.endswith(".npy")])
        number = rng.integers(len(ARRAY_EDITS))
        np.save(buffer := io.BytesIO(), ARRAY_EDITS[number](np.load(io.BytesIO(members[name]))))
        return members | {name: buffer.getvalue()}, f"edit {number} of {name}"
    document = json.loads(members["model.json"])
    places = list(places_in(document))
    node, key = places[rng.integers(len(places))]
    if rng.random() < 0.2:
        del node[key]
        edit = f"{key} deleted"
    else:
        node[key] = copy.copy(OTHER_VALUES[rng.integers(len(OTHER_VALUES))])
        edit = f"{key} = {node[key]}"
    return members | {"model.json": json.dumps(document).encode()}, edit


def use_detector(detector):
    explanation = detector.explain(LATER)
    explanation.cells()
    answers = [explanation.score, detector.predict_proba(LATER), detector.select(LATER)]
    assert all(np.isfinite(each).all() for each in answers)


def use_check(checker):
    result = checker.check(LATER)
    result.summary()
    assert np.isfinite(result.findings()["score"]).all()


KINDS = {
    "detector": (lambda path: save(NCMOD(**QUICK).fit(FIRST), path), load, use_detector),
    "check": (lambda path: audit.check_table(FIRST).save(path), audit.load, use_check),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_an_edited_file_is_refused_at_once_or_works(kind, tmp_path):
    write, opener, use = KINDS[kind]
    write(tmp_path / "a.model")
    use(opener(tmp_path / "a.model"))
    members, rng = members_of(tmp_path / "a.model"), np.random.default_rng(0)
    n_refused = 0
    for _ in range(60):
        content, edit = edited(members, rng)
        try:
            model = opener(forged(tmp_path / "b.model", content))
        except ValueError as error:
            assert str(error).startswith(f"{tmp_path / 'b.model'} is no "), edit
            n_refused += 1
        else:
            use(model)
    assert n_refused > 30


@pytest.fixture
def opened(monkeypatch):
    """The names of the encoders that were opened."""
    names = []

    def open_model(name, device):
        names.append(name)
        return SimpleNamespace(
            encode=lambda texts: np.array([[len(t), 1.0] for t in texts]),
            takes_texts=True,
            takes_images=False,
            max_tokens=None,
        )

    monkeypatch.setattr(embeddings, "open_model", open_model)
    return names


def with_encoder():
    return NCMOD(encoders={"size": "shown/model"}, **QUICK)


WITH_ENCODERS = {
    "detector": (lambda path: save(with_encoder().fit(FIRST), path), load),
    "ensemble": (lambda path: save(MultiViewEnsemble([with_encoder()]).fit(FIRST), path), load),
    "check": (
        lambda path: audit.check_table(
            FIRST, column_types={"size": "text"}, encoder="shown/model"
        ).save(path),
        audit.load,
    ),
}


@pytest.mark.parametrize("kind", WITH_ENCODERS)
def test_a_file_cannot_name_an_encoder_that_it_does_not_show(kind, opened, tmp_path):
    write, opener = WITH_ENCODERS[kind]
    write(tmp_path / "a.model")
    opened.clear()
    opener(tmp_path / "a.model")
    members = members_of(tmp_path / "a.model")
    before, _, after = members["model.json"].rpartition(b'"encoder": "shown/model"')
    members["model.json"] = before + b'"encoder": "hidden/model"' + after
    with pytest.raises(ValueError, match="would fetch 'hidden/model', which its encoders do not"):
        opener(forged(tmp_path / "b.model", members))
    assert opened == []


def test_nor_is_such_a_file_written(opened, tmp_path):
    detector = with_encoder().fit(FIRST).set_params(encoders=None)
    with pytest.raises(ValueError, match="would fetch 'shown/model'"):
        save(detector, tmp_path / "a.model")


def test_a_release_of_the_library_that_runs_code_from_a_folder_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", SimpleNamespace(__version__="5.1.2"))
    with pytest.raises(ImportError, match=r"5\.1\.2 would run code .*sentence-transformers>=6"):
        with_encoder().fit(FIRST)


def test_the_code_in_an_encoders_folder_is_not_run(tmp_path):
    pytest.importorskip("sentence_transformers")
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Layer: ...\n")
    module = {"idx": 0, "name": "0", "path": "", "type": "own.Layer"}
    (tmp_path / "modules.json").write_text(json.dumps([module]))
    with pytest.raises(ValueError, match="cannot be opened"):
        NCMOD(encoders={"size": tmp_path}).fit(FIRST)
    assert not (tmp_path / "ran").exists()
