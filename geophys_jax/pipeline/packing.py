"""Packs the frames of many clips into chunks of one size, so that an encoder compiles once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.pipeline.encoder import Chunk, Encoder
from geophys_jax.pipeline.track import Track
from geophys_jax.video.pixels import Pixels
from geophys_jax.video.sampling import MAX_FRAMES

_CLIP_SIZES = (16, 32, MAX_FRAMES)  # A video model's cost is quadratic, so it gets three shapes.


class _Run(NamedTuple):
    """The frames that one clip has in one chunk."""

    track: Track
    pixels: np.ndarray | jax.Array
    numbers: np.ndarray  # In `pixels`.
    slots: np.ndarray  # In the clip.
    places: slice  # In the chunk.


class _Packed(NamedTuple):
    """A chunk that is ready, and the `rows` in which each of its clips will store the outputs."""

    chunk: Chunk
    owners: Sequence[tuple[Track, np.ndarray | None]]


class Packer:
    """Queues chunks for an encoder, and starts it whenever it has `chunks_at_once` full ones."""

    def __init__(self, encoder: Encoder, chunk_size: int, *, widen: bool = False):
        """`widen` is that of `Encoder.encode_together`."""
        self._encoder, self._size, self._widen = encoder, chunk_size, widen
        self._queue: list[_Run] = []
        self._queued = 0
        self._packed: dict[int, list[_Packed]] = {}  # By the number of frames in a chunk.

    def add(self, track: Track, pixels: Pixels) -> None:
        """Appends frames to the latest clip, or a new one."""
        view, first = self._encoder.view, len(track.rows)
        if self._encoder.frames_per_step > 1:
            self._add_whole_clip(track, pixels.views[view])
        else:
            self.queue(track, pixels.views[view], track.extend(pixels.fresh[view]), first)

    def queue(
        self, track: Track, pixels: np.ndarray | jax.Array, new: np.ndarray, first: int
    ) -> None:
        """Queues the frames in the slots `new`. `pixels` begins at slot `first`."""
        while len(new):
            slots, new = np.split(new, [self._size - self._queued])
            places = slice(self._queued, self._queued + len(slots))
            self._queue.append(_Run(track, pixels, slots - first, slots, places))
            self._queued = places.stop
            track.unstarted += 1
            if self._queued == self._size:
                self._pack()

    def flush(self) -> None:
        """Starts the encoder on whatever is queued."""
        if self._queue:
            self._pack()
        for size in list(self._packed):
            self._start(size)

    def close(self) -> None:
        """Nothing runs that could be stopped."""

    def _pack(self) -> None:
        runs, self._queue, self._queued = self._queue, [], 0
        slots, owners = np.full(self._size, -1), []
        for run in runs:
            rows = np.full(self._size, MAX_FRAMES)
            slots[run.places] = rows[run.places] = run.slots
            owners.append((run.track, rows))
        self._submit(_Packed((self._assemble(runs), slots), owners))

    def _submit(self, packed: _Packed) -> None:
        size = len(packed.chunk[1])
        self._packed.setdefault(size, []).append(packed)
        if len(self._packed[size]) == self._encoder.chunks_at_once:
            self._start(size)

    def _start(self, size: int) -> None:
        together = self._packed.pop(size)
        encoded = self._encoder.encode_together([p.chunk for p in together], widen=self._widen)
        for packed, outputs in zip(together, encoded, strict=True):
            for track, rows in packed.owners:
                track.store(outputs, rows)
                track.unstarted -= 1

    def _assemble(self, runs: list[_Run]) -> np.ndarray | jax.Array:
        """The chunk's pixels. Those that are on the device are gathered there."""
        shape = (self._size, *runs[0].pixels.shape[1:])
        from_host = [run for run in runs if isinstance(run.pixels, np.ndarray)]
        chunk: Any = (np if from_host else jnp).zeros(shape, np.uint8)
        for run in from_host:
            np.take(run.pixels, run.numbers, axis=0, out=chunk[run.places], mode="clip")
        for run in (run for run in runs if isinstance(run.pixels, jax.Array)):
            numbers = np.full(self._size, -1)
            numbers[run.places] = run.numbers
            chunk = _overlay(chunk, run.pixels, numbers)
        return chunk

    def _add_whole_clip(self, track: Track, pixels: np.ndarray | jax.Array) -> None:
        numbers = np.arange(min(size for size in _CLIP_SIZES if size >= len(pixels)))
        slots = np.where(numbers < len(pixels), numbers, -1)
        track.rows = list(range(len(pixels) // self._encoder.frames_per_step))
        track.unstarted += 1
        self._submit(_Packed((pixels[slots], slots), [(track, None)]))


@jax.jit
def _overlay(chunk: jax.Array, pixels: jax.Array, numbers: jax.Array) -> jax.Array:
    return jnp.where(numbers[:, None, None, None] >= 0, pixels[numbers], chunk)
