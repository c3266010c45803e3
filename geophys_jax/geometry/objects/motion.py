"""Objects' curves to what a network can read: steps, ratios and logarithms, of about unit size."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.geometry.objects.curves import Curves, unpack
from geophys_jax.geometry.objects.pictures import following, preceding

_PIXEL = 1 / 224


class Features(NamedTuple):
    """For T frames and K objects."""

    objects: jax.Array  # [T, K, F]
    frames: jax.Array  # [T, G]
    near: jax.Array  # [T, K, K]: from 1 for objects at one place, to 0.
    real: jax.Array  # [T]


def features(packed: jax.Array, length: jax.Array) -> Features:
    """Of the first `length` rows of one clip's `curves.object_curves`."""
    slots = jnp.arange(len(packed))
    real = (unpack(packed)[1]["frame"][:, 0] >= 0) & (slots < length)
    objects, frames = unpack(packed[jnp.minimum(slots, real.sum() - 1)])
    place, there = objects["place"], _presence(objects, real[:, None, None])

    def closeness(other: jax.Array, reach: float) -> jax.Array:
        return jnp.exp(-jnp.sum(jnp.square(place[:, :, None] - other[:, None]), -1) / reach**2)

    near = closeness(place, 0.15) * (1 - np.eye(place.shape[1], dtype=np.float32))
    parts = [
        _of_objects(objects, real[:, None, None]),
        closeness(frames["event_place"][:, None], 0.12),
        jnp.sum(near * there[:, None, :, 0], -1, keepdims=True),
    ]
    return Features(jnp.concatenate(parts, axis=-1), _of_frames(frames, real[:, None]), near, real)


def _log(x: jax.Array, floor: float | jax.Array) -> jax.Array:
    return 0.5 * jnp.log1p(jnp.maximum(x, 0) / floor)


def _signed(x: jax.Array, unit: float | jax.Array) -> jax.Array:
    return 0.7 * jnp.arcsinh(x / unit)


def _length(x: jax.Array) -> jax.Array:
    return jnp.sqrt(jnp.sum(x * x, -1, keepdims=True) + 1e-10)


def _step(x: jax.Array) -> jax.Array:
    return following(x) - x


def _mean(x: jax.Array, weights: jax.Array) -> jax.Array:
    return jnp.sum(x * weights, 0) / (jnp.sum(weights, 0) + 1e-4)


def _either_side(x: jax.Array, weights: jax.Array, reach: float) -> tuple[jax.Array, jax.Array]:
    """Weighted means of `x` before each frame and from it on, which fade over `reach` frames."""
    gap = np.arange(len(x))[:, None] - np.arange(len(x))
    fading = np.exp(-np.abs(gap) / reach).astype(np.float32)
    fading = np.stack([fading * (gap > 0), fading * (gap <= 0)])
    both = jnp.concatenate([x * weights, weights], axis=-1)
    sums = jnp.einsum("sij,j...->si...", fading, both, precision=jax.lax.Precision.HIGHEST)
    means = (sums[..., :-1] + 1e-3 * _mean(x, weights)) / (sums[..., -1:] + 1e-3)
    return means[0], means[1]


def _presence(objects: Curves, real: jax.Array) -> jax.Array:
    """`[T, K, 1]`: 1 where an object is as visible as it usually is, and 0 where it is not seen."""
    area = objects["token_area"]
    return jnp.minimum(area / (_mean(area, area * real) + 1e-3), 1.5)


def _of_objects(objects: Curves, real: jax.Array) -> jax.Array:
    """`[T, K, F]`. `real` is `[T, 1, 1]`."""
    o, there = objects, _presence(objects, real)
    seen = jnp.square(jnp.minimum(there, 1)) * real
    area = o["area"] / (_mean(o["area"], seen) + 0.02)
    radius = _mean(_length(o["spread"]), seen) + _PIXEL
    inside = jnp.minimum(o["place"], 1 - o["place"])
    size = jnp.concatenate([jnp.log(o["area"] + 0.05), jnp.log(o["spread"] + _PIXEL)], axis=-1)
    both = jnp.minimum(seen, following(seen))
    features = [
        there,
        2 * _step(there),
        jnp.minimum(area, 3),
        2 * _step(jnp.minimum(area, 3)),
        jax.lax.cummax(seen, axis=0),
        jax.lax.cummax(seen, axis=0, reverse=True),
        jnp.log(radius * 20),
        _mean(jnp.ones_like(seen), seen) * seen.sum(0) / real.sum(),
        2 * o["likeness"],
        4 * _step(o["likeness"]),
        2 * o["rival"],
        2 * o["interest"],
        jnp.minimum(inside / (2 * radius + 0.03), 2),
        jnp.minimum(inside.min(-1, keepdims=True) * 8, 2),
        2 * (size - _mean(size, seen)).clip(-1, 1),
        _signed(_step(size), 0.08) * both,
        _log(_length(_step(o["colour"])), 0.02) * both,
        _log(o["contrast"], 0.1),
        _log(o["change"], 0.01),
        _log(o["look_step"], 0.02),
        _log(o["look_before_after"], 0.03),
        _log(o["unmatched"], 0.03),
        _log(o["common"], 1.5) - 1,
        _log(o["edges"], 0.01),
        _signed(o["camera"], _PIXEL),
        *_motion(o, both, radius),
    ]
    hue = o["colour"] / (o["colour"].sum(-1, keepdims=True) + 0.1)
    for reach in (2, 20):  # What went into an occluder, against what came out.
        before, after = _either_side(jnp.concatenate([hue, o["colour"], size], -1), seen**2, reach)
        features += [
            _log(_length(part), 0.03) for part in jnp.split(after - before, [3, 6], -1)[:2]
        ]
        features.append(_signed((after - before)[..., 6:], 0.15))
    return jnp.concatenate(
        [jnp.broadcast_to(f, (*there.shape[:2], f.shape[-1])) for f in features], -1
    )


