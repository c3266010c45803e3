"""Finding videos in folders, and reading a folder of numbered frames as one video."""

import re
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from geophys_jax.errors import VideoError
from geophys_jax.files import PathLike

VIDEO_SUFFIXES = frozenset(
    ".mp4 .m4v .mov .mkv .webm .avi .gif .mpg .mpeg .ts .mts .m2ts .wmv .flv .ogv .3gp .y4m "
    ".mxf .h264 .hevc".split()
)
IMAGE_SUFFIXES = frozenset(".png .jpg .jpeg .bmp .tif .tiff .webp .ppm".split())
_DIGITS = re.compile(r"([0-9]+)")


def entries(folder: Path) -> list[Path]:
    """A folder's contents with 2 before 10, less hidden files and archive litter."""

    def order(path: Path) -> tuple[list[int | str], str]:
        pieces = _DIGITS.split(path.name.lower())
        return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], path.name

    visible = (p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX")))
    return sorted(visible, key=order)


def is_video_file(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir()


def _is_frame(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and bool(_DIGITS.search(path.stem))


def videos_under(folder: Path, above: frozenset[Path] = frozenset()) -> list[Path]:
    """The video files and frame folders at any depth. Images beside videos are thumbnails."""
    real = folder.resolve()
    if real in above:  # A link back up the tree.
        return []
    try:
        inside = entries(folder)
    except OSError:
        return [folder]  # Reading it will fail again, and give it a row.
    found: list[Path] = []
    for path in inside:
        if is_video_file(path):
            found.append(path)
        elif path.is_dir():
            found += videos_under(path, above | {real})
    frames = sum(map(_is_frame, inside))
    if frames > len(found):  # Too many to be thumbnails or covers.
        return [folder, *found] if not any(map(is_video_file, inside)) else found
    return found


def find_videos(paths: Iterable[PathLike]) -> list[Path]:
    """Expands folders. Every other path stays, so that a bad one gets its own row."""
    found: list[Path] = []
    for path in (Path(path).expanduser() for path in paths):
        found += (videos_under(path) if path.is_dir() else []) or [path]
    return found


def numbered_frames(folder: Path) -> list[Path]:
    """The frames of a folder in order, checked to be one unbroken sequence."""
    frames = list(filter(_is_frame, entries(folder)))
    if not frames:
        raise VideoError("empty", "the folder holds no video and no numbered images")
    patterns = sorted({_DIGITS.sub("#", frame.stem.lower()) for frame in frames})
    if len(patterns) > 1:
        raise VideoError("ambiguous", f"the folder mixes sequences: {', '.join(patterns[:3])}")
    numbers = [tuple(map(int, _DIGITS.findall(frame.stem))) for frame in frames]
    if len(set(numbers)) < len(numbers):
        raise VideoError("ambiguous", "two images in the folder have the same frame number")
    counters = [column for column in zip(*numbers, strict=True) if len(set(column)) > 1]
    if len(counters) == 1:  # A missing frame would look like a jump.
        gaps = np.diff(counters[0])
        if gaps.max() > 1.5 * np.median(gaps):
            raise VideoError("missing_frames", f"frames skip after {frames[gaps.argmax()].name}")
    return frames


def read_image(path: Path) -> np.ndarray:
    """uint8 BGR `[H, W, 3]`, whatever the file's depth and channels."""
    data = np.fromfile(path, np.uint8)
    image = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
    if image is None:
        raise VideoError("corrupt", f"{path.name} does not decode")
    return image
