"""Keeps 16-bit rounding out of the smallest steps.

Between two frames that are nearly alike, the step is no larger than float16's rounding of a
feature, and its direction would be noise. Only those frames are encoded in float32.
"""

import numpy as np

from geophys_jax.pipeline.encoder import Encoder
from geophys_jax.pipeline.packing import Packer
from geophys_jax.pipeline.track import Track
from geophys_jax.video.pixels import Pixels

_CALM_LEVELS = 0.1  # The root mean square change between two thumbnails, out of 255.
_MIDDLE = slice(16, 40)  # Of a thumbnail: what a cropped view of a wide frame still shows.
CALM_CHUNK = 4  # Small, as each clip's last chunk is padded and float32 is dear.


def calm_frames(thumbnails: np.ndarray, *, open_ended: bool) -> np.ndarray:
    """`[T]`: which frames are very near a neighbour. If `open_ended`, the outer two may be."""
    changes = np.diff(thumbnails.reshape(len(thumbnails), -1).astype(np.float32), axis=0)
    is_small = np.einsum("tc,tc->t", changes, changes) < _CALM_LEVELS**2 * changes.shape[1]
    is_small = np.pad(is_small, 1, constant_values=open_ended)
    return is_small[:-1] | is_small[1:]


class CalmPacker:
    """A `Packer` for an encoder of 16 bits. `open_ended` is for clips that arrive in parts."""

    def __init__(self, encoder: Encoder, chunk_size: int, *, open_ended: bool):
        self._view, self._open_ended = encoder.view, open_ended
        self._usual = Packer(encoder, chunk_size)
        self._calm = Packer(encoder, min(chunk_size, CALM_CHUNK), widen=True)

    def add(self, track: Track, pixels: Pixels) -> None:
        first, slots = len(track.rows), track.extend(pixels.fresh[self._view])
        if not len(slots):
            return
        seen = slice(None) if self._view.prep == "direct" else _MIDDLE
        is_calm = calm_frames(
            pixels.thumbnails[slots - first, seen, seen], open_ended=self._open_ended
        )
        self._usual.queue(track, pixels.views[self._view], slots[~is_calm], first)
        self._calm.queue(track, pixels.views[self._view], slots[is_calm], first)
        self._calm.flush()  # The next calm frame may be many clips away.

    def flush(self) -> None:
        self._usual.flush()

    def close(self) -> None:
        self._usual.close()
