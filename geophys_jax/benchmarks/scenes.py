"""Which pairs belong together, and so are resampled or held out together."""

from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from geophys_jax.benchmarks.pairs_file import Pair


class Scenes(NamedTuple):
    names: np.ndarray  # [N]: each pair's scene.
    source: str  # The column that they came from, or `shared videos`.


def find(pairs: Sequence[Pair], identity: Callable[[Path], Hashable] = Path.resolve) -> Scenes:
    """By the `scene` column, else by `group` if that tells any apart, else one for each pair.

    Pairs that share a video are in one scene, whatever the columns say. So are `Drop` and `drop`.
    """
    videos = [(identity(pair.plausible), identity(pair.implausible)) for pair in pairs]
    for column in ("scene", "group"):
        given = [pair.columns.get(column, "").lower() for pair in pairs]
        if any(given):
            names = _joined(pairs, videos, given)
            if column == "scene" or len(set(names)) > 1:
                return Scenes(names, column)
    return Scenes(_joined(pairs, videos, [""] * len(pairs)), "shared videos")


def _joined(
    pairs: Sequence[Pair], videos: Sequence[tuple[Hashable, Hashable]], given: Sequence[str]
) -> np.ndarray:
    """Each linked set takes its first name in sorted order, so the rows' order is of no account."""
    names = [name or str(pair.plausible) for pair, name in zip(pairs, given, strict=True)]
    linked = DisjointSet(names)
    first_seen: dict[Hashable, str] = {}
    for name, both in zip(names, videos, strict=True):
        for video in both:
            linked.merge(name, first_seen.setdefault(video, name))
    least = {linked[first]: first for first in map(min, linked.subsets())}
    return np.array([least[linked[name]] for name in names])
