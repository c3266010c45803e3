"""LikePhys (arXiv 2510.11512): `<scenario>_videos/subgroup_NNN/<kind>_00.mp4`."""

from pathlib import Path

from geophys_jax.benchmarks.pairs_file import Pair
from geophys_jax.errors import GeoPhysError
from geophys_jax.video import folders


def read_pairs(root: Path) -> list[Pair]:
    """Pairs every violation with the valid clip of its own subgroup."""
    pairs = []
    for subgroup in sorted(root.glob("*_videos/subgroup_*/")) or sorted(
        root.glob("data/*_videos/subgroup_*/")
    ):
        scenario = subgroup.parent.name.removesuffix("_videos")
        for video in filter(folders.is_video_file, folders.entries(subgroup)):
            # Most violations have no `invalid_` prefix, so every other kind is one.
            if (kind := video.stem.rpartition("_")[0]) != "valid":
                columns = {
                    "group": scenario,
                    "scene": f"{scenario}/{subgroup.name}",
                    "violation": kind,
                }
                pairs.append(Pair(subgroup / "valid_00.mp4", video, columns))
    if not pairs:
        raise GeoPhysError(f"{root} holds no <scenario>_videos/subgroup_NNN/ folders of LikePhys.")
    return pairs
