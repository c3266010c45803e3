"""Keeping traced code between processes.

JAX finds compiled code by the program that it traces, so each new process would trace again. For
the default preset that takes longer than scoring a short clip.
"""

import contextlib
import functools
import hashlib
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import jax
import jaxlib
import numpy as np

from geophys_jax import files
from geophys_jax.pipeline import compiled, devices

In = ParamSpec("In")
Out = TypeVar("Out")

FORMAT_VERSION = 1
_ARRAY = (jax.Array, np.ndarray)  # The second only where `jit` is disabled.
_MEMBER = "exported"  # A zip file's checksum tells a damaged one.
# Read at import, as the code is: an upgrade must not lend its name to what an old process traces.
_SOURCE = [files.sha256(path) for path in sorted(Path(files.__file__).parent.rglob("*.py"))]


def once(function: Callable[In, Out]) -> Callable[In, Out]:
    """Goes under `jax.jit`, and keeps the function's trace beside the compiled code.

    Static arguments must show all that they hold in their `repr`. The result may hold only lists,
    tuples and dictionaries by name, and cannot be differentiated.
    """

    @functools.wraps(function)
    def through_disk(*args: In.args, **kwargs: In.kwargs) -> Out:
        folder = compiled.folder()
        if folder is None or devices.device().platform != "cpu" or not _SOURCE:
            return function(*args, **kwargs)
        leaves, tree = jax.tree.flatten((args, kwargs))
        arrays = {n: leaf for n, leaf in enumerate(leaves) if isinstance(leaf, _ARRAY)}

        def of_arrays(*given: jax.Array) -> Out:
            by_place = dict(enumerate(leaves)) | dict(zip(arrays, given, strict=True))
            args, kwargs = jax.tree.unflatten(tree, by_place.values())
            return function(*args, **kwargs)

        kinds = [jax.typeof(leaf) if n in arrays else leaf for n, leaf in enumerate(leaves)]
        path = folder / f"traced-v{FORMAT_VERSION}" / _name(function, tree, kinds)
        if (exported := _read(path)) is None:
            exported = jax.export.export(jax.jit(of_arrays), platforms=["cpu"])(*arrays.values())
            _write(path, exported)
        return exported.call(*arrays.values())

    return through_disk


def _name(function: Callable, *arguments: Any) -> str:
    """Of everything that a trace depends on, so that none is ever stale."""
    settings = {k: v for k, v in jax.config.values.items() if "cache" not in k}
    versions = [library.__version__ for library in (jax, jaxlib, np)]
    code = (_SOURCE, versions, function.__module__, function.__qualname__)
    key = hashlib.sha256(repr((code, sorted(settings.items()), arguments)).encode()).hexdigest()
    return f"{function.__name__}-{key}.zip"


def _read(path: Path) -> jax.export.Exported | None:
    try:
        with zipfile.ZipFile(path) as archive:
            return jax.export.deserialize(bytearray(archive.read(_MEMBER)))
    except Exception:  # Absent or damaged, in whatever way: it is traced again.
        return None


def _write(path: Path, exported: jax.export.Exported) -> None:
    with (
        contextlib.suppress(OSError),  # The cache may be full, or another user's.
        files.atomic(path, durable=False) as partial,
        zipfile.ZipFile(partial, "w") as archive,
    ):
        archive.writestr(_MEMBER, bytes(exported.serialize()))
