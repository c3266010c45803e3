"""IntPhys 2 (arXiv 2506.09849): `<Split>/metadata.csv` and `<Split>/Videos/<name>.mp4`."""

import collections
import itertools
import json
import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from geophys_jax.benchmarks.listing import Benchmark, Listing
from geophys_jax.benchmarks.pairs_file import Pair
from geophys_jax.errors import GeoPhysError
from geophys_jax.results import VideoScore
from geophys_jax.tables import read_table
from geophys_jax.video import folders

HELD_OUT = "HeldOut"
_VIDEOS = {"Main": 1012, "Debug": 60, HELD_OUT: 344}
_MAIN_PAIRS = {"continuity": 120, "immutability": 120, "permanence": 120, "solidity": 146}
_FIELDS = ("scene", "pair", "condition", "difficulty", "camera", "game_name", "env", "occluder")
_PARENT_CONDITION = {"immutability_texture": "immutability", "continuity_swap": "continuity"}

# For metadata without the columns Camera and Difficulty. The spelling is the data's.
_CAMERAS = {
    "Fixed": "FixedMarryPoppins FixedJumpSolidity RotatingCup HotAirBallon SphereFallingDown "
    "SolidityFallingFlat",
    "Moving": "SphereFallingDownSoldity BoxSoldity Scaffoling CameraSolidity JumpSolidity Box "
    "MovingAroundOccluder JailStone PrisonCell Restaurant",
}
_DIFFICULTIES = {
    "Easy": "BasicLevel_0",
    "Medium": "SaltFlats_0 DesertMap_0 RaceTrack_0 TropicalIsland_0",
    "Hard": "PLVDaylight_0 Egypt_0 RuralAustralia03_0 ParkingGarage_0",
}


def list_videos(root: Path, split: str = "Main") -> Listing:
    """`root` holds the splits' folders, or is the one that is asked for."""
    folder = root / split if (root / split).is_dir() else root
    if folder == root and root.resolve().name in _VIDEOS.keys() - {split}:
        raise GeoPhysError(f"{root} is not the {split} split. Add --split={root.resolve().name}.")
    if not (folder / "Videos").is_dir() and not (folder / "metadata.csv").exists():
        raise GeoPhysError(f"{root} holds no {split}/Videos folder of IntPhys 2.")
    rows = _unlabelled(folder) if split == HELD_OUT else _labelled(folder / "metadata.csv", split)
    if not rows:
        raise GeoPhysError(f"{folder} lists no videos.")
    return Listing.of_files(folder, split, rows)


def _unlabelled(folder: Path) -> list[dict[str, str]]:
    videos = filter(folders.is_video_file, folders.entries(folder / "Videos"))
    blank = dict.fromkeys(_FIELDS, "")
    return [{"name": f"Videos/{video.name}", "label": "unknown", **blank} for video in videos]


def _labelled(metadata: Path, split: str) -> list[dict[str, str]]:
    """Scene ids stay text: as a number, `216_0` would be 2160."""
    rows, seen = [], set()
    for line, row in read_table(metadata, ("sceneindex", "type", "condition")):
        given = row.get("name") or row.get("file_name") or row.get("filename")
        kind = re.fullmatch(r"(\d+)_(im)?possible", row["type"].lower())
        if not (given and kind and row["sceneindex"]):
            raise GeoPhysError(
                f"{metadata}, line {line}: a row needs a SceneIndex, a name and a type such as "
                f"1_Possible, but has {row['sceneindex']!r}, {given!r} and {row['type']!r}."
            )
        # Only Debug has several renders of a scene.
        key = (row["sceneindex"], kind[0], given if split == "Debug" else "")
        if key in seen:
            raise GeoPhysError(
                f"{metadata}, line {line}: scene {row['sceneindex']} has {row['type']} twice."
            )
        seen.add(key)
        condition = row["condition"].lower()
        described = {key: row.get(key, "") for key in _FIELDS}
        rows.append(
            {
                **described,
                "name": f"Videos/{PureWindowsPath(given).name.removesuffix('.mp4')}.mp4",
                "label": "implausible" if kind[2] else "plausible",
                "scene": row["sceneindex"],
                "pair": kind[1],
                "condition": _PARENT_CONDITION.get(condition, condition),
                "difficulty": row.get("difficulty", "").title()
                or _class_of(described["env"], _DIFFICULTIES),
                "camera": row.get("camera", "").title()
                or _class_of(described["game_name"], _CAMERAS),
            }
        )
    return rows


