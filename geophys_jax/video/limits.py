"""How large and how long a file or frame folder may be."""

from geophys_jax.errors import VideoError

MAX_SIDE = 8192  # A frame may have any shape of this square's area.
MAX_HOURS = 4
MAX_TOTAL_FRAMES = 1_000_000


def too_large(found: str) -> VideoError:
    detail = f"a frame may have {MAX_SIDE}x{MAX_SIDE} pixels, and these have {found}; scale it down"
    return VideoError("too_large", detail)


def check_size(width: int, height: int) -> None:
    if width * height > MAX_SIDE**2:
        raise too_large(f"{width}x{height}")


def check_length(frames: int, seconds: float) -> None:
    if frames > MAX_TOTAL_FRAMES:
        raise VideoError("too_long", f"it has over {MAX_TOTAL_FRAMES:,} frames; split it")
    if seconds > MAX_HOURS * 3600:
        raise VideoError("too_long", f"it lasts over {MAX_HOURS} hours; split it")
