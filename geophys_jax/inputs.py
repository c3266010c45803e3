"""What users pass to the Python interface, as a list of videos."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from PIL import Image

from geophys_jax.errors import GeoPhysError
from geophys_jax.video import arrays, folders, pool_folders
from geophys_jax.video.clips import Video


def as_video(given: Any) -> Video:
    is_path = isinstance(given, str | os.PathLike)
    return Path(given).expanduser() if is_path else arrays.as_frames(given)


def as_videos(given: Any) -> list[Video]:
    """A list of videos, a `[N, T, H, W, 3]` array, a folder of videos, or one video."""
    if isinstance(given, str | os.PathLike):
        return list(folders.find_videos([given]))
    if isinstance(given, Image.Image) or (arrays.is_array(given) and len(given.shape) != 5):
        return [as_video(given)]
    if not isinstance(given, Iterable):
        raise GeoPhysError(f"Expected a list of videos, not {type(given).__name__}.")
    listed = list(given)
    if listed and all(map(arrays.is_frame, listed)):
        return [as_video(listed)]
    return list(map(as_video, listed))


def as_pool(given: Any) -> list[Video]:
    """As `as_videos`, but a folder must hold the candidates of one prompt."""
    if isinstance(given, str | os.PathLike) and len(pool_folders.find_pools([given])) > 1:
        raise GeoPhysError(f"{given} holds several pools. Pass one, or use geophys-verify.")
    return as_videos(given)


def label(video: Video, number: int) -> str:
    return str(video) if isinstance(video, Path) else f"<frames {number}>"
