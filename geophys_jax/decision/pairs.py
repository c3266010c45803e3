"""Which video of a pair is the implausible one.

Every rule is odd in the differences, so swapping a pair flips its verdict and a tie stays a tie.
Differences are scaled but never centred: in a labelled list their mean is the label.
"""

from typing import NamedTuple

import numpy as np

from geophys_jax.decision.presets import Preset

# With fewer pairs than this, a scale from the run would mostly measure the pair itself.
MIN_PAIRS_FOR_SCALES = 5


class Verdicts(NamedTuple):
    """For N pairs and M members. Positive always means that the second video is implausible."""

    lean: np.ndarray  # [N], by the preset's own rule. 0 is a tie.
    confidence: np.ndarray  # [N]: NaN where there are no scales to give it meaning.
    margin: np.ndarray  # [N]: the scores' difference over their sum, 0 to 1.
    z: np.ndarray  # [N, M]: each member's scaled difference.
    scales: str  # Where the scales came from: `preset`, `run` or `none`.


def decide(first: np.ndarray, second: np.ndarray, preset: Preset) -> Verdicts:
    """Judges pairs from the members' values of their two videos, each `[N, M]`."""
    in_nats = preset.scales is None and preset.members == (preset.head,)  # A scale of its own.
    z, scales = _scaled_differences(first, second, np.ones(1) if in_nats else preset.scales)
    a, b = (np.array([preset.score(row) for row in values]) for values in (first, second))
    lean = b - a if preset.vote == "score" else vote(z, preset, preset.vote)
    if (weights := preset.weights) is not None:
        z, confidence = z * np.sign(weights), np.abs(lean)  # A fit makes a typical lean 1.
    elif scales == "none":
        confidence = np.full(len(z), np.nan)
    elif preset.vote == "cells":
        confidence = np.minimum(1, np.abs(lean) / len(_cells(preset)))
    else:  # The largest |z| among the members that side with the verdict.
        confidence = np.max(z * np.sign(lean)[:, None], axis=1, initial=0)
    return Verdicts(lean, confidence, np.abs(_relative(a, b)), z, scales)


def vote(z: np.ndarray, preset: Preset, rule: str) -> np.ndarray:
    """The lean of each pair under `majority`, `most_confident` or `cells`. `z` is `[N, M]`."""
    if rule == "most_confident":
        strongest = np.abs(z) == np.abs(z).max(1, keepdims=True, initial=0)
        return np.where(strongest, z, 0).sum(1)
    if rule == "majority":
        return _majority(np.sign(z), z)
    cells = [np.sign(_majority(np.sign(z[:, cell]), z[:, cell])) for cell in _cells(preset)]
    return _majority(np.stack(cells, axis=1), z)


def _majority(votes: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The total of the votes. A draw goes to the total of the differences."""
    return np.where(votes.sum(1) != 0, votes.sum(1), z.sum(1))


def _cells(preset: Preset) -> list[list[int]]:
    cells: dict[tuple[str, str], list[int]] = {}
    for number, member in enumerate(preset.members):
        cells.setdefault((member.measurement.signal, member.backbone), []).append(number)
    return list(cells.values())


def _ratio(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.divide(x, y, out=np.zeros(x.shape), where=y > 0)


def _relative(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return _ratio(b - a, np.abs(a) + np.abs(b))


def _scaled_differences(
    first: np.ndarray, second: np.ndarray, scales: np.ndarray | None
) -> tuple[np.ndarray, str]:
    differences = np.nan_to_num(second - first)  # A missing value abstains.
    if scales is not None:
        return differences / scales, "preset"
    if len(differences) >= MIN_PAIRS_FOR_SCALES:
        return _ratio(differences, np.sqrt(np.mean(differences**2, axis=0))), "run"
    return _relative(first, second), "none"
