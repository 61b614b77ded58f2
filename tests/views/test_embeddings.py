"""Texts, images and embeddings as views."""

import copy
import json
import pickle
import shutil
import sys
import zlib

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import average_precision_score

from pyod_ncmod import NCMOD, RCPMOD, Monitor, MultiViewEnsemble, load, save
from pyod_ncmod._views.reading import pieces
from pyod_ncmod.audit import check_pairs, check_table
from pyod_ncmod.audit._command import main
from pyod_ncmod.plotting import plot_neighbors

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
N = 240


class WordMeans:
    """Embeds a text as the sum of its words' meanings. A word in capitals is another language's."""

    def __init__(self, jitter=0.0):
        self.seen, self.jitter = [], jitter

    def encode(self, texts):
        self.seen += texts
        vectors = np.array([sum(map(self.meaning, text.split())) for text in texts])
        return vectors + self.jitter * np.random.default_rng(len(texts)).normal(size=vectors.shape)

    @staticmethod
    def meaning(word):
        word = translate(word).lower() if word.isupper() else word
        return np.random.default_rng(zlib.crc32(word.encode())).normal(size=32)


def translate(text):
    return "".join(chr(155 - ord(c)) if c.isalpha() else c for c in text.upper())


@pytest.fixture(scope="module")
def sentences():
    """The translations of rows 0 to 5 are swapped in pairs. Each has one word that is wrong."""
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in rng.choice(list("abcdefghijkl"), (400, 6))]
    drawn = rng.choice(words, (N, 9))
    target = [translate(" ".join(row)) for row in drawn[:, 1:]]
    target[:6] = [target[row] for row in (1, 0, 3, 2, 5, 4)]
    return {"source": [" ".join(row) for row in drawn[:, :-1]], "target": target}


def both(encoder):
    return {"source": encoder, "target": encoder}


def worst(scores, count=6):
    return set(np.argsort(-scores)[:count].tolist())


@pytest.fixture(scope="module")
def aligner(sentences):
    return NCMOD(encoders=both(WordMeans(1e-3)), random_state=0).fit(sentences)


def test_views_with_one_encoder_are_compared(aligner, sentences):
    assert (aligner.task_, worst(aligner.decision_scores_)) == ("auto", set(range(6)))
    assert aligner.column_types_ == {0: "text", 1: "text"}
    stated = NCMOD(task="pairs", encoders=both(WordMeans()), random_state=0).fit(sentences)
    assert np.flatnonzero(stated.select()).tolist() == list(range(6))


def test_an_explanation_names_views_texts_and_the_likelier_partner(aligner, sentences):
    explanation = aligner.explain(sentences, n_columns=2)
    assert explanation[:8].partners().tolist() == [1, 0, 3, 2, 5, 4, -1, -1]
    assert set(explanation.columns.flat) == {None}
    cells = explanation[0].cells(2)
    assert dict(zip(cells["column"], cells["value"], strict=True)) == {
        view: texts[0] for view, texts in sentences.items()
    }
    assert sentences["target"][0] in str(explanation[0])
    assert "likelier partner: row 1" in str(explanation[0])


def test_the_neighbours_are_shown_as_texts(aligner, sentences):
    axes = plot_neighbors(aligner, sentences, 9, n_neighbors=1)
    assert axes[0, 0].texts[0].get_text().split() == sentences["source"][9].split()
    plt.close("all")


def test_a_training_text_is_known_although_its_embedding_varies(aligner, sentences):
    alone = aligner.decision_function({view: texts[:3] for view, texts in sentences.items()})
    assert_allclose(alone, aligner.decision_scores_[:3], 1e-6)


def test_each_distinct_text_is_encoded_once_and_a_blank_is_a_missing_view(sentences, capsys):
    table = pd.DataFrame(sentences).iloc[[*range(N), *range(40)]].reset_index(drop=True)
    table.loc[10:12, "target"] = [None, " ", "N/A"]
    encoder = WordMeans()
    detector = NCMOD(encoders=both(encoder), random_state=0, verbose=1).fit(table)
    assert len(encoder.seen) == len(set(encoder.seen)) == 2 * N
    assert "Encoding view 'target'" in capsys.readouterr().err
    assert np.isnan(detector.explain(table[9:13]).view_scores[:, 1]).tolist() == [0, 1, 1, 1]
    assert not detector.labels_[10:13].any()
    assert np.isfinite(
        detector.decision_function({"source": table[["source"]], "target": None})
    ).all()


