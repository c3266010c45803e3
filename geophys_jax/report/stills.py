"""Chosen frames of a video as small JPEG files. Workers run `_read`, so this imports no JAX."""

import concurrent.futures
import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from geophys_jax import files, threads
from geophys_jax.errors import GeoPhysError
from geophys_jax.video import folders, stored
from geophys_jax.video.decode import VideoFile
from geophys_jax.video.workers import Crew

if TYPE_CHECKING:
    from geophys_jax.video.clips import Video

THUMBNAIL_SECONDS = 15.0  # For all of a report's thumbnails together.
_THUMBNAIL_SIDE = 280
_BYTES_PER_PIXEL = 0.1  # Of a square picture. Grain and noise are compressed harder to fit.
_QUALITIES = (82, 65, 45, 25, 10, 1)


def of_video(
    video: "Video", wanted: Collection[int], side: int, crew: Crew | None = None, cores: int = 1
) -> dict[int, bytes]:
    """The `wanted` frames by number, at most `side` pixels long. Raises if it cannot be read."""
    if not files.is_path(video):
        return {n: _jpeg(_bgr(np.asarray(video[n])), side) for n in wanted}  # type: ignore[index]
    with stored.local(video) as path:
        size = stored.stamp(path).size
        found = (crew or Crew()).stream(_read, path.absolute(), set(wanted), side, cores, size=size)
        return dict(filter(None, found))


def thumbnails(wanted: Sequence[tuple[Path, int]]) -> list[bytes | None]:
    """A picture for each video and frame number, or None where none was to be had in time."""
    crew, distinct = Crew(), list(dict.fromkeys(wanted))

    def one(video: Path, frame: int) -> bytes | None:
        with contextlib.suppress(GeoPhysError, OSError):
            return of_video(video, [frame], _THUMBNAIL_SIDE, crew).get(frame)
        return None

    pool = concurrent.futures.ThreadPoolExecutor(min(threads.cores(), 4))
    try:
        futures = {item: pool.submit(one, *item) for item in distinct}
        done = concurrent.futures.wait(futures.values(), THUMBNAIL_SECONDS).done
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        crew.dismiss()
    return [futures[item].result() if futures[item] in done else None for item in wanted]


def decoded(jpeg: bytes) -> np.ndarray:
    """uint8 RGB `[H, W, 3]`."""
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))


def _read(
    path: Path, wanted: set[int], side: int, cores: int, tick: Callable[[], None]
) -> Iterator[tuple[int, bytes]]:
    if path.is_dir():
        images = folders.numbered_frames(path)
        frames = ((n, folders.read_image(images[n])) for n in sorted(wanted) if n < len(images))
    else:
        frames = VideoFile(path, cores, tick).frames(wanted)  # type: ignore[assignment]
    for number, frame in frames:
        yield number, _jpeg(frame, side)
        if number == max(wanted):  # The rest of the file was checked when it was scored.
            return


def _bgr(frame: np.ndarray) -> np.ndarray:
    if frame.dtype != np.uint8:
        frame = np.rint(255 * np.nan_to_num(frame.astype(np.float32)).clip(0, 1)).astype(np.uint8)
    return cv2.cvtColor(frame, cv2.COLOR_RGB2BGR)


def _jpeg(frame: np.ndarray, side: int) -> bytes:
    if (scale := side / max(frame.shape[:2])) < 1:
        height, width = (max(round(length * scale), 1) for length in frame.shape[:2])
        frame = cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA)
    for quality in _QUALITIES:
        settings = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
        data = cv2.imencode(".jpg", frame, settings)[1].tobytes()
        if len(data) <= _BYTES_PER_PIXEL * side**2:
            break
    return data
