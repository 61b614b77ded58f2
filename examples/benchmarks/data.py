"""Build the folder of public data that results.py reads.

    python examples/benchmarks/data.py FOLDER               # all
    python examples/benchmarks/data.py FOLDER anomalies     # some

It downloads each file from GitHub into FOLDER/sources, unless it is there. TTC comes as a RAR
archive, which needs bsdtar (libarchive). The data is not ours: the manual's results page credits
it, and most of it states no licence, so do not pass it on.
"""

import argparse
import gzip
import re
import subprocess
import zipfile
from functools import cache
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlretrieve

import anomaly_sets
import numpy as np
import pandas as pd
import snowballstemmer
from scipy import sparse
from scipy.io import loadmat
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

HOST = "https://raw.githubusercontent.com"
MAX_ROWS = 5000  # of a table from ADBench

MATLAB = {
    "handwritten": ("180400518/RCPMOD/b12bbc1/data/handwritten.mat", "X", "Y"),
    "scene15": ("180400518/RCPMOD/b12bbc1/data/Scene-15.mat", "X", "Y"),
    "landuse21": ("180400518/RCPMOD/b12bbc1/data/LandUse-21.mat", "X", "Y"),
    "bdgp": ("scutbioinformatics/CELT/3a66b24/BDGP.mat", "data", "truth"),
    "reuters_multilingual": (
        "ChuanbinZhang/Multi-view-datasets/03ead31/Reuters-1200.mat",
        "X",
        "y",
    ),
}
ODDS = "glass lympho optdigits pendigits pima satellite vertebral"
ADBENCH = (
    "2_annthyroid 4_breastw 23_mammography 27_PageBlocks 32_shuttle 35_SpamBase 41_Waveform "
    "44_Wilt 45_wine"
)
PAIRS = "Amazon-Google DBLP-ACM Fodors-Zagats Walmart-Amazon"
PARTS = ["anomalies", "mnist", "reuters", "features", "plain", "pairs", "known", "ttc"]


class Builder:
    def __init__(self, folder):
        self.folder = folder

    def fetch(self, source):
        path = self.folder / "sources" / source
        if not path.exists():
            print(f"Downloading {source}", flush=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            draft, _ = urlretrieve(f"{HOST}/{quote(source)}", path.with_name("unfinished"))
            Path(draft).replace(path)
        return path

    def target(self, name):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return path

    def save(self, name, labels, **arrays):
        y = np.unique(np.ravel(labels), return_inverse=True)[1]
        np.savez_compressed(self.target(f"{name}.npz"), y=y, **arrays)

    def save_counts(self, name, labels, texts, words, n_words):
        counts = CountVectorizer(analyzer=words, max_features=n_words).fit_transform(texts)
        arrays = {key: getattr(counts, key) for key in ("data", "indices", "indptr", "shape")}
        self.save(name, labels, **arrays)

    def anomalies(self):
        for family in anomaly_sets.FAMILIES:
            for name, table in family(self.fetch):
                table.to_parquet(self.target(f"anomalies/{family.__name__}/{name}.parquet"))

    def mnist(self):
        def read(kind, header):
            path = self.fetch(f"kelas/mnist/283b387/t10k-{kind}-ubyte.gz")
            return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)

        self.save("mnist", read("labels-idx1", 8), view_0=read("images-idx3", 16).reshape(-1, 784))

    def reuters(self):
        paths = [
            self.fetch(f"yao8839836/text_gcn/96222365/data/R8/{p}.txt") for p in ("train", "test")
        ]
        lines = [
            line.split("\t") for path in paths for line in path.read_text("utf-8").splitlines()
        ]
        stem = cache(snowballstemmer.stemmer("porter").stemWord)

        def words(text):
            return [stem(w) for w in text.split() if len(w) > 2 and w not in ENGLISH_STOP_WORDS]

        self.save_counts("reuters", *zip(*lines, strict=True), words, 2000)

    def ttc(self):
        archive = self.fetch("denopas/TTC-3600/e72a02d/TTC-3600_Orj.rar")
        subprocess.run(["bsdtar", "-xf", archive, "-C", archive.parent], check=True)
        paths = sorted(archive.parent.rglob("*.txt"))

        def words(path):
            text = path.read_text("utf-8", "replace").translate(str.maketrans("I\u0130", "\u0131i"))
            return re.findall(r"[^\W\d_]{2,}", text.lower())

        self.save_counts("ttc", [path.parent.name for path in paths], paths, words, 7507)

    def features(self):
        for name, (source, views_key, labels_key) in MATLAB.items():
            file, views = loadmat(self.fetch(source)), {}
            for index, view in enumerate(file[views_key].ravel()):
                view = view.toarray() if sparse.issparse(view) else view
                views[f"view_{index}"] = (view.T if name == "bdgp" else view).astype(np.float32)
            self.save(name, file[labels_key], **views)

    def plain(self):
        for name in ODDS.split():
            file = loadmat(self.fetch(f"yzhao062/pyod/34f7996/notebooks/data/{name}.mat"))
            self.save(f"plain/{name}", file["y"], X=file["X"].astype(np.float32))
        for name in ADBENCH.split():
            file = np.load(
                self.fetch(f"Minqi824/ADBench/3dac822/adbench/datasets/Classical/{name}.npz")
            )
            rows = np.sort(np.random.default_rng(0).permutation(len(file["y"]))[:MAX_ROWS])
            title = name.partition("_")[2].lower()
            self.save(f"plain/{title}", file["y"][rows], X=file["X"][rows].astype(np.float32))

    def pairs(self):
        for name in PAIRS.split():
            source = f"megagonlabs/ditto/5298556/data/er_magellan/Structured/{name}"
            paths = [self.fetch(f"{source}/{part}.txt") for part in ("train", "valid", "test")]
            lines = [line for path in paths for line in path.read_text("utf-8").splitlines()]
            target = self.target(f"pairs/{name.lower().replace('-', '_')}.csv.gz")
            pd.DataFrame(map(parse_pair, lines)).to_csv(target, index=False)

    def known(self):
        with zipfile.ZipFile(self.target("dirty/known.zip"), "w") as archive:
            for name in "beers", "flights":
                source = f"BigDaMa/raha/master/datasets/{name}"
                dirty, clean = (
                    pd.read_csv(self.fetch(f"{source}/{kind}.csv"), dtype=str, na_filter=False)
                    for kind in ("dirty", "clean")
                )
                clean.columns = dirty.columns
                if name == "beers":  # "12.0 oz." for 12 is a notation, and no error
                    clean[["ounces", "abv", "ibu"]] = dirty[["ounces", "abv", "ibu"]]
                archive.writestr(f"{name}/dirty.csv", dirty.to_csv(index=False))
                archive.writestr(f"{name}/clean.csv", clean.to_csv(index=False))


def parse_pair(line):
    """A line holds two records and a label. A record reads "COL name VAL value COL ..."."""
    *records, match = line.split("\t")
    return {
        f"{side}_{name}": value.strip()
        for side, record in zip(("left", "right"), records, strict=True)
        for name, value in re.findall(r"COL (\S+) VAL(.*?)(?= COL \S+ VAL|$)", record)
    } | {"match": int(match)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    options = parser.parse_args()
    if set(options.parts) - set(PARTS):
        parser.error(f"choose from {PARTS}")
    builder = Builder(options.folder)
    for part in options.parts:
        getattr(builder, part)()
