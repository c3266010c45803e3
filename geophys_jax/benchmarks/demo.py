"""A few drawn clips, so that a fresh install has something to judge. No measure of accuracy."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from geophys_jax import files
from geophys_jax.benchmarks.pairs_file import Pair

_SIZE = 256
_FPS = 24
_FRAMES = 48
_FLOOR = 0.85
_RADIUS = 0.08
_PIVOT = (0.5, 0.1)
_SUBPIXEL_BITS = 4


def write_pairs(folder: Path) -> list[Pair]:
    """Writes each scene as it should go, and with one violation halfway."""
    time = np.arange(_FRAMES) / _FPS
    late = time >= time[_FRAMES // 2]
    full = np.full(_FRAMES, _RADIUS)
    leftwards = _bounce(time) * [-1, 1] + [1, 0]
    scenes = {
        "teleport": (_roll(time), _roll(time - 0.8 * late), full),
        "vanish": (_bounce(time), _bounce(time), np.where(late, 0, full)),
        "freeze": (_swing(time), _swing(np.minimum(time, 0.9) + np.maximum(time - 1.4, 0)), full),
        "growth": (leftwards, leftwards, full * (1 + 0.7 * late)),
    }
    pairs = []
    for seed, (violation, (path, wrong_path, wrong_radii)) in enumerate(scenes.items()):
        good, bad = (folder / f"{violation}_{role}.mp4" for role in ("plausible", "implausible"))
        write_video(good, _draw(path, full, seed, rope=violation == "freeze"))
        write_video(bad, _draw(wrong_path, wrong_radii, seed, rope=violation == "freeze"))
        pairs.append(Pair(good, bad, {"group": violation}))
    return pairs


def write_video(path: Path, frames: Iterable[np.ndarray], fps: float = _FPS) -> None:
    """Writes uint8 BGR frames as MPEG-4, the one encoder that every OpenCV build has."""
    with files.atomic(path) as partial:
        writer = None
        for frame in frames:
            size = frame.shape[1::-1]
            writer = writer or cv2.VideoWriter(
                str(partial), cv2.VideoWriter.fourcc(*"mp4v"), fps, size
            )
            writer.write(frame)
        if writer is not None:
            writer.release()


def _roll(time: np.ndarray) -> np.ndarray:
    return np.stack([0.1 + 0.45 * time - 0.03 * time**2, 0 * time + _FLOOR - _RADIUS], axis=1)


def _bounce(time: np.ndarray, gravity: float = 3.0, restitution: float = 0.8) -> np.ndarray:
    speed = 1.9
    flight, height = time + speed / gravity, np.zeros_like(time)
    while (flight >= 0).any():
        height = np.where(flight >= 0, speed * flight - gravity * flight**2 / 2, height)
        flight, speed = flight - 2 * speed / gravity, speed * restitution
    return np.stack([0.15 + 0.35 * time, _FLOOR - _RADIUS - height], axis=1)


def _swing(time: np.ndarray) -> np.ndarray:
    angle = 0.6 * np.cos(2.6 * time)
    return np.array(_PIVOT) + 0.55 * np.stack([np.sin(angle), np.cos(angle)], axis=1)


def _draw(path: np.ndarray, radii: np.ndarray, seed: int, *, rope: bool) -> Iterator[np.ndarray]:
    random = np.random.default_rng(seed)
    wall = cv2.resize(random.uniform(170, 230, (4, 4, 3)), (_SIZE, _SIZE)).astype(np.uint8)
    wall[int(_FLOOR * _SIZE) :] = (70, 105, 140)
    colour = random.permutation([40, 90, 210]).tolist()

    def at(*point: float) -> list[int]:
        return [round(value * _SIZE * 2**_SUBPIXEL_BITS) for value in point]

    for (x, y), radius in zip(path, radii, strict=True):
        frame = wall.copy()
        if rope:
            cv2.line(frame, at(*_PIVOT), at(x, y), (40, 40, 40), 2, cv2.LINE_AA, _SUBPIXEL_BITS)
        for offset, size, paint in (
            ((0, 1, colour), (0.35, 0.25, (245, 245, 245))) if radius else ()
        ):
            centre = at(x - offset * radius, y - offset * radius)
            cv2.circle(frame, centre, at(size * radius)[0], paint, -1, cv2.LINE_AA, _SUBPIXEL_BITS)
        yield frame
