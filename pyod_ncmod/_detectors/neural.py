"""What NCMOD and RCPMOD share.

Modules that need torch are imported on first use, so that registering with PyOD stays light.
"""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

import numpy as np
from sklearn.utils.validation import check_is_fitted
from typing_extensions import Self

from pyod_ncmod._base.parameters import (
    check_choice,
    check_count,
    check_number,
    check_positive,
    make_rng,
)
from pyod_ncmod._math.arrays import Array, Matrix
from pyod_ncmod._scores.explaining.diagnosis import PARTS, DiagnosisRule
from pyod_ncmod._scores.explaining.explanation import Explanation
from pyod_ncmod._scores.selecting.decisions import Decider
from pyod_ncmod._views.encoding.scaling import Preprocessing, Scaler
from pyod_ncmod._views.plan import Plan
from pyod_ncmod._views.reading.embeddings import EncoderOptions, Encoders, check_encoders
from pyod_ncmod._views.reading.reader import MIN_ROWS, InputSpec
from pyod_ncmod._views.reading.source import Source
from pyod_ncmod._views.views import Views, join_sparsely, sample_rows

from .learning import KeptRows, LearningDetector

if TYPE_CHECKING:
    import torch

    from pyod_ncmod._networks.folds import Folds
    from pyod_ncmod._networks.training import Objective, TrainingState
    from pyod_ncmod._scores.combining.model import BaseModel, BaseScorer
    from pyod_ncmod._scores.explaining.explainer import Explainer
    from pyod_ncmod._scores.reference import Reference

_BRIEF_ROWS = 1152  # by default the networks learn from so many: six batches for each of 3 folds
_TOP_ROWS = 4096  # at most are kept beside the reference rows
_REHEARSED_ROWS = 64  # of the reference, when a file is opened
# Beyond this many pairs of a row and a reference row, each row is compared with fewer.
_COMPARISONS = 2**26
_FEWEST_COMPARED = 512
_FIRST_ROWS = 4096
_MOST_ROWS = 32_768

ScoreParts: TypeAlias = Mapping[str, float] | Sequence[str] | None
MaxSamples: TypeAlias = int | Literal["auto"] | None


def _cpu_as_default() -> AbstractContextManager[Any]:
    from pyod_ncmod._math.device import cpu_as_default

    return cpu_as_default()


def _threads_for(source: Source) -> AbstractContextManager[None]:
    from pyod_ncmod._math.device import threads_for

    return threads_for(len(source) * source.layout.n_features)


