"""A head's weights on disk. The name holds their hash, so a preset that names it means them."""

import functools
import hashlib
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from geophys_jax import files
from geophys_jax.errors import GeoPhysError

FORMAT_VERSION = 1  # It covers the object curves, the features and the network's shape.


def _name(content: bytes) -> str:
    return f"head-{hashlib.sha256(content).hexdigest()[:12]}.safetensors"


def write(folder: Path, networks: dict[str, np.ndarray]) -> Path:
    halves = {name: np.asarray(array, np.float16) for name, array in networks.items()}
    content = safetensors.numpy.save(halves | {"format_version": np.array([FORMAT_VERSION])})
    with files.atomic(path := folder.absolute() / _name(content)) as partial:
        partial.write_bytes(content)
    return path


@functools.cache
def read(path: Path) -> dict[str, np.ndarray]:
    if not path.is_file():
        raise GeoPhysError(f"The head {path} is missing. It belongs beside its preset.")
    if _name(content := path.read_bytes()) != path.name:
        raise GeoPhysError(f"The head {path} is damaged, or was renamed.")
    arrays = safetensors.numpy.load(content)
    if (version := arrays.pop("format_version").item()) != FORMAT_VERSION:
        raise GeoPhysError(f"This release reads heads of format {FORMAT_VERSION}, not {version}.")
    return {name: array.astype(np.float32) for name, array in arrays.items()}
