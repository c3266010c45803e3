"""Matching a user's videos to the benchmark's views, and saying what does not fit."""

import collections
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from geophys_jax.benchmarks.physics_iq import names
from geophys_jax.errors import GeoPhysError, VideoError
from geophys_jax.video import folders
from geophys_jax.video.decode import VideoFile
from geophys_jax.video.pool_folders import Pool
from geophys_jax.video.sampling import frame_period

# Where the GeoPhys authors' two releases keep their candidates.
_RELEASED = ("videos/candidates", "v2v_candidates")


class Timing(NamedTuple):
    frames: int
    fps: float

    @property
    def seconds(self) -> float:
        return self.frames / self.fps


def released_candidates(data_dir: Path) -> list[str]:
    return [str(data_dir / name) for name in _RELEASED if (data_dir / name).is_dir()][:1]


def split_by_view(pools: Sequence[Pool], *, by_id_alone: bool = False) -> list[Pool]:
    """Videos that are named after a view compete with that view's others, in whatever folder.

    So a folder of one generated video for each view is 198 pools, not one.

    Args:
      pools: by folder.
      by_id_alone: whether a name need only start with an id, unless its folder's does.
    """
    kept, views = [], dict[str, Pool]()
    for pool in pools:
        rest, ids_count = [], by_id_alone and names.id_of(pool.name) not in names.all_ids()
        for video in pool.videos:
            view, number = names.parse(video.name), names.id_of(video.stem)
            if number and not names.parse(pool.name) and (view or ids_count):
                name = view.name if view else number
                views.setdefault(number, Pool(name, name, [])).videos.append(video)
            else:
                rest.append(video)
        if rest:
            kept.append(pool._replace(videos=rest))
    return kept + [views[number] for number in sorted(views)]


def named_officially(pools: Sequence[Pool], views: Mapping[str, names.View]) -> list[Pool]:
    """Pools under the names of their views. Raises if an id is taken twice or for another scene."""
    owners, renamed = collections.defaultdict(list), []
    for pool in pools:
        number, claimed = names.id_of(pool.name), names.parse(pool.name)
        view = views.get(number or "")
        if view and claimed and not claimed.name.startswith(view.name):
            raise GeoPhysError(f"{pool.label} does not fit the benchmark, which has {view.name}.")
        owners[number].append(pool.label)
        renamed.append(pool._replace(name=view.name) if view else pool)
    for number, (first, *others) in owners.items():
        if number and others:
            raise GeoPhysError(f"{first} and {others[0]} are both pools for the id {number}.")
    return renamed


def check_ids(pools: Sequence[Pool], expected: Collection[str]) -> dict[str, list[str]]:
    """The ids that have no pool, and the pools that have no id. Raises if nothing fits."""
    given = {names.id_of(pool.name) for pool in pools}
    if given.isdisjoint(expected):
        raise GeoPhysError(
            "No pool or video is named after a view of Physics-IQ. Names must start with an id, "
            f"as in {min(expected)}_, and the first here is {pools[0].name!r}."
        )
    return {
        "missing_ids": sorted(set(expected) - given),
        "surplus_ids": [pool.name for pool in pools if names.id_of(pool.name) not in expected],
    }


def timing(video: Path, fps: float | None) -> Timing | None:
    """From the header where it has a length. None if unreadable, which scoring will report."""
    try:
        if video.is_dir():
            return Timing(len(folders.numbered_frames(video)), fps) if fps else None
        file = VideoFile(video)
        if len(file.times) < 2:
            collections.deque(file.frames(()), maxlen=0)
        return Timing(len(file.times), 1 / frame_period(file.times))
    except (VideoError, OSError):
        return None


def first_frame(length: Timing, start: float) -> int:
    """Where the continuation begins: at `start`, unless the video is only the continuation."""
    return 0 if names.has_right_duration(length.seconds) else round(start * length.fps)


def wrong_duration(length: Timing, start: float) -> bool:
    return not names.has_right_duration((length.frames - first_frame(length, start)) / length.fps)
