"""Labelled pairs, and the CSV file that lists them."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from geophys_jax.errors import GeoPhysError
from geophys_jax.tables import read_table

_ROLES = ("plausible", "implausible")


@dataclasses.dataclass(frozen=True)
class Pair:
    """Two videos, and any further columns to carry into the results, such as `group`."""

    plausible: Path
    implausible: Path
    columns: dict[str, str] = dataclasses.field(default_factory=dict)


def linked_videos(pairs: Sequence[Pair]) -> list[list[Path]]:
    """The sets of videos that pairs connect, in an order that says nothing of their roles."""
    if not pairs:
        return []
    from scipy.cluster.hierarchy import DisjointSet  # Slow to import, and scoring has no pairs.

    linked = DisjointSet(video for pair in pairs for video in (pair.plausible, pair.implausible))
    for pair in pairs:
        linked.merge(pair.plausible, pair.implausible)
    return sorted(map(sorted, linked.subsets()))


def videos_of(pairs: Sequence[Pair]) -> list[Path]:
    """Each video once, with linked ones together."""
    return [video for linked in linked_videos(pairs) for video in linked]


def read_pairs(path: Path) -> list[Pair]:
    """Reads a pairs file. The paths in it are relative to its folder."""
    pairs = []
    for line, row in read_table(path, _ROLES):
        names = [row.pop(role) for role in _ROLES]
        if "" in names:
            raise GeoPhysError(f"{path}, line {line}: no {_ROLES[names.index('')]} video is given.")
        plausible, implausible = (
            path.parent / Path(n.replace("\\", "/")).expanduser() for n in names
        )
        pairs.append(Pair(plausible, implausible, row))
    if not pairs:
        raise GeoPhysError(f"{path} lists no pairs.")
    return pairs
