"""What NCMOD and RCPMOD share.

Modules that need torch are imported on first use, so that registering with PyOD stays light.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np

from .._data.reading import Source
from .._data.views import Array, Views
from .._explain.explanation import Explanation
from .._parameters import check_count
from .._preprocessing.scaling import Preprocessing
from .base import MultiViewDetector

if TYPE_CHECKING:
    import torch

    from .._nn.training import Objective, Trainee
    from .._scoring.model import Model, Scorer

ScoreParts: TypeAlias = Mapping[str, float] | Sequence[str] | None


class NeuralDetector(MultiViewDetector):
    """A subclass supplies the objective, the default score parts and its length of training."""

    _default_parts: ClassVar[Mapping[str, float]]
    _default_steps: ClassVar[int]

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
    max_samples: int | None
    score_parts: ScoreParts
    score_fusion: str
    device: str | torch.device | None
    random_state: int | np.random.RandomState | None
    verbose: int
    _model: Model
    _scorer: Scorer

    @abstractmethod
    def _objective(self, trainee: Trainee) -> Objective: ...

    def _transfers_relations(self) -> bool:
        return False

    def explain(self, X: Any, *, n_neighbors: int = 5, n_columns: int = 0) -> Explanation:
        """Say why each row scores as it does: its kind, the view at fault, and the evidence.

        Parameters
        ----------
        X : list, tuple or dict of views, or one matrix
            Training rows or new ones, as for :meth:`decision_function`.
        n_neighbors : int, default=5
            How many similar training rows to name.
        n_columns : int, default=0
            How many of each view's most unexpected columns to name.

        Returns
        -------
        Explanation
        """
        from .._explain.diagnosis import explain

        check_count(n_neighbors, "n_neighbors")
        check_count(n_columns, "n_columns", 0)
        source = self._read(X)
        return explain(self._scorer, source, self.threshold_, n_neighbors, n_columns)

    def _check_parameters(self) -> None:
        from .._scoring.fitting import check_parameters

        super()._check_parameters()
        check_parameters(self)

    def _fit(self, source: Source) -> Array:
        from .._scoring.fitting import fit

        self._scorer, losses = fit(self, source)
        self._model, self.history_ = self._scorer.model, {"loss": losses}
        self.n_neighbors_ = self._model.n_neighbors
        return self._score_all(source)

    def _score(self, views: Views) -> Array:
        return self._scorer.contributions(views).sum(axis=1)

    def _was_fitted_on(self, source: Source) -> bool:
        if len(source) != len(self.decision_scores_):
            return False
        rows = self._model.reference_rows[:16]
        return np.allclose(self._score(source.take(rows)), self.decision_scores_[rows], rtol=1e-3)

    def _forget(self) -> None:
        super()._forget()
        self.__dict__.pop("_scorer", None)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self.device is not None:
            state["params"]["device"] = str(self.device)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        from .._device import choose
        from .._scoring.model import Scorer

        super().__setstate__(state)
        if self.__sklearn_is_fitted__():
            self._scorer = Scorer(self._model, choose(self.device, required=False))
