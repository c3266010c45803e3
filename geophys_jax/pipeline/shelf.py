"""The arrays of one video's windows. Past the first few, they wait on disk."""

import contextlib
import os
import tempfile
import weakref
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from geophys_jax.backbones.readouts import Readout

_IN_MEMORY = 4  # Windows.


class _Spilled(NamedTuple):
    offset: int
    size: int
    shape: tuple[int, ...]
    dtype: np.dtype


class Shelf:
    """For each readout, an array for each window, in order."""

    def __init__(self) -> None:
        self._arrays: dict[Readout, list[np.ndarray | _Spilled]] = {}
        self._file: IO[bytes] | None = None

    def __contains__(self, readout: Readout) -> bool:
        return readout in self._arrays

    def add(self, readout: Readout, array: np.ndarray) -> None:
        arrays = self._arrays.setdefault(readout, [])
        arrays.append(array)
        if len(arrays) > _IN_MEMORY:
            with contextlib.suppress(OSError):  # On a full disk it stays in memory.
                arrays[-1] = self._spill(array)

    def remove(self, readout: Readout) -> None:
        self._arrays.pop(readout, None)

    def of_readout(self, readout: Readout) -> Iterator[np.ndarray]:
        return map(self._fetch, self._arrays[readout])

    def of_window(self, number: int) -> dict[Readout, np.ndarray]:
        return {readout: self._fetch(arrays[number]) for readout, arrays in self._arrays.items()}

    def _spill(self, array: np.ndarray) -> np.ndarray | _Spilled:
        if self._file is None:  # It has no name, so nothing is left however the process ends.
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        offset = self._file.tell()
        is_whole = self._file.write(array.tobytes()) == array.nbytes
        return _Spilled(offset, array.nbytes, array.shape, array.dtype) if is_whole else array

    def _fetch(self, kept: np.ndarray | _Spilled) -> np.ndarray:
        if isinstance(kept, np.ndarray):
            return kept
        assert self._file is not None
        data = os.pread(self._file.fileno(), kept.size, kept.offset)
        return np.frombuffer(data, kept.dtype).reshape(kept.shape)
