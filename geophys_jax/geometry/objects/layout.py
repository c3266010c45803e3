"""The curves that are kept of a clip's objects, and how they are packed into one array.

They are places, sizes, colours, distances and cosines. No feature of the encoder is kept, so what
is fitted to them cannot learn what an object is. Caches and heads hold them: a change to any curve
needs a new name for the route, and a new format of head.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np

OBJECTS = 6
Curves = dict[str, jax.Array]

# Each curve's width. A step is from its frame to the next.
OF_OBJECT = {
    "place": 2,  # Of its outline, in picture widths.
    "area": 1,
    "spread": 2,
    "corners": 1,
    "token_place": 2,  # From tokens alone.
    "token_area": 1,
    "likeness": 1,  # Of the best token on its path.
    "rival": 1,  # Of the best token anywhere else.
    "interest": 1,
    "camera": 2,  # The background's step at its place.
    "colour": 3,
    "change": 3,  # In pixels: its step, the step before, and its surroundings' step.
    "look_step": 2,  # Of its tokens, to the next frame and the one after.
    "look_before_after": 1,  # Between all that it was and all that it will be.
    "unmatched": 2,  # How unlike its token is to any in the next frame, and in the one before.
}
OF_FRAME = {
    "frame": 1,  # Its place among the clip's kept frames, or -1 for padding.
    "path": 2,  # The paper's speed and turn.
    "distances": 6,  # To other frames, and between frames on either side.
    "camera": 6,
    "change": 3,  # In pixels: the mean, the largest, and the mean with the camera's share.
    "token_speed": 3,  # The largest, the mean of the largest few, and the mean.
    "events": 8,  # The strongest local burst, stop and start, in pixels and tokens; `unmatched`.
    "event_place": 2,
}
WIDTH = OBJECTS * sum(OF_OBJECT.values()) + sum(OF_FRAME.values())


@functools.cache
def columns() -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Where each curve is in a packed row: `[OBJECTS, width]` of objects, `[width]` of frames."""

    def named(x: np.ndarray, widths: dict[str, int]) -> dict[str, np.ndarray]:
        return dict(zip(widths, np.split(x, np.cumsum([*widths.values()])[:-1], -1), strict=True))

    objects, whole = np.split(np.arange(WIDTH), [WIDTH - sum(OF_FRAME.values())])
    return named(objects.reshape(OBJECTS, -1), OF_OBJECT), named(whole, OF_FRAME)


def unpack(packed: jax.Array) -> tuple[Curves, Curves]:
    """`[T, WIDTH]` to the objects' curves, `[T, OBJECTS, width]`, and the frames', `[T, width]`."""
    return jax.tree.map(lambda chosen: packed[:, chosen], columns())


def pack(objects: Curves, frames: Curves) -> jax.Array:
    """The inverse of `unpack`."""
    count = len(frames["frame"])
    by_object = [objects[name].reshape(count, OBJECTS, -1) for name in OF_OBJECT]
    parts = [jnp.concatenate(by_object, axis=-1), *(frames[name] for name in OF_FRAME)]
    return jnp.concatenate([part.reshape(count, -1) for part in parts], axis=-1)
