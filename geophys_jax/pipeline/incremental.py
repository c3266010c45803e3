"""Encoding each frame from the one before, on all of a CPU's cores. See `layers.Memory`.

A block can take frames as soon as it has finished the previous ones. So each thread carries a pair
of frames through the blocks, a step behind the one ahead, and the result is that of one thread.
"""

import collections
import concurrent.futures
import functools
import math
import threading
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.backbones import dino
from geophys_jax.backbones.layers import Memory, Remembered
from geophys_jax.backbones.readouts import Readout
from geophys_jax.backbones.transformer import Rotation, ViTConfig
from geophys_jax.pipeline import devices
from geophys_jax.pipeline.encoder import Encoder, Outputs, Shape, flatten, rebuild, select_outputs
from geophys_jax.pipeline.track import Track
from geophys_jax.video.pixels import Pixels
from geophys_jax.video.sampling import MAX_FRAMES

_TOGETHER = 2  # Frames in a call, which then share the cost of fetching the weights.


class Stages:
    """A transformer as three programs: its stem, any one of its blocks, and its readouts."""

    def __init__(self, encoder: Encoder):
        network = encoder.network
        assert isinstance(network, dino.Dino)
        self.readouts, self.config = encoder.readouts, network.config
        self.device, self.rotate = encoder.devices[0], network.rotation()
        self.layers = {readout.layer for readout in encoder.readouts}
        self.stem, self.stem_shape = flatten(network.stem)
        needed = [network.blocks.blocks[n] for n in range(max(map(int, self.layers)))]
        self.blocks, (self.block_shape, *_) = zip(*map(flatten, needed), strict=True)
        self.unused: list[Remembered] = []  # Kept between runs, as new memory is slow to touch.
        tokens = self.config.grid**2 + 1 + self.config.registers
        self._sizes = [[(tokens, n) for n in pair] for pair in needed[0].linear_sizes()]

        # glibc hands memory back once twice its largest freed block lies unused, and each call
        # would then fetch its temporaries again. This frees the largest block that counts.
        np.empty(33_000_000, np.uint8)

    def take_buffers(self) -> Remembered:
        """Room for what one block remembers. It may hold anything."""
        try:
            return self.unused.pop()
        except IndexError:
            zeros = functools.partial(jnp.zeros, dtype=jnp.float32, device=self.device)
            return [(zeros(x), zeros(y)) for x, y in self._sizes]


class _Team:
    """Threads that take frames in order, and what each block remembers of the last frame."""

    def __init__(self, stages: Stages, size: int):
        self._stages, self._size = stages, size
        self._pool = concurrent.futures.ThreadPoolExecutor(size, "encoder")
        self._remembered: list[Remembered] = []  # By block.
        self._spares: list[Remembered] = []  # XLA would copy what it both read and wrote.
        self._failure: BaseException | None = None
        self._passed: list[threading.Event] = []  # Set as the latest call leaves each block.

    def submit(self, frames: np.ndarray, rows: np.ndarray) -> concurrent.futures.Future:
        if not self._passed:
            self._remembered = [self._stages.take_buffers() for _ in self._stages.blocks]
            self._spares = [self._stages.take_buffers() for _ in range(self._size)]
        ahead, self._passed = self._passed, [threading.Event() for _ in self._stages.blocks]
        passed = self._passed
        future = self._pool.submit(self._encode, frames, rows, ahead, passed)
        future.add_done_callback(functools.partial(self._release, passed))
        return future

    def _release(self, passed: Sequence[threading.Event], call: concurrent.futures.Future) -> None:
        """After a failure no thread is left waiting, and none goes on from what was left."""
        if not call.cancelled():  # Then so were all the calls behind it.
            self._failure = self._failure or call.exception()
        for event in passed:
            event.set()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        buffers, self._remembered, self._spares = self._remembered + self._spares, [], []
        if self._failure is None and len(self._stages.unused) < len(buffers):
            self._stages.unused += buffers

    def _encode(
        self,
        frames: np.ndarray,
        rows: np.ndarray,
        ahead: Sequence[threading.Event],
        passed: Sequence[threading.Event],
    ) -> tuple[Outputs, np.ndarray]:
        if self._failure is not None:
            raise self._failure
        stages, kept, spare = self._stages, {}, self._spares.pop()
        pixels, slots = jax.device_put((frames, rows), stages.device)
        x = _stem(stages.stem, pixels, stages.stem_shape)
        for place, weights in enumerate(stages.blocks):
            if ahead:
                ahead[place].wait()
            if self._failure is not None:
                raise self._failure
            last = self._remembered[place]
            x, self._remembered[place] = _block(
                weights, x, slots, last, spare, stages.block_shape, stages.rotate
            )
            x.block_until_ready()  # XLA starts programs in order, so none may be queued early.
            spare = last
            passed[place].set()
            if str(place + 1) in stages.layers:
                kept[str(place + 1)] = x
        self._spares.append(spare)
        outputs = _read(kept, pixels, stages.readouts, stages.config)
        return jax.device_get(outputs), rows


