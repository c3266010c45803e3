"""Trajectories on disk or in a bucket: a file for each readout of each video.

An entry is an `.npz` with `info` and `array` for its first window, and `info1`, `array1` and so on
for any others. Zip's checksums tell a damaged one.
"""

import contextlib
import dataclasses
import functools
import hashlib
import io
import json
import logging
import os
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from geophys_jax import files
from geophys_jax.backbones.readouts import Readout
from geophys_jax.pipeline.housekeeping import Housekeeper
from geophys_jax.pipeline.shelf import Shelf
from geophys_jax.video import windows
from geophys_jax.video.sampling import Sampling
from geophys_jax.video.windows import ClipInfo

FORMAT_VERSION = 1
_log = logging.getLogger(__name__)


class Cache:
    """Entries are named by everything that they depend on, so none is ever stale."""

    def __init__(self, folder: Path, encoders: Mapping[str, object], limit_gb: float | None = None):
        """`encoders` holds, for each backbone, whatever else decides its features."""
        self._folder = folder / f"trajectories-v{FORMAT_VERSION}"
        self._encoders = encoders
        self._housekeeper = Housekeeper(self._folder, limit_gb)
        self._warned = False

    def read(
        self, content: str, sampling: Sampling, readout: Readout, shelf: Shelf
    ) -> list[ClipInfo] | None:
        """Adds an entry's arrays to `shelf` and returns their windows, if there is a whole one."""
        for windowed in (False, True):
            path = self._path(content, sampling, readout, windowed)
            try:
                source = io.BytesIO(path.read_bytes()) if files.is_remote(path) else path.open("rb")
                with source, zipfile.ZipFile(source) as entry:
                    suffixes = [_suffix(n) for n in range(len(entry.infolist()) // 2)]
                    infos = [_parse(_array(entry, f"info{suffix}").item()) for suffix in suffixes]
                    # Otherwise it was thinned to 60 frames, under a longer window or none.
                    if _is_windowed(infos, sampling) != windowed:
                        continue
                    for suffix in suffixes:
                        shelf.add(readout, _array(entry, f"array{suffix}"))
                    _check_complete(infos, entry.comment)
            except Exception:  # Absent or damaged, in whatever way: it is computed again.
                shelf.remove(readout)
                continue
            if not files.is_remote(path):
                with contextlib.suppress(OSError):  # The cache may be another user's.
                    os.utime(path)
            return infos
        return None

    def write(
        self,
        content: str,
        sampling: Sampling,
        readout: Readout,
        infos: Sequence[ClipInfo],
        arrays: Iterable[np.ndarray],
    ) -> None:
        path = self._path(content, sampling, readout, _is_windowed(infos, sampling))
        try:
            with files.atomic(path, durable=False) as partial:
                _save(partial, infos, arrays)
                size = partial.stat().st_size
            self._housekeeper.note_written(path, size)
        except OSError as error:  # The scores are still good.
            if not self._warned:
                reason = error.strerror or error
                _log.warning("Cannot write to the cache in %s: %s", self._folder, reason)
            self._warned = True

    def _path(self, content: str, sampling: Sampling, readout: Readout, windowed: bool) -> Path:
        """A short clip's trajectory does not depend on the window, so neither does its name."""
        chosen = {name: value for name, value in vars(sampling).items() if name != "window"}
        if windowed:
            chosen |= {"window": float(sampling.window), "overlap": windows.OVERLAP}
        settings = [content, chosen, vars(readout), self._encoders[readout.backbone]]
        key = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
        return self._folder / key[:2] / f"{key}.npz"


def _array(entry: zipfile.ZipFile, name: str) -> np.ndarray:
    """As `np.load(...)[name]`, which parses every header anew.

    That is slow, and in Python 3.11 it sometimes fails while another thread parses too.
    """
    data = entry.read(f"{name}.npy")
    start = data.index(b"\n", 10) + 1  # The header is a line, after ten bytes.
    shape, is_fortran, dtype = _header(data[:start])
    return np.frombuffer(data, dtype, offset=start).reshape(shape, order="F" if is_fortran else "C")


@functools.lru_cache(maxsize=4096)
def _header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    return np.lib.format.read_array_header_1_0(io.BytesIO(header[np.lib.format.MAGIC_LEN :]))


def _is_windowed(infos: Sequence[ClipInfo], sampling: Sampling) -> bool:
    return len(infos) > 1 or not windows.needs_no_windows(infos[0], sampling)


def _suffix(number: int) -> str:
    return str(number or "")


def _save(path: Path, infos: Sequence[ClipInfo], arrays: Iterable[np.ndarray]) -> None:
    """As `np.savez`, with one window in memory at a time."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = str(len(infos)).encode()
        for number, (info, array) in enumerate(zip(infos, arrays, strict=True)):
            text = np.array(json.dumps(vars(info)).encode())
            for name, value in (("info", text), ("array", array)):
                with archive.open(f"{name}{_suffix(number)}.npy", "w") as member:
                    np.save(member, value)


def _check_complete(infos: Sequence[ClipInfo], comment: bytes) -> None:
    """Zip's own directory has no checksum, and damage there could hide the last windows."""
    if len(infos) != int(comment or 1):
        raise ValueError("windows are missing")


def _parse(text: bytes) -> ClipInfo:
    info = ClipInfo(**json.loads(text))
    if info.times or not info.fps:
        return info
    # It was stored without times. Its frames are those on screen at a constant step.
    steps = info.frames[0] + info.stride * np.arange(len(info.frames))
    return dataclasses.replace(info, times=(steps / info.fps).round(4).tolist())