def _motion(o: Curves, seen: jax.Array, radius: jax.Array) -> list[jax.Array]:
    raw = _step(o["place"])
    velocity = raw - o["camera"]
    speed = _length(velocity)
    usual = _mean(jnp.sqrt(speed), seen) ** 2 + _PIXEL
    change = velocity - preceding(velocity)
    slow = following(velocity) + velocity - preceding(velocity + preceding(velocity))
    place = o["place"] - jnp.cumsum(o["camera"], axis=0) + o["camera"]
    place -= _mean(place, seen)
    extent = jnp.sqrt(_mean(jnp.square(_length(place)), seen)) + radius
    before, after = _either_side(jnp.concatenate([speed, place[..., 1:]], -1), seen, 3)
    early, late = _either_side(speed, seen, 30)
    fall = jnp.stack([jnp.square(_length(velocity))[..., 0] / usual[..., 0] ** 2], axis=-1)
    return [
        _signed(raw, 2 * _PIXEL),
        _signed(velocity, 2 * _PIXEL),
        _signed(velocity, usual),
        _signed(_step(o["token_place"]) - o["camera"], 3 * _PIXEL),
        _log(speed, 0.3 * _PIXEL),
        _log(speed, 0.3 * radius),
        _log(usual, _PIXEL),
        _log(fall, 1),
        jnp.log((speed + _PIXEL) / (preceding(speed) + _PIXEL)),
        jnp.sum(velocity * preceding(velocity), -1, keepdims=True)
        / (speed * preceding(speed) + _PIXEL**2),
        _signed(change, _PIXEL),
        _signed(change, 0.3 * usual),
        _signed(slow, usual),
        _log(_length(_step(change)), 0.3 * usual),
        _log(_length(o["place"] - o["token_place"]), 0.3 * radius),
        place / extent,
        _log(extent, 0.05),
        2 * jnp.log((after[..., :1] + _PIXEL) / (before[..., :1] + _PIXEL)),
        _signed(after[..., 1:] - before[..., 1:], radius),
        2 * jnp.log((late + _PIXEL) / (early + _PIXEL)),
    ]


def _of_frames(frames: Curves, real: jax.Array) -> jax.Array:
    """`[T, F]`. `real` is `[T, 1]`."""
    f = frames
    camera = f["camera"][:, ::3]
    steps: list[tuple[jax.Array, float | jax.Array]] = [
        (f["path"][:, :1], 0.002),
        (f["distances"][:, :1], 0.02),
        (f["change"], jnp.array([0.0005, 0.01, 0.0005])),
        (f["token_speed"], jnp.array([0.1, 0.05, 0.02])),
        (jnp.abs(f["camera"]).sum(-1, keepdims=True), 0.3 * _PIXEL),
    ]
    logs = jnp.concatenate([_log(x, floor) for x, floor in steps], axis=-1)
    step, across = f["distances"][:, :1], f["distances"][:, 1:]
    time = jnp.arange(len(real))[:, None]
    features = [
        logs - 1,
        3 * (logs - _mean(logs, real * following(real))),
        f["path"][:, 1:] - 1.7,
        2 * jnp.log((across + 0.03) / (jnp.maximum(step, preceding(step)) + 0.03)).clip(-1, 1),
        _log(f["events"][:, :3], 0.02),
        4 * jnp.maximum(f["events"][:, 3:], 0),
        _signed(camera - preceding(camera), 0.5 * _PIXEL) * following(real),
        jnp.exp(-time / 2),
        jnp.exp(-jnp.abs(real.sum() - 1 - time) / 2),
    ]
    return jnp.concatenate(features, axis=-1)