@pytest.mark.parametrize("encoders", [None, {0: "precomputed", 1: "precomputed"}])
def test_plain_arrays_that_share_a_space_are_compared(sentences, encoders, neural, tmp_path):
    X = [WordMeans().encode(texts) for texts in sentences.values()]
    X[0][6], X[1][6] = 30 * X[0][6], 30 * X[1][6]  # they agree, but are odd
    X[1][7] = np.nan
    detector = neural(encoders=encoders).fit(X)
    assert worst(detector.decision_scores_, 7) == set(range(7))
    assert detector.plan_.shared == [(0, 1)]
    suspects = {"view 0", "view 1"} if encoders else set(range(64))
    assert set(detector.explain(X).cells()["column"]) <= suspects
    save(detector, tmp_path / "a.model")
    assert_allclose(load(tmp_path / "a.model").decision_function(X), detector.decision_scores_)


def test_unrelated_spaces_of_equal_width_are_not_compared(sentences):
    left, right = (WordMeans().encode(texts) for texts in sentences.values())
    detector = NCMOD(random_state=0).fit([left, right[:, ::-1]])
    assert detector.plan_.shared == []
    assert len(worst(detector.decision_scores_) & set(range(6))) >= 4


def test_the_spelling_counts_where_it_tells_more_than_the_encoder(sentences):
    class Coarse(WordMeans):
        def encode(self, texts):
            return super().encode([text.split()[0][0] for text in texts])

    titles = list(sentences["source"])
    others = [f"{title.split()[0]} {titles[-1 - row]}" for row, title in enumerate(titles[:6])]
    X = {"source": titles, "target": others + titles[6:]}
    detector = NCMOD(task="pairs", encoders=both(Coarse()), random_state=0).fit(X)
    assert worst(detector.decision_scores_) == set(range(6))


@pytest.fixture(scope="module")
def digits():
    data = load_digits()
    images, truth = data.images[:600], data.target[:600]
    return images, np.where(np.arange(600) < 20, (truth + 3) % 10, truth), truth


class Pixels:
    def transform(self, images):
        assert images.shape[1:] == (8, 8)
        directions = np.random.default_rng(0).normal(size=(64, 128))
        return np.tanh((images.reshape(-1, 64) - 5) / 50 @ directions)


@pytest.mark.parametrize("form", ["array", "list", "embedded"])
def test_a_wrong_label_is_named_and_the_right_one_suggested(digits, form):
    images, labels, truth = digits
    given = {"array": images, "list": list(images), "embedded": Pixels().transform(images)}[form]
    encoders = {"image": "precomputed" if form == "embedded" else Pixels()}
    X = {"image": given, "digit": pd.Series(labels, name="digit")}
    detector = NCMOD(label="digit", encoders=encoders, random_state=0).fit(X)
    assert average_precision_score(labels != truth, detector.decision_scores_) > 0.95
    explanation = detector.explain(X)[:20]
    cells = explanation.cells(3)
    assert cells["column"].tolist() == ["digit"] * 20
    assert np.mean(cells["expected"] == truth[:20]) >= 0.9
    assert np.mean(explanation.suspect_view == 1) >= 0.9
    selected = detector.select()
    assert selected[:20].sum() >= 17
    assert selected[20:].sum() <= 3


TOPICS = {
    "food": ["bread", "soup", "cheese", "rice", "pasta", "salad", "stew", "cake"],
    "sport": ["tennis", "football", "rugby", "hockey", "golf", "cricket", "boxing", "rowing"],
    "weather": ["rain", "snow", "fog", "thunder", "hail", "wind", "frost", "sunshine"],
}


@pytest.fixture(scope="module")
def notes():
    rows = [
        (f"We talked about {a} and {b}.", topic)
        for topic, words in TOPICS.items()
        for a in words
        for b in words[:4]
    ]
    table = pd.DataFrame(rows, columns=["note", "topic"])
    table.loc[[5, 40], "topic"] = "weather"
    return table


