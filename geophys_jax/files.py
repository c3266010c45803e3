"""Where files go by default, and how they are written whole or not at all."""

import contextlib
import hashlib
import os
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

PathLike = str | os.PathLike[str]


def user_folder(given: PathLike | None, name: str) -> Path:
    """`given` as an absolute path, or else the folder `name` in the user's cache."""
    if given is None:
        given = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "geophys_jax", name)
    return Path(given).expanduser().absolute()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_writable(folder: Path) -> None:
    """Raises `OSError` if files could not go into `folder`, which need not exist yet."""
    tempfile.TemporaryFile(dir=next(p for p in (folder, *folder.parents) if p.exists())).close()


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a hidden file to write, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
