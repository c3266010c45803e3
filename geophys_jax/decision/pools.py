"""Ranking the candidates of one pool."""

from collections.abc import Sequence

import numpy as np

from geophys_jax.decision import fusion
from geophys_jax.decision.presets import Preset

# Best first. Every signal shrinks with the motion, and noise is very regular, so unguarded
# the others would win.
TIERS = ("", "barely_moving", "garbled", "frozen", "blank")

# In picture widths; see `video.motion`.
_FROZEN = 0.002
_ENOUGH = 1 / 3  # Whatever the others do: generators often invent motion.
_ENOUGH_BESIDE_ERRATIC = 0.1  # A shaking clip says little about how much the scene should move.
_ENOUGH_TO_SETTLE = 0.05  # A ball that lands and stays put is often the one right answer.
_BARELY = 0.25  # Of the motion of the liveliest candidate, so that decoys cannot outvote it.


def tiers(motion: np.ndarray, manners: Sequence[str]) -> list[str]:
    """For each candidate, why it is held back: one of `TIERS`.

    Args:
      motion: `[N]`, from `video.motion.amount_of_motion`.
      manners: from `video.motion.manner`.
    """
    enough = np.where(np.array(manners) == "erratic", _ENOUGH_BESIDE_ERRATIC, _ENOUGH)
    enough[np.isin(manners, ("garbled", "blank"))] = 0
    least = max(_FROZEN, np.minimum(_BARELY * motion, enough).max())

    def tier(amount: float, manner: str) -> str:
        if manner == "garbled" and amount >= _FROZEN:
            return manner
        if manner == "blank":  # However much it moved before it collapsed.
            return manner
        if amount >= least or (manner == "settles" and amount >= _ENOUGH_TO_SETTLE):
            return ""
        return "frozen" if amount < _FROZEN else "barely_moving"

    return list(map(tier, motion, manners))


def implausibility(values: np.ndarray, preset: Preset) -> np.ndarray:
    """Members' values `[N, M]` to `[N]`, by the preset's rule for pools. Lower is better."""
    if preset.fusion == "score":
        return np.array([preset.score(row) for row in values])
    return fusion.fuse(values, preset.fusion)


def margins(fused: np.ndarray) -> np.ndarray:
    """By how much each candidate beats the best of the others. NaN if there are no others."""
    if len(fused) < 2:
        return np.full(len(fused), np.nan)
    best, second = np.sort(fused)[:2]
    return np.where(fused == best, second, best) - fused
