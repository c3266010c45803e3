"""Ranking the candidates of one pool."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geophys_jax.decision import fusion
from geophys_jax.decision.presets import Preset

_STILL = 0.001  # Shares of the picture; see `video.motion`.
_BARELY = 0.2  # Of the pool's usual motion.


class Order(NamedTuple):
    """For N scored candidates."""

    best_first: list[int]
    fused: np.ndarray  # [N]: what they were ranked by. Lower is better.
    static: np.ndarray  # [N]: whether a candidate was put last for not moving.


def is_static(motion: np.ndarray) -> np.ndarray:
    """A frozen clip scores zero on every signal, and so would win without this."""
    moving = motion[motion >= _STILL]
    return motion < max(_STILL, _BARELY * np.median(moving) if len(moving) else 0)


def rank(
    values: np.ndarray, motion: np.ndarray, fingerprints: Sequence[str], preset: Preset
) -> Order:
    """Orders candidates by their members' values, `[N, M]`. Ties go by content, never by place."""
    if preset.fusion == "score":
        fused = np.array([preset.score(row) for row in values])
    else:
        fused = fusion.fuse(values, preset.fusion)
    static = is_static(motion)
    best_first = sorted(range(len(values)), key=lambda i: (static[i], fused[i], fingerprints[i]))
    return Order(best_first, fused, static)