def test_an_unfitted_transformer_is_fitted_on_a_copy(notes):
    vectorizer = TfidfVectorizer()
    member = NCMOD(label="topic", encoders={"note": vectorizer}, random_state=0)
    detector = pickle.loads(pickle.dumps(member.fit(notes.assign(size=np.arange(96) % 7))))
    assert worst(detector.decision_scores_, 2) == {5, 40}
    assert not hasattr(vectorizer, "vocabulary_")
    ensemble = MultiViewEnsemble([member], random_state=0).fit(notes)
    assert worst(ensemble.decision_scores_, 2) == {5, 40}


@pytest.mark.parametrize(
    ("encoders", "message"),
    [
        ({"source": 3}, "an object with encode or transform"),
        (MODEL, "must be a dict"),
        ({"sauce": MODEL}, r"names 'sauce', but the views of X are \['source', 'target'\]"),
        ({"source": "precomputed"}, "must hold numbers"),
    ],
)
def test_wrong_encoders_are_refused(sentences, encoders, message):
    with pytest.raises((TypeError, ValueError), match=message):
        RCPMOD(encoders=encoders).fit(sentences)


def test_the_missing_extra_gets_a_cure_in_one_line(sentences, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ImportError, match=r'^.* pip install "sentence-transformers>=6"$'):
        NCMOD(encoders=both("some/model")).fit(sentences)


@pytest.fixture(scope="module")
def real_model():
    library = pytest.importorskip("sentence_transformers")
    try:
        return library.SentenceTransformer(MODEL, device="cpu")
    except OSError as error:
        pytest.skip(f"{MODEL} cannot be downloaded: {error}")


def test_a_real_model_is_stored_by_name_and_missed_once_it_changes(notes, real_model, tmp_path):
    model = copy.deepcopy(real_model)
    model.save(str(tmp_path / "encoder"))
    detector = NCMOD(label="topic", encoders={"note": tmp_path / "encoder"}, random_state=0)
    cells = detector.fit(notes).explain(notes).top(2).cells().sort_index()
    assert cells["expected"].to_dict() == {5: "food", 40: "sport"}

    save(detector, tmp_path / "a.model")
    assert (tmp_path / "a.model").stat().st_size < 3e6  # the encoder has 90 MB
    new = pd.DataFrame({"note": ["A storm is coming.", "Pizza for lunch."], "topic": "weather"})
    assert_array_equal(*(d.decision_function(new) for d in (load(tmp_path / "a.model"), detector)))
    assert np.diff(detector.decision_function(new)) > 0

    model[0].auto_model.embeddings.word_embeddings.weight.data *= -1
    model.save(str(tmp_path / "encoder"))
    with pytest.raises(ValueError, match="has changed since the fit"):
        load(tmp_path / "a.model").decision_function(new)


def test_the_command_reads_texts_through_an_encoder(notes, real_model, tmp_path, capsys):
    notes.to_csv(file := tmp_path / "notes.csv", index=False)
    model, result = tmp_path / "notes.model", tmp_path / "result.json"
    flags = ["--label", "topic", "--type", "note=text", "--encoder", MODEL, "--save", str(model)]
    assert main(["check", str(file), *flags]) == 0
    assert main(["check", str(file), "--model", str(model), "--output", str(result)]) == 0
    assert f"note: read through the encoder {MODEL}" in capsys.readouterr().out
    found = json.loads(result.read_text())["findings"]
    assert {line["row"]: line["expected"] for line in found} == {7: "food", 42: "sport"}

    real_model.save(str(moved := tmp_path / "moved"))
    flags = ["--model", str(model), "--encoder", str(moved), "--output", str(result)]
    assert main(["check", str(file), *flags]) == 0
    assert f"note: read through the encoder {moved}" in capsys.readouterr().out
    assert [line["row"] for line in json.loads(result.read_text())["findings"]] == [
        line["row"] for line in found
    ]


