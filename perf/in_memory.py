"""Times a warm `best_of` on 16 clips in memory beside the encoder alone on the same frames.

    python -m perf.in_memory [BACKBONE [FRAMES]]

Random weights and generated 512x512 clips of up to 60 frames. The encoder alone gets frames
that are already resized and on the device.
"""

import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
import tabulate

import geophys_jax as gp
from geophys_jax.pipeline import devices
from geophys_jax.video.resize import resize
from perf import synthetic
from perf.timing import encoder_seconds, seconds

CANDIDATES = 16


def main(backbone: str = "dinov2-small", frames: str = "60") -> None:
    with tempfile.TemporaryDirectory() as folder:
        synthetic.port_random_weights(backbone, Path(folder))
        scorer = gp.Scorer(backbone=backbone, weights_dir=folder)
    (encoder,) = scorer.pipeline.encoders
    clips = [
        np.stack(list(synthetic.moving_frames(seed, int(frames)))) for seed in range(CANDIDATES)
    ]
    small = np.stack([resize(frame, [encoder.view])[0] for clip in clips for frame in clip])
    forms = {"NumPy uint8": clips}
    if devices.device().platform != "cpu":
        forms["on the device, uint8"] = jax.device_put(clips)
        forms["on the device, float32"] = [clip / 255 for clip in jax.device_put(clips)]

    alone = encoder_seconds(scorer.pipeline, small)
    times = {name: seconds(lambda x=form: scorer.best_of(x)) for name, form in forms.items()}
    rows = [(name, 1000 * t, t / alone) for name, t in {"encoder alone": alone, **times}.items()]
    print(backbone, "on", devices.device().device_kind)
    print(tabulate.tabulate(rows, ("", "ms a pool", "ratio"), floatfmt=(None, ".0f", ".2f")))


if __name__ == "__main__":
    main(*sys.argv[1:])
