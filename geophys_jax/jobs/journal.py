"""The records of a job, stored as they are made."""

import contextlib
import os
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from geophys_jax import files, threads
from geophys_jax.errors import GeoPhysError
from geophys_jax.jobs import records, stamps

_SUFFIX = ".records"
_FLUSH_SECONDS = 2  # A bucket takes one write a second to an object.
_OBJECT_LINES = 1000


class Journal:
    """A folder in which each run writes files of its own, so that runs need no lock."""

    def __init__(self, folder: Path):
        self.folder = folder
        self._file = self._new_file()
        # An object cannot be appended to, so it is uploaded again with all its lines.
        self._lines: list[bytes] = []
        self._unflushed, self._flushed_at = False, -float("inf")

    def read(self) -> Iterator[bytes]:
        """The whole lines of every run, in no order."""
        for data in threads.map_ahead(lambda p: p.read_bytes(), self._files(), stamps.THREADS):
            yield from filter(records.is_whole, data.splitlines(keepends=True))

    def add(self, lines: Sequence[bytes]) -> None:
        """On a disk, the lines outlive the process at once."""
        if files.is_remote(self.folder):
            self._lines += lines
        else:
            with self._writing():
                self.folder.mkdir(parents=True, exist_ok=True)
                with self._file.open("ab") as file:
                    file.writelines(lines)
        self._unflushed = True
        if time.monotonic() - self._flushed_at >= _FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        """Makes the lines so far outlive the machine."""
        if not self._unflushed:
            return
        with self._writing():
            if files.is_remote(self.folder):
                with files.atomic(self._file) as partial:
                    partial.write_bytes(b"".join(self._lines))
            else:
                with self._file.open("ab") as file:
                    os.fsync(file.fileno())
        self._unflushed, self._flushed_at = False, time.monotonic()
        if len(self._lines) >= _OBJECT_LINES:
            self._file, self._lines = self._new_file(), []

    def _new_file(self) -> Path:
        return self.folder / f"{uuid.uuid4().hex}{_SUFFIX}"

    def _files(self) -> list[Path]:
        try:
            return [path for path in files.listing(self.folder) if path.suffix == _SUFFIX]
        except (FileNotFoundError, NotADirectoryError):
            return []

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise GeoPhysError(
                f"Cannot record progress in {self.folder}: {error.strerror or error}. "
                "Put that right, and run the same command to go on."
            ) from error
