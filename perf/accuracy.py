"""The default beside the paper's signals on simulated pairs, and what careless files do to it.

bin/simulate --families=held_out --scenes=20 --out=held_out
python -m perf.accuracy held_out/pairs.csv [SCENES_TO_SPOIL]
"""

import sys
from pathlib import Path

import av
import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import geophys_jax as gp
from geophys_jax.benchmarks import datasets, detection, metrics, pairs_file
from geophys_jax.benchmarks.simulator.scenes import write_h264
from geophys_jax.geometry.signals import FIVE
from geophys_jax.report import detection as report
from geophys_jax.report import terminal


def half(frame):
    size = [2 * (side // 4) for side in frame.shape[1::-1]]
    return cv2.resize(frame, size, interpolation=cv2.INTER_AREA)


# Each gives frames, a factor for the rate, and a CRF.
SPOILERS = {
    "crf28": lambda frames: (frames, 1, 28),
    "half_size": lambda frames: (list(map(half, frames)), 1, 17),
    "doubled": lambda frames: ([frame for frame in frames for _ in range(2)], 2, 17),
    "black_end": lambda frames: ([*frames, 0 * frames[0]], 1, 17),
}


def spoil(video: Path, name: str) -> Path:
    if not (path := video.with_name(f"{video.stem}.{name}.mp4")).exists():
        with av.open(str(video)) as file:
            fps = round(file.streams.video[0].average_rate)
            frames = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
        frames, factor, crf = SPOILERS[name](frames)
        write_h264(path, frames, factor * fps, crf)
    return path


def of_pairs(pairs, values):
    return np.array([(values[pair.plausible], values[pair.implausible]) for pair in pairs])


def last_frame_probe(scorer, pairs, videos):
    """A linear probe on the last frame's features, for families that it never saw."""
    outcomes = zip(videos, scorer.trajectories(videos), strict=True)
    last = of_pairs(pairs, {v: outcome.arrays[scorer.preset.path][-1] for v, outcome in outcomes})
    labels, families = np.tile([0, 1], len(pairs)), [pair.columns["family"] for pair in pairs]
    return cross_val_predict(
        make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=1000)),
        last.reshape(len(labels), -1),
        labels,
        groups=np.repeat(families, 2),
        cv=LeaveOneGroupOut(),
        method="decision_function",
    ).reshape(-1, 2)


def main(pairs_path: str, scenes_to_spoil: str = "20") -> None:
    pairs, scorer = pairs_file.read_pairs(Path(pairs_path)), gp.Scorer(progress=True)
    videos = datasets.of_pairs(pairs).videos
    results = dict(zip(videos, scorer.score(videos), strict=True))
    scenes = np.array([pair.columns["scene"] for pair in pairs])
    methods = {"default": of_pairs(pairs, {v: r.score for v, r in results.items()})}
    for name in FIVE:
        methods[name] = of_pairs(pairs, {v: r.signals[name] for v, r in results.items()})
    methods["last frame alone"] = last_frame_probe(scorer, pairs, videos)
    marked = {
        name: detection.Marked(pairs, metrics.credit(both[:, 1] - both[:, 0]), both, scenes)
        for name, both in methods.items()
    }
    terminal.show([report.figures_row("", k, m.figures(m.everything)) for k, m in marked.items()])
    for column in ("group", "family", "camera"):
        values = marked["default"].column(column)
        terminal.show(
            [
                {column: value, "pairs": np.sum(values == value)}
                | {k: terminal.percent(m.marks[values == value].mean()) for k, m in marked.items()}
                for value in np.unique(values)
            ]
        )
    print(*report.notes(detection.evaluate(pairs, results, scorer.preset)[1]), sep="\n")

    chosen = np.isin(scenes, list(dict.fromkeys(scenes))[: int(scenes_to_spoil)])
    some, clean = [p for p, c in zip(pairs, chosen, strict=True) if c], methods["default"][chosen]
    videos, rows = datasets.of_pairs(some).videos, []
    for name in SPOILERS if some else ():
        again = scorer.score([spoil(video, name) for video in videos])
        spoilt = of_pairs(some, {v: r.score for v, r in zip(videos, again, strict=True)})
        row = {f"verdicts changed, of {len(some)}": name}
        for side, where in (("both", [1, 1]), ("plausible", [1, 0]), ("implausible", [0, 1])):
            changed = np.sign(np.diff(np.where(where, spoilt, clean))) != np.sign(np.diff(clean))
            row[side] = terminal.percent(changed.mean())
        alone = (spoilt > scorer.preset.threshold) != (clean > scorer.preset.threshold)
        rows.append(row | {"single videos": terminal.percent(alone.mean())})
    terminal.show(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
