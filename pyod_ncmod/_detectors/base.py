"""What all detectors here share: input, thresholding, and stored state."""

from __future__ import annotations

import copy
import warnings
from abc import abstractmethod
from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar, SupportsIndex

import numpy as np
from pyod.models.base import BaseDetector
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm
from typing_extensions import Self

from pyod_ncmod._base import classes, records
from pyod_ncmod._base.parameters import check_number
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._scores.selecting.thresholds import choose_threshold
from pyod_ncmod._views.encoding.grouping import group_columns
from pyod_ncmod._views.reading import reader as reading
from pyod_ncmod._views.reading.embeddings import EncoderOptions
from pyod_ncmod._views.reading.layout import Layout
from pyod_ncmod._views.reading.made_up import made_up_rows, without_encoders
from pyod_ncmod._views.reading.source import Source
from pyod_ncmod._views.reading.specs import ViewsSpec, is_auto
from pyod_ncmod._views.reading.tables import ColumnTypes
from pyod_ncmod._views.views import Views

from . import copying
from .pyod.judge import ScoreJudge

_GROUPING_ROWS = 8192
_SMALL_ROWS = 1000  # with more, a first explanation or missing view takes over a second

# Private attributes, and their keys in a stored model. Public ones are stored under their names.
_STORED_KEYS = {
    "_layout": "_layout",
    "_model": "_model",
    "_diagnosis_rule": "_diagnosis",
    "_tail": "_tail",
    "_stream": "_stream",
    "_feedback": "_feedback",
    "_top_rows": "_top_rows",
    "_unsupervised_scores": "_unsupervised_scores",
    "_share": "_share",
    "_classes": "_classes",
    "_mu": "_mu",
    "_sigma": "_sigma",
}
_CACHES = ("_scorer", "_explainer", "_decisions", "_watcher")  # rebuilt from the stored state


