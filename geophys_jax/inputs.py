"""What users pass to the Python interface, as a list of videos."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from geophys_jax.errors import GeoPhysError
from geophys_jax.video import arrays, folders
from geophys_jax.video.clips import Video


def as_video(given: Any) -> Video:
    is_path = isinstance(given, str | os.PathLike)
    return Path(given).expanduser() if is_path else arrays.as_frames(given)


def as_videos(given: Any) -> list[Video]:
    """A list of videos, a `[N, T, H, W, 3]` array, a folder of videos, or one video."""
    if isinstance(given, str | os.PathLike):
        return list(folders.find_videos([given]))
    if arrays.is_array(given) and len(given.shape) != 5:
        return [as_video(given)]
    if not isinstance(given, Iterable):
        raise GeoPhysError(f"Expected a list of videos, not {type(given).__name__}.")
    listed = list(given)
    if listed and all(map(arrays.is_frame, listed)):
        return [as_video(listed)]
    return list(map(as_video, listed))


def label(video: Video, number: int) -> str:
    return str(video) if isinstance(video, Path) else f"<frames {number}>"