class NeuralDetector(LearningDetector):
    """The base of NCMOD and RCPMOD.

    A subclass supplies the objective, its networks' score part, and the length of training.
    """

    _family = "neural"
    _network_part: ClassVar[str]

    task: str = "auto"  # RCPMOD has no parameters for this and the next
    label: Any = None
    encoders: Encoders = None
    n_neighbors: int
    preprocessing: Preprocessing
    n_components: int | None
    hidden_neuron_list: Sequence[int]
    hidden_activation_name: str
    output_activation_name: str
    dropout_rate: float
    reconstruction_weight: float
    temperature: float
    lr: float
    weight_decay: float
    epoch_num: int | None
    n_rounds: int
    batch_size: int
    trim: float
    n_folds: int
    max_samples: MaxSamples
    score_parts: ScoreParts
    score_fusion: str
    device: str | torch.device | None
    random_state: int | np.random.RandomState | None
    verbose: int
    _model: BaseModel
    _diagnosis_rule: DiagnosisRule
    _top_rows: KeptRows | None = None

    @abstractmethod
    def _objective(self, state: TrainingState) -> Objective: ...

    @abstractmethod
    def _default_length(self) -> tuple[int, int]:
        """Return the least number of epochs, and of steps, for ``epoch_num=None``."""

    def _transfers_relations(self) -> bool:
        return False

    @property
    def plan_(self) -> Plan:
        """What each view was taken for, which score parts run, and why. Print it to read it."""
        return self._model.plan

    @property
    def reference_rows_(self) -> Array:
        """The positions of the training rows that the model keeps, and compares others with."""
        return self._model.reference_rows

    @property
    def feature_importances_(self) -> Array:
        """How much each column of the one-matrix form sets the training outliers apart.

        The shares add up to 1, or are all 0 if no row is an outlier.
        """
        from pyod_ncmod._scores.explaining.importances import column_importances

        check_is_fitted(self)
        excess = self.decision_scores_[self.reference_rows_] - self.threshold_
        return column_importances(self._scorer.measurer.reference, self._layout, excess)

    def explain(
        self, X: Any, *, n_neighbors: int = 5, n_columns: int = 0, diagnose: bool = True
    ) -> Explanation:
        """Say why each row scores as it does: its kind, the view at fault, and the evidence.

        Parameters
        ----------
        X : list, tuple or dict of views, or one matrix
            Training rows or new ones, as for :meth:`decision_function`.
        n_neighbors : int, default=5
            How many similar training rows to name.
        n_columns : int, default=0
            How many of each view's most unexpected columns to name.
        diagnose : bool, default=True
            ``False`` is much faster, and enough for scores, cells and neighbours. It skips most of
            the evidence for the kind of outlier and the view at fault, which then mean little.

        Returns
        -------
        Explanation
        """
        from pyod_ncmod._scores.explaining.explainer import Explainer

        check_count(n_neighbors, "n_neighbors")
        check_count(n_columns, "n_columns", 0)
        source = self._read(X)
        if diagnose:
            explainer = self._explainer
        else:
            explainer = Explainer(self._scorer, self._diagnosis_rule, parts=())
        with _cpu_as_default():
            explanation = explainer.explain(source, self.threshold_, n_neighbors, n_columns)
        return self._with_verdicts(explanation, source)

    def find_partners(self, X: Any, rows: Array) -> Array:
        """Return what :meth:`Explanation.partners` does for some rows, without explaining any.

        Parameters
        ----------
        X : list, tuple or dict of views, or one matrix
            The rows among which partners are sought.
        rows : ndarray of int
            The positions in ``X`` of the rows that need one.

        Returns
        -------
        ndarray of shape (len(rows),)
            Positions in ``X``, or -1 where no row fits clearly better.
        """
        source = self._read(X)
        partners = self._explainer.partners(source)
        return partners.find(rows) if partners else np.full(len(rows), -1)

    def fit_decisions(self, scores: Array) -> Decider:
        """Return a rule like ``decisions_``, but fitted to other scores than the training rows'.

        Parameters
        ----------
        scores : ndarray of shape (n_samples,)
            Of rows that are mostly inliers, such as those of groups that were held out.
        """
        check_is_fitted(self)
        with _cpu_as_default():
            return self._scorer.decisions(scores)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, which take effect at ``fit``.

        ``device``, ``verbose`` and the new name of an encoder that has moved do so at once.
        """
        super().set_params(**params)
        if "device" in params and "_scorer" in vars(self):
            from pyod_ncmod._math.device import choose

            if self._scorer.measurer.reference.device != choose(self.device, required=False):
                self._drop_caches()
        return self

    def _check_parameters(self) -> None:
        from pyod_ncmod._math.device import choose
        from pyod_ncmod._networks.networks import ACTIVATIONS
        from pyod_ncmod._scores.combining.fusion import METHODS

        super()._check_parameters()
        for name in ("n_neighbors", "n_rounds", "n_folds"):
            check_count(getattr(self, name), name)
        check_count(self.batch_size, "batch_size", 2)
        for name, least in (("n_components", 1), ("epoch_num", 0)):
            if getattr(self, name) is not None:
                check_count(getattr(self, name), name, least)
        if self.max_samples not in (None, "auto"):
            check_count(self.max_samples, "max_samples", MIN_ROWS)
        if np.ndim(self.hidden_neuron_list) != 1 or len(self.hidden_neuron_list) == 0:
            raise ValueError("hidden_neuron_list must list the encoder's widths, as in [128, 32].")
        for width in self.hidden_neuron_list:
            check_count(width, "each width in hidden_neuron_list")
        for name in ("lr", "temperature"):
            check_positive(getattr(self, name), name)
        for name in ("weight_decay", "reconstruction_weight"):
            check_number(getattr(self, name), name)
        for name in ("dropout_rate", "trim"):
            check_number(getattr(self, name), name, 0, 1)
        for name in ("hidden_activation_name", "output_activation_name"):
            check_choice(getattr(self, name), name, ACTIVATIONS)
        check_choice(self.preprocessing, "preprocessing", (True, False, "minmax"))
        check_choice(self.score_fusion, "score_fusion", METHODS)
        check_choice(self.verbose, "verbose", (0, 1, 2))
        check_encoders(self.encoders)
        if self.score_parts is not None:
            self._given_weights()
        choose(self.device)

    def _given_weights(self) -> dict[str, float]:
        """Return ``score_parts``, checked, as a dict of weights."""
        from pyod_ncmod._scores.registry import check_part, part_families

        known = tuple(part_families())
        parts = self.score_parts
        if not isinstance(parts, Mapping | list | tuple) or not parts:
            raise ValueError(f"score_parts must be a list, or a dict of weights, from {known}.")
        weights = dict(parts) if isinstance(parts, Mapping) else dict.fromkeys(parts, 1.0)
        for name, weight in weights.items():
            check_part(name)
            check_positive(weight, f"score_parts[{name!r}]")
        return {name: float(weight) for name, weight in weights.items()}

    def _input_spec(self) -> InputSpec:
        from pyod_ncmod._scores.registry import compares_views, needs_networks

        asked = self.score_parts or ()
        needs_two_views = self.task in ("join", "pairs")
        needs_two_views |= any(compares_views(name) or needs_networks(name) for name in asked)
        return InputSpec(self.views, self.column_types, self.label, self.encoders, needs_two_views)

    def _encoder_options(self) -> EncoderOptions:
        from pyod_ncmod._math.device import choose

        device = str(choose(self.device, required=False)) if self.encoders else None
        return EncoderOptions(device, self.verbose == 1)

    def _sample(
        self, source: Source, rng: np.random.RandomState, device: torch.device
    ) -> tuple[Plan, Array, list[Scaler], Reference]:
        """Draw the reference rows. By default their number doubles while that finds new groups."""
        from pyod_ncmod._scores.combining.planning import make_plan
        from pyod_ncmod._scores.combining.preparing import fit_reference
        from pyod_ncmod._scores.disagreement.neighbors import lacks_groups
        from pyod_ncmod._views.encoding.horizons import Horizon

        grows = self.max_samples == "auto"
        limit = _FIRST_ROWS if isinstance(self.max_samples, str) else self.max_samples
        may_shift = self.n_components is not None  # the networks then centre their input anyway
        given = None if self.score_parts is None else self._given_weights()
        layout = source.layout
        plan = None
        horizon = None
        if source.expects_later_dates:
            horizon = Horizon.fit((views for _, views in source.chunks()), layout.types or [])
        while True:
            rows = sample_rows(source.present, limit, rng)
            self._check_memory(source, len(rows), device)
            sample = source.take(rows)
            plan = plan or make_plan(
                sample, layout, self.task, self.label, self._network_part, given
            )
            scalers, reference = fit_reference(
                sample, layout, plan, self.preprocessing, device, horizon, may_shift=may_shift
            )
            if not (grows and len(rows) < min(len(source), _MOST_ROWS) and lacks_groups(reference)):
                return plan, rows, scalers, reference
            limit = min(2 * len(rows), _MOST_ROWS)

    def _fit(self, source: Source) -> Array:
        with _cpu_as_default(), _threads_for(source):
            self._fit_model(source)
        scores = self._score_all(source)
        # Verdicts must be able to move the rows that an analyst sees, whether sampled or not.
        others = np.setdiff1d(np.arange(len(scores)), self.reference_rows_)
        n_kept = min(len(self.reference_rows_), _TOP_ROWS)
        highest = np.sort(others[np.argsort(-scores[others], kind="stable")[:n_kept]])
        if len(highest):
            self._top_rows = KeptRows(highest, self._features(source.take(highest)))
        return scores

    def _features(self, views: Views) -> Matrix:
        with _cpu_as_default():
            return join_sparsely(self._scorer.prepare(views).views)

    def _kept_rows(self) -> KeptRows:
        sampled = KeptRows(self.reference_rows_, join_sparsely(self._model.reference))
        return sampled.followed_by(self._top_rows) if self._top_rows else sampled

    def _score_all(self, source: Source) -> Array:
        with _threads_for(source):
            return super()._score_all(source)

    def _fit_model(self, source: Source) -> None:
        """Encode the reference rows, train the networks, and fit the score."""
        from pyod_ncmod._math.device import choose
        from pyod_ncmod._scores.combining.fitting import fit_model
        from pyod_ncmod._scores.family import FitContext
        from pyod_ncmod._scores.registry import needs_networks

        device = choose(self.device)
        rng = make_rng(self.random_state)
        with self._progress("Encoding", 1, "stage") as bar:
            plan, rows, scalers, reference = self._sample(source, rng, device)
            bar.update()
        seed = int(rng.randint(2**31 - 1))
        folds = None
        losses = list[float]()
        if any(map(needs_networks, plan.weights)):
            is_brief = self.epoch_num is None and self.score_parts is None
            taught = reference.views[:_BRIEF_ROWS] if is_brief else reference.views
            folds, losses = self._train(taught, seed, device)
        self.history_ = {"loss": losses}
        self.n_neighbors_ = int(min(self.n_neighbors, len(rows) - 1))
        budget = max(_COMPARISONS // len(source), _FEWEST_COMPARED)
        context = FitContext(
            plan,
            scalers,
            folds,
            self.n_neighbors_,
            float(self.temperature),
            self._transfers_relations(),
            seed,
            verbose=self.verbose == 1,
            uses_all_rows=self.max_samples != "auto",
            n_compared=budget if self.max_samples == "auto" and budget < len(rows) else None,
        )
        self._diagnosis_rule = DiagnosisRule()
        explained = [name for name in PARTS if folds or not needs_networks(name)]
        self._scorer = fit_model(reference, rows, context, self.score_fusion, explained)
        self._model = self._scorer.model

    def _train(
        self, reference: Views, seed: int, device: torch.device
    ) -> tuple[Folds, list[float]]:
        """Return the trained networks, and the loss of each epoch."""
        import torch

        from pyod_ncmod._networks.folds import Folds, prepare
        from pyod_ncmod._networks.training import Schedule, train

        epochs, steps = self._default_length() if self.epoch_num is None else (self.epoch_num, 0)
        schedule = Schedule(
            epochs,
            self.n_rounds,
            self.batch_size,
            self.lr,
            self.weight_decay,
            self.trim,
            self.verbose,
            steps,
        )
        with torch.inference_mode(False), torch.enable_grad():
            projections, state = prepare(
                reference,
                n_folds=self.n_folds,
                n_components=self.n_components,
                hidden=[int(width) for width in self.hidden_neuron_list],
                activations=(self.hidden_activation_name, self.output_activation_name),
                dropout_rate=float(self.dropout_rate),
                seed=seed,
                device=device,
            )
            losses = train(state, self._objective(state), schedule)
        return Folds.freeze(projections, state.networks), losses

    def _check_memory(self, source: Source, n_rows: int, device: torch.device) -> None:
        """Raise a ``ValueError`` if a fit with so many reference rows would not fit the device."""
        from pyod_ncmod._math.device import check_memory
        from pyod_ncmod._scores.disagreement.subsamples import SubsamplesState

        widths = [source.layout.encoded_width(view) for view in range(len(source.layout.widths))]
        width = min(max(widths), self.n_components or max(widths))
        layers = np.array([width, *self.hidden_neuron_list], float)
        subsample = min(n_rows, SubsamplesState.max_rows)
        networks = 32 * layers[:-1] @ layers[1:] + 12 * n_rows * layers.sum()
        check_memory(
            self.n_folds
            * (len(widths) * networks + 8 * width * sum(widths) * (width < max(widths)))
            + 8 * n_rows * sum(subsample + 4 * min(subsample, columns) for columns in widths)
            + 40 * source.cells_per_row * n_rows,
            device,
            "Lower max_samples, n_components or hidden_neuron_list, or use fewer views.",
        )

    @cached_property
    def _scorer(self) -> BaseScorer:
        """The scorer. A stored model is put on its device when it is first used."""
        from pyod_ncmod._math.device import choose

        with _cpu_as_default():
            return self._model.scorer(choose(self.device, required=False))

    @cached_property
    def _explainer(self) -> Explainer:
        from pyod_ncmod._scores.explaining.explainer import Explainer

        return Explainer(self._scorer, self._diagnosis_rule)

    def _shown_encoders(self) -> set[str]:
        given = self.encoders.values() if isinstance(self.encoders, Mapping) else []
        return {os.fspath(name) for name in given if isinstance(name, str | os.PathLike)}

    def _for_rehearsal(self) -> Self:
        import torch

        if self.device == "cpu" or (self.device is None and not torch.cuda.is_available()):
            self._explainer  # noqa: B018 - the two share what it caches, which is so made only once
        return super()._for_rehearsal().set_params(device="cpu", verbose=0)

    def _answers(self, X: Any) -> list[Any]:
        answers = super()._answers(X)
        if self._is_small:
            explanation = self.explain(X, n_columns=1)
            answers.append(explanation.score)
            if explanation.judged_columns:
                explanation.cells()
        known = self._scorer.measurer.reference.rows[:_REHEARSED_ROWS]
        with _cpu_as_default():
            of_known = self._scorer.contributions(known)
        positions = self.labels_[self._model.reference_rows]
        return [*answers, of_known, positions]

    def _score(self, views: Views) -> Array:
        with _cpu_as_default():
            return self._scorer.contributions(self._scorer.prepare(views)).sum(axis=1)

    def _make_decisions(self) -> Decider:
        with _cpu_as_default():
            return self._scorer.decisions(self.decision_scores_, self._tail)

    def _deferred_state(self) -> dict[str, Any]:
        with _cpu_as_default():
            return super()._deferred_state() | {"_model": self._scorer.complete_model()}

    def _patterns(self, present: Array) -> Iterator[tuple[Array, Array]]:
        return self._scorer.calibrator.groups(present)

    def _scores_with_only(self, pattern: Array) -> tuple[Array, Array]:
        calibrator = self._scorer.calibrator
        rows, parts = calibrator.hide_views(pattern)
        whole = self.decision_scores_[self._model.reference_rows[rows]]
        return whole, calibrator[pattern].contributions(parts).sum(axis=1)

    def _check_new_rows_compare(self) -> None:
        codes = self._model.families.get("codes")
        if codes and len(codes.folds) == 1:
            raise ValueError(
                "With n_folds=1 the networks have seen the training rows, which then score lower "
                "than new ones. Fit with n_folds=3 to get p-values, or to select among new rows."
            )

    def _was_fitted_on(self, source: Source) -> bool:
        """Whether the reference rows lie in ``source`` where they lay at ``fit``."""
        if len(source) != len(self.decision_scores_):
            return False
        reference = self._scorer.measurer.reference
        found = self._scorer.prepare(source.take(self._model.reference_rows))
        return np.array_equal(found.self_index, reference.first_copies)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self.device is not None:
            state["params"]["device"] = str(self.device)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        from pyod_ncmod._scores.combining import model as model

        super().__setstate__(state)
