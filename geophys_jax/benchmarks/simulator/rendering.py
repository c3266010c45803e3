"""Many scenes, rendered by a pool of processes."""

import concurrent.futures
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import joblib

from geophys_jax.benchmarks.simulator import families
from geophys_jax.errors import GeoPhysError, check_choice

_SETS = {"fitting": families.FITTING, "held_out": families.HELD_OUT}


def family_names(given: Sequence[str]) -> list[str]:
    """Families, or the sets `all`, `fitting` and `held_out`, as families."""
    sets = {"all": list(families.FAMILIES)} | {k: [f.__name__ for f in v] for k, v in _SETS.items()}
    names = [name.strip().lower() for name in given]
    for name in names:
        check_choice("family", name, [*sets, *families.FAMILIES])
    return list(dict.fromkeys(family for name in names for family in sets.get(name, [name])))


def check_installed() -> None:
    if not all(map(importlib.util.find_spec, ("mujoco", "av"))):
        raise GeoPhysError("The simulator needs its extra: pip install '.[simulate]'.")


def render(
    folder: Path, names: Sequence[str], scenes: int, seed: int, workers: int
) -> Iterator[list[dict[str, Any]]]:
    """Yields each scene's rows, a scene of every family at a time."""
    write = joblib.delayed(_write_scene)
    jobs = (write(folder, name, number, seed) for number in range(scenes) for name in names)
    try:
        yield from joblib.Parallel(workers, return_as="generator", batch_size=1)(jobs)
    except concurrent.futures.BrokenExecutor as error:
        raise GeoPhysError("The renderer crashed. Run the command again to go on.") from error


def _write_scene(folder: Path, family: str, number: int, seed: int) -> list[dict[str, Any]]:
    if sys.platform == "linux":  # Read when MuJoCo is imported.
        os.environ.setdefault("MUJOCO_GL", "osmesa")
        os.environ.setdefault("LP_NUM_THREADS", "0")
    try:
        from geophys_jax.benchmarks.simulator import scenes
    except (ImportError, AttributeError) as error:  # PyOpenGL raises either for a missing library.
        raise GeoPhysError(
            f"MuJoCo cannot render ({error}). Install OSMesa (Debian's libosmesa6), or set "
            "MUJOCO_GL=egl."
        ) from None
    return scenes.write_scene(folder, family, number, seed)
