"""Fetching a benchmark from Hugging Face, at a pinned revision."""

import logging
import shutil
from pathlib import Path

import filelock

from geophys_jax import files
from geophys_jax.benchmarks.listing import Benchmark
from geophys_jax.errors import GeoPhysError

_log = logging.getLogger(__name__)


def fetch(benchmark: Benchmark, split: str) -> Path:
    """The folder, in the user's cache, of a copy with `split`. A broken download resumes."""
    folder = files.user_folder(None, "data") / f"{benchmark.name}-{benchmark.revision[:8]}"
    folder.mkdir(parents=True, exist_ok=True)
    done = folder / f".{split}.downloaded"
    with filelock.FileLock(folder / ".lock"):
        if not done.exists():
            try:
                _download(benchmark, split, folder)
            except GeoPhysError:
                raise
            except Exception as error:  # The HTTP clients' errors share no base class.
                raise GeoPhysError(
                    f"Could not download {benchmark.title} ({type(error).__name__}). Run again to "
                    f"resume, or get https://huggingface.co/datasets/{benchmark.repository} "
                    "another way and give its folder as --data_dir."
                ) from error
            done.touch()
    return folder


def _download(benchmark: Benchmark, split: str, folder: Path) -> None:
    import huggingface_hub as hub

    prefix = f"{split}/" if len(benchmark.splits) > 1 else ""
    name, revision = benchmark.repository, benchmark.revision
    tree = hub.list_repo_tree(name, repo_type="dataset", revision=revision, recursive=True)
    sizes = {e.path: e.size for e in tree if hasattr(e, "size") and e.path.startswith(prefix)}
    if not sizes:
        raise GeoPhysError(f"{name} holds no files of {split}. Give your copy as --data_dir.")
    _log.info(
        "Downloading %s: %d files, %s MB, from %s into %s\nLicence: %s.",
        f"{benchmark.title} {prefix}".rstrip(" /"),
        len(sizes),
        f"{sum(sizes.values()) / 1e6:,.1f}",
        name,
        folder,
        benchmark.licence,
    )

    def lacking() -> dict[str, int]:
        return {path: size for path, size in sizes.items() if not (folder / path).exists()}

    if sum(lacking().values()) > (free := shutil.disk_usage(folder).free):
        raise GeoPhysError(
            f"{folder} has only {free / 1e6:,.0f} MB free. Set XDG_CACHE_HOME to a larger disk."
        )
    hub.snapshot_download(
        name, repo_type="dataset", revision=revision, local_dir=folder, allow_patterns=f"{prefix}*"
    )
    if lacking():  # Offline, the client returns whatever it already has.
        raise ConnectionError