class MultiViewDetector(BaseDetector, BaseEstimator):
    """The base of all detectors here. It reads the input, sets the threshold and stores itself.

    A subclass supplies ``_fit`` and ``_score``, and keeps what it learns in ``_model``.
    """

    _accepts_missing_views: ClassVar[bool] = True
    _family: ClassVar[str] = "baseline"  # tells migrations what a stored state holds

    contamination: Any
    views: ViewsSpec
    column_types: ColumnTypes
    decision_scores_: Array
    _layout: Layout
    _model: Any

    @abstractmethod
    def _fit(self, source: Source) -> Array:
        """Learn from checked input, and return the scores of its rows."""

    def _score(self, views: Views) -> Array:
        """Score one chunk of rows. Where rows depend on others, override ``_score_all``."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        if isinstance(self.contamination, Real) or not hasattr(self.contamination, "eval"):
            check_number(self.contamination, "contamination", 0, 0.5, "right")

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the detector, and score and label the training rows.

        Parameters
        ----------
        X : list, tuple or dict of views, or one matrix
            Arrays, data frames, sparse matrices or tensors with one row per sample.
        y : ignored
            As PyOD requires; it gives a warning. Give verdicts to ``learn`` instead. To find wrong
            labels, :ref:`give them as a view <wrong-labels>`.

        Returns
        -------
        self
        """
        if y is not None:
            advice = (
                " To use verdicts, call learn(X, y) after fit." if hasattr(self, "learn") else ""
            )
            warnings.warn(
                f"y should not be presented in unsupervised learning.{advice}", stacklevel=2
            )
        self._forget()
        try:
            self._check_parameters()
            with self._progress("Reading", 2, "stage") as bar:
                source = self._read_training(X)
                bar.update()
                self._check_presence(source)
                bar.update()
            self._layout = source.layout
            self.n_features_in_ = source.layout.n_features
            self.view_names_ = source.layout.names
            self.decision_scores_ = self._fit(source)
            self._set_threshold()
        except BaseException:
            self._forget()
            raise
        return self

    def decision_function(self, X: Any) -> Array:
        """Score rows; higher is more outlying.

        Parameters
        ----------
        X : list, tuple or dict of views, or one matrix
            Either form, whichever was used in ``fit``. A missing view may be ``None``.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._score_all(self._read(X))

    def predict(self, X: Any, return_confidence: bool = False) -> Any:
        """Label rows: 1 where the score exceeds ``threshold_``, else 0.

        With ``return_confidence``, also return :meth:`predict_confidence`.
        """
        return self._judge(X, ScoreJudge.predict, return_confidence)

    def predict_proba(self, X: Any, method: str = "linear", return_confidence: bool = False) -> Any:
        """Return inlier and outlier probabilities, by PyOD's "linear" or "unify" method."""
        return self._judge(X, ScoreJudge.predict_proba, method, return_confidence)

    def predict_confidence(self, X: Any) -> Array:
        """Return PyOD's estimate of how stable each row's label is."""
        return self._judge(X, ScoreJudge.predict_confidence)

    def predict_with_rejection(self, X: Any, T: int = 32, *args: Any, **kwargs: Any) -> Any:
        """Label rows, with -2 where the label is uncertain. The arguments are PyOD's."""
        result = self._judge(X, ScoreJudge.predict_with_rejection, T, *args, **kwargs)
        self.rejection_threshold_ = 1 - 2 * np.exp(-T)
        return result

    def compute_rejection_stats(self, *args: Any, **kwargs: Any) -> Any:
        """Return the expected rejection rate and its bounds. The arguments are PyOD's."""
        check_is_fitted(self)
        return ScoreJudge(self, self._share).compute_rejection_stats(*args, **kwargs)

    @property
    def column_types_(self) -> dict[Any, str]:
        """How each column was read, by its name, or else its position in the one-matrix form.

        Where views have columns of the same name, the key is ``(view, name)``.
        """
        return self._layout.column_types()

    @property
    def view_columns_(self) -> dict[str, list[Any]]:
        """The columns of each view: their names, or else their positions in the one-matrix form."""
        layout = self._layout
        return {name: layout.column_names(view) for view, name in enumerate(layout.names)}

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns seen at ``fit``. It exists only if they all had names."""
        if not self._layout.feature_names:
            raise AttributeError("feature_names_in_ is not set, since X had no column names.")
        return np.array(self._layout.feature_names, object)

    def _judge(self, X: Any, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Score the rows, and apply one of PyOD's own methods to the scores."""
        scores = self.decision_function(X)
        return method(ScoreJudge(self, self._share), scores, *args, **kwargs)

    def _input_spec(self) -> reading.InputSpec:
        return reading.InputSpec(self.views, self.column_types)

    def _encoder_options(self) -> EncoderOptions:
        return EncoderOptions()

    def _read_training(self, X: Any) -> Source:
        """Read the input of ``fit``. With ``views="auto"``, group its columns into views."""
        source = reading.read_training(X, self._input_spec(), self._encoder_options())
        layout = source.layout
        if not (is_auto(self.views) and layout.automatic and layout.types and layout.types[0]):
            return source
        sample = source.take(slice(0, None, 1 + len(source) // _GROUPING_ROWS))
        return reading.regroup(X, layout, group_columns(sample.blocks[0], layout.types[0]))

    def _read(self, X: Any) -> Source:
        check_is_fitted(self)
        hidden = self._layout.named_encoders - self._shown_encoders()
        if hidden:
            raise ValueError(
                f"The fit used the encoder {min(hidden)!r}, which encoders does not show. Name it "
                "or its new place with set_params(encoders=...), or fit again."
            )
        return reading.read(X, self._layout, type(self).__name__, self._encoder_options())

    def _score_all(self, source: Source) -> Array:
        scores = np.empty(len(source))
        with self._progress("Scoring", len(source), "row") as bar:
            for rows, views in source.chunks():
                self._refuse_missing_views(views.present)
                scores[rows] = self._score(views)
                bar.update(len(views))
        return scores

    def _progress(self, stage: str, total: int, unit: str) -> tqdm[Any]:
        is_quiet = getattr(self, "verbose", 0) != 1
        return tqdm(desc=stage, total=total, unit=unit, leave=False, disable=is_quiet)

    def _refuse_missing_views(self, present: Array) -> None:
        if not (self._accepts_missing_views or present.all()):
            raise ValueError(
                f"{type(self).__name__} needs every view in every row, but some are missing "
                "(NaN). Drop those rows, or use NCMOD or RCPMOD."
            )

    def _check_presence(self, source: Source) -> None:
        """Raise a ``ValueError`` if too many views are missing to learn from."""
        present = source.present
        self._refuse_missing_views(present)
        for title, count in zip(source.layout.titles, present.sum(axis=0), strict=True):
            if count < 2:
                raise ValueError(
                    f"{title} is missing (NaN) in all but {count} rows, so nothing can be learnt "
                    "about it. Leave it out."
                )
        if present.shape[1] > 1 and present.sum(axis=1).max() < 2:
            raise ValueError(
                "No row has two views, so nothing links them. Add rows with at least two views, "
                "or fit one detector per view."
            )

    def _set_threshold(self) -> None:
        scores = self.decision_scores_
        self._share, self.threshold_ = choose_threshold(scores, self.contamination)
        self.labels_ = (scores > self.threshold_).astype(int)
        self._classes = 2
        self._mu = float(scores.mean())
        self._sigma = float(scores.std())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters. PyOD's own method edits the warning filters, without a lock."""
        return BaseEstimator.get_params(self, deep)

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A new name for a fitted detector's encoder says where that has moved."""
        super().set_params(**params)
        if self.__sklearn_is_fitted__() and self._layout.named_encoders:
            self._layout = reading.with_moved_encoders(self._layout, self._input_spec().encoders)
        return self

    def _fitted_state(self) -> dict[str, Any]:
        """Return the attributes that ``fit`` has set."""
        return {
            name: value
            for name, value in vars(self).items()
            if name in _STORED_KEYS or (name.endswith("_") and not name.startswith("_"))
        }

    def _settings(self) -> dict[str, Any]:
        """The parameters, and whatever else a subclass or the user has set."""
        others = {*self._fitted_state(), *_CACHES}
        return {name: value for name, value in vars(self).items() if name not in others}

    def _forget(self) -> None:
        for name in self._fitted_state():
            del self.__dict__[name]
        self._drop_caches()

    def _drop_caches(self) -> None:
        for name in _CACHES:
            self.__dict__.pop(name, None)

    @property
    def _is_small(self) -> bool:
        """Whether it is quickly tried in the ways that few users need, such as ``explain``."""
        return len(self.decision_scores_) <= _SMALL_ROWS

    def _shown_encoders(self) -> set[str]:
        """The names and folders of pretrained models that its parameters show."""
        return set()

    def _for_rehearsal(self) -> Self:
        """Return a copy of a fitted detector that fetches nothing and takes no GPU."""
        twin = copy.copy(self)
        twin._layout = without_encoders(self._layout)
        return twin

    def _rehearse(self) -> None:
        """Do once what a user would, and raise any ``Exception`` if that fails or gives NaN."""
        self.get_params()
        if any(callable(getattr(type(self), name, None)) for name in vars(self)):
            raise ValueError("An attribute hides a method.")
        if not self._fitted_state():
            return
        layout = self._layout
        if self.n_features_in_ != layout.n_features or self.view_names_ != layout.names:
            raise ValueError("The attributes are not those of the layout.")
        columns = np.concatenate(layout.columns)
        if (
            columns.dtype.kind not in "iu"
            or columns.max() >= layout.n_features
            or not self.column_types_
        ):
            raise ValueError("The views are not among the columns.")
        X = made_up_rows(layout, has_gaps=self._accepts_missing_views and self._is_small)
        answers = self._for_rehearsal()._answers(X)
        answers += [np.column_stack([self.decision_scores_, self.labels_])]
        answers += [float(each) for each in (self.threshold_, self._mu, self._sigma, self._share)]
        if not all(np.isfinite(each).all() for each in answers):
            raise ValueError("An answer is not finite.")

    def _answers(self, X: Any) -> list[Any]:
        """Return the numbers that each way of using the detector gives for ``X``."""
        scores = self.decision_function(X)
        judge = ScoreJudge(self, self._share)
        return [scores, judge.predict_proba(scores, "unify"), judge.predict_confidence(scores)]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_sigma")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._accepts_missing_views
        return tags

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        path = classes.public_path(type(self))
        if path:
            return classes._new_detector, (path,), self.__getstate__()
        return super().__reduce_ex__(protocol)

    def __getstate__(self) -> dict[str, Any]:
        fitted = self._fitted_state()
        settings = self._settings()
        for name in {"views", "column_types", *self._get_param_names()} & set(settings):
            settings[name] = copying.plain(settings[name])
        if self.__sklearn_is_fitted__():
            if "views" in settings:
                settings["views"] = copying.without_callables(settings["views"], self._layout)
            fitted |= self._deferred_state()
        return records.pack(settings, {_STORED_KEYS.get(k, k): v for k, v in fitted.items()})

    def _deferred_state(self) -> dict[str, Any]:
        """Return what ``fit`` leaves to be learnt on first use. A stored model holds it too."""
        return {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        params, fitted = records.unpack(state, self._family)
        names = {key: name for name, key in _STORED_KEYS.items()}
        self.__dict__.update(params, **{names.get(key, key): v for key, v in fitted.items()})
        self._drop_caches()

    def __copy__(self) -> Self:
        result = object.__new__(type(self))
        result.__dict__.update(vars(self))
        return result

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Unlike a stored model, a copy keeps its parameters as they were given."""
        result = memo[id(self)] = object.__new__(type(self))
        result.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        result.__dict__.update(copy.deepcopy(self._settings(), memo))
        return result
