"""A CPU device whose programs each run on one core: that of the thread that calls them.

JAX's own CPU device splits every operation over all cores. An encoder's operations take a
millisecond or less, so the cores then spend much of their time waiting for each other.
"""

import functools
import os
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxlib import xla_client

from geophys_jax import threads

_MOST = 32  # Past this, threads would queue for Python's lock.
_POOL_SIZE = "PJRT_NPROC"  # XLA reads it as it makes a client, and has no other way to be told.


def count() -> int:
    """How many threads should run programs at once."""
    return min(threads.cores(), _MOST)


def put(arrays: Any) -> Any:
    """Moves a pytree to the device, without a copy where that can be."""
    placed = jax.device_put(jax.tree.map(np.asarray, arrays), _device())
    # A program whose input is not ready is handed to one thread that all callers share.
    return jax.block_until_ready(placed)


def zeros(shape: tuple[int, ...]) -> jax.Array:
    """In the device's own memory, and so it can be donated."""
    return jnp.broadcast_to(put(np.float32(0)), shape).block_until_ready()


@functools.cache
def _device() -> jax.Device:
    jax.devices()  # JAX's own device is made first, with all its threads.
    # glibc hands memory back once twice its largest freed block lies unused, and a program would
    # then fetch its temporaries again on every call. This frees the largest block that counts.
    np.empty(33_000_000, np.uint8)
    before = os.environ.get(_POOL_SIZE)
    os.environ[_POOL_SIZE] = "1"
    try:
        return xla_client.make_cpu_client(asynchronous=False, num_devices=1).devices()[0]
    finally:
        del os.environ[_POOL_SIZE]
        os.environ.update({} if before is None else {_POOL_SIZE: before})
