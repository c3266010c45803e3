"""A clip's tokens and pixels to a few curves for each object, and for the picture as a whole.

They are places, sizes, distances and cosines. No feature itself is kept, so nothing that is fitted
to them can learn what an object is.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.geometry import masked
from geophys_jax.geometry.kinematics import kinematics
from geophys_jax.geometry.objects import following, outlines, pictures
from geophys_jax.geometry.objects.following import GRID, OBJECTS, unit
from geophys_jax.geometry.objects.outlines import REACH, crop
from geophys_jax.geometry.objects.pictures import HIGHEST, centres, preceding, shrink
from geophys_jax.geometry.objects.pictures import following as next_of
from geophys_jax.geometry.objects.usable import usable_frames

PICTURE = GRID * outlines.CELL
Curves = dict[str, jax.Array]

# Each curve's width. A step is from its frame to the next.
OF_OBJECT = {
    "place": 2,  # Of its outline, in picture widths.
    "area": 1,
    "spread": 2,
    "token_place": 2,  # The same two from tokens alone.
    "token_area": 1,
    "likeness": 1,  # Of the best token on its path.
    "rival": 1,  # Of the best token anywhere else.
    "interest": 1,
    "camera": 2,  # The background's step at its place.
    "colour": 3,
    "contrast": 1,  # With its surroundings.
    "change": 3,  # In pixels: its step, the step before, and its surroundings' step.
    "look_step": 2,  # Of its tokens, to the next frame and the one after.
    "look_before_after": 1,  # Between all that it was and all that it will be.
    "unmatched": 2,  # How unlike its token is to any in the next frame, and in the one before.
    "common": 5,  # How many tokens resemble its own, and those left, right, above and below.
    "edges": 5,  # Likewise, the pixels' gradient.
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
_SIDES = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])
_FASTEST = 12


def object_curves(tokens: jax.Array, pixels: jax.Array, length: jax.Array) -> jax.Array:
    """Follows objects through a clip.

    Args:
      tokens: `[T, P, D]`, on a 16x16 grid.
      pixels: `[T, PICTURE, PICTURE, 3]` in 0..1.
      length: how many frames are real.

    Returns:
      `[T, WIDTH]`, for `unpack`. Frames that are of no use are left out, and the rest move up.
    """
    frames, length = usable_frames(pixels, length)
    tokens, pixels, real = tokens[frames], pixels[frames], jnp.arange(len(frames)) < length
    small = shrink(pixels, PICTURE // 2)
    camera = pictures.camera_motion(jax.lax.stop_gradient(small))
    change = pictures.unexplained(small, camera)
    described = following.describe(tokens, length)
    followed = following.choose(described, _by_token(following.own_motion(change)), length)
    paths = jax.vmap(following.best_path)(followed.likeness, followed.frame, followed.token)
    grey = small.mean(-1)
    edges = _by_token(sum(map(jnp.abs, jnp.gradient(grey, axis=(1, 2)))))  # type: ignore[arg-type]
    bins, change_by_token = outlines.colour_bins(pixels), _by_token(change)
    change = _doubled(change)

    def of_object(likeness: jax.Array, path: jax.Array, interest: jax.Array) -> Curves:
        outline = outlines.outline(likeness, path, bins, real)
        return {
            "interest": jnp.full(len(path), interest),
            "camera": pictures.flow_at(camera, outline.place),
            **_in_pixels(outline, outlines.corners(path), pixels, change),
            **_in_tokens(likeness, path, real),
        }

    objects = jax.vmap(of_object, out_axes=1)(followed.likeness, paths, followed.interest)
    objects |= _looks(described, objects, real)
    objects |= _surroundings(described, paths.T, edges, objects)
    whole = {
        "frame": jnp.where(real, frames, -1),
        "camera": camera,
        "change": jnp.stack(
            [
                change_by_token.mean(1),
                change_by_token.max(1),
                jnp.abs(next_of(grey) - grey).mean((1, 2)),
            ],
            axis=-1,
        ),
        **_of_picture(tokens, described, change_by_token, real),
    }
    by_object = [objects[name].reshape(len(frames), OBJECTS, -1) for name in OF_OBJECT]
    parts = [jnp.concatenate(by_object, axis=-1), *(whole[name] for name in OF_FRAME)]
    return jnp.concatenate([part.reshape(len(frames), -1) for part in parts], axis=-1)


@functools.cache
def columns() -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Where each curve is in a packed row: `[OBJECTS, width]` of objects, `[width]` of frames."""

    def named(x: np.ndarray, widths: dict[str, int]) -> dict[str, np.ndarray]:
        return dict(zip(widths, np.split(x, np.cumsum([*widths.values()])[:-1], -1), strict=True))

    objects, whole = np.split(np.arange(WIDTH), [WIDTH - sum(OF_FRAME.values())])
    return named(objects.reshape(OBJECTS, -1), OF_OBJECT), named(whole, OF_FRAME)


