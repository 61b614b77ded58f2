"""An ensemble of multi-view and ordinary PyOD detectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from combo.models import score_comb
from pyod.models.base import BaseDetector
from pyod.models.iforest import IForest
from pyod.models.lof import LOF
from sklearn.base import clone
from typing_extensions import Self

from pyod_ncmod._base.parameters import check_choice, check_count, check_number, make_rng
from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, Matrix
from pyod_ncmod._scores.explaining.explanation import Explanation
from pyod_ncmod._scores.selecting.decisions import Decider, Decisions, InlierCurve, SelectionRule
from pyod_ncmod._views.encoding.donors import join_completed
from pyod_ncmod._views.encoding.encoding import Encoder
from pyod_ncmod._views.encoding.horizons import Horizon
from pyod_ncmod._views.encoding.plain import fit_plain_encoder
from pyod_ncmod._views.reading.frames import as_input, declared_types
from pyod_ncmod._views.reading.reader import InputSpec
from pyod_ncmod._views.reading.source import Source
from pyod_ncmod._views.reading.specs import ViewsSpec, is_auto
from pyod_ncmod._views.reading.tables import UNREAD, ColumnTypes
from pyod_ncmod._views.training_rows import DigestIndex
from pyod_ncmod._views.views import Views, by_pattern, sample_rows, with_holes

from .base import MultiViewDetector
from .deciding import DecidingDetector
from .learning import KeptRows, LearningDetector
from .members import global_seed, warn_if_batch_matters
from .ncmod import NCMOD
from .neural import NeuralDetector

_METHODS = ("average", "maximization", "median", "aom", "moa")
_SAMPLE_ROWS = 1000
_MAX_CELLS = 10**9


@stored("probe rule", "min_probes fence upper_level min_width")
@dataclass(frozen=True)
class _ProbeRule:
    """How the scores of incomplete rows are matched to those of complete ones."""

    min_probes: int = 20
    fence: float = 6.0  # ordinary probes score at most this many MADs above the median
    upper_level: float = 0.9  # the median and this quantile are matched
    min_width: float = 1e-3


@stored(
    "ensemble",
    "method weights n_buckets seed means deviations training_rows donors probes probe_rule "
    "encoder selection",
)
@dataclass(frozen=True)
class EnsembleModel:
    """What an ensemble learns beside its members."""

    method: str
    weights: Array
    n_buckets: int
    seed: int
    means: Array  # of each member's training scores
    deviations: Array
    training_rows: DigestIndex
    donors: Views  # lend their views to incomplete rows
    probes: Views  # show what lacking a view does to a score
    probe_rule: _ProbeRule
    encoder: Encoder | None  # for the members that take only complete numbers
    selection: SelectionRule

    def __post_init__(self) -> None:
        check_choice(self.method, "method", _METHODS)  # a file must not name another function

    def decisions(self, scores: Array, score: Callable[[Views], Array], tail: Any) -> Decider:
        """Return the decisions that follow from the training ``scores``. ``score`` gives others."""
        return Decisions(scores, np.asarray, InlierCurve(), self.selection, tail)

    @cached_property
    def corrections(self) -> dict[bytes, tuple[float, float, float]]:
        """By pattern of views, once it has been met. See ``MultiViewEnsemble._correction``."""
        return {}


class MultiViewEnsemble(LearningDetector):
    """Combine multi-view detectors with ordinary PyOD detectors, through combo.

    Multi-view members get the views, and the others get them side by side as one dense matrix,
    with words and dates encoded, and missing views borrowed from similar rows. Scores are
    standardised with training statistics, so a row scores the same alone and in a batch, unless a
    member's own scores depend on the batch; ``fit`` warns of such members.

    Parameters
    ----------
    base_estimators : list of PyOD detectors, default=None
        The members, which are cloned. ``None`` is ``[NCMOD(), IForest(), LOF()]``.
    views : "auto", int, list, dict or callable, default=None
        Where the views lie in a single matrix, as for :class:`NCMOD`. With ``None``, a single
        matrix reaches every member whole.
    column_types : dict, default=None
        As for :class:`NCMOD`.
    method : {"average", "maximization", "median", "aom", "moa"}, default="average"
        The function of ``combo.models.score_comb`` that joins the scores.
    weights : list of float, default=None
        A weight per member, for ``method="average"``.
    n_buckets : int, default=None
        For "aom" and "moa": the number of groups, which must divide the number of members.
        ``None`` takes the smallest such number above 1.
    contamination : float in (0, 0.5] or PyThresh object, default=0.1
        The share of training rows to label as outliers.
    random_state : int, RandomState or None, default=None
        Seeds the buckets, and every member that has no seed of its own.

    Attributes
    ----------
    estimators_ : list of PyOD detectors
        The fitted members.
    decision_scores_ : ndarray of shape (n_samples,)
        Scores of the training rows; higher is more outlying.
    threshold_ : float
        The score above which a row is an outlier.
    labels_ : ndarray of shape (n_samples,)
        1 for training rows above the threshold, else 0.

    Examples
    --------
    >>> from pyod.models.lof import LOF
    >>> from pyod_ncmod import NCMOD, MultiViewEnsemble
    >>> from pyod_ncmod.datasets import make_multiview
    >>> views, _ = make_multiview(200, random_state=0)
    >>> ensemble = MultiViewEnsemble([NCMOD(), LOF()], weights=[2, 1], random_state=0)
    >>> int(ensemble.fit(views).labels_.sum())
    20
    """

    _family = "ensemble"
    _model: EnsembleModel

    def __init__(
        self,
        base_estimators: Sequence[BaseDetector] | None = None,
        *,
        views: ViewsSpec = None,
        column_types: ColumnTypes = None,
        method: str = "average",
        weights: Sequence[float] | None = None,
        n_buckets: int | None = None,
        contamination: Any = 0.1,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(contamination=contamination)
        self.base_estimators = base_estimators
        self.views = views
        self.column_types = column_types
        self.method = method
        self.weights = weights
        self.n_buckets = n_buckets
        self.random_state = random_state

    def explain(self, X: Any, *, n_neighbors: int = 5, n_columns: int = 0) -> Explanation:
        """Explain rows with the first NCMOD or RCPMOD among the members.

        The arguments are those of :meth:`NCMOD.explain`. Scores, labels and the threshold are the
        ensemble's, as one part named "members".
        """
        source = self._read(X)
        member = self._neural_member("explain")
        rows = as_input(source.take(), self._layout)
        score = DecidingDetector._score_all(self, source)
        result = member.explain(rows, n_neighbors=n_neighbors, n_columns=n_columns)
        result = replace(
            result,
            score=score,
            label=(score > self.threshold_).astype(int),
            threshold=self.threshold_,
            parts={"members": score},
            index=source.index,
            _cells=result._cells and result._cells.valued_from(source),
        )
        return self._with_verdicts(result, source)

    def _neural_member(self, purpose: str) -> NeuralDetector:
        """Return the first NCMOD or RCPMOD among the members, or raise a ``ValueError``."""
        member = next((m for m in self.estimators_ if isinstance(m, NeuralDetector)), None)
        if member is None:
            raise ValueError(f"Only an ensemble with an NCMOD or RCPMOD member can {purpose}.")
        return member

    def _features(self, views: Views) -> Matrix:
        member = self._neural_member("learn")
        return member._features(member._read(as_input(views, self._layout)).take())

    def _kept_rows(self) -> KeptRows:
        return self._neural_member("learn")._kept_rows()

    def _members(self) -> Sequence[BaseDetector]:
        return [NCMOD(), IForest(), LOF()] if self.base_estimators is None else self.base_estimators

    def _input_spec(self) -> InputSpec:
        """Return how the input is read.

        The ensemble keeps rows of its own, so it leaves out what all of its members do.
        """
        first, *others = (getattr(m, "column_types", None) or {} for m in self._members())
        unread = {
            key: kind
            for key, kind in first.items()
            if kind in UNREAD and all(types.get(key) in UNREAD for types in others)
        }
        declared = {**unread, **(self.column_types or {})} if unread else self.column_types
        return InputSpec(self.views, declared)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        members = self._members()
        if not (
            isinstance(members, list | tuple)
            and members
            and all(isinstance(member, BaseDetector) for member in members)
        ):
            raise TypeError("base_estimators must be a list of PyOD detectors, as in [LOF()].")
        for member in members:
            if isinstance(member, MultiViewDetector):
                member._check_parameters()
        check_choice(self.method, "method", _METHODS)
        if self.weights is not None:
            if self.method != "average" or np.shape(self.weights) != (len(members),):
                raise ValueError(f"weights needs method='average' and {len(members)} numbers.")
            for weight in self.weights:
                check_number(weight, "each of weights")
            if not any(self.weights):
                raise ValueError("weights are all zero. Make at least one positive.")
        if self.method in ("aom", "moa"):
            check_count(self._n_buckets(), "n_buckets", 2)
            if len(members) % self._n_buckets():
                raise ValueError(f"n_buckets must divide the number of members, {len(members)}.")

    def _n_buckets(self) -> int:
        count = len(self._members())
        divisors = [divisor for divisor in range(2, count) if count % divisor == 0]
        return min(divisors, default=count) if self.n_buckets is None else self.n_buckets

    def _fit(self, source: Source) -> Array:
        if len(source) * sum(source.layout.widths) > _MAX_CELLS:
            raise ValueError(
                f"MultiViewEnsemble joins the views densely, up to {_MAX_CELLS:,} cells. Fit it "
                "on fewer rows or columns, or use NCMOD alone."
            )
        rng = make_rng(self.random_state)
        views = source.take()
        rows = sample_rows(views.present, 2 * _SAMPLE_ROWS, rng)
        # A probe must not borrow from itself.
        lends = sample_rows(views.present[rows], len(rows) // 2, rng)
        donors = views[rows[lends]]
        probes = views[np.delete(rows, lends)]
        types = source.layout.types or []
        encoder = fit_plain_encoder(views[rows], types, Horizon.fit([views], types))
        self.estimators_ = [self._prepared_clone(member, rng) for member in self._members()]
        seed = int(rng.randint(2**31 - 1))
        for member, X in zip(self.estimators_, self._inputs(views, donors, encoder), strict=True):
            if isinstance(member, MultiViewDetector):
                member.fit(X)
                continue
            with global_seed(seed):
                member.fit(X)
                warn_if_batch_matters(member, X)
        scores = self._training_scores()
        self._model = EnsembleModel(
            method=self.method,
            weights=np.array(
                [self.weights if self.weights is not None else [1] * scores.shape[1]], float
            ),
            n_buckets=self._n_buckets(),
            seed=seed,
            means=scores.mean(axis=0),
            deviations=np.where(scores.std(axis=0) > 0, scores.std(axis=0), 1),
            training_rows=DigestIndex.of(views),
            donors=donors,
            probes=probes,
            probe_rule=_ProbeRule(),
            encoder=encoder,
            selection=SelectionRule(),
        )
        return self._score(views)

    def _score(self, views: Views) -> Array:
        scores = self._combined(views)
        for pattern, rows in by_pattern(views.present):
            if not pattern.all():
                key = pattern.tobytes()
                if key not in self._model.corrections:
                    self._model.corrections[key] = self._correction(pattern)
                source, target, stretch = self._model.corrections[key]
                scores[rows] = target + (scores[rows] - source) * stretch
        return scores

    def _make_decisions(self) -> Decider:
        return self._model.decisions(self.decision_scores_, self._score, self._tail)

    def _deferred_state(self) -> dict[str, Any]:
        """Other members may be unable to score decoys, and must still be stored."""
        return super()._deferred_state() if all(map(_reads_tables, self.estimators_)) else {}

    def _scores_with_only(self, pattern: Array) -> tuple[Array, Array]:
        probes = self._model.probes
        probes = probes[np.flatnonzero(probes.present[:, pattern].all(axis=1))]
        if not len(probes):
            return np.empty(0), np.empty(0)
        return self._score(probes), self._score(probes.only(pattern))

    def _shown_encoders(self) -> set[str]:
        members = [m for m in self.base_estimators or [] if isinstance(m, MultiViewDetector)]
        return {name for member in members for name in member._shown_encoders()}

    def _for_rehearsal(self) -> Self:
        twin = super()._for_rehearsal()
        twin.estimators_ = [member._for_rehearsal() for member in self.estimators_]
        return twin

    def _answers(self, X: Any) -> list[Any]:
        for member in self.estimators_:
            member._rehearse()
        model = self._model
        self._inputs(model.donors, model.donors, model.encoder)
        of_known = [self._score(rows) for rows in (model.donors, model.probes) if len(rows)]
        # Other members may be unable to score new rows.
        return of_known + (super()._answers(X) if all(map(_reads_tables, self.estimators_)) else [])

    def _check_new_rows_compare(self) -> None:
        for member in self.estimators_:
            if isinstance(member, DecidingDetector):
                member._check_new_rows_compare()

    def _prepared_clone(self, member: BaseDetector, rng: np.random.RandomState) -> BaseDetector:
        seed = int(rng.randint(2**31 - 1))
        with global_seed(seed):
            member = clone(member)
        if member.get_params().get("random_state", 0) is None:
            member.set_params(random_state=seed)
        if _reads_tables(member):
            member.column_types = member.column_types or declared_types(self._layout)
            if member.views is None and is_auto(self.views):
                member.views = "auto"
        return member

    def _inputs(self, views: Views, donors: Views, encoder: Encoder | None) -> list[Any]:
        """Return the rows in the form that each member takes."""
        layout = self._layout
        numbers = encoder.encode(views).features if encoder else views
        if encoder and not views.present.all():
            donors = encoder.encode(donors).features
        joined = join_completed(numbers, donors)
        apart: Any = joined if layout.automatic else with_holes(numbers)
        if layout.keys:
            apart = dict(zip(layout.keys, apart, strict=True))
        needs_tables = encoder and any(map(_reads_tables, self.estimators_))
        tables = as_input(views, layout) if needs_tables else apart
        return [
            tables if _reads_tables(m) else apart if isinstance(m, MultiViewDetector) else joined
            for m in self.estimators_
        ]

    def _training_scores(self) -> Array:
        return self._finite([member.decision_scores_ for member in self.estimators_])

    def _finite(self, scores: list[Array]) -> Array:
        for member, values in zip(self.estimators_, scores, strict=True):
            if not np.isfinite(values).all():
                name = type(member).__name__
                raise ValueError(f"{name} gave NaN or infinite scores on this data. Remove it.")
        return np.column_stack(scores)

    def _combined(self, views: Views) -> Array:
        model = self._model
        # Asked again about a training row, LOF and KNN would count it as its own neighbour.
        rows = model.training_rows.find(views)
        is_new = rows < 0
        scores = np.column_stack([member.decision_scores_[rows] for member in self.estimators_])
        scores = scores.astype(float)
        if is_new.any():
            inputs = self._inputs(views[is_new], model.donors, model.encoder)
            pairs = zip(self.estimators_, inputs, strict=True)
            scores[is_new] = self._finite([member.decision_function(X) for member, X in pairs])
        scores = (scores - model.means) / model.deviations
        combine = getattr(score_comb, model.method)
        if model.method in ("aom", "moa"):
            return combine(scores, model.n_buckets, random_state=model.seed)
        return combine(scores, model.weights) if model.method == "average" else combine(scores)

    def _correction(self, pattern: Array) -> tuple[float, float, float]:
        """Return the middle score of ordinary probes without and with the views that ``pattern``
        lacks, and the stretch from the one to the other.
        """
        probes = self._model.probes
        rule = self._model.probe_rule
        has_them = probes.present[:, pattern].all(1)
        has_more = probes.present[:, ~pattern].any(1)
        probes = probes[np.flatnonzero(has_them & has_more)]
        if len(probes) < rule.min_probes:
            return 0, 0, 1
        whole = self._combined(probes)
        hidden = self._combined(probes.only(pattern))
        middle = np.median(whole)
        is_ordinary = whole <= middle + rule.fence * np.median(np.abs(whole - middle))
        (low, high), (source_low, source_high) = (
            np.quantile(values[is_ordinary], [0.5, rule.upper_level]) for values in (whole, hidden)
        )
        stretch = (high - low + rule.min_width) / (source_high - source_low + rule.min_width)
        return source_low, low, stretch


def _reads_tables(member: BaseDetector) -> bool:
    return isinstance(member, NeuralDetector | MultiViewEnsemble)
