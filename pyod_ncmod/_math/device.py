"""Choose where tensors live, and refuse work that cannot fit there."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeAlias

import numpy as np
import psutil
import torch
from scipy import sparse

from .arrays import Array, Matrix

Device: TypeAlias = str | torch.device | None

_FEW_CELLS = 1_000_000


def asked_for(device: Device) -> str:
    """Return the device of a check. It is the CPU unless another is named, and that must work."""
    return str(choose(device or "cpu"))


def choose(device: Device, *, required: bool = True) -> torch.device:
    """Resolve the ``device`` parameter. Unless ``required``, an unusable GPU means the CPU.

    ``None`` never means MPS, which lacks float64 and is not safe to share between threads.
    """
    name = str(device or "cuda")
    failure = None if name == "cpu" else _failure(name)
    if failure and required and device is not None:
        raise ValueError(f"device={device!r} is not available ({failure}). Use 'cpu'.")
    return torch.device("cpu" if failure else name)


def _failure(name: str) -> str | None:
    """Return why a device cannot be used, or ``None`` if it can.

    Try the rarest operations that a fit needs. A GPU may be present and still lack them.
    """
    if not name.startswith(("cpu", "cuda", "mps")):
        return "it is not cpu, cuda or mps"
    if name.startswith("cuda") and not torch.cuda.is_available():
        return "torch sees no GPU"
    try:
        torch.cholesky_inverse(torch.linalg.cholesky(precise(np.eye(2), torch.device(name)))).cpu()
    except (AssertionError, RuntimeError) as error:
        return str(error).splitlines()[0]
    return None


def cpu_as_default() -> AbstractContextManager[Any]:
    """Undo ``torch.set_default_device`` for a while. Only the ``device`` parameter counts here."""
    return nullcontext() if torch.empty(0).device.type == "cpu" else torch.device("cpu")


@contextmanager
def threads_for(n_cells: int) -> Iterator[None]:
    """Give small data one thread. Its steps are so short that others would only spin and wait.

    The setting reaches beyond the calling thread, so only the main one changes it.
    """
    before = torch.get_num_threads()
    if (
        n_cells > _FEW_CELLS
        or before == 1
        or threading.current_thread() is not threading.main_thread()
    ):
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def precise(values: Array, device: torch.device) -> torch.Tensor:
    """Return values on a device in float64, so that a batch cannot change a row's score."""
    dtype = np.float32 if device.type == "mps" else np.float64  # MPS has no float64
    return torch.as_tensor(np.asarray(values, dtype), device=device)


def product(block: Matrix, factor: Array, device: torch.device) -> torch.Tensor:
    """Multiply a dense or sparse block. NumPy's threads would fight torch's for the cores."""
    if sparse.issparse(block):
        return precise(block @ factor, device)
    return precise(block, device) @ precise(factor, device)


def check_memory(needed: float, device: torch.device, cure: str) -> None:
    """Raise a ``ValueError``, which ends with ``cure``, if ``needed`` bytes would not fit."""
    if device.type == "cuda":
        total = torch.cuda.get_device_properties(device).total_memory
    else:
        total = psutil.virtual_memory().total
    if needed > 0.8 * total:
        raise ValueError(
            f"These settings need about {needed / 2**30:,.0f} GB of memory, and the {device.type} "
            f"has {total / 2**30:,.0f} GB. {cure}"
        )
