"""What the machine can do: its memory, and the backends and devices that it has."""

import warnings
from typing import Any

import psutil

from mnrbm.engine.backends import Backend, NumpyBackend, TorchBackend
from mnrbm.inputs.arguments import check_choice
from mnrbm.io.errors import Argument, ArgumentError, ArgumentWarning, MissingExtra
from mnrbm.units.kinds import BERNOULLI
from mnrbm.units.machine import Machine

PRECISIONS = ("float32", "bfloat16")
LEAST_TORCH_ON_MPS = (2, 10)  # the first with `embedding_bag` there, which sums the groups


def check_memory(sizes: list[int], copies: int) -> None:
    """Refuse layers of these sizes if that many float32 copies of them exceed the memory."""
    n_weights = sum((int(sizes[i]) + 1) * int(sizes[i + 1]) for i in range(len(sizes) - 1))
    needed, present = 4 * copies * n_weights, psutil.virtual_memory().total
    if needed > present:
        raise ValueError(
            f"Layers of {'-'.join(map(str, sizes))} units need about {needed / 1e9:,.0f} GB of "
            f"memory to train, and this machine has {present / 1e9:,.0f} GB. Use smaller layers."
        )


def check_precision(precision: Any, backend: str) -> None:
    if precision not in PRECISIONS:
        fault = f" must be 'float32' or 'bfloat16', not {precision!r:.40}."
        raise ArgumentError(Argument("precision"), fault)
    if precision == "bfloat16" and backend == "numpy":
        raise ArgumentError(
            *("NumPy has no bfloat16: ", Argument("precision", precision), " needs an RBM with "),
            *(Argument("backend", "torch"), ", which `pip install torch` provides."),
        )


def warn_if_slow(backend: Backend) -> None:
    """Say so if bfloat16 would be emulated."""
    if isinstance(backend, TorchBackend) and backend.is_emulated:
        message = ArgumentWarning(
            *("This hardware has no bfloat16 instructions, so ", Argument("precision", "bfloat16")),
            *(" will be slower than ", Argument("precision", "float32"), "."),
        )
        warnings.warn(message, stacklevel=3)


def get_backend(name: str = "numpy", device: Any = "cpu", precision: str = "float32") -> Backend:
    """The backend of that name on that device, or an error that says how to get it."""
    if name not in ("numpy", "torch"):
        raise ArgumentError(Argument("backend"), f" must be 'numpy' or 'torch', not {name!r}.")
    check_precision(precision, name)
    asked, with_torch = Argument("device", device), Argument("backend", "torch")
    if name == "numpy":
        if str(device) != "cpu":
            raise ArgumentError("NumPy runs on the CPU alone: ", asked, " needs ", with_torch, ".")
        return NumpyBackend()
    try:
        import torch
    except ImportError as error:
        raise MissingExtra(
            with_torch,
            " needs PyTorch: run `pip install torch` (mnrbm's torch extra), or use ",
            Argument("backend", "numpy"),
            ".",
        ) from error
    version = tuple(map(int, torch.__version__.split(".")[:2]))
    if str(device).startswith("mps") and version < LEAST_TORCH_ON_MPS:
        raise ArgumentError(
            *(asked, f" needs PyTorch 2.10 or later, and this is {torch.__version__}. Run "),
            *("`pip install --upgrade torch`, or use ", Argument("device", "cpu"), "."),
        )
    try:
        return TorchBackend(torch, torch.empty(1, device=device).device, precision)
    except (AssertionError, RuntimeError, TypeError) as error:  # the first, if built without CUDA
        raise ArgumentError(
            "This PyTorch cannot use ",
            asked,
            ". Install a build for that hardware, check its driver, or use ",
            Argument("device", "cpu"),
            ".",
        ) from error


def training_backend(rbm: Any, precision: str | None = None) -> Backend:
    """The backend on which an RBM's engine gets its rows, in its own precision or another."""
    check_precision(rbm.precision, rbm.backend)
    check_precision(precision := precision or rbm.precision, rbm.backend)
    if rbm.engine == "plain":
        check_choice("backend", rbm.backend, ("numpy", "torch"))
        return NumpyBackend()
    return get_backend(rbm.backend, rbm.device, precision)


def chain_backend(rbm: Any, machine: Machine) -> Backend | None:
    """Where a machine's long chains run, by an RBM's settings. None means the book's functions."""
    if rbm.engine == "plain" or not (machine.visible is machine.hidden is BERNOULLI):
        return None
    try:
        backend = get_backend(rbm.backend, rbm.device, rbm.precision)
    except (ArgumentError, MissingExtra):  # it was trained on hardware that is not here
        return NumpyBackend()
    warn_if_slow(backend)
    return backend