def mirrored(packed: np.ndarray) -> np.ndarray:
    """The curves, `[..., WIDTH]`, of the clip with left and right swapped."""
    (objects, whole), result = columns(), packed.copy()
    for across in (objects["place"][:, 0], objects["token_place"][:, 0], whole["event_place"][0]):
        result[..., across] = 1 - packed[..., across]
    for across in (objects["camera"][:, 0], whole["camera"][::2]):
        result[..., across] *= -1
    for sides in (objects["common"][:, 1:3], objects["edges"][:, 1:3]):
        result[..., sides] = packed[..., sides[:, ::-1]]
    return result


def unpack(packed: jax.Array) -> tuple[Curves, Curves]:
    """`[T, WIDTH]` to the objects' curves, `[T, OBJECTS, width]`, and the frames', `[T, width]`."""
    return jax.tree.map(lambda chosen: packed[:, chosen], columns())


def _doubled(maps: jax.Array) -> jax.Array:
    return jnp.repeat(jnp.repeat(maps, 2, axis=1), 2, axis=2)


def _by_token(maps: jax.Array) -> jax.Array:
    """`[T, S, S]` to the mean in each token, `[T, P]`."""
    side = maps.shape[1]
    share = np.repeat(np.eye(side, dtype=np.float32), GRID, 0).reshape(GRID, side, side).mean(1)
    return jnp.einsum("tyx,iy,jx->tij", maps, share, share, precision=HIGHEST).reshape(
        len(maps), -1
    )


def _in_pixels(
    outline: outlines.Outline, corner: jax.Array, pixels: jax.Array, change: jax.Array
) -> Curves:
    def mean(x: jax.Array, weights: jax.Array) -> jax.Array:
        return (x * weights).sum((1, 2)) / (weights.sum((1, 2)) + 1e-3)

    near = crop(pixels, corner)
    colour = mean(near, (outline.mask * 0.05 + outline.core)[..., None])
    ahead, behind = crop(change, corner), crop(preceding(change), corner)
    steps = [mean(ahead, outline.mask), mean(behind, outline.mask), ahead.mean((1, 2))]
    return {
        "place": outline.place,
        "area": outline.area,
        "spread": outline.spread,
        "colour": colour,
        "contrast": jnp.abs(colour - near.mean((1, 2))).sum(-1),
        "change": jnp.stack(steps, axis=-1),
    }


def _in_tokens(likeness: jax.Array, path: jax.Array, real: jax.Array) -> Curves:
    places = centres(GRID).reshape(-1, 2)
    here = jnp.asarray(places)[path]
    is_near = jnp.abs(places - here[:, None]).max(-1) < REACH / 2 / GRID
    own = jnp.take_along_axis(likeness, path[:, None], axis=1)[:, 0]
    weights = is_near * jnp.maximum(likeness - 0.4 * jnp.max(own * real), 0)
    area = weights.sum(1)
    return {
        "token_place": ((weights[..., None] * places).sum(1) + 0.01 * here)
        / (area[:, None] + 0.01),
        "token_area": area,
        "likeness": own,
        "rival": jnp.where(is_near, 0, likeness).max(1),
        "weights": weights + 0.01 * (jnp.arange(len(places)) == path[:, None]),
    }


def _looks(described: jax.Array, objects: Curves, real: jax.Array) -> Curves:
    """How each object's tokens, taken together, change."""
    look = unit(jnp.einsum("tkp,tpd->tkd", objects["weights"], described, precision=HIGHEST))
    seen = look * (jnp.square(objects["token_area"]) * real[:, None])[..., None]
    before = jnp.cumsum(seen, axis=0)
    steps = [1 - jnp.sum(look * later, -1) for later in (next_of(look), next_of(next_of(look)))]
    return {
        "look_step": jnp.stack(steps, axis=-1),
        "look_before_after": 1 - jnp.sum(unit(before) * unit(before[-1] - before), -1),
    }


