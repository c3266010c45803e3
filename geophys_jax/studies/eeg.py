"""The model's side of the paper's EEG comparison: signals as objects come out of hiding."""

import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from geophys_jax.benchmarks.demo import write_video
from geophys_jax.errors import GeoPhysError
from geophys_jax.scorer import Scorer
from geophys_jax.studies import stimuli
from geophys_jax.studies.paired import paired_test
from geophys_jax.video.sampling import MAX_FRAMES

Counts = tuple[int, int]  # How many objects go in, and how many come out.

# The valid clip and the invalid one.
CONDITIONS: dict[str, tuple[Counts, Counts]] = {
    "create": ((1, 1), (1, 2)),
    "vanish": ((2, 2), (2, 1)),
}
PUBLISHED_T = {"create": 4.5, "vanish": -2.9}  # Of CORnet-S IT speed, on the authors' 7 pairs.
SIGNALS = ("speed", "turn", "acceleration", "residual")
_STEADY = [(count, count) for count in range(1, stimuli.MOST_OBJECTS + 1)]
CLIPS = sorted({*_STEADY, *(clip for pair in CONDITIONS.values() for clip in pair)})


class Curves(NamedTuple):
    times: np.ndarray  # [T], in seconds.
    values: Mapping[tuple[Counts, str], np.ndarray]  # [S, T] for S scenes, by clip and signal.

    def difference(self, condition: str, signal: str) -> np.ndarray:
        """`[S, T]`: invalid minus valid."""
        valid, invalid = CONDITIONS[condition]
        return self.values[invalid, signal] - self.values[valid, signal]

    def after(self, curves: np.ndarray) -> np.ndarray:
        """`[S]`: the means from when the objects reappear."""
        return known_mean(curves[:, self.times > stimuli.REAPPEARS], axis=1)


def known_mean(values: np.ndarray, axis: int) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # All-NaN frames.
        return np.nanmean(values, axis=axis)


def record(scorer: Scorer, scenes: int, folder: Path) -> Curves:
    """Draws the stimuli and measures them. Copies to watch go into `folder`."""
    with tempfile.TemporaryDirectory(prefix="geophys-") as scratch:
        # A codec's noise would be as large as the signal, so the encoder reads lossless frames.
        videos = []
        for before, after in CLIPS:
            for scene in range(scenes):
                name = f"scene{scene}_in{before}_out{after}"
                frames = stimuli.draw(scene, before, after)
                write_video(folder / f"{name}.mp4", frames, stimuli.FPS)
                videos.append(Path(scratch, name))
                videos[-1].mkdir()
                for number, frame in enumerate(frames):
                    (videos[-1] / f"{number}.png").write_bytes(cv2.imencode(".png", frame)[1].data)
        results = scorer.score(videos)
    if failed := [result for result in results if not result.ok]:
        raise GeoPhysError(f"A stimulus could not be measured: {failed[0].detail}")
    values = {
        (clip, signal): np.array([r.curves[signal] for r in results[i * scenes :][:scenes]], float)
        for i, clip in enumerate(CLIPS)
        for signal in SIGNALS
    }
    steps = len(results[0].curves["speed"])  # A video model gives one for several frames.
    return Curves(np.arange(steps) * (MAX_FRAMES // steps) / stimuli.FPS, values)


def tests(curves: Curves) -> list[dict[str, Any]]:
    """Invalid minus valid after the screen, tested over scenes, for each condition and signal."""
    rows = []
    for signal in SIGNALS:
        for condition in CONDITIONS:
            mean, *test = paired_test(curves.after(curves.difference(condition, signal)))
            row = {"condition": condition, "signal": signal, "invalid_minus_valid": mean}
            rows.append(row | dict(zip(("d", "t", "df", "p"), test, strict=True)))
    return rows


def by_count(curves: Curves) -> list[dict[str, Any]]:
    """The speed after the screen for each clip, valid or not, by how many objects are in view."""
    rows = []
    for before, after in sorted(CLIPS, key=lambda clip: clip[::-1]):
        speeds = curves.after(curves.values[(before, after), "speed"])
        error = speeds.std(ddof=1) / np.sqrt(len(speeds))
        counts = {"objects_in": before, "objects_out": after, "valid": before == after}
        rows.append(counts | {"speed": speeds.mean(), "standard_error": error})
    return rows


def count_slope(curves: Curves) -> dict[str, float]:
    """The speed that one more object adds in the valid clips, tested over scenes."""
    speeds = np.array([curves.after(curves.values[clip, "speed"]) for clip in _STEADY])
    return paired_test(np.polyfit([after for _, after in _STEADY], speeds, 1)[0])._asdict()


def frame_rows(curves: Curves) -> list[dict[str, Any]]:
    """Every value, a row for each frame of each clip."""
    return [
        {"objects_in": clip[0], "objects_out": clip[1], "scene": scene, "time": time}
        | {signal: curves.values[clip, signal][scene, t] for signal in SIGNALS}
        for clip in CLIPS
        for scene in range(len(curves.values[clip, "speed"]))
        for t, time in enumerate(curves.times)
    ]
