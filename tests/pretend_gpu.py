"""A GPU that is none: its tensors lie in main memory, but it refuses what a real one refuses."""

from contextlib import ExitStack, contextmanager, nullcontext
from types import SimpleNamespace
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl


def tensors_in(values):
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from tensors_in(value)


class PretendGpu(TorchFunctionMode):
    def __init__(self, kind):
        super().__init__()
        self.kind = kind
        self.n_operations = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        name = function.__name__
        if self._is_me(kwargs.get("device")) or (name == "to" and any(map(self._is_me, args))):
            return self._move_here(function, args, kwargs)
        tensors = list(tensors_in([*args, *kwargs.values()]))
        if not any(isinstance(tensor, OnGpu) for tensor in tensors):
            return function(*args, **kwargs)
        if name == "__get__" and function.__self__.__name__ == "device":
            return torch.device(self.kind, 0)
        if name == "cpu":
            return args[0].as_subclass(torch.Tensor).clone()
        if name in ("numpy", "__array__"):
            raise TypeError(f"NumPy cannot read a tensor on {self.kind}")
        if name in ("__getitem__", "__setitem__") and isinstance(args[0], OnGpu):
            tensors = tensors_in(args[2:])  # an index may lie anywhere
        if any(not isinstance(tensor, OnGpu) and tensor.dim() for tensor in tensors):
            raise RuntimeError(f"{name} mixes {self.kind} and the CPU")
        if "matmul" in name and not args[0].is_floating_point():
            raise RuntimeError(f"{self.kind} multiplies no matrices of integers")
        return self._run(function, args, kwargs, copies=False)

    def _is_me(self, value):
        return isinstance(value, str | torch.device) and str(value).startswith(self.kind)

    def _move_here(self, function, args, kwargs):
        args = ["cpu" if self._is_me(value) else value for value in args]
        if "device" in kwargs:
            kwargs["device"] = "cpu"
        return self._run(function, args, kwargs, copies=True)

    def _run(self, function, args, kwargs, copies):
        if kwargs.get("generator") is not None:
            raise RuntimeError(f"{self.kind} cannot draw from a generator of the CPU")
        self.n_operations += 1
        return self._marked(function(*args, **kwargs), copies)

    def _marked(self, result, copies):
        if isinstance(result, list | tuple) and any(True for _ in tensors_in(result)):
            return type(result)([self._marked(item, copies) for item in result])
        if not isinstance(result, torch.Tensor) or isinstance(result, OnGpu):
            return result
        if self.kind == "mps" and result.dtype == torch.float64:
            raise TypeError("mps has no float64")
        return (result.clone() if copies else result).as_subclass(OnGpu)


@contextmanager
def pretend_gpu(kind):
    """Let torch have a "cuda" or an "mps" device."""
    stand_ins = {
        "torch.cuda.is_available": lambda: kind == "cuda",
        "torch.cuda.get_device_properties": lambda device: SimpleNamespace(total_memory=2**34),
        "torch.autocast": lambda *args, **kwargs: nullcontext(),
    }
    with ExitStack() as stack:
        for name, stand_in in stand_ins.items():
            stack.enter_context(mock.patch(name, stand_in))
        yield stack.enter_context(PretendGpu(kind))
