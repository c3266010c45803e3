"""When and where a pair's violation begins, as the columns of a pairs file say."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from geophys_jax.benchmarks import metrics
from geophys_jax.benchmarks.pairs_file import Pair
from geophys_jax.errors import GeoPhysError
from geophys_jax.results import VideoScore

TOLERANCE = 3  # Frames of the video.


def onset_frame(pair: Pair) -> int | None:
    given = pair.columns.get("onset_frame", "")
    whole = given.removesuffix(".0")  # As pandas writes a column that has blanks.
    if given and not whole.isdecimal():
        raise GeoPhysError(f"onset_frame must be a whole number from 0, not {given!r}.")
    return int(whole) if given else None


def onset_place(pair: Pair) -> np.ndarray | None:
    given = [pair.columns.get(name, "") for name in ("onset_x", "onset_y")]
    try:
        return np.array(given, float) if any(given) else None
    except ValueError:
        raise GeoPhysError(f"onset_x and onset_y must be numbers, not {given}.") from None


def check(pairs: Sequence[Pair]) -> None:
    for pair in pairs:
        onset_frame(pair)
        onset_place(pair)


def is_abrupt(pair: Pair) -> bool:
    return pair.columns.get("abrupt", "").lower() in ("yes", "true", "1")


def figures(
    pairs: Sequence[Pair], scores: Mapping[Path, VideoScore], scenes: np.ndarray
) -> dict[str, Any]:
    """How often the most suspicious frame is an abrupt violation's onset, if any are labelled."""
    chosen = [i for i, p in enumerate(pairs) if is_abrupt(p) and onset_frame(p) is not None]
    if not chosen:
        return {}
    found = np.array([scores[pairs[i].implausible].suspicious_frame for i in chosen], float)
    hits = np.abs(found - np.array([onset_frame(pairs[i]) for i in chosen])) <= TOLERANCE
    share = metrics.mean(hits.astype(float), scenes[chosen])
    return {"abrupt_pairs": len(chosen), **metrics.fields("onset_accuracy", share)}
