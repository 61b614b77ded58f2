"""How much the three kinds of evidence count beside each other."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.mixture import fault_share
from pyod_ncmod._scores.family import DISAGREEMENT, KINDS, ODDNESS


@stored(
    "balance",
    "stands_out steepness by_chance few common common_decoys limits discount "
    "least_spreads sharpness",
)
@dataclass(frozen=True)
class Balance:
    """The weights of the kinds of evidence, which come as (n_rows, 3) robust deviations.

    Right rows have heavy tails in disagreement and in their cells, and an odd row has any value in
    them. That would blur the order of the odd rows. So each of the two is lowered and bounded,
    unless the training rows show that its kind of fault is common.
    """

    stands_out: float = 2.5  # deviations
    steepness: float = 4.0  # of the step there, which is soft so that no one row decides
    # Shares of the rows that stand out by a kind of evidence, beyond the share of the odd ones.
    by_chance: float = 0.015
    common: float = 0.04
    few: int = 2  # rows, which make no kind of fault common, however small the table
    common_decoys: float = 0.02  # the share of the rows that are not odd, but look like decoys
    discount: float = 1.5  # deviations, where a kind of fault is absent
    # The pairs hold where a kind of fault is absent, and where it is common.
    limits: tuple[float, float] = (5.0, 50.0)  # deviations
    least_spreads: tuple[float, float] = (1.0, 1 / 3)  # so that noise is not magnified
    sharpness: float = 2.0  # of the soft maximum over the kinds

    def prevalence(self, deviations: Array, evidence: Array) -> Array:
        """Return how common each kind of fault is among the rows, from 0 to 1.

        An odd row disagrees and has odd cells too, so neither of the two estimates counts it.
        """
        stand_out = np.nan_to_num(expit(self.steepness * (deviations - self.stands_out)))
        shares = stand_out.mean(axis=0)
        # Only disagreement is told by its decoys, since rare but right cells look like theirs.
        disagreement = evidence[deviations[:, 0] < self.stands_out, KINDS.index(DISAGREEMENT)]
        like_decoys = fault_share(disagreement, n_rounds=60) * np.equal(KINDS, DISAGREEMENT)
        few = self.few / len(deviations)
        by_excess = np.interp(shares - shares[0] - few, [self.by_chance, self.common], [0, 1])
        return np.maximum(by_excess, np.minimum((like_decoys - few) / self.common_decoys, 1))

    def least_spread(self, prevalence: Array) -> Array:
        """Return the smallest spread by which each kind of evidence may be divided."""
        absent, common = self.least_spreads
        return absent * (common / absent) ** prevalence

    def beside_oddness(self, deviations: Array, prevalence: Array) -> Array:
        """Put the other two kinds on the scale of oddness."""
        limits = 1 / np.interp(prevalence, [0, 1], np.reciprocal(self.limits))
        others = limits * np.tanh((deviations - self.discount * (1 - prevalence)) / limits)
        return np.where(np.equal(KINDS, ODDNESS), deviations, others)
