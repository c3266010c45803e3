"""Keeps the cache under its limit and clear of abandoned writes. It deletes nothing else."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from geophys_jax import files
from geophys_jax.errors import GeoPhysError

_SUBFOLDER = re.compile(r"[0-9a-f]{2}")
_ENTRY = re.compile(r"([0-9a-f]{2})/\1[0-9a-f]{62}\.npz")
_HEADROOM = 0.1  # Of the limit. The folder is listed once for each such share that is written.


class _Entry(NamedTuple):
    used: float
    size: int
    name: str  # With its subfolder.


class Housekeeper:
    """Looks after one folder of entries, which other jobs may be using too."""

    def __init__(self, folder: Path, limit_gb: float | None):
        if limit_gb is not None and not limit_gb > 0:
            raise GeoPhysError(f"The cache's limit must be a positive number, not {limit_gb}.")
        self._folder = folder
        self._limit = self._allowance = math.inf if limit_gb is None else limit_gb * 1e9
        self._swept: set[Path] = set()
        if self._limit < math.inf:
            self._trim()

    def note_written(self, path: Path, size: int) -> None:
        if not files.is_remote(path) and path.parent not in self._swept:
            self._swept.add(path.parent)
            files.remove_abandoned(path.parent)
        self._allowance -= size
        if self._allowance < 0:
            self._trim()

    def _trim(self) -> None:
        """Removes the least recently used entries, until there is headroom."""
        entries: list[_Entry] = []
        with contextlib.suppress(OSError):  # There is no cache yet.
            entries = sorted(self._entries())
        total, headroom = sum(entry.size for entry in entries), _HEADROOM * self._limit
        for entry in entries:
            if total <= self._limit - headroom:
                break
            with contextlib.suppress(OSError):  # Another job was quicker, or owns it.
                files.remove(self._folder / entry.name)
            total -= entry.size
        self._allowance = headroom

    def _entries(self) -> Iterator[_Entry]:
        if files.is_remote(self._folder):
            with files.bucket(self._folder) as (store, top):
                for key, about in store.find(top, detail=True).items():
                    if _ENTRY.fullmatch(name := key.removeprefix(f"{top}/")):
                        yield _Entry(about["mtime"].timestamp(), about["size"], name)
            return
        for subfolder in filter(_SUBFOLDER.fullmatch, os.listdir(self._folder)):
            with contextlib.suppress(OSError), os.scandir(self._folder / subfolder) as inside:
                for file in inside:
                    name = f"{subfolder}/{file.name}"
                    if _ENTRY.fullmatch(name) and file.is_file(follow_symlinks=False):
                        with contextlib.suppress(FileNotFoundError):
                            yield _Entry(file.stat().st_mtime, file.stat().st_size, name)
