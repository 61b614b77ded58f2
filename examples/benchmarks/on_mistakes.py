"""Jobs on mistakes that other people made or judged: wrong cells, wrong labels and translations."""

import io
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import scripts
from bench import ROOT, SEEDS, with_spread
from joblib import Memory
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from pyod_ncmod import NCMOD
from pyod_ncmod.audit import check_table

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def dirty_tables(path):
    """Yield a name, and a table as text with and without its errors."""
    with zipfile.ZipFile(path) as archive:
        for name in sorted({member.split("/")[0] for member in archive.namelist()}):
            dirty, clean = (
                pd.read_csv(archive.open(f"{name}/{kind}.csv"), dtype=str, keep_default_na=False)
                for kind in ("dirty", "clean")
            )
            # Some headers add a type in brackets.
            names = clean.columns.str.replace(r"\(.*", "", regex=True)
            yield name, dirty.set_axis(names, axis=1), clean.set_axis(names, axis=1)


def canonical(cell):
    """Case, outer spaces and the spelling of a number make no error."""
    text = "" if pd.isna(cell) else str(cell).strip().lower().removesuffix(" 00:00:00")
    try:
        return f"{float(text):.9g}"
    except ValueError:
        return text


def judge_cells(dirty, clean):
    truth = clean.map(canonical).to_numpy()
    is_wrong = dirty.map(canonical).to_numpy() != truth
    text = io.StringIO(dirty.to_csv(index=False))
    found = check_table(pd.read_csv(text, keep_default_na=False, na_values=[""])).cells()
    places = found.index.to_numpy(int), dirty.columns.get_indexer(found["column"])
    hits = pd.Series(is_wrong[places])
    return {
        "precision": hits.mean(),
        "recall": hits.sum() / max(is_wrong.sum(), 1),
        "F1": 2 * hits.sum() / max(len(hits) + is_wrong.sum(), 1),
        "right repairs": (found["expected"].map(canonical) == truth[places])[
            hits.to_numpy()
        ].mean(),
        "cells listed": len(hits) / is_wrong.size,
    }


def wrong_cells(bench):
    """What ``check_table(table).cells()`` lists, cell by cell, as means over the tables."""
    lines = {}
    for title, kept in ("all errors", 1), ("a tenth of them", 0.1), ("none", 0):
        results = [
            judge_cells(
                dirty.where(np.random.default_rng(0).random(dirty.shape) < kept, clean), clean
            )
            for _, dirty, clean in dirty_tables(bench.folder / "dirty" / "government.zip")
        ]
        means = pd.DataFrame(results).mean()
        lines[f"government, {title}"] = means if kept else means[["cells listed"]]
    for name, dirty, clean in dirty_tables(bench.folder / "dirty" / "known.zip"):
        lines[name] = pd.Series(judge_cells(dirty, clean))
    bench.save("wrong-cells", pd.DataFrame(lines).T[list(lines[name].index)])


@cache
@Memory(ROOT / "build" / "runs", verbose=0).cache
def embed(texts, model):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(model).encode(list(texts), normalize_embeddings=True)


def news(folder, seed):
    """Yield a title, the rows as strings and as embeddings, the faults, and a rival's scores."""
    table, rng = pd.read_csv(folder / "news.csv.gz"), np.random.default_rng(seed)
    vectors, truth = embed(tuple(table["text"]), ENGLISH), table["truth"]
    classes = np.array(sorted(set(truth)))
    others = classes[(np.searchsorted(classes, truth) + rng.integers(1, 4, len(table))) % 4]
    labels = {
        "news: a fifth mislabelled by people": table["label"],
        "news: a twentieth of them": table["label"].where(rng.random(len(table)) < 0.25, truth),
        "news: a twentieth flipped at random": truth.where(rng.random(len(table)) > 0.05, others),
    }
    for title, label in labels.items():
        rival = scripts.cleanlab(LogisticRegression(max_iter=500), vectors, label)
        forms = [{"text": text, "label": label.to_frame()} for text in (table[["text"]], vectors)]
        yield title, *forms, label != truth, rival


def translations(folder, seed):
    """Good translations, beside a twentieth that are bad or belong to another sentence."""
    for path in sorted(folder.glob("??-??.csv.gz")):
        table, rng = pd.read_csv(path), np.random.default_rng(seed)
        good, bad = (rng.permutation(np.flatnonzero((table["mark"] >= 70) == x)) for x in (1, 0))
        count, sides = min(len(good) // 20, len(bad)), ["original", "translation"]
        swapped = good[:count], good[count : 2 * count]
        for title, faults in ("bad", [bad[:count]] * 2), ("misaligned", swapped):
            rows = {s: np.append(f, good[2 * count :]) for s, f in zip(sides, faults, strict=True)}
            strings = {s: table[[s]].iloc[rows[s]].reset_index(drop=True) for s in sides}
            vectors = {s: embed(tuple(table[s]), MULTILINGUAL)[rows[s]] for s in sides}
            cosines = np.einsum("ij,ij->i", *vectors.values())
            yield (
                f"{path.name[:5]}: {title}",
                strings,
                vectors,
                np.arange(len(cosines)) < count,
                -cosines,
            )


def texts(bench):
    found, folder = [], bench.folder / "texts"
    for seed in SEEDS:
        for title, strings, vectors, is_wrong, rival in (
            *news(folder, seed),
            *translations(folder, seed),
        ):
            encoders = {name: "precomputed" for name in vectors if name != "label"}
            embedded = NCMOD(encoders=encoders, random_state=seed).fit(vectors)
            scores = {
                "NCMOD, embeddings": embedded.decision_scores_,
                "cleanlab, or the cosine": rival,
                "NCMOD, no encoder": NCMOD(random_state=seed).fit(strings).decision_scores_,
            }
            found += [
                (title, seed, name, average_precision_score(is_wrong, values))
                for name, values in scores.items()
            ]
    found = pd.DataFrame(found, columns=["data", "seed", "detector", "value"])
    bench.save("texts", with_spread(found, "value", "data", "detector"))


JOBS = wrong_cells, texts
