"""The benchmark's ids and file names."""

import re
from typing import NamedTuple

VIEWS = 198
SECONDS = 5
_TOLERANCE = 0.001  # Seconds, as in the official evaluator.

_ID = re.compile(r"([0-9]{4})(?:_|$)")
# Prompts, conditioning clips, switch frames and filmed takes each add pieces to a view's name.
_NAME = re.compile(
    r"([0-9]{4})_(?:[a-z-]+_[0-9a-z]+FPS_)?(perspective-[a-z]+)_(?:take-([12])_)?([^_.]+)"
)


class View(NamedTuple):
    id: str
    perspective: str
    scene: str
    take: int = 1

    @property
    def name(self) -> str:
        """What the evaluator calls a generated video, less `.mp4`."""
        return f"{self.id}_{self.perspective}_{self.scene}"


def parse(name: str) -> View | None:
    """The view that a file or folder is named after, if it is."""
    match = _NAME.match(name)
    return View(match[1], match[2], match[4], int(match[3] or 1)) if match else None


def id_of(name: str) -> str | None:
    match = _ID.match(name)
    return match[1] if match else None


def all_ids() -> list[str]:
    return [f"{number:04}" for number in range(1, VIEWS + 1)]


def has_right_duration(seconds: float) -> bool:
    return abs(seconds - SECONDS) <= _TOLERANCE
