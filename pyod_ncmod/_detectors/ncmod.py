"""The NCMOD detector."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from typing_extensions import Self

from pyod_ncmod._base.parameters import check_choice, check_number, check_positive
from pyod_ncmod._views.encoding.scaling import Preprocessing
from pyod_ncmod._views.plan import TASKS
from pyod_ncmod._views.reading.embeddings import Encoders
from pyod_ncmod._views.reading.specs import ViewsSpec
from pyod_ncmod._views.reading.tables import ColumnTypes

from .neural import MaxSamples, NeuralDetector, ScoreParts

if TYPE_CHECKING:
    import torch

    from pyod_ncmod._networks.training import Objective, TrainingState

# The paper prints no architecture or schedule, so both presets take the released program's.
_RELEASED = {
    "preprocessing": "minmax",
    "n_components": None,
    "hidden_neuron_list": (128, 32),
    "hidden_activation_name": "tanh",
    "output_activation_name": "sigmoid",
    "dropout_rate": 0.0,
    "lr": 1e-4,
    "weight_decay": 1e-6,
    "epoch_num": 160,
    "n_rounds": 10,
    "batch_size": 20,
    "trim": 0.0,
    "n_folds": 1,
    "score_fusion": "sum",
}


class NCMOD(NeuralDetector):
    """Find rows that are odd in themselves, or whose views disagree.

    An autoencoder per view learns codes that agree along a consensus neighbour graph. A row's
    score combines three kinds of evidence: the row lies far from the others, its views disagree,
    or a cell does not fit its row. Views may be tables of any types, with blanks, or be missing.

    Parameters
    ----------
    contamination : float in (0, 0.5] or PyThresh object, default=0.1
        The share of training rows to label as outliers. It does not affect the scores.
    task : {"auto", "rows", "cells", "labels", "join", "pairs"}, default="auto"
        What to look for: odd rows, wrong cells, wrong labels, views that were joined wrongly, or
        pairs of records that do not describe the same thing. "auto" and "rows" use all the
        evidence. Any other task uses only that of its own fault, and so is faster and raises fewer
        false alarms.
    label : str or int, default=None
        The view or column that holds the labels. It implies ``task="labels"``.
    views : "auto", int, list, dict or callable, default=None
        Where the views lie in a single table: a slice, a list of column indices or names, or a
        selector per view; a dict from view name to one of those; a list of widths; or a number
        of equal blocks. "auto" finds groups of related columns. ``None`` keeps the table as one
        view, or takes its halves if ``task`` or ``score_parts`` needs two views or the networks.
    column_types : dict, default=None
        How to read some columns, by name or position: "number", "boolean", "date", "time",
        "duration", "category" or "text", or "ignored", "id" or "constant" to leave one out. The
        others are inferred.
    encoders : dict, default=None
        The views that are embeddings, by name or position; in one table without ``views``, the
        columns. Each maps to the name or folder of a model for texts or images, a function, an
        object with ``encode`` or ``transform``, or "precomputed". Numbers are taken for an
        embedding only if this says so. See :doc:`/texts`.
    n_neighbors : int, default=8
        Neighbours per row in the consensus graph (k).
    alpha : float, default=1.0
        The weight of the consensus loss.
    consensus_loss : {"contrastive", "affinity", "ratio"}, default="contrastive"
        "affinity" is the paper's Equation 5, and "ratio" the authors' program.
    bandwidth : float, default=1.0
        Of the "affinity" loss (delta).
    temperature : float, default=0.5
        Of the "contrastive" loss.
    reconstruction_weight : float, default=1.0
        The weight of the reconstruction loss.
    preprocessing : bool or "minmax", default=True
        ``True`` frees each view from its units. ``False`` keeps the ratios between a view's
        columns. "minmax" maps each view as a whole onto [0, 1].
    n_components : int or None, default=64
        The networks read each view centred, and compressed by SVD to at most this many
        columns. With ``None`` they read it as it is.
    hidden_neuron_list : list of int, default=(128, 32)
        The encoder's layers, ending with the code. The decoder mirrors them.
    hidden_activation_name, output_activation_name : str, default="relu" and "identity"
        Also "tanh", "sigmoid", "elu", "gelu", "leaky_relu" or "softplus".
    dropout_rate : float, default=0.1
        The share of inputs that training sets to zero.
    lr, weight_decay : float, default=0.01 and 0.0
        Of Adam.
    epoch_num : int or None, default=None
        ``None`` trains for ``n_rounds + 1`` epochs, and for more if they make under 24 steps.
    n_rounds : int, default=3
        The epochs fall into this many rounds. Neighbours are searched between them.
    batch_size : int, default=128
    trim : float, default=0.3
        The share of each batch, those rows with the highest loss, that counts only a third.
    n_folds : int, default=3
        Each training row is scored by networks that were trained on the other folds. With 1,
        training rows score lower than new ones.
    max_samples : int, "auto" or None, default="auto"
        The model learns from, and stores, this many random rows. "auto" takes 4,096, and doubles
        that up to 32,768 while more rows bring in new groups. ``None`` takes all.
    score_parts : list of str, dict of weights, or None, default=None
        The evidence that makes up the score; :doc:`/methods` lists the parts. ``None`` takes the
        default parts that the data can have, which ``plan_`` then lists.
    score_fusion : {"calibrated", "sum", "minmax"}, default="calibrated"
        How the parts are joined. Only "calibrated" treats incomplete rows fairly.
    device : str, torch.device or None, default=None
        "cpu", "cuda" or "mps". ``None`` takes a CUDA GPU if one works, and else the CPU.
    random_state : int, RandomState or None, default=None
    verbose : {0, 1, 2}, default=0
        1 draws a progress bar for each stage, and 2 prints a line per epoch.

    Attributes
    ----------
    decision_scores_ : ndarray of shape (n_samples,)
        Scores of the training rows; higher is more outlying.
    threshold_ : float
        The score above which a row is an outlier.
    labels_ : ndarray of shape (n_samples,)
        1 for training rows above the threshold, else 0.
    task_ : str
        ``task``, or "labels" where ``label`` is given.
    plan_ : Plan
        What each view was taken for, which score parts run, and why. Print it to read it.
    history_ : dict
        ``history_["loss"]`` lists the training loss by epoch. It is empty if no score part needs
        the autoencoders, as with a single view.
    n_neighbors_ : int
        ``n_neighbors``, or fewer if there were too few rows.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        It exists if all columns had names.
    view_names_ : list of str
    view_columns_ : dict
        The columns of each view.
    column_types_ : dict
        How each column was read.
    feature_importances_ : ndarray of shape (n_features,)
        How much each column sets the training outliers apart. See :doc:`/pyod`.
    reference_rows_ : ndarray of int
        The positions of the training rows that the model keeps.
    decisions_ : object
        The rule that turns scores into p-values and selections.
    estimated_contamination_ : float
        An estimate of the share of outliers in the training data.

    References
    ----------
    Cheng, Wang and Liu, "Neighborhood Consensus Networks for Unsupervised Multi-view Outlier
    Detection", AAAI 2021.

    Examples
    --------
    >>> from pyod_ncmod import NCMOD
    >>> from pyod_ncmod.datasets import make_multiview
    >>> (image, text), y = make_multiview(300, random_state=0)
    >>> text[0] = text[y != y[0]][0]  # a text that belongs to another kind of image
    >>> detector = NCMOD(random_state=0).fit([image, text])
    >>> int(detector.decision_scores_.argmax())
    0
    """

    _network_part = "alignment"

    def __init__(
        self,
        contamination: Any = 0.1,
        *,
        task: str = "auto",
        label: Any = None,
        views: ViewsSpec = None,
        column_types: ColumnTypes = None,
        encoders: Encoders = None,
        n_neighbors: int = 8,
        alpha: float = 1.0,
        consensus_loss: str = "contrastive",
        bandwidth: float = 1.0,
        temperature: float = 0.5,
        reconstruction_weight: float = 1.0,
        preprocessing: Preprocessing = True,
        n_components: int | None = 64,
        hidden_neuron_list: Sequence[int] = (128, 32),
        hidden_activation_name: str = "relu",
        output_activation_name: str = "identity",
        dropout_rate: float = 0.1,
        lr: float = 1e-2,
        weight_decay: float = 0.0,
        epoch_num: int | None = None,
        n_rounds: int = 3,
        batch_size: int = 128,
        trim: float = 0.3,
        n_folds: int = 3,
        max_samples: MaxSamples = "auto",
        score_parts: ScoreParts = None,
        score_fusion: str = "calibrated",
        device: str | torch.device | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(contamination=contamination)
        self.task = task
        self.label = label
        self.views = views
        self.column_types = column_types
        self.encoders = encoders
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.consensus_loss = consensus_loss
        self.bandwidth = bandwidth
        self.temperature = temperature
        self.reconstruction_weight = reconstruction_weight
        self.preprocessing = preprocessing
        self.n_components = n_components
        self.hidden_neuron_list = hidden_neuron_list
        self.hidden_activation_name = hidden_activation_name
        self.output_activation_name = output_activation_name
        self.dropout_rate = dropout_rate
        self.lr = lr
        self.weight_decay = weight_decay
        self.epoch_num = epoch_num
        self.n_rounds = n_rounds
        self.batch_size = batch_size
        self.trim = trim
        self.n_folds = n_folds
        self.max_samples = max_samples
        self.score_parts = score_parts
        self.score_fusion = score_fusion
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def from_paper(cls, **params: Any) -> Self:
        """Return Equations 4 to 8 and Algorithm 1 as printed; ``params`` override the preset.

        The paper's ablations are ``alpha=0, score_parts=["reconstruction"]`` (AE) and
        ``reconstruction_weight=0, score_parts=["consensus"]`` (NC).
        """
        preset = {"consensus_loss": "affinity", "score_parts": ("reconstruction", "consensus")}
        return cls(**{**_RELEASED, **preset, **params})

    @classmethod
    def from_reference(cls, **params: Any) -> Self:
        """Return the recipe of the authors' released program; ``params`` override the preset."""
        preset = {"consensus_loss": "ratio", "score_parts": ("distance",)}
        return cls(**{**_RELEASED, **preset, **params})

    @property
    def task_(self) -> str:
        """The task that was stated, which is "labels" where a label was named."""
        return self.plan_.task

    def _check_parameters(self) -> None:
        from pyod_ncmod._networks.ncmod_objective import OBJECTIVES

        super()._check_parameters()
        check_choice(self.task, "task", TASKS)
        if self.label is not None and self.task not in ("auto", "labels"):
            raise ValueError(f"label= goes with task='labels', and not with task={self.task!r}.")
        check_number(self.alpha, "alpha")
        check_positive(self.bandwidth, "bandwidth")
        check_choice(self.consensus_loss, "consensus_loss", OBJECTIVES)

    def _default_length(self) -> tuple[int, int]:
        return self.n_rounds + 1, 24

    def _objective(self, state: TrainingState) -> Objective:
        from pyod_ncmod._networks.ncmod_objective import OBJECTIVES

        return OBJECTIVES[self.consensus_loss](
            state,
            n_neighbors=self.n_neighbors,
            alpha=self.alpha,
            reconstruction_weight=self.reconstruction_weight,
            bandwidth=self.bandwidth,
            temperature=self.temperature,
        )
