"""Choose where tensors live, and refuse work that cannot fit there."""

from __future__ import annotations

import numpy as np
import psutil
import torch
from scipy import sparse

from ._data.views import Array, Matrix


def choose(device: str | torch.device | None, *, required: bool = True) -> torch.device:
    """Resolve the ``device`` parameter. Unless ``required``, an absent GPU means the CPU."""
    counts = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    available = [kind for kind, count in counts.items() if count]
    if device is None:
        return torch.device(available[0])
    kind, _, index = str(device).partition(":")
    if kind in counts and (index or "0").isdigit() and int(index or 0) < counts[kind]:
        return torch.device(device)
    if required:
        raise ValueError(f"device={device!r} is not available. Use one of {available}, or None.")
    return torch.device("cpu")


def precise(values: Array, device: torch.device) -> torch.Tensor:
    """Move values for scoring: in float64, so that a batch cannot change a row's score."""
    dtype = np.float32 if device.type == "mps" else np.float64  # MPS has no float64
    return torch.as_tensor(np.asarray(values, dtype), device=device)


def product(block: Matrix, factor: Array, device: torch.device) -> torch.Tensor:
    """Multiply a dense or sparse block. NumPy's threads would fight torch's for the cores."""
    if sparse.issparse(block):
        return precise(block @ factor, device)
    return precise(block, device) @ precise(factor, device)


def check_memory(needed: float, device: torch.device, cure: str) -> None:
    if device.type == "cuda":
        total = torch.cuda.get_device_properties(device).total_memory
    else:
        total = psutil.virtual_memory().total
    if needed > 0.8 * total:
        raise ValueError(
            f"These settings need about {needed / 2**30:,.0f} GB of memory, and the {device.type} "
            f"has {total / 2**30:,.0f} GB. {cure}"
        )
