"""Small copies of the benchmarks in their published layouts, and pairs with a plain answer."""

import csv
import hashlib
import random

import numpy as np

from geophys_jax.benchmarks.demo import write_video
from perf import synthetic

HEADER = "SceneIndex,name,file_name,game_name,condition,env,type,occluder,Difficulty,Camera"
TYPES = ("1_Possible", "1_Impossible", "2_Possible", "2_Impossible")
SCENES = {
    "216": ("Box", "permanence", "BasicLevel_0", "Easy", "Moving"),
    "216_0": ("RotatingCup", "continuity_swap", "Opera_0", "Unknown", "Fixed"),
    "2160": ("JailStone", "solidity", "Egypt_0", "Hard", "Moving"),
}


def small_clip(path, seed, *, jump=False):
    """Six frames of smooth motion, or with a cut to another scene after the fourth."""
    frames = list(synthetic.moving_frames(seed, 6, 48, 48))
    if jump:
        frames[4:] = list(synthetic.moving_frames(seed + 1000, 6, 48, 48))[4:]
    write_video(path, np.stack(frames), 24)
    return path


def touch(path, seed=0, *, jump=False):
    """In place of `small_clip`, where no video is read."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()


def name_of(*key):
    return hashlib.sha256(repr(key).encode()).hexdigest()


def write_rows(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def intphys2(root, split="Main", scenes=SCENES, renders=1, write=small_clip, order=0):
    rows = []
    for scene, (game, condition, env, difficulty, camera) in scenes.items():
        for kind in TYPES:
            for render in range(renders):
                name = name_of(scene, kind, render)
                video = f"Videos/{name}.mp4"
                write(root / split / video, len(rows), jump="Imp" in kind)
                rows.append(
                    [scene, name, video, game, condition, env, kind, "None", difficulty, camera]
                )
    random.Random(order).shuffle(rows)
    write_rows(root / split / "metadata.csv", HEADER.split(","), rows)
    return root


def likephys(root, write=small_clip):
    subgroups = {
        "faucet_videos/subgroup_015": ("color_change", "temporal_disorder"),
        "pendulum_videos/subgroup_000": ("reverse_gravity",),
        "pyramid_videos/subgroup_003": ("invalid_anti_gravity",),
    }
    for number, (subgroup, kinds) in enumerate(subgroups.items()):
        for k, kind in enumerate(("valid", *kinds)):
            write(root / subgroup / f"{kind}_00.mp4", 10 * number + k, jump=k > 0)
    return root


def pairs_file(root, count=6):
    rows = []
    for seed in range(count):
        small_clip(root / f"good{seed}.mp4", seed)
        small_clip(root / f"bad{seed}.mp4", seed, jump=True)
        rows.append([f"good{seed}.mp4", f"bad{seed}.mp4", f"scene{seed}"])
    return write_rows(root / "pairs.csv", ["plausible", "implausible", "group"], rows)
