"""Keeping compiled code between processes. The default preset takes seconds to compile."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import jax
from jax.experimental.compilation_cache import compilation_cache

from geophys_jax import files

_FOLDER, _LEAST = "jax_compilation_cache_dir", "jax_persistent_cache_min_compile_time_secs"


def keep_in(cache_dir: Path | None) -> bool:
    """Turns JAX's cache on for the process, unless the user has. Returns whether it did."""
    if cache_dir is None or jax.config.values[_FOLDER] is not None:
        return False
    # JAX would reach a bucket through another library, and this code suits only this host.
    local = files.user_folder(None, "cache") if files.is_remote(cache_dir) else cache_dir
    _configure(str(local / "compiled"), 0)  # Even the smallest loads faster than it compiles.
    return True


@contextlib.contextmanager
def kept_in(cache_dir: Path | None) -> Iterator[None]:
    """For one call only, so that the code of the user's own models does not land in our folder."""
    least, is_ours = jax.config.values[_LEAST], keep_in(cache_dir)
    try:
        yield
    finally:
        if is_ours:
            _configure(None, least)


def folder() -> Path | None:
    """Where compiled code is being kept, by our choice or the user's, if that is on a disk."""
    given = jax.config.values["jax_enable_compilation_cache"] and jax.config.values[_FOLDER]
    return Path(given) if given and "://" not in given else None


def _configure(place: str | None, least_seconds: float) -> None:
    jax.config.update(_FOLDER, place)
    jax.config.update(_LEAST, least_seconds)
    compilation_cache.reset_cache()
