"""What each part of the default earns: a network fitted without it meets new families.

bin/simulate --families=fitting --scenes=34 --seed=0 --out=simulated
python -m perf.ablation simulated/pairs.csv [STEPS]
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import geophys_jax as gp
from geophys_jax.benchmarks import datasets, lessons, measured, pairs_file
from geophys_jax.decision import head_fitting
from geophys_jax.geometry.objects import layout

OBJECTS, FRAMES = layout.columns()


def without(objects=(), frames=()):
    def blank(clips):
        for columns in (*map(OBJECTS.get, objects), *map(FRAMES.get, frames)):
            clips[..., columns] = 0

    return blank


def tokens_for_outlines(clips):
    without("spread corners colour change".split())(clips)
    for name in ("place", "area"):
        clips[..., OBJECTS[name]] = clips[..., OBJECTS[f"token_{name}"]]


ABLATIONS = {
    "nothing": without(),
    "objects": without(OBJECTS),
    "the whole picture's curves": without(frames=FRAMES.keys() - {"frame"}),
    "outlines in pixels": tokens_for_outlines,
    "the camera's motion": without(["camera"], ["camera"]),
}


def main(pairs_path: str, steps: str = "900") -> None:
    scorer = gp.Scorer(progress=True)
    readout = scorer.preset.head.readouts()["objects"]
    dataset = datasets.of_pairs(pairs_file.read_pairs(Path(pairs_path)))
    pairs = measured.measure(dataset, scorer, lambda t: lessons.padded_curves(t, readout))
    whole, fold = lessons.prepare(pairs, 3)
    print(f"{np.sum(fold == 0)} pairs are judged.")
    for name, change in ABLATIONS.items():
        change(clips := whole.clips.copy())
        rest = whole._replace(clips=clips)
        params = head_fitting.fit(rest.only(fold > 0), int(steps), 0, lambda: None)
        scores = lessons.scores_of({k: v[None] for k, v in params.items()}, rest.only(fold == 0))
        auc = roc_auc_score(np.tile([0, 1], len(scores)), scores.ravel())
        print(
            f"without {name}: {np.mean(scores[:, 1] > scores[:, 0]):.1%}, AUC {auc:.3f}", flush=True
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
