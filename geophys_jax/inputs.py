"""What users pass to the Python interface, as a list of videos."""

import os
from collections.abc import Iterable
from typing import Any

from PIL import Image

from geophys_jax import files
from geophys_jax.errors import GeoPhysError
from geophys_jax.video import arrays, folders, pool_folders
from geophys_jax.video.clips import Video


def _names_a_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike) or files.is_remote(given)


def as_video(given: Any) -> Video:
    return files.as_path(given) if _names_a_path(given) else arrays.as_frames(given)


def as_videos(given: Any) -> list[Video]:
    """A list of videos, a `[N, T, H, W, 3]` array, a folder of videos, or one video."""
    if _names_a_path(given):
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
    if _names_a_path(given) and len(pool_folders.find_pools([given])) > 1:
        raise GeoPhysError(f"{given} holds several pools. Pass one, or use geophys-verify.")
    return as_videos(given)


def label(video: Video, number: int) -> str:
    return str(video) if files.is_path(video) else f"<frames {number}>"
