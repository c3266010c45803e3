"""A video as it is stored: whether it is there, a local copy of it, and what identifies it."""

import contextlib
import hashlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from geophys_jax import files
from geophys_jax.errors import VideoError
from geophys_jax.video import folders, limits


class Stamp(NamedTuple):
    """Differs once a local video has been written to or replaced."""

    size: int
    marks: int


def check_readable(path: Path) -> None:
    if not files.exists(path):
        raise VideoError("missing", "no such file or folder")
    if not (path.is_file() or path.is_dir()):
        raise VideoError("not_a_video", "this is a pipe or device, not a file")


def stamp(path: Path) -> Stamp:
    check_readable(path)
    size = marks = 0
    for part in _parts(folders.listing(path)) if path.is_dir() else [path]:
        stat = part.stat()
        if not S_ISREG(stat.st_mode):  # Reading it might never end.
            raise VideoError("not_a_video", f"{part.name} is a pipe or device, not a file")
        size += stat.st_size
        marks = hash((marks, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return Stamp(size, marks)


def _parts(inside: dict[Path, bool]) -> list[Path]:
    """What reading a folder as one video may open."""
    frames = [
        path for path, is_folder in inside.items() if folders.is_frame(path) and not is_folder
    ]
    limits.check_length(len(frames), 0)
    return frames


def content_hash(path: Path) -> str:
    """Identifies a file or frame folder by its bytes alone."""
    if path.is_dir():
        digests = "".join(map(files.sha256, folders.numbered_frames(path)))
        return hashlib.sha256(digests.encode()).hexdigest()
    return files.sha256(path)


@contextlib.contextmanager
def local(path: Path) -> Iterator[Path]:
    """Yields a local path: the video's own, or that of a copy from its bucket."""
    if not files.is_remote(path):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="geophys-") as scratch:
        copy = Path(scratch, f"video{path.suffix}")
        check_readable(path)
        with files.bucket(path) as (store, name):
            if store.isdir(name):
                frames = [frame.name for frame in folders.numbered_frames(path)]
                files.download(path, frames, copy)
            else:
                store.get_file(name, str(copy))
        yield copy
