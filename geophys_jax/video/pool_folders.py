"""Which videos compete with which, from the paths that a user names."""

import collections
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from geophys_jax import files
from geophys_jax.files import PathLike
from geophys_jax.video import folders

LOOSE = "files"  # The name of a pool of files from several folders.


class Pool(NamedTuple):
    """Candidates for one prompt.

    Attributes:
      label: what reports call it: its folder, as a rule.
      name: what its pick is exported as.
      videos: its candidates. An empty or missing pool has its own path here, to be given a row.
    """

    label: str
    name: str
    videos: list[Path]


def find_pools(paths: Iterable[PathLike], outputs: Collection[Path] = ()) -> list[Pool]:
    """The videos of each folder form a pool, and so do all the videos that are named directly.

    Args:
      paths: videos, folders of them, and folders of such folders.
      outputs: folders that results go to, which are not empty pools.
    """
    groups: dict[Path | None, list[Path]] = collections.defaultdict(list)
    for path in map(files.as_path, paths):
        for folder, video in _candidates(path, outputs):
            groups[folder].append(video)
    pools, seen = [], set()
    for folder, videos in groups.items():
        fresh = []
        for video in videos:
            # Not resolved further: pools may be made of links to the same videos.
            if (place := video.absolute().parent.resolve() / video.name) not in seen:
                seen.add(place)
                fresh.append(video)
        if fresh:
            pools.append(_named(folder, fresh))
    return pools


def is_present(video: Path) -> bool:
    """Whether a candidate is there at all, and is not standing in for an empty or missing pool."""
    return video.is_file() or (video.is_dir() and bool(folders.videos_under(video)))


def _named(folder: Path | None, videos: list[Path]) -> Pool:
    if folder is None and len({video.parent for video in videos}) > 1:
        return Pool(LOOSE, LOOSE, videos)
    folder = folder or videos[0].parent
    return Pool(str(folder), Path(os.path.abspath(str(folder))).name, videos)


def _candidates(path: Path, outputs: Collection[Path]) -> Iterator[tuple[Path | None, Path]]:
    """Each candidate at or under `path` with its pool's folder, which is None for a loose one."""
    if not path.is_dir():
        yield (None if path.exists() or folders.is_video_file(path) else path), path
        return
    found = folders.videos_under(path)
    if found == [path] or not found:
        yield (None if found else path), path
        return
    # Beside other videos, numbered images in the folder itself are previews.
    found = [video for video in found if video != path]
    yield from ((video.parent, video) for video in found)
    direct = [video for video in found if video.parent == path]
    if any(map(folders.is_video_file, direct)):
        return  # Other folders here hold logs and the like.
    used = {path / video.relative_to(path).parts[0] for video in found}
    for inner in folders.entries(path):
        if inner.is_dir() and inner not in used and not _holds_results(inner, outputs):
            yield (path if direct else inner), inner


def _holds_results(folder: Path, outputs: Collection[Path]) -> bool:
    earlier = (folder / "summary.json").exists() or any(folder.glob("*/summary.json"))
    return earlier or any(out.resolve().is_relative_to(folder.resolve()) for out in outputs)
