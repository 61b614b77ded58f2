"""The RCPMOD detector."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from typing_extensions import Self

from pyod_ncmod._base.parameters import check_choice, check_count, check_number
from pyod_ncmod._views.encoding.scaling import Preprocessing
from pyod_ncmod._views.reading.embeddings import Encoders
from pyod_ncmod._views.reading.specs import ViewsSpec
from pyod_ncmod._views.reading.tables import ColumnTypes

from .neural import MaxSamples, NeuralDetector, ScoreParts

if TYPE_CHECKING:
    import torch

    from pyod_ncmod._networks.training import Objective, TrainingState


class RCPMOD(NeuralDetector):
    """Find outliers in multi-view data with holes, by regularised contrastive learning.

    An autoencoder per view learns codes from which a row's views can recognise each other. The
    score is that of :class:`NCMOD`, with the contrastive loss as the networks' evidence that views
    disagree.

    Parameters
    ----------
    contamination : float in (0, 0.5] or PyThresh object, default=0.1
        The share of training rows to label as outliers. It does not affect the scores.
    views : "auto", int, list, dict or callable, default=None
        Where the views lie in a single table: a slice, a list of column indices or names, or a
        selector per view; a dict from view name to one of those; a list of widths; or a number
        of equal blocks. "auto" finds groups of related columns. ``None`` keeps the table as one
        view, or takes its halves if ``score_parts`` needs two views or the networks.
    column_types : dict, default=None
        How to read some columns, by name or position: "number", "boolean", "date", "time",
        "duration", "category" or "text", or "ignored", "id" or "constant" to leave one out. The
        others are inferred.
    encoders : dict, default=None
        The views that are embeddings, by name or position; in one table without ``views``, the
        columns. Each maps to the name or folder of a model for texts or images, a function, an
        object with ``encode`` or ``transform``, or "precomputed". Numbers are taken for an
        embedding only if this says so. See :doc:`/texts`.
    n_neighbors : int, default=6
        Neighbours per row and view (K).
    contrastive_weight, alignment_weight, reconstruction_weight : float, default=1.0, 0.3, 1.0
        The weights of the outlier-aware contrastive loss, neighbour alignment and
        reconstruction. 0 switches a loss off.
    spreading_weight : float, default=0.02
        The weight that spreading regularisation reaches at the end of training.
    bank_size : int, default=5
        The memory bank keeps the least consistent 5% of this many batches. 0 switches it off.
    n_aligned : int or None, default=1
        Each step aligns this many of the K neighbours, drawn at random. ``None`` aligns all.
    relation_transfer : bool, default=True
        Whether a missing code is filled in from neighbours that have the view.
    temperature : float, default=0.5
        Of the contrastive losses.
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
    lr, weight_decay : float, default=0.006 and 0.0
        Of Adam.
    epoch_num : int or None, default=None
        ``None`` trains for three epochs a round, and for more if they make under 100 steps.
    n_rounds : int, default=2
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
    estimated_contamination_ : float
        An estimate of the share of outliers in the training data.

    References
    ----------
    Wang, Xu, Jiang, Dai and Huang, "Regularized Contrastive Partial Multi-view Outlier
    Detection", ACM Multimedia 2024.

    Examples
    --------
    >>> from pyod_ncmod import RCPMOD
    >>> from pyod_ncmod.datasets import make_multiview
    >>> (image, text), y = make_multiview(300, random_state=0)
    >>> text[0] = text[y != y[0]][0]  # a text that belongs to another kind of image
    >>> detector = RCPMOD(random_state=0).fit([image, text])
    >>> int(detector.decision_scores_.argmax())
    0
    """

    _network_part = "contrastive"

    def __init__(
        self,
        contamination: Any = 0.1,
        *,
        views: ViewsSpec = None,
        column_types: ColumnTypes = None,
        encoders: Encoders = None,
        n_neighbors: int = 6,
        contrastive_weight: float = 1.0,
        alignment_weight: float = 0.3,
        spreading_weight: float = 0.02,
        reconstruction_weight: float = 1.0,
        bank_size: int = 5,
        n_aligned: int | None = 1,
        relation_transfer: bool = True,
        temperature: float = 0.5,
        preprocessing: Preprocessing = True,
        n_components: int | None = 64,
        hidden_neuron_list: Sequence[int] = (128, 32),
        hidden_activation_name: str = "relu",
        output_activation_name: str = "identity",
        dropout_rate: float = 0.1,
        lr: float = 6e-3,
        weight_decay: float = 0.0,
        epoch_num: int | None = None,
        n_rounds: int = 2,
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
        self.views = views
        self.column_types = column_types
        self.encoders = encoders
        self.n_neighbors = n_neighbors
        self.contrastive_weight = contrastive_weight
        self.alignment_weight = alignment_weight
        self.spreading_weight = spreading_weight
        self.reconstruction_weight = reconstruction_weight
        self.bank_size = bank_size
        self.n_aligned = n_aligned
        self.relation_transfer = relation_transfer
        self.temperature = temperature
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
    def from_reference(cls, **params: Any) -> Self:
        """Return the recipe of the authors' released program; ``params`` override the preset.

        That program has other settings for each data set. This is one choice from their ranges.
        """
        preset = {
            "alignment_weight": 1.0,
            "spreading_weight": 0.065,
            "n_aligned": None,
            "preprocessing": "minmax",
            "n_components": None,
            "hidden_neuron_list": (1024, 64),
            "output_activation_name": "sigmoid",
            "dropout_rate": 0.0,
            "lr": 1e-3,
            "epoch_num": 200,
            "n_rounds": 4,
            "batch_size": 256,
            "trim": 0.0,
            "n_folds": 1,
            "score_parts": {"contrastive": 1.0, "reconstruction": 0.5},
            "score_fusion": "minmax",
        }
        return cls(**{**preset, **params})

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for name in ("contrastive_weight", "alignment_weight", "spreading_weight"):
            check_number(getattr(self, name), name)
        check_count(self.bank_size, "bank_size", 0)
        if self.n_aligned is not None:
            check_count(self.n_aligned, "n_aligned")
        check_choice(self.relation_transfer, "relation_transfer", (True, False))

    def _transfers_relations(self) -> bool:
        return bool(self.relation_transfer)

    def _default_length(self) -> tuple[int, int]:
        return 3 * self.n_rounds, 100

    def _objective(self, state: TrainingState) -> Objective:
        from pyod_ncmod._networks.rcpmod_objective import MemoryBank, RegularisedObjective

        return RegularisedObjective(
            state,
            MemoryBank(int(self.bank_size)),
            n_neighbors=self.n_neighbors,
            n_aligned=self.n_aligned,
            temperature=self.temperature,
            reconstruction_weight=self.reconstruction_weight,
            contrastive_weight=self.contrastive_weight,
            alignment_weight=self.alignment_weight,
            spreading_weight=self.spreading_weight,
            relation_transfer=self.relation_transfer,
        )
