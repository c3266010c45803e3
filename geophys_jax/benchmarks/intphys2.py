"""IntPhys 2 (arXiv 2506.09849): `<Split>/metadata.csv` and `<Split>/Videos/<name>.mp4`."""

from pathlib import Path

from geophys_jax.benchmarks.pairs_file import Pair
from geophys_jax.errors import GeoPhysError
from geophys_jax.tables import read_table

_PARENT_CONDITION = {"immutability_texture": "immutability", "continuity_swap": "continuity"}


def read_pairs(root: Path, split: str = "Main") -> list[Pair]:
    """Pairs `k_Possible` with `k_Impossible` of the same scene. Scene ids are text: `216_0`."""
    folder = root if (root / "metadata.csv").exists() else root / split
    metadata = folder / "metadata.csv"
    halves: dict[tuple[str, str], dict[str, dict[str, str]]] = {}
    for line, row in read_table(metadata, ("sceneindex", "name", "type", "condition")):
        number, _, role = row["type"].lower().partition("_")
        pair = halves.setdefault((row["sceneindex"], number), {})
        if role not in ("possible", "impossible") or role in pair:
            raise GeoPhysError(f"{metadata}, line {line}: unknown or repeated type {row['type']}.")
        pair[role] = row
    pairs = []
    for (scene, number), pair in sorted(halves.items()):
        if len(pair) < 2:
            raise GeoPhysError(f"{metadata} has only one video of pair {number} in scene {scene}.")
        row = pair["impossible"]
        columns: dict[str, str] = {
            "group": _PARENT_CONDITION.get(row["condition"], row["condition"]),
            "scene": scene,
            **{key: row[key] for key in ("difficulty", "camera") if key in row},
        }
        good, bad = (
            folder / "Videos" / f"{pair[r]['name']}.mp4" for r in ("possible", "impossible")
        )
        pairs.append(Pair(good, bad, columns))
    if not pairs:
        raise GeoPhysError(f"{metadata} lists no videos.")
    return pairs
