"""Load labelled public data from scikit-learn, or from a folder of .npz files."""

from __future__ import annotations

import os
import re
import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
from scipy import sparse
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

from pyod_ncmod._math.arrays import Array, Matrix

# Each data set's loader, and the number of views into which it is cut.
_SHIPPED = {
    "digits": (datasets.load_digits, 2),
    "wine": (datasets.load_wine, 2),
    "iris": (datasets.load_iris, 2),
    "breast_cancer": (datasets.load_breast_cancer, 3),
}
_ON_OPENML = {"mnist": "mnist_784", "fashion": "Fashion-MNIST"}


def load_views(
    name: str, folder: str | os.PathLike[str] | None = None
) -> tuple[list[Matrix], Array]:
    """Load a labelled data set as views.

    Parameters
    ----------
    name : str
        Without a folder: "digits", "wine", "iris" or "breast_cancer", which scikit-learn ships
        and which come cut into views; or "mnist", "fashion" or "20newsgroups", which it
        downloads whole, test parts included, and which come as one view.
    folder : path, default=None
        Read ``<name>.npz`` there. It holds the labels ``y``, and either the views ``view_0``,
        ``view_1``, ..., or one matrix ``X``, or term counts as the CSR arrays ``data``,
        ``indices``, ``indptr`` and ``shape``, which are turned into tf-idf.

    Returns
    -------
    views : list of arrays or sparse matrices
    y : ndarray of shape (n_samples,)
        Classes, numbered from 0.
    """
    if folder is not None:
        views, y = _read_npz(Path(folder).expanduser() / f"{name.removesuffix('.npz')}.npz")
    elif name in _SHIPPED:
        load, n_views = _SHIPPED[name]
        X, y = load(return_X_y=True)
        views = np.array_split(X, n_views, axis=1)
    elif name in _ON_OPENML:
        X, y = datasets.fetch_openml(_ON_OPENML[name], version=1, return_X_y=True, as_frame=False)
        views = [X]
    elif name == "20newsgroups":
        texts, y = datasets.fetch_20newsgroups(
            subset="all", return_X_y=True, remove=("headers", "footers")
        )
        views = [TfidfVectorizer(max_features=5000, stop_words="english").fit_transform(texts)]
    else:
        known = [*_SHIPPED, *_ON_OPENML, "20newsgroups"]
        raise ValueError(f"Unknown data set {name!r}. Choose from {known}, or give a folder.")
    return views, np.unique(np.ravel(y), return_inverse=True)[1]


def _read_arrays(path: Path) -> dict[str, Array]:
    try:
        with ZipFile(path), np.load(path) as file:
            return dict(file)
    except (BadZipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is no whole .npz file. Write it with numpy.savez.") from error
    except ValueError as error:
        raise ValueError(
            f"{path} holds Python objects, such as a text column of pandas. Write numbers, and "
            "labels as y.to_numpy(str)."
        ) from error


def _read_npz(path: Path) -> tuple[list[Matrix], Array]:
    """Return the views and labels in a file, as ``load_views`` describes it."""
    file = _read_arrays(path)
    keys = [key for key in file if re.fullmatch(r"view_\w+", key)]
    keys.sort(key=lambda key: (len(key), key))  # so that view_10 follows view_9
    is_sparse = {"data", "indices", "indptr", "shape"} <= set(file)
    is_mistyped = any(key.lower().startswith("view") and key not in keys for key in file)
    if is_mistyped or "y" not in file or not (is_sparse or keys or "X" in file):
        raise ValueError(
            f"{path} holds {list(file)}. It needs y, and view_0, view_1, ..., or X, or the "
            "arrays of a CSR matrix."
        )
    if is_sparse:
        arrays = file["data"].astype(float), file["indices"], file["indptr"]
        counts = sparse.csr_array(arrays, tuple(file["shape"]))
        counts.sum_duplicates()
        counts.eliminate_zeros()  # they have no logarithm
        views = [TfidfTransformer(sublinear_tf=True).fit_transform(counts)]
    else:
        views = [file[key] for key in keys or ["X"]]
    y = file["y"]
    if {view.shape[0] for view in views} != {y.size}:
        shapes = [view.shape for view in views]
        raise ValueError(f"{path} has {y.size} labels, but views of {shapes}. Rows are samples.")
    return views, y