def test_a_check_of_pairs_names_partners_by_their_sense(real_model):
    same = {"physician": "doctor", "automobile": "car", "infant": "baby", "ocean": "sea"}
    same |= {"couch": "sofa", "thief": "robber", "forest": "woods", "pupil": "student"}
    sizes = {"large": "big", "tiny": "small", "ancient": "old", "quick": "fast", "sad": "unhappy"}
    sizes |= {"wealthy": "rich", "chilly": "cold", "silent": "quiet"}
    left = pd.DataFrame({"a": [f"{size} {thing}" for thing in same for size in sizes]})
    right = pd.DataFrame(
        {"b": [f"{sizes[size]} {same[thing]}" for thing in same for size in sizes]}
    )
    right.loc[[0, 61], "b"] = right.loc[[61, 0], "b"].to_numpy()
    found = check_pairs(left, right, encoder=MODEL).findings()
    assert set(found.index) <= {0, 61}
    assert found["partner"][61] == 0
    assert '"wealthy pupil" against b "big doctor"' in found["reason"][61]


@pytest.mark.parametrize(
    ("types", "message"),
    [({}, "needs a column of text"), ({"a": "text", "b": "text"}, "check them as pairs")],
)
def test_an_encoder_with_nothing_to_do_is_refused_before_its_download(types, message):
    table = pd.DataFrame({"a": list("xyz") * 20, "b": list("uv") * 30})
    with pytest.raises(ValueError, match=message):
        check_table(table, column_types=types, encoder="some/model")


def test_a_long_text_is_cut_at_the_best_breaks_and_nothing_is_lost():
    text = "One two three. Four five six seven. Eight nine ten eleven twelve " + "x" * 50
    cut = pieces.cut(text, lambda piece: len(piece) <= 25)
    assert "".join(cut) == text
    assert cut[0] == "One two three. "
    assert max(map(len, cut)) <= 25


@pytest.fixture(scope="module")
def short_sighted(real_model, tmp_path_factory):
    """The folder of a model that reads only 16 tokens at a time."""
    model = copy.deepcopy(real_model)
    model.max_seq_length = 16
    folder = tmp_path_factory.mktemp("encoders") / "short"
    model.save(str(folder))
    return folder


def test_words_past_the_encoders_limit_count(notes, short_sighted):
    notice = "This message is confidential, and was sent through the contact form of the company. "
    X = notes.assign(note=notice + notes["note"])
    detector = NCMOD(label="topic", encoders={"note": short_sighted}, random_state=0).fit(X)
    assert worst(detector.decision_scores_, 2) == {5, 40}
    with pytest.raises(ValueError, match="1,000,001 characters in row 0"):
        detector.decision_function([{"note": "x" * 1_000_001, "topic": "food"}])


@pytest.mark.parametrize("is_monitor", [False, True])
def test_a_moved_encoder_can_be_named_again(notes, short_sighted, is_monitor, tmp_path):
    old = shutil.copytree(short_sighted, tmp_path / "old")
    detector = NCMOD(encoders={"note": old}, epoch_num=1, random_state=0)
    detector = (Monitor(detector) if is_monitor else detector).fit(notes)
    expected = detector.decision_function(notes[:3])
    save(detector, tmp_path / "a.model")
    shutil.rmtree(old)
    key = "detector__encoders" if is_monitor else "encoders"

    moved = load(tmp_path / "a.model").set_params(**{key: {"note": short_sighted}})
    save(moved, tmp_path / "b.model")
    assert_allclose(load(tmp_path / "b.model").decision_function(notes[:3]), expected, 1e-4)
    with pytest.raises(ValueError, match="has changed since the fit"):  # only its limit differs
        moved.set_params(**{key: {"note": MODEL}}).decision_function(notes)
    with pytest.raises(ValueError, match="which encoders does not show"):
        moved.set_params(**{key: None}).decision_function(notes)


def test_a_few_blank_or_stray_texts_hide_no_wrong_label(notes, real_model):
    X = notes.copy()
    X.loc[70:75, "note"] = ["", None, "asdf", "???", "-", "12345"]
    detector = NCMOD(label="topic", encoders={"note": MODEL}, random_state=0).fit(X)
    assert detector.select()[[5, 40]].all()
