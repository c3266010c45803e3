"""Finding videos in folders, and reading a folder of numbered frames as one video."""

import io
import re
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from geophys_jax import files
from geophys_jax.errors import VideoError
from geophys_jax.files import PathLike
from geophys_jax.video import limits

VIDEO_SUFFIXES = frozenset(
    ".mp4 .m4v .mov .mkv .webm .avi .gif .mpg .mpeg .ts .mts .m2ts .wmv .flv .ogv .3gp .y4m "
    ".mxf .h264 .h265 .264 .265 .hevc .m2v .vob .asf .ogg .ivf .apng .f4v .3g2 .dv .mjpeg".split()
)
IMAGE_SUFFIXES = frozenset(".png .jpg .jpeg .bmp .tif .tiff .webp .ppm".split())
_MAY_BE_ANIMATED = (".webp", ".png")
_DIGITS = re.compile(r"([0-9]+)")


def entries(folder: Path) -> list[Path]:
    """A folder's contents with 2 before 10, less hidden files and archive litter."""
    return list(listing(folder))


def listing(folder: Path) -> dict[Path, bool]:
    """`entries`, and whether each is a folder."""

    def order(path: Path) -> tuple[list[int | str], str]:
        pieces = _DIGITS.split(path.name.lower())
        return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], path.name

    inside = files.listing(folder)
    visible = (path for path in inside if not path.name.startswith((".", "__MACOSX")))
    return {path: inside[path] for path in sorted(visible, key=order)}


def is_video_file(path: Path) -> bool:
    return (path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir()) or _is_animated(path)


def _video_files(folder: Path, inside: dict[Path, bool]) -> set[Path]:
    """Those of a `listing` that are video files."""
    plain = [path for path, is_folder in inside.items() if not is_folder]
    images = [path for path in plain if path.suffix.lower() in _MAY_BE_ANIMATED]
    # In a bucket each look costs a request, so the first image speaks for a folder of frames.
    if files.is_remote(folder) and not any(map(_is_animated, images[:1])):
        images = []
    named = (path for path in plain if path.suffix.lower() in VIDEO_SUFFIXES)
    return {*named, *filter(_is_animated, images)}


def _is_animated(path: Path) -> bool:
    """Generators save clips as WebP and PNG, numbered just as frames would be."""
    if path.suffix.lower() not in _MAY_BE_ANIMATED or not path.is_file():
        return False
    try:
        with path.open("rb") as file, Image.open(file) as image:
            return getattr(image, "is_animated", False)
    except (OSError, ValueError, Image.DecompressionBombError):
        return False  # Reading it as a frame will say what is wrong.


def is_frame(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and bool(_DIGITS.search(path.stem))


def videos_under(folder: Path, above: frozenset[Path] = frozenset()) -> list[Path]:
    """The video files and frame folders at any depth. Images beside videos are thumbnails."""
    real = folder.resolve()
    if real in above:  # A link back up the tree.
        return []
    try:
        inside = listing(folder)
    except OSError:
        return [folder]  # Reading it will fail again, and give it a row.
    found: list[Path] = []
    videos = _video_files(folder, inside)
    for path, is_folder in inside.items():
        if path in videos:
            found.append(path)
        elif is_folder:
            found += videos_under(path, above | {real})
    too_many_for_covers = sum(map(is_frame, inside)) > len(found)
    return [folder, *found] if too_many_for_covers and not videos else found


def find_videos(paths: Iterable[PathLike]) -> list[Path]:
    """Expands folders. Every other path stays, so that a bad one gets its own row."""
    found: list[Path] = []
    for path in map(files.as_path, paths):
        found += (videos_under(path) if path.is_dir() else []) or [path]
    return found


def numbered_frames(folder: Path) -> list[Path]:
    """The frames of a folder in order, checked to be one unbroken sequence."""
    inside = listing(folder)
    limits.check_length(sum(map(is_frame, inside)), 0)
    videos = _video_files(folder, inside)
    frames = [path for path in inside if is_frame(path) and path not in videos]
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
    data = path.read_bytes()
    _check_size(data)
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if data else None
    if image is None:
        raise VideoError("corrupt", f"{path.name} does not decode")
    if shape not in (None, image.shape):
        raise VideoError("ambiguous", f"{path.name} is not the size of the first frame")
    return image


def _check_size(data: bytes) -> None:
    """By an image's header. One that Pillow cannot read is left to OpenCV to judge."""
    try:
        size = Image.open(io.BytesIO(data)).size
    except Image.DecompressionBombError:
        raise limits.too_large("far more") from None
    except (OSError, ValueError):
        return
    limits.check_size(*size)
