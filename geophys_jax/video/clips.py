"""Any kind of video to its sampled frames, resized for each encoder that reads it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from geophys_jax.video import arrays, reading, windows
from geophys_jax.video.array_pixels import from_frames
from geophys_jax.video.pixels import with_motion_view
from geophys_jax.video.resize import View
from geophys_jax.video.sampling import Sampling
from geophys_jax.video.stored import check_readable, content_hash
from geophys_jax.video.windows import ClipInfo
from geophys_jax.video.workers import Crew

__all__ = ["ClipInfo", "Video", "check_readable", "content_hash", "read"]

Video = Path | arrays.Frames


def read(
    video: Video, sampling: Sampling, views: Sequence[View], cores: int, crew: Crew, size: int = 0
) -> Iterator[reading.Event]:
    """Reads a local path of `size` bytes in one of `crew`'s workers, and an array here."""
    views = with_motion_view(views)
    if isinstance(video, Path):
        yield from crew.stream(reading.read, video.absolute(), sampling, views, cores, size=size)
        return
    done = []
    for window in windows.plan_untimed(len(video), sampling):
        pixels = from_frames(video, window.frames, views, cores if cores > 1 else 0)
        done.append(window.with_motion(pixels.thumbnails))
        yield pixels
    yield done
