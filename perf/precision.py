"""How far a precision moves the five signals from float32, on your own clips.

python -m perf.precision BACKBONE PRECISION VIDEO_OR_FOLDER...
"""

import itertools
import sys

import numpy as np
import tabulate

import geophys_jax as gp
from geophys_jax.geometry.signals import FIVE
from geophys_jax.video.folders import find_videos


def main(backbone: str, precision: str, *paths: str) -> None:
    videos = find_videos(paths)
    exact, fast = (
        np.array([list(r.signals.values()) for r in gp.score(videos, **options)])
        for options in ({"backbone": backbone, "precision": p} for p in ("float32", precision))
    )
    change = 100 * (fast / exact - 1)
    rows = [(video, *row) for video, row in zip(videos, change, strict=True)]
    a, b = np.array(list(itertools.combinations(range(len(videos)), 2))).T
    same = np.sign(exact[a] - exact[b]) == np.sign(fast[a] - fast[b])
    rows += [("largest change", *np.abs(change).max(0)), ("same verdicts", *100 * same.mean(0))]
    print(tabulate.tabulate(rows, ("%", *FIVE), floatfmt=".2f"))


if __name__ == "__main__":
    main(*sys.argv[1:])
