"""Packs the frames of many clips into chunks of one size, so that an encoder compiles once."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.backbones.readouts import Readout
from geophys_jax.pipeline.encoder import (
    Encoder,
    Outputs,
    Remembered,
    blank_outputs,
    place_outputs,
    to_host,
)
from geophys_jax.video.sampling import MAX_FRAMES

_CLIP_SIZES = (16, 32, MAX_FRAMES)  # A video model's cost is quadratic, so it gets three shapes.


@dataclasses.dataclass(eq=False)
class Track:
    """One clip on its way through one encoder. A repeated frame reuses an earlier row."""

    encoder: Encoder
    rows: list[int] = dataclasses.field(default_factory=list)
    outputs: Outputs = dataclasses.field(default_factory=dict)
    remembered: Remembered = dataclasses.field(default_factory=list)
    waiting: int = 0  # Frames that are not yet in a chunk.
    _reduced: dict[Readout, jax.Array] | None = None

    def start_reducing(self, *, keep: bool = False) -> None:
        """Queues the reduction. Unless `keep`, the features are freed and no frame may follow."""
        if self.outputs:
            self._reduced = self.encoder.reduce(self.outputs, np.array(self.rows))
            if not keep:
                self.outputs, self.remembered = {}, []

    def result(self) -> dict[Readout, np.ndarray]:
        assert self._reduced is not None
        return {r: to_host(r, array, len(self.rows)) for r, array in self._reduced.items()}

    def store(self, chunk: Outputs, rows: np.ndarray) -> None:
        self.outputs = place_outputs(self.outputs or blank_outputs(chunk), chunk, rows)


class Packer:
    """Queues frames for an encoder, and starts it whenever a chunk is full."""

    def __init__(self, encoder: Encoder):
        self._encoder = encoder
        self._queue: list[tuple[Track, int, np.ndarray]] = []

    def add(self, track: Track, pixels: np.ndarray | jax.Array, fresh: np.ndarray) -> None:
        """Appends frames to a clip. `fresh` is false where a frame repeats the one before it."""
        if self._encoder.frames_per_step > 1:
            self._add_whole_clip(track, pixels)
            return
        # Repeats share features exactly, or rounding would invent an angle between them.
        first = len(track.rows)
        for slot, is_fresh in enumerate(fresh | self._encoder.noise, start=first):
            track.rows.append(slot if is_fresh else track.rows[-1])
        new = [slot for slot in range(first, len(track.rows)) if track.rows[slot] == slot]
        if self._encoder.incremental:
            for slot in new:
                frame, slots = pixels[slot - first][None], np.array([slot])
                chunk, track.remembered = self._encoder.encode_next(track.remembered, frame, slots)
                track.store(chunk, slots)
        elif isinstance(pixels, jax.Array):
            self._add_from_device(track, pixels, first)
        else:
            for slot in new:
                self._queue.append((track, slot, pixels[slot - first]))
                track.waiting += 1
                if len(self._queue) == self._encoder.chunk_size:
                    self.flush()

    def flush(self) -> None:
        """Starts the encoder on whatever is queued."""
        if not self._queue:
            return
        tracks, slots, frames = zip(*self._queue, strict=True)
        self._queue = []
        spare = self._encoder.chunk_size - len(frames)
        pixels = np.stack([*frames, *[frames[0]] * spare])
        chunk = self._encoder.encode(pixels, np.array([*slots, *[-1] * spare]))
        for track in dict.fromkeys(tracks):
            rows = [s if t is track else MAX_FRAMES for t, s in zip(tracks, slots, strict=True)]
            track.store(chunk, np.array(rows + [MAX_FRAMES] * spare))
            track.waiting -= tracks.count(track)

    def _add_from_device(self, track: Track, pixels: jax.Array, first: int) -> None:
        size = self._encoder.chunk_size
        for start in range(0, len(pixels), size):
            chunk, slots = _padded(pixels, start, size)
            slots = np.where(slots < 0, -1, first + slots)
            track.store(self._encoder.encode(chunk, slots), np.where(slots < 0, MAX_FRAMES, slots))

    def _add_whole_clip(self, track: Track, pixels: np.ndarray | jax.Array) -> None:
        size = min(size for size in _CLIP_SIZES if size >= len(pixels))
        track.outputs = self._encoder.encode(*_padded(pixels, 0, size))
        track.rows = list(range(len(pixels) // self._encoder.frames_per_step))


def _padded(
    pixels: np.ndarray | jax.Array, start: int, size: int
) -> tuple[np.ndarray | jax.Array, np.ndarray]:
    """`size` frames from `start`, and their numbers. Those past the end are numbered -1."""
    numbers = np.arange(start, start + size)
    if size != len(pixels):
        take = jnp.take if isinstance(pixels, jax.Array) else np.take
        chunk = take(pixels, numbers, axis=0, mode="clip")
        return chunk, np.where(numbers < len(pixels), numbers, -1)
    return pixels, numbers