def _class_of(value: str, classes: dict[str, str]) -> str:
    return next((name for name, values in classes.items() if value in values.split()), "Unknown")


def make_pairs(listing: Listing) -> list[Pair]:
    """Pairs `k_Possible` with `k_Impossible` of the same scene, and Debug's renders by name.

    A video whose partner has no row still makes a pair, which then fails as missing.
    """
    if listing.split == HELD_OUT:
        return []
    halves: dict[tuple[str, str], tuple[list[dict[str, str]], list[dict[str, str]]]] = {}
    for row in listing.rows:
        sides = halves.setdefault((row["scene"], row["pair"]), ([], []))
        sides[row["label"] == "implausible"].append(row)
    pairs = []
    for (scene, number), sides in sorted(halves.items()):
        for both in itertools.zip_longest(*sides):
            row = both[1] or both[0]
            good, bad = (
                listing.folder / (half["name"] if half else f"unlisted {scene} {number}_{kind}")
                for half, kind in zip(both, ("Possible", "Impossible"), strict=True)
            )
            columns = {"group": row["condition"], **{key: row[key] for key in _FIELDS}}
            pairs.append(Pair(good, bad, columns))
    return pairs


def shortfall(listing: Listing) -> list[str]:
    """The names of videos that are not listed cannot be known, so those are counted."""
    lines = []
    if (count := len(listing.rows)) != _VIDEOS[listing.split]:
        lines.append(f"{count} videos are listed; {listing.split} has {_VIDEOS[listing.split]}")
    lines += [f"missing {name}" for name in sorted(listing.absent)]
    if listing.split == HELD_OUT:
        return lines
    if listing.split == "Main":
        found = collections.Counter(pair.columns["condition"] for pair in make_pairs(listing))
        lines += [
            f"{found[condition]} {condition} pairs are listed; Main has {count}"
            for condition, count in _MAIN_PAIRS.items()
            if found[condition] != count
        ]
    listed = {(row["scene"], row["pair"], row["label"]) for row in listing.rows}
    kinds = {"plausible": "Possible", "implausible": "Impossible"}
    every = itertools.product(sorted({scene for scene, _, _ in listed}), "12", kinds)
    return lines + [
        f"no row for {number}_{kinds[label]} of scene {scene}"
        for scene, number, label in every
        if (scene, number, label) not in listed
    ]


def submission(results: Sequence[VideoScore], threshold: float) -> str:
    """The leaderboard's JSONL, in which 1 means possible. A failed video gets no answer."""
    answers = (
        {
            "data_name": "intphys2",
            "task": HELD_OUT,
            "row_id": Path(result.video).stem,
            "model_answer": int(result.score <= threshold),
        }
        for result in results
        if result.ok
    )
    return "".join(json.dumps(answer) + "\n" for answer in answers)


BENCHMARK = Benchmark(
    name="intphys2",
    title="IntPhys 2",
    repository="facebook/IntPhys2",
    revision="a077a2f94e25889016fc6e5983cf21e2ddc25fb2",
    licence="CC BY-NC 4.0, for evaluation only; generative uses are forbidden",
    splits=tuple(_VIDEOS),
    fields=_FIELDS,
    breakdowns=("condition", "difficulty", "camera"),
    list_videos=list_videos,
    make_pairs=make_pairs,
    shortfall=shortfall,
)
