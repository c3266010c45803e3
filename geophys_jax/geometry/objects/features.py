"""Objects' curves to what a network can read: steps, ratios and logarithms, of about unit size.

Left and right become ahead and behind, so a clip and its mirror image read the same.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.backbones.layers import HIGHEST
from geophys_jax.geometry.objects.layout import Curves, unpack
from geophys_jax.geometry.objects.pictures import following, preceding

_PIXEL = 1 / 224


class Features(NamedTuple):
    """For T frames and K objects."""

    objects: jax.Array  # [T, K, F]
    frames: jax.Array  # [T, G]
    near: jax.Array  # [T, K, K]: from 1 for objects at one place, to 0.
    real: jax.Array  # [T]


def of_clip(packed: jax.Array, length: jax.Array) -> Features:
    """Of the first `length` rows of one clip's `curves.object_curves`."""
    slots = jnp.arange(len(packed))
    real = (unpack(packed)[1]["frame"][:, 0] >= 0) & (slots < length)
    o, frames = unpack(packed[jnp.minimum(slots, real.sum() - 1)])
    counts = real[:, None, None]
    there = jnp.minimum(
        o["token_area"] / (_mean(o["token_area"], o["token_area"] * counts) + 1e-3), 1.5
    )
    seen = jnp.clip(2.5 * there - 0.5, 0, 1) * counts
    radius = _mean(_length(o["spread"]), seen) + _PIXEL

    def closeness(other: jax.Array, reach: float) -> jax.Array:
        return jnp.exp(-jnp.sum(jnp.square(o["place"][:, :, None] - other[:, None]), -1) / reach**2)

    near = closeness(o["place"], 0.15) * (1 - np.eye(there.shape[1], dtype=np.float32))
    parts = [
        *_motion(o, seen, radius),
        *_presence(o, there, seen, radius),
        *_looks(o, seen),
        closeness(frames["event_place"][:, None], 0.12),
        jnp.sum(near * seen[:, None, :, 0], -1, keepdims=True),
    ]
    whole = [jnp.broadcast_to(part, (*there.shape[:2], part.shape[-1])) for part in parts]
    return Features(jnp.concatenate(whole, axis=-1), _of_frames(frames, real[:, None]), near, real)


def _log(x: jax.Array, floor: float | jax.Array) -> jax.Array:
    return 0.5 * jnp.log1p(jnp.maximum(x, 0) / floor)


def _signed(x: jax.Array, unit: float | jax.Array) -> jax.Array:
    return 0.7 * jnp.arcsinh(x / unit)


def _ratio(x: jax.Array, y: jax.Array, floor: float) -> jax.Array:
    return jnp.log((x + floor) / (y + floor))


def _dot(x: jax.Array, y: jax.Array) -> jax.Array:
    return jnp.sum(x * y, -1, keepdims=True)


def _length(x: jax.Array) -> jax.Array:
    return jnp.sqrt(_dot(x, x) + 1e-10)


def _step(x: jax.Array) -> jax.Array:
    return following(x) - x


def _mean(x: jax.Array, weights: jax.Array) -> jax.Array:
    return jnp.sum(x * weights, 0) / (jnp.sum(weights, 0) + 1e-4)


def _either_side(x: jax.Array, weights: jax.Array, reach: float) -> tuple[jax.Array, jax.Array]:
    """Weighted means of `x` before each frame and from it on, which fade over `reach` frames.

    Where one side has nothing, it takes the other's mean.
    """
    gap = np.arange(len(x))[:, None] - np.arange(len(x))
    fading = (np.exp(-np.abs(gap - 0.5) / reach) + 1e-4 / (1 + gap**2)).astype(np.float32)
    fading = np.stack([fading * (gap > 0), fading * (gap <= 0)])
    both = jnp.concatenate([x * weights, weights], axis=-1)
    sums = jnp.einsum("sij,j...->si...", fading, both, precision=HIGHEST)
    sums += 1e-3 * sums[::-1] * (sums[..., -1:] < 1e-9)
    means = sums[..., :-1] / (sums[..., -1:] + 1e-12)
    return means[0], means[1]


