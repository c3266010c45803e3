"""Published checkpoints as named tensors, read strictly."""

import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType

import ml_dtypes  # noqa: F401  Lets safetensors hand bfloat16 to NumPy.
import numpy as np
import safetensors

from geophys_jax.errors import GeoPhysError

Shape = tuple[int, ...]


class Tensors:
    """Hands out tensors by name and shape, and notes each one that is not as expected."""

    def __init__(self, shapes: dict[str, Shape], read: Callable[[str], np.ndarray]):
        self._shapes = shapes
        self._read = read
        self._unused = set(shapes)
        self._faults: list[str] = []

    def __contains__(self, key: str) -> bool:
        return key in self._shapes

    def take(self, key: str, *shape: int) -> np.ndarray:
        """The tensor in float32. After a fault, a stand-in, so that all faults are found."""
        self._unused.discard(key)
        if key not in self:
            self._faults.append(f"missing: {key}")
        elif self._shapes[key] != shape:
            self._faults.append(f"misshapen: {key} is {self._shapes[key]}, not {shape}")
        elif not np.isfinite(tensor := np.asarray(self._read(key), np.float32)).all():
            self._faults.append(f"not finite: {key}")
        else:
            return tensor
        return np.broadcast_to(np.float32(1), shape)

    def skip(self, pattern: str) -> None:
        """Declares the keys that match `pattern` as known, and not needed."""
        self._unused -= {key for key in self._unused if re.fullmatch(pattern, key)}

    def faults(self) -> list[str]:
        return self._faults + [f"extra: {key}" for key in sorted(self._unused)]


def open_tensors(path: Path) -> Tensors:
    """Opens a safetensors file or, by its suffix, a PyTorch pickle."""
    if path.suffix.lower() in (".pth", ".pt", ".bin"):
        return _open_pickle(path)
    with _readable(path), safetensors.safe_open(path, "numpy") as file:
        shapes = {key: tuple(file.get_slice(key).get_shape()) for key in file.keys()}  # noqa: SIM118

    def read(key: str) -> np.ndarray:
        # Opened for each tensor, or the whole mapped file would stay in memory.
        with safetensors.safe_open(path, "numpy") as file:
            return file.get_tensor(key)

    return Tensors(shapes, read)


def import_torch() -> ModuleType:
    try:
        import torch
    except ImportError as error:
        raise GeoPhysError(
            "This checkpoint is a PyTorch pickle, so converting it needs PyTorch, once. "
            "Install the `cornet` extra: pip install '.[cornet]' in the checkout."
        ) from error
    return torch


def _open_pickle(path: Path) -> Tensors:
    torch = import_torch()
    import argparse

    # CORnet's file also holds its training flags. Nothing else may be unpickled.
    with _readable(path), torch.serialization.safe_globals([argparse.Namespace]):
        saved = torch.load(path, map_location="cpu", weights_only=True)
        state = {k.removeprefix("module."): v for k, v in saved.get("state_dict", saved).items()}
        shapes = {key: tuple(value.shape) for key, value in state.items()}
    return Tensors(shapes, lambda key: state[key].detach().float().numpy())


@contextlib.contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Parsers of damaged files raise almost anything.
        raise GeoPhysError(
            f"{path} is damaged, or holds more than plain tensors ({type(error).__name__}). "
            "Download it again."
        ) from error
