"""A file or frame folder to pixels, a window at a time. Workers run this, so it imports no JAX."""

import contextlib
import dataclasses
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from pathlib import Path

import numpy as np

from geophys_jax import threads
from geophys_jax.errors import VideoError
from geophys_jax.video import folders, limits, windows
from geophys_jax.video.decode import VideoFile
from geophys_jax.video.pixels import Pixels, gather
from geophys_jax.video.resize import View, resize
from geophys_jax.video.sampling import Sampling
from geophys_jax.video.windows import ClipInfo

# A video is read as each window's pixels, and then the list of the windows, which is certain only
# at the end. None means that the pixels so far were the wrong ones, and that all will come again.
Event = Pixels | list[ClipInfo] | None
Tick = Callable[[], None]  # Called for each frame, as a sign of life.
_Resized = tuple[int, list[np.ndarray]]  # A frame's number, and its pixels for each view.

READ_AHEAD = 4  # The windows of a video that are read before its turn has come.
_MOST_THREADS = 16


def read(
    path: Path, sampling: Sampling, views: Sequence[View], cores: int, tick: Tick = lambda: None
) -> Iterator[Event]:
    """Decodes once for all views, with about `cores` full-size frames in memory at a time."""
    source = _from_folder if path.is_dir() else _from_file
    return source(path, sampling, views, cores, tick)


def check_limits(path: Path, sampling: Sampling, tick: Tick) -> Iterator[Event]:
    """Raises if the headers alone show that a video is past the limits. Yields nothing."""
    if path.is_dir():
        _frames_of(path, sampling)
    else:
        VideoFile(path, tick=tick).check_claimed_length()
    yield from ()


def _frames_of(folder: Path, sampling: Sampling) -> tuple[list[Path], tuple[int, ...]]:
    images = folders.numbered_frames(folder)
    limits.check_length(len(images), len(images) / (sampling.fps or np.inf))
    return images, folders.read_image(images[0]).shape


def _from_folder(
    folder: Path, sampling: Sampling, views: Sequence[View], cores: int, tick: Tick
) -> Iterator[Event]:
    images, shape = _frames_of(folder, sampling)
    plan = windows.plan_untimed(len(images), sampling)

    def numbers() -> Iterator[int]:
        for number in sorted(_wanted(plan)):
            tick()
            yield number

    def load(number: int) -> _Resized:
        return number, resize(folders.read_image(images[number], shape), views, bgr=True)

    loaded = threads.map_ahead(load, numbers(), _helpers(_cores_for(plan, cores)))
    yield (yield from _by_window(plan, loaded, views, {}))


def _from_file(
    path: Path, sampling: Sampling, views: Sequence[View], cores: int, tick: Tick
) -> Iterator[Event]:
    """Plans before decoding, and decodes again only if the real timestamps want other frames."""
    file = VideoFile(path, cores, tick)

    def shrink(numbered: tuple[int, np.ndarray]) -> _Resized:
        return numbered[0], resize(numbered[1], views, bgr=True)

    def decode(wanted: Collection[int]) -> Iterator[_Resized]:
        return threads.map_ahead(shrink, file.frames(wanted), _helpers(file.threads))

    if len(guess := _guess(file, sampling)) != 1:  # A second pass would be dear, or certain.
        file.scan()
        guess = _guess(file, sampling)
    file.threads = _cores_for(guess, cores)
    held: dict[int, list[np.ndarray]] = {}
    if len(guess) > 1:
        sent = yield from _by_window(guess, decode(_wanted(guess)), views, {})
        plan = windows.plan(file.times, sampling)
        if [window.frames for window in sent] == [window.frames for window in plan]:
            yield [
                dataclasses.replace(real, motion=guessed.motion, manner=guessed.manner)
                for real, guessed in zip(plan, sent, strict=True)
            ]
            return
        yield None
    else:
        held.update(decode(_wanted(guess)))
        plan = windows.plan(file.times, sampling)
    lacking = _wanted(plan) - held.keys()
    sent = yield from _by_window(plan, decode(lacking) if lacking else iter(()), views, held)
    if len(sent) < len(plan):
        raise VideoError("corrupt", "it has fewer frames each time that it is decoded")
    yield sent


def _guess(file: VideoFile, sampling: Sampling) -> list[ClipInfo]:
    """The plan by what is known so far. Only decoding may show that a video is too short."""
    with contextlib.suppress(VideoError):
        limits.check_length(len(file.times), file.times.max(initial=0))
        return windows.plan(file.times, sampling)
    return []


def _by_window(
    plan: Sequence[ClipInfo],
    resized: Iterator[_Resized],
    views: Sequence[View],
    held: dict[int, list[np.ndarray]],
) -> Generator[Pixels, None, list[ClipInfo]]:
    """Yields the pixels of each window that `held` and `resized`, which rises, can fill.

    Returns:
      Those windows with their motion, once `resized` has run to its end.
    """
    sent: list[ClipInfo] = []
    for window in plan:
        held = {number: frame for number, frame in held.items() if number >= window.frames[0]}
        for number in window.frames:
            if number not in held:
                if (arrived := next(resized, None)) is None:
                    return sent
                held[number] = arrived[1]
        pixels = gather([held[number] for number in window.frames], views)
        yield pixels
        sent.append(window.with_motion(pixels.thumbnails))
    next(resized, None)  # A file is checked at its end.
    return sent


def _wanted(plan: Sequence[ClipInfo]) -> set[int]:
    return {number for window in plan for number in window.frames}


def _cores_for(plan: Sequence[ClipInfo], share: int) -> int:
    """The videos behind a long one soon wait for it, so it may take their cores."""
    return max(share, min(threads.cores(), _MOST_THREADS)) if len(plan) > READ_AHEAD else share


def _helpers(cores: int) -> int:
    return cores if cores > 1 else 0
