"""The one way that warm calls are timed."""

import statistics
import time
from collections.abc import Callable

import jax
import numpy as np

from geophys_jax.pipeline.encoder import Encoder


def seconds(call: Callable[[], object], budget: float = 2.0) -> float:
    """The median time of a blocking call after a warm-up, repeated for about `budget` seconds."""
    call()
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def encoder_seconds(encoder: Encoder, frames: np.ndarray, budget: float = 2.0) -> float:
    """The encoder alone, on frames that are already resized and on the device."""
    count = -(-len(frames) // encoder.chunk_size)
    chunks = jax.device_put(list(np.resize(frames, (count, encoder.chunk_size, *frames.shape[1:]))))
    slots = np.arange(encoder.chunk_size)

    remembered = []

    def run() -> None:
        nonlocal remembered
        outputs = []
        for chunk in chunks:
            if encoder.incremental:
                output, remembered = encoder.encode_next(remembered, chunk, slots)
            else:
                output = encoder.encode(chunk, slots)
            outputs.append(output)
        jax.block_until_ready(outputs)

    return seconds(run, budget)