def _motion(o: Curves, seen: jax.Array, radius: jax.Array) -> list[jax.Array]:
    """Velocity and its changes, mostly against the object's usual speed."""
    known = jnp.minimum(seen, following(seen))
    known = known.at[-1].set(0)
    velocity = (_step(o["place"]) - o["camera"]) * (known > 0)
    speed = _length(velocity)
    usual = _mean(jnp.sqrt(speed), known) ** 2 + 0.5 * _PIXEL
    sides = [_either_side(velocity, known, reach) for reach in (1.2, 3.5)]
    ahead = jnp.tanh(3 * (sides[0][0] + 0.3 * sides[1][1])[..., :1] / usual)  # -1 is left.

    def facing(x: jax.Array) -> jax.Array:
        return jnp.concatenate([ahead * x[..., :1], x[..., 1:]], axis=-1)

    twice = jnp.minimum(known, preceding(known))
    change = (velocity - preceding(velocity)) * (twice > 0)
    by_tokens = _step(o["token_place"]) - o["camera"]
    height = -jnp.cumsum(velocity[..., 1:], axis=0) + velocity[..., 1:]
    height -= _mean(height, seen)
    span = jnp.sqrt(_mean(height**2, seen) + 1e-10) + radius
    of_step = [
        _signed(facing(velocity), usual),
        _signed(facing(by_tokens), usual + 2 * _PIXEL),
        _log(speed, 0.3 * _PIXEL),
        _log(speed, 0.3 * radius),
        _log(_length(_step(o["place"])), 0.3 * _PIXEL),
    ]
    of_change = [
        _signed(facing(change), 0.3 * usual + 0.3 * _PIXEL),
        _log(_length(change), 0.5 * radius),
        _log(_length(_step(change)), 0.3 * usual + 0.3 * _PIXEL),
    ]
    around = [
        height / span,
        _log(span, 0.05),
        _log(usual, _PIXEL),
        _log(_length(o["camera"]), _PIXEL),
    ]
    for before, after in sides:
        a, b = _length(before), _length(after)
        around += [
            2 * _ratio(b, a, 0.4 * _PIXEL).clip(-2, 2),
            _dot(before, after) / (a * b + 0.2 * _PIXEL**2),
            _signed(facing(after - before), 0.3 * (a + b) + 0.3 * _PIXEL),
            before[..., 1:] / (a + 0.4 * _PIXEL),
            after[..., 1:] / (b + 0.4 * _PIXEL),
        ]
    steady = change / jnp.maximum(_length(change) / (0.5 * usual), 1)  # So a bounce counts little.
    around += [_signed(facing(side), 0.05 * usual) for side in _either_side(steady, twice, 4)]
    for x, floor, reach in ((speed, 0.5 * _PIXEL, 20), (o["change"][..., :1], 0.004, 2.5)):
        around.append(1.5 * _ratio(*_either_side(x, known, reach), floor))
    early, late = _either_side(height, seen, 12)
    around.append((late - early) / span)
    gated = (
        [x * known for x in of_step] + [x * twice for x in of_change] + [x * seen for x in around]
    )
    return gated


def _presence(o: Curves, there: jax.Array, seen: jax.Array, radius: jax.Array) -> list[jax.Array]:
    """Whether it is seen, and if not, whether it left by the edge of the picture."""
    edge = jnp.minimum(o["place"], 1 - o["place"]).min(-1, keepdims=True)
    edge = jnp.minimum(edge / (2 * radius + 0.04), 1.5)
    area = jnp.minimum(o["area"] / (_mean(o["area"], seen) + 0.02), 2.5)
    return [
        there,
        seen,
        3 * _step(there),
        area,
        3 * _step(area),
        edge * seen,
        *_either_side(edge, seen, 0.7),
        jax.lax.cummax(seen, axis=0),
        jax.lax.cummax(seen, axis=0, reverse=True),
        jnp.log(radius * 20),
        2 * o["likeness"],
        5 * _step(o["likeness"]),
        2 * o["rival"],
        2 * o["interest"],
        _log(o["unmatched"], 0.03),
        _log(o["change"], 0.01),
        _log(_length(o["place"] - o["token_place"]), 0.3 * radius) * seen,
    ]


def _looks(o: Curves, seen: jax.Array) -> list[jax.Array]:
    """Changes of size, shape and colour: at once, and across a time out of sight."""
    area, spread = jnp.log(o["area"] + 0.05), jnp.log(o["spread"] + _PIXEL)
    shape = jnp.concatenate([spread[..., :1] - spread[..., 1:], 2 * o["corners"].clip(0, 1.3)], -1)
    hue = o["colour"] / (o["colour"].sum(-1, keepdims=True) + 0.1)
    look = jnp.concatenate(
        [area, 2 * jnp.log(o["likeness"].clip(0.1)), shape, hue, o["colour"]], -1
    )
    features = [_log(o["look_step"], 0.02), _log(o["look_before_after"], 0.03)]
    known = jnp.minimum(seen, following(seen))
    changes = [_step(look) * known]
    changes += [jnp.subtract(*_either_side(look, seen**3, reach)[::-1]) for reach in (2, 15)]
    for change in changes:
        features += [_log(jnp.abs(change[..., :2]), 0.08), _signed(change[..., :1], 0.3)]
        features += [_log(_length(x), 0.03) for x in jnp.split(change[..., 2:], [2, 5], -1)]
    return features


def _of_frames(f: Curves, real: jax.Array) -> jax.Array:
    """`[T, G]`. `real` is `[T, 1]`."""
    camera = f["camera"][:, ::3]
    steps = [
        _log(f["path"][:, :1], 0.002),
        _log(f["distances"][:, :1], 0.02),
        _log(f["change"], jnp.array([0.0005, 0.01, 0.0005])),
        _log(f["token_speed"], jnp.array([0.1, 0.05, 0.02])),
        _log(jnp.abs(f["camera"]).sum(-1, keepdims=True), 0.3 * _PIXEL),
    ]
    logs, has_step = jnp.concatenate(steps, axis=-1), real * following(real)
    step, across = f["distances"][:, :1], f["distances"][:, 1:]
    time = jnp.arange(len(real))[:, None]
    features = [
        0.5 * logs - 0.5,
        2 * (logs - _mean(logs, has_step)) * has_step,
        f["path"][:, 1:] - 1.7,
        2 * _ratio(across, jnp.maximum(step, preceding(step)), 0.03).clip(-1, 1),
        _log(f["events"][:, :3], 0.02),
        4 * jnp.maximum(f["events"][:, 3:], 0),
        _log(_length(camera - preceding(camera)), 0.5 * _PIXEL) * has_step,
        jnp.exp(-time / 2),
        jnp.exp(-jnp.abs(real.sum() - 1 - time) / 2),
    ]
    return jnp.concatenate(features, axis=-1)
