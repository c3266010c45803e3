"""Times the five signals on many trajectories beside a NumPy loop over videos.

python -m perf.signals [COUNT]
"""

import sys

import jax
import numpy as np

import geophys_jax as gp
from perf.timing import seconds


def numpy_signals(z: np.ndarray) -> list[float]:
    steps = np.diff(z, axis=0)
    speed = np.linalg.norm(steps, axis=1)
    turn = np.arccos((np.sum(steps[1:] * steps[:-1], 1) / (speed[1:] * speed[:-1])).clip(-1, 1))
    windows = np.lib.stride_tricks.sliding_window_view(z, 4, axis=0)
    residual = np.abs(np.linalg.qr(windows, mode="r")[:, 3, 3])
    bend = np.sum(np.diff(steps, axis=0) ** 2, axis=1)
    return [speed.std(), turn.mean(), turn.std(), bend.mean(), residual.mean()]


def main(count: int = 10_000) -> None:
    random = np.random.default_rng(0)
    z = np.empty((count, 60, 1024), np.float32)
    for path in z:
        path[:] = 1 + 0.04 * random.standard_normal(path.shape, np.float32).cumsum(0)
    ours = seconds(lambda: jax.block_until_ready(gp.signals(z)))
    theirs = seconds(lambda: list(map(numpy_signals, z)))
    print(f"{count} of 60 x 1024: {ours:.2f} s, NumPy {theirs:.2f} s, {theirs / ours:.1f}x")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