class Relay:
    """Takes the place of a `Packer`. With more cores than blocks, several clips run at once."""

    def __init__(self, stages: Stages):
        teams = math.ceil(devices.lanes() / len(stages.blocks))
        size = math.ceil(devices.lanes() / teams)
        self._teams = collections.deque(_Team(stages, size) for _ in range(teams))
        self._under_way: collections.deque[concurrent.futures.Future] = collections.deque()

    def add(self, track: Track, pixels: Pixels) -> None:
        """As `Packer.add`. Waits while each team has a clip and one more is queued."""
        view, first = track.encoder.view, len(track.rows)
        if not first:
            self._teams.rotate()
        if len(self._under_way) > len(self._teams):
            concurrent.futures.wait([self._under_way.popleft()])
        new = track.extend(pixels.fresh[view])
        for start in range(0, len(new), _TOGETHER):
            slots = new[start : start + _TOGETHER]
            padding = (0, _TOGETHER - len(slots))
            frames = np.asarray(pixels.views[view])[np.pad(slots, padding, "edge") - first]
            rows = np.pad(slots, padding, constant_values=MAX_FRAMES)
            track.running.append(self._teams[0].submit(frames, rows))
        self._under_way.extend(track.running[-1:])

    def flush(self) -> None:
        """Nothing is held back."""

    def close(self) -> None:
        for team in self._teams:
            team.close()


@functools.partial(jax.jit, static_argnums=2)
def _stem(weights: list[jax.Array], pixels: jax.Array, shape: Shape) -> jax.Array:
    return rebuild(weights, shape)(pixels)


@functools.partial(
    jax.jit,
    static_argnums=(5, 6),
    donate_argnames="spare",
    keep_unused=True,
    compiler_options={"xla_cpu_prefer_vector_width": 512},
)
def _block(
    weights: list[jax.Array],
    x: jax.Array,
    slots: jax.Array,
    last: Remembered,
    spare: Remembered,
    shape: Shape,
    rotate: Rotation | None,
) -> tuple[jax.Array, Remembered]:
    # A clip's first frame owes nothing to the clip before it.
    last = jax.tree.map(lambda array: jnp.where(slots[0] == 0, 0, array), last)
    memory = Memory(last, jnp.sum(slots < MAX_FRAMES))
    return rebuild(weights, shape)(x, rotate, None, memory), memory.current


@functools.partial(jax.jit, static_argnums=(2, 3))
def _read(
    kept: dict[str, jax.Array], pixels: jax.Array, readouts: tuple[Readout, ...], config: ViTConfig
) -> Outputs:
    features = {name: dino.features(x, config) for name, x in kept.items()}
    return select_outputs(features, pixels, readouts)
