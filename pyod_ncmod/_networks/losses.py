"""Losses as plain functions of tensors shaped ... x views x rows x columns.

Each returns one value per view and row; callers mask and average them. ``has``, of shape
... x views x rows, marks the views that each row has. Equations are numbered as in NCMOD's paper.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

_NEVER = -1e9  # a logit that takes no part in a softmax


def unit(codes: Tensor) -> Tensor:
    """Return the codes scaled to length 1."""
    return torch.nn.functional.normalize(codes, dim=-1, eps=1e-6)


def other_views(codes: Tensor, has: Tensor) -> tuple[Tensor, Tensor]:
    """Return, for each view, the mean code of the row's other views, and whether it has any.

    Comparing a view with this mean, not with each view in turn, keeps the cost linear.
    """
    codes = codes * has[..., None]
    count = has.sum(-2, keepdim=True) - has.long()
    return (codes.sum(-3, keepdim=True) - codes) / count.clamp(min=1)[..., None], count > 0


def squared_distance(first: Tensor, second: Tensor) -> Tensor:
    """Return squared Euclidean distances. To a reconstruction, that is Equation 1."""
    return (first - second).square().sum(-1)


def affinity(joint_squared_distances: Tensor, bandwidth: float) -> Tensor:
    """Return the Gaussian affinity of Equation 4."""
    return torch.exp(-joint_squared_distances / (2 * bandwidth**2))


def neighbor_pull(codes: Tensor, neighbor_codes: Tensor, weights: Tensor) -> Tensor:
    """Return the weighted squared distances to a row's neighbours: the second term of Equation 5.

    ``neighbor_codes`` has an axis of neighbours per row.
    """
    return (weights * squared_distance(codes[..., None, :], neighbor_codes)).sum(-1)


def distance_ratio(to_kth_neighbor: Tensor, to_partner: Tensor) -> Tensor:
    """Return the weight that the NCMOD authors' program uses in place of Equation 4."""
    return torch.where(to_partner > 0, to_kth_neighbor / to_partner, 2.0)


def info_nce(
    anchors: Tensor, positives: Tensor, negatives: Tensor, allowed: Tensor, temperature: float
) -> Tensor:
    """Return the InfoNCE loss of picking each unit anchor's positive from ``allowed`` negatives."""
    positive = (anchors * positives).sum(-1) / temperature
    logits = ((anchors / temperature) @ negatives.mT).masked_fill(~allowed, _NEVER)
    return torch.logaddexp(positive, logits.logsumexp(-1)) - positive


def cross_view_contrast(
    codes: Tensor, partners: Tensor, usable: Tensor, temperature: float
) -> Tensor:
    """Return NCMOD's consensus loss: a code should pick out its own partner within the batch."""
    logits = (unit(codes) / temperature) @ unit(partners).mT
    logits = logits + torch.where(usable, 0.0, _NEVER).to(logits.dtype)[..., None, :]
    return -logits.log_softmax(-1).diagonal(dim1=-2, dim2=-1) * usable


def outlier_aware_contrast(
    codes: Tensor, has: Tensor, temperature: float, bank: tuple[Tensor, Tensor] | None = None
) -> Tensor:
    """Return RCPMOD's contrastive loss between each view and the row's other views.

    Negatives are the other rows on both sides, and those of the ``bank``: codes, and their ``has``.
    """
    anchors, positives, usable = _positive_pairs(codes, has)
    n_rows = codes.shape[-2]
    allowed = usable[..., None, :] & ~torch.eye(n_rows, dtype=torch.bool, device=codes.device)
    negatives = [anchors, positives]
    masks = [allowed, allowed]
    if bank is not None:
        bank_anchors, bank_positives, bank_usable = _positive_pairs(*bank)
        bank_allowed = bank_usable[..., None, :].expand(*usable.shape, -1)
        negatives += [bank_anchors, bank_positives]
        masks += [bank_allowed, bank_allowed]
    loss = info_nce(anchors, positives, torch.cat(negatives, -2), torch.cat(masks, -1), temperature)
    return loss * usable


def _positive_pairs(codes: Tensor, has: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the unit codes, the unit mean of their rows' other views, and where both exist."""
    partners, linked = other_views(unit(codes), has)
    return unit(codes), unit(partners), has & linked


def neighbor_alignment(neighbor_codes: Tensor, has: Tensor, temperature: float) -> Tensor:
    """Return the contrastive loss between the t-th neighbours that a row has in each view.

    t runs along the first axis, which is averaged out.
    """
    return outlier_aware_contrast(neighbor_codes, has, temperature).mean(0)


def koleo(codes: Tensor, has: Tensor) -> Tensor:
    """Return minus the log distance from each unit code to the nearest other one in the batch."""
    codes = unit(codes)
    with torch.no_grad():
        similarity = (codes @ codes.mT).masked_fill_(~has[..., None, :], _NEVER)
        similarity.diagonal(dim1=-2, dim2=-1).fill_(2 * _NEVER)
        closest = similarity.argmax(-1, keepdim=True).expand_as(codes)
    return -0.5 * torch.log(squared_distance(codes, codes.gather(-2, closest)) + 1e-8) * has


def rank_triplet(codes: Tensor, near: Tensor, far: Tensor) -> Tensor:
    """Return a triplet loss without a margin: ``near`` should be closer than ``far``."""
    codes = unit(codes)
    return torch.relu((codes - unit(near)).norm(dim=-1) - (codes - unit(far)).norm(dim=-1))


def spreading_schedule(progress: float) -> float:
    """Return the share of the full spreading weight, which climbs faster after half-time."""
    return float(np.interp(progress, [0, 0.5, 1], [0, 0.3, 1]))
