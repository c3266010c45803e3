"""Resized frames, ready for the encoders."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from geophys_jax.video import motion
from geophys_jax.video.resize import View

if TYPE_CHECKING:
    import jax

MOTION_VIEW = View("direct", 224)


class Pixels(NamedTuple):
    """T frames."""

    views: dict[View, "np.ndarray | jax.Array"]  # uint8 RGB [T, size, size, 3]
    fresh: dict[View, np.ndarray]  # [T]: false where a frame repeats the one before it.
    thumbnails: np.ndarray  # uint8 [T, 56, 56, 3], for the amount of motion.


def with_motion_view(views: Sequence[View]) -> tuple[View, ...]:
    """The distinct views, led by the one that thumbnails are made from."""
    return tuple(dict.fromkeys([MOTION_VIEW, *views]))


def gather(resized: Sequence[list[np.ndarray]], views: Sequence[View]) -> Pixels:
    """Stacks frames that were resized to `with_motion_view`'s views."""
    stacks = {view: np.stack([frame[i] for frame in resized]) for i, view in enumerate(views)}
    fresh = {
        view: np.array([True, *(not np.array_equal(a, b) for a, b in itertools.pairwise(x))])
        for view, x in stacks.items()
    }
    return Pixels(dict(stacks), fresh, np.stack([motion.thumbnail(f[0]) for f in resized]))
