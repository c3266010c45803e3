"""LikePhys (arXiv 2510.11512): `<scenario>_videos/subgroup_NNN/<kind>_00.mp4`."""

import collections
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from geophys_jax.benchmarks.listing import Benchmark, Listing
from geophys_jax.benchmarks.pairs_file import Pair
from geophys_jax.errors import GeoPhysError
from geophys_jax.video import folders

_VALID = "valid_00.mp4"

# Each scenario's domain, and its violations besides `temporal_disorder`.
_SCENARIOS = {
    "ball_collision": (
        "rigid",
        "invalid_momentum_amplification invalid_penetration invalid_phantom_force "
        "invalid_size_change invalid_teleportation",
    ),
    "ball_drop": ("rigid", "color_change dynamic_scaling over_bounce penetration teleportation"),
    "block_slide": (
        "rigid",
        "invalid_hovering invalid_irregular_motion invalid_jittering invalid_size_changing "
        "invalid_teleportation",
    ),
    "pendulum": (
        "rigid",
        "break_conservation_energy break_continuity disappearing_bob path_deviation "
        "reverse_gravity varying_frequency",
    ),
    "pyramid": (
        "rigid",
        "invalid_anti_gravity invalid_momentum_multiplication invalid_phase_shifting "
        "invalid_sphere_fusion invalid_teleporting_spheres",
    ),
    "cloth_drape": (
        "continuum",
        "color_change ground_penetration impossible_folding penetration rubber_cloth",
    ),
    "flag": (
        "continuum",
        "color_change elastic_explosion flag_shatter flag_teleport impossible_twist sudden_freeze",
    ),
    "faucet": (
        "fluid",
        "color_change fracturing_fluid negative_viscosity non_conservation_fluid "
        "oscillating_viscosity phase_shifting_fluid self_attracting teleporting_fluid",
    ),
    "fluid": (
        "fluid",
        "antigravity_fluid discontinuous_fluid matter_creation non_conservation_momentum "
        "phase_transition self_attracting",
    ),
    "river": (
        "fluid",
        "color_change fracturing_fluid invisible_wall negative_viscosity non_conservation_fluid "
        "phase_shifting_fluid teleporting_fluid",
    ),
    "shadow": ("optical", "inverted_shadow no_object no_shadow varying_object wrong_shadow_shape"),
    "shadow_camera": (
        "optical",
        "impossible_reflection no_shadow shadow_disconnection sudden_disappearance varying_size",
    ),
}
_LEFT_OUT_OFFICIALLY = {
    "shadow_camera": ("shadow_disconnection",),
    "pendulum": ("reverse_gravity", "break_conservation_energy"),
    "river": ("color_change", "teleporting_fluid", "negative_viscosity"),
}


def published_names() -> list[str]:
    """The 920 videos of a whole copy."""
    return [
        f"{scenario}_videos/subgroup_{number:03}/{kind}_00.mp4"
        for scenario, (_, kinds) in _SCENARIOS.items()
        for number in (range(6, 16) if scenario == "faucet" else range(10))
        for kind in ("valid", "temporal_disorder", *kinds.split())
    ]


def list_videos(root: Path, split: str = "all") -> Listing:
    """The official instructions put the scenarios in `data`, so either level will do."""
    for folder in (root, root / "data"):
        rows = [
            _row(video.relative_to(folder))
            for subgroup in folder.glob("*_videos/subgroup_*/")
            for video in filter(folders.is_video_file, folders.entries(subgroup))
        ]
        if rows:
            return Listing.of_files(folder, split, rows)
    raise GeoPhysError(f"{root} holds no <scenario>_videos/subgroup_NNN/ videos of LikePhys.")


def _row(name: Path) -> dict[str, str]:
    scenario, kind = name.parts[0].removesuffix("_videos"), name.stem.rsplit("_", 1)[0]
    return {
        "name": name.as_posix(),
        # Most violations have no `invalid_` prefix, so every other kind is one.
        "label": "plausible" if kind == "valid" else "implausible",
        "scenario": scenario,
        "scene": f"{scenario}/{name.parts[1]}",
        "kind": kind,
        "domain": _SCENARIOS[scenario][0] if scenario in _SCENARIOS else "unknown",
    }


def make_pairs(listing: Listing) -> list[Pair]:
    """Pairs every violation with the valid clip of its own subgroup."""
    pairs = []
    for row in listing.rows:
        if row["label"] == "implausible":
            left_out = row["kind"] in _LEFT_OUT_OFFICIALLY.get(row["scenario"], ())
            columns = {
                "group": row["scenario"],
                **{key: row[key] for key in ("scene", "scenario", "domain")},
                "violation": row["kind"],
                "official": "no" if left_out else "yes",
            }
            video = listing.folder / row["name"]
            pairs.append(Pair(video.with_name(_VALID), video, columns))
    return pairs


def shortfall(listing: Listing) -> list[str]:
    """Names a whole scenario or subgroup where all of it is missing."""
    published = set(published_names())
    present = {row["name"] for row in listing.rows} - listing.absent
    started = {parent for name in present for parent in Path(name).parents}

    def largest_gap(name: Path) -> str:
        return next((p for p in reversed(name.parents[:-1]) if p not in started), name).as_posix()

    gaps = collections.Counter(largest_gap(Path(name)) for name in sorted(published - present))
    return [
        *(f"missing {gap}" + f" ({count} videos)" * (count > 1) for gap, count in gaps.items()),
        *(f"not part of LikePhys: {name}" for name in sorted(present - published)),
    ]


def official_error(pairs: Sequence[Pair], marks: np.ndarray) -> float:
    """LikePhys's own metric, PPE: each scenario's violations weigh alike, and a tie is right."""
    cells: dict[tuple[str, str], list[bool]] = {}
    for pair, mark in zip(pairs, marks, strict=True):
        cell = (pair.columns["scenario"], pair.columns["violation"])
        cells.setdefault(cell, []).append(mark == 0)
    return float(np.mean([np.mean(wrong) for wrong in cells.values()]))


BENCHMARK = Benchmark(
    name="likephys",
    title="LikePhys",
    repository="JianhaoDYDY/LikePhys-Benchmark",
    revision="30fc7a194a7c4eb1de9102f49c7355121ba79b1f",
    licence="none that we know of; read the data set's page before you share or build on it",
    splits=("all",),
    fields=("scenario", "scene", "kind", "domain"),
    breakdowns=("domain", "scenario", "violation"),
    list_videos=list_videos,
    make_pairs=make_pairs,
    shortfall=shortfall,
)
