"""Paths, local or in a bucket; where files go by default; and writing them whole or not at all."""

import contextlib
import hashlib
import os
import re
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeGuard, cast

from geophys_jax import threads
from geophys_jax.errors import GeoPhysError

PathLike = str | os.PathLike[str]

_BUCKET_SCHEME = "gs://"
_PARTIAL = re.compile(r"\.[0-9a-f]{32}(\.\w+)?")
_ABANDONED_SECONDS = 3600
_DOWNLOADS = 8  # At once.


def as_path(given: PathLike) -> Path:
    """A local path with `~` expanded, or for `gs://...` a `upath.UPath`, which has its methods.

    A bucket has no real folders: never call `mkdir` on one, which may try to create the bucket.
    """
    if is_remote(given):
        return cast(Path, given)
    if not (isinstance(given, str) and given.startswith(_BUCKET_SCHEME)):
        return Path(given).expanduser()
    try:
        import fsspec
        import upath

        fsspec.get_filesystem_class("gs")
        # Other jobs write to the same bucket, so a remembered listing would go stale.
        return cast(Path, upath.UPath(given, use_listings_cache=False))
    except ImportError as error:
        raise GeoPhysError(f"{given} needs an extra: pip install '.[gcs]'.") from error
    except ValueError as error:
        raise GeoPhysError(f"{given} names no bucket.") from error


def is_remote(path: object) -> bool:
    return getattr(path, "protocol", None) in ("gs", "gcs")


def is_path(value: object) -> TypeGuard[Path]:
    """Whether `value` is what `as_path` returns."""
    return isinstance(value, Path) or is_remote(value)


@contextlib.contextmanager
def bucket(path: Path) -> Iterator[tuple[Any, str]]:
    """Yields a remote path's fsspec file system and its name there. Failures are `OSError`s."""
    remote: Any = path
    try:
        yield remote.fs, remote.path
    except (OSError, GeoPhysError):
        raise
    except Exception as error:  # The client, its HTTP library and its sign-in each have their own.
        raise OSError(None, f"{type(error).__name__}: {error}", str(path)) from error


def user_folder(given: PathLike | None, name: str) -> Path:
    """`given` as an absolute path, or else the folder `name` in the user's cache."""
    if given is None:
        given = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "geophys_jax", name)
    return as_path(given).absolute()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[arg-type]


def check_writable(folder: Path) -> None:
    """Raises `OSError` if files could not go into `folder`, which need not exist yet."""
    if is_remote(folder):
        with bucket(folder / f".{uuid.uuid4().hex}") as (store, probe):
            store.pipe_file(probe, b"")
            store.rm_file(probe)
        return
    tempfile.TemporaryFile(dir=next(p for p in (folder, *folder.parents) if p.exists())).close()


@contextlib.contextmanager
def atomic(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yields a local file to write, which becomes `path` only if the block succeeds.

    Unless it is `durable`, a loss of power may still leave it damaged.
    """
    if is_remote(path):  # An object appears only when its upload is complete.
        with tempfile.TemporaryDirectory(prefix="geophys-") as scratch:
            yield (partial := Path(scratch, path.name))
            with bucket(path) as (store, name):
                store.put_file(str(partial), name)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        if durable:
            with partial.open("rb") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_abandoned(folder: Path) -> None:
    """Removes from a local folder what killed processes were writing through `atomic`."""
    for name in filter(_PARTIAL.fullmatch, os.listdir(folder)):
        with contextlib.suppress(OSError):  # Its writer, or another job, was quicker.
            if time.time() - (folder / name).stat().st_mtime > _ABANDONED_SECONDS:
                (folder / name).unlink()


def exists(path: Path) -> bool:
    """Raises `OSError` for a bucket that cannot be reached, where `Path.exists` may say no."""
    if not is_remote(path):
        return path.exists()
    with contextlib.suppress(FileNotFoundError), bucket(path) as (store, name):
        return bool(store.info(name))
    return False


def remove(path: Path) -> None:
    if not is_remote(path):
        return path.unlink()
    with bucket(path) as (store, name):
        store.rm_file(name)


def listing(folder: Path) -> dict[Path, bool]:
    """What is in a folder, and whether each is a folder. For a bucket it is one request."""
    if not is_remote(folder):
        with os.scandir(folder) as inside:  # A link may loop, which only `os.path` forgives.
            return {
                folder / e.name: os.path.isdir(e) if e.is_symlink() else e.is_dir() for e in inside
            }
    with bucket(folder) as (store, top):
        found = {about["name"].rstrip("/"): about["type"] for about in store.ls(top, detail=True)}
    found.pop(top.rstrip("/"), None)  # Some tools store an object to stand for the folder.
    return {folder / key.rpartition("/")[2]: kind == "directory" for key, kind in found.items()}


def download(folder: Path, names: Iterable[str], target: Path) -> None:
    """Copies files, named relative to a remote `folder`, into the local `target`."""

    def copy(name: str) -> None:
        if ".." in Path(name).parts:
            raise OSError(None, "an object's name leads out of its folder", f"{folder}/{name}")
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        with bucket(folder / name) as (store, key):
            store.get_file(key, str(target / name))

    list(threads.map_ahead(copy, names, _DOWNLOADS))
