"""The one way that warm calls are timed."""

import contextlib
import statistics
import time
from collections.abc import Callable

import jax
import numpy as np

from geophys_jax.pipeline.track import Track
from geophys_jax.pipeline.trajectories import Pipeline
from geophys_jax.video.pixels import gather
from geophys_jax.video.sampling import MAX_FRAMES


def seconds(call: Callable[[], object], budget: float = 2.0) -> float:
    """The median time of a blocking call after a warm-up, repeated for about `budget` seconds."""
    call()
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def encoder_seconds(pipeline: Pipeline, frames: np.ndarray, budget: float = 2.0) -> float:
    """A pipeline's one encoder alone, on frames that are already resized and on the device."""
    (encoder,) = pipeline.encoders
    clips = [
        gather([[frame] for frame in clip], [encoder.view])
        for clip in np.split(frames, range(MAX_FRAMES, len(frames), MAX_FRAMES))
    ]
    clips = [clip._replace(views=jax.device_put(clip.views)) for clip in clips]

    def run() -> None:
        tracks = [Track(encoder) for _ in clips]
        with contextlib.closing(pipeline.feeder(encoder)) as feeder:
            for track, clip in zip(tracks, clips, strict=True):
                feeder.add(track, clip)
            feeder.flush()
            for track in tracks:
                track.start_reducing()
                track.result()

    return seconds(run, budget)