def _unmatched(described: jax.Array, chosen: jax.Array) -> jax.Array:
    """`[T, N, 2]`: one less the best cosine of the `chosen` tokens, `[T, N, 2]`, in the next frame
    and in the one before."""
    picked = [jnp.take_along_axis(described, chosen[..., i, None], axis=1) for i in (0, 1)]
    both = jnp.concatenate([preceding(picked[0]), next_of(picked[1])], axis=1)
    best = jnp.einsum("tnd,tpd->tnp", both, described, precision=HIGHEST).max(-1)
    ahead, behind = jnp.split(best, 2, axis=1)
    ahead = jnp.concatenate([ahead[1:], jnp.ones_like(ahead[:1])])
    return 1 - jnp.stack([ahead, jnp.concatenate([jnp.ones_like(behind[:1]), behind[:-1]])], -1)


def _surroundings(
    described: jax.Array, paths: jax.Array, edges: jax.Array, objects: Curves
) -> Curves:
    """Whether anything stands beside an object, to bounce off or to hide behind."""
    reach = 2 * objects["spread"] + 0.7 / GRID
    at = objects["place"][:, :, None] + _SIDES * reach[:, :, None]
    cell = jnp.clip((at * GRID).astype(int), 0, GRID - 1)
    beside = (cell[..., 1] * GRID + cell[..., 0]).reshape(len(paths), -1)
    picked = jnp.take_along_axis(described, beside[..., None], axis=1)
    alike = jnp.einsum("tnd,tpd->tnp", picked, described, precision=HIGHEST)
    return {
        "common": jnp.maximum(alike - 0.15, 0).sum(-1),
        "edges": jnp.take_along_axis(edges, beside, axis=1),
        "unmatched": _unmatched(described, jnp.stack([paths, paths], axis=-1)),
    }


def _of_picture(
    tokens: jax.Array, described: jax.Array, change: jax.Array, real: jax.Array
) -> Curves:
    pooled = tokens.mean(1)
    path = kinematics(pooled)
    speed = masked.norm(next_of(described) - described)
    fastest, which = jax.lax.top_k(speed, _FASTEST)
    unmatched = _unmatched(described, jnp.stack([which, preceding(which)], axis=-1)).max(1)
    events = jnp.concatenate([_events(change), _events(speed)], axis=-1)
    return {
        "path": jnp.stack(
            [jnp.pad(path.speed, (0, 1)) / masked.norm(pooled), jnp.pad(path.turn, 1)], axis=-1
        ),
        "distances": _distances(described, real),
        "token_speed": jnp.stack([fastest[:, 0], fastest.mean(1), speed.mean(1)], axis=-1),
        "events": jnp.concatenate([events.max(1), unmatched], axis=-1),
        "event_place": jnp.asarray(centres(GRID).reshape(-1, 2))[events[..., 3].argmax(1)],
    }


def _events(steps: jax.Array) -> jax.Array:
    """`[T, P, 3]`: by how much a step exceeds those near it before and after, after, and before."""
    grid = steps.reshape(-1, GRID, GRID)
    near = jax.lax.reduce_window(grid, -jnp.inf, jax.lax.max, (1, 5, 1), (1, 1, 1), "SAME")
    near = jax.lax.reduce_window(near, -jnp.inf, jax.lax.max, (1, 1, 5), (1, 1, 1), "SAME")
    before, after = (shift(near).reshape(steps.shape) for shift in (preceding, next_of))
    return jnp.stack([steps - jnp.maximum(before, after), steps - after, steps - before], axis=-1)


def _distances(described: jax.Array, real: jax.Array) -> jax.Array:
    """`[T, 6]`. A shuffle puts a frame nearer to a far one than to its neighbour; a reversal
    mirrors the frames on either side."""
    flat = (described - described[:1]).reshape(len(described), -1)
    products = jnp.matmul(flat, flat.T, precision=HIGHEST) / described.shape[1]
    square = jnp.diag(products)
    apart = jnp.sqrt(jnp.maximum(square[:, None] + square - 2 * products, 0) + 1e-5)
    t, last = np.arange(len(flat)), len(flat) - 1
    across = [
        apart[np.maximum(t - a, 0), np.minimum(t + b, last)]
        for a, b in ((0, 1), (1, 1), (2, 2), (4, 4))
    ]
    far = [jnp.where(real & (sign * (t - t[:, None]) > 2), apart, 1).min(1) for sign in (-1, 1)]
    return jnp.stack([*across, *far], axis=-1)
