"""How far precisions move the five signals and the score from float32, on your own clips.

    python -m perf.precision BACKBONE_OR_PRESET PRECISION[,PRECISION] VIDEO_OR_FOLDER...

A verdict is the order of any two of the clips. A CPU emulates float16.
"""

import sys

import numpy as np
import tabulate

import geophys_jax as gp
from geophys_jax.backbones import registry
from geophys_jax.geometry.signals import FIVE
from geophys_jax.video.folders import find_videos


def main(name: str, precisions: str, *paths: str) -> None:
    videos, options = (
        find_videos(paths),
        {"backbone" if name in registry.BACKBONES else "preset": name},
    )

    def values(precision: str) -> np.ndarray:
        results = gp.score(videos, precision=precision, cache=False, **options)
        return np.array([[*(r.signals[signal] for signal in FIVE), r.score] for r in results])

    exact, (a, b) = values("float32"), np.triu_indices(len(videos), 1)
    for precision in precisions.split(","):
        fast = values(precision)
        change = 100 * (fast / exact - 1)
        same = np.sign(exact[a] - exact[b]) == np.sign(fast[a] - fast[b])
        rows = [(video, *row) for video, row in zip(videos, change, strict=True)]
        rows += [
            ("median change", *np.median(np.abs(change), 0)),
            ("largest change", *np.abs(change).max(0)),
            ("same verdicts", *100 * same.mean(0)),
        ]
        print(tabulate.tabulate(rows, (f"{precision}, %", *FIVE, "score"), floatfmt=".2f"))


if __name__ == "__main__":
    main(*sys.argv[1:])
