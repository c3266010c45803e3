"""One seeded scene to its clips on disk, and their rows in the pairs file."""

import contextlib
import json
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import av
import numpy as np

from geophys_jax import files
from geophys_jax.benchmarks.simulator import families, violations
from geophys_jax.benchmarks.simulator.camera import Camera
from geophys_jax.benchmarks.simulator.violations import Case, Scene, Violation
from geophys_jax.benchmarks.simulator.world import World

FORMAT_VERSION = 1
_TRIES = 3


def write_scene(folder: Path, family: str, number: int, seed: int) -> list[dict[str, Any]]:
    """Renders a scene into `folder`, unless it is there. Paths are relative to `folder`."""
    name = f"{family}/{seed}_{number:04d}"
    record = folder / name / "scene.json"
    with contextlib.suppress(FileNotFoundError, ValueError):  # Then it is rendered again.
        rows = json.loads(record.read_bytes())["pairs"]
        if all((folder / row[role]).exists() for row in rows for role in Case._fields[1:3]):
            return rows
    random = np.random.default_rng([seed, zlib.crc32(family.encode()), number])
    scene, cases = invent(family, random)
    clips = {id(clip): clip for case in cases for clip in (case.plausible, case.implausible)}
    # Shuffled, so that a file's name says nothing of its label.
    paths = {
        key: f"{name}/{n}.mp4" for key, n in zip(clips, random.permutation(len(clips)), strict=True)
    }
    quality = int(random.integers(16, 31))
    for path, frames in zip(paths.values(), scene.camera.film(list(clips.values())), strict=True):
        write_h264(folder / path, frames, scene.world.fps, quality)
    rows = [
        {
            "plausible": paths[id(case.plausible)],
            "implausible": paths[id(case.implausible)],
            "group": case.violation,
            "family": family,
            "scene": name,
            "split": "held_out" if families.FAMILIES[family] in families.HELD_OUT else "fitting",
            "camera": "fixed" if scene.camera.move == "fixed" else "moving",
            **onset_columns(scene, case),
        }
        for case in cases
    ]
    with files.atomic(record) as partial:  # Last, as it marks the scene as finished.
        partial.write_text(json.dumps({"format_version": FORMAT_VERSION, "pairs": rows}))
    return rows


def onset_columns(scene: Scene, case: Case) -> dict[str, Any]:
    x, y = scene.camera.find(case.implausible[case.onset])
    return {
        "onset": round(case.onset / scene.world.fps, 4),
        "onset_frame": case.onset,
        "onset_x": round(float(x), 3),
        "onset_y": round(float(y), 3),
        "abrupt": "yes" if case.abrupt else "no",
    }


def invent(family: str, random: np.random.Generator) -> tuple[Scene, list[Case]]:
    """A scene with one change of the lead, and up to three violations of its motion."""
    while True:
        world = World(family, random)
        usual = world.run(world.look)
        camera = Camera(world, usual)
        scene = Scene(world, camera, usual, camera.sight(usual))
        if scene.in_view().sum() < 10:
            continue
        cases = _first_that_show(scene, violations.HIDDEN, 1) if scene.sight.covered.any() else []
        if not cases or random.random() < 0.3:
            cases += _first_that_show(scene, violations.CHANGES, 1)
        moves = scene.in_view(moving=True).sum() >= 6
        if cases := cases + _first_that_show(scene, violations.MOTION, 3 if moves else 1):
            return scene, cases


def _first_that_show(scene: Scene, kinds: Sequence[Violation], count: int) -> list[Case]:
    found: list[list[Case]] = []
    for kind in dict.fromkeys(kinds[n] for n in scene.world.stage.random.permutation(len(kinds))):
        if cases := next(filter(None, (kind(scene) for _ in range(_TRIES))), None):
            found.append(cases)
        if len(found) == count:
            break
    return [case for cases in found for case in cases]


def write_h264(path: Path, frames: Iterable[np.ndarray], fps: int, crf: int) -> None:
    """Writes uint8 RGB frames. One thread makes the bytes the same on every run."""
    options = {"crf": str(crf), "preset": "veryfast", "threads": "1"}
    with files.atomic(path) as partial, av.open(str(partial), "w") as container:
        stream = container.add_stream("libx264", fps, options)
        for number, frame in enumerate(frames):
            if number == 0:
                stream.height, stream.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
