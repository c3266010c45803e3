"""Finding videos in folders, and reading a folder of numbered frames as one video."""

import re
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from geophys_jax.errors import VideoError
from geophys_jax.files import PathLike

VIDEO_SUFFIXES = frozenset(
    ".mp4 .m4v .mov .mkv .webm .avi .gif .mpg .mpeg .ts .mts .m2ts .wmv .flv .ogv .3gp .y4m "
    ".mxf .h264 .h265 .264 .265 .hevc .m2v .vob .asf .ogg .ivf .apng .f4v .3g2 .dv .mjpeg".split()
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
    return (path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir()) or _is_animated(path)


def _is_animated(path: Path) -> bool:
    """Generators save clips as WebP and PNG, numbered just as frames would be."""
    if path.suffix.lower() not in (".webp", ".png") or not path.is_file():
        return False
    try:
        with Image.open(path) as image:
            return getattr(image, "is_animated", False)
    except (OSError, ValueError, Image.DecompressionBombError):
        return False  # Reading it as a frame will say what is wrong.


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
    too_many_for_covers = sum(map(_is_frame, inside)) > len(found)
    has_files = any(video.parent == folder and not video.is_dir() for video in found)
    return [folder, *found] if too_many_for_covers and not has_files else found


def find_videos(paths: Iterable[PathLike]) -> list[Path]:
    """Expands folders. Every other path stays, so that a bad one gets its own row."""
    found: list[Path] = []
    for path in (Path(path).expanduser() for path in paths):
        found += (videos_under(path) if path.is_dir() else []) or [path]
    return found


def numbered_frames(folder: Path) -> list[Path]:
    """The frames of a folder in order, checked to be one unbroken sequence."""
    inside = entries(folder)
    videos = set(filter(is_video_file, inside))
    frames = [path for path in inside if _is_frame(path) and path not in videos]
    if videos and len(frames) <= len(videos):
        raise VideoError("ambiguous", "this is a folder of videos; pass it alone, or list them")
    if not frames:
        raise VideoError("empty", "the folder holds no video and no numbered images")
    patterns = sorted({_DIGITS.sub("#", frame.stem.lower()) for frame in frames})
    if len(patterns) > 1:
        raise VideoError("ambiguous", f"the folder mixes sequences: {', '.join(patterns[:3])}")
    numbers = [tuple(map(int, _DIGITS.findall(frame.stem))) for frame in frames]
    rising = [
        gaps for column in zip(*numbers, strict=True) if np.all((gaps := np.diff(column)) > 0)
    ]
    if not rising:
        raise VideoError("ambiguous", "the images' numbers repeat or restart: several sequences?")
    # A missing frame would look like a jump. Times in milliseconds differ a little.
    if len(frames) > 1 and (gaps := rising[0]).max() > 1.5 * gaps.min():
        raise VideoError("missing_frames", f"frames skip after {frames[gaps.argmax()].name}")
    return frames


def read_image(path: Path, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """uint8 BGR `[H, W, 3]`, whatever the file's depth and channels. It must have any `shape`."""
    data = np.fromfile(path, np.uint8)
    image = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
    if image is None:
        raise VideoError("corrupt", f"{path.name} does not decode")
    if shape not in (None, image.shape):
        raise VideoError("ambiguous", f"{path.name} is not the size of the first frame")
    return image
