"""The fitted head: small networks that read objects' curves, and say where they go wrong."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from geophys_jax.backbones.layers import HIGHEST
from geophys_jax.geometry.objects import features, layout

Params = dict[str, jax.Array]
NEVER = -30.0  # Log odds.
_WIDTH = 40
_GAPS = (1, 2, 4, 1)  # Frames between the taps of each convolution in time.
_CONTEXT_BEFORE = 2  # The convolution before which objects hear of each other and the whole clip.
GAINS = (len(_GAPS) + 1, layout.OBJECTS, _WIDTH)


class Judgement(NamedTuple):
    """Surprise is minus the log of the probability that nothing is wrong, in nats."""

    score: jax.Array
    curves: dict[str, jax.Array]  # [T]: `surprise`, and the place and size of the object to blame.


def initial(key: jax.Array) -> Params:
    """One network's random weights."""
    example = jax.eval_shape(features.of_clip, np.zeros((8, layout.WIDTH), np.float32), 8)
    shapes = {
        "objects": (example.objects.shape[-1], _WIDTH),
        "frames": (example.frames.shape[-1], _WIDTH),
        **{f"time{n}": (3 * _WIDTH, _WIDTH) for n in range(len(_GAPS))},
        "context": (4 * _WIDTH, _WIDTH),
        "hidden": (_WIDTH, _WIDTH),
        "out": (_WIDTH, 1),
    }
    params = {}
    for use, (name, shape) in zip(jax.random.split(key, len(shapes)), shapes.items(), strict=True):
        params[name] = 0.7 * jax.random.normal(use, shape) / np.sqrt(shape[0])
        params[f"{name}_bias"] = jnp.zeros(shape[1])
    return params | {"out_bias": jnp.full(1, -6.0)}  # Even odds over a clip's objects and frames.


def log_odds(params: Params, x: features.Features, gains: ArrayLike | None = None) -> jax.Array:
    """`[T, K]`: for one network, that each object goes wrong at each frame.

    A fit passes random `gains` of shape `GAINS` for the hidden units, to drop some out.
    """

    def linear(name: str, *parts: jax.Array) -> jax.Array:
        joined = jnp.concatenate(parts, axis=-1)
        return jnp.matmul(joined, params[name], precision=HIGHEST) + params[f"{name}_bias"]

    def activate(h: jax.Array, layer: int) -> jax.Array:
        return jax.nn.relu(h) * real * (1 if gains is None else jnp.asarray(gains)[layer])

    real = x.real[:, None, None]
    h = linear("objects", x.objects) + linear("frames", x.frames)[:, None]
    for n, gap in enumerate(_GAPS):
        if n == _CONTEXT_BEFORE:
            h += linear("context", *_context(activate(h, n), x.near))
        active = activate(h, n)
        padded = jnp.pad(active, ((gap, gap), (0, 0), (0, 0)))
        h += linear(f"time{n}", padded[: -2 * gap], active, padded[2 * gap :])
    out = linear("out", jax.nn.relu(linear("hidden", activate(h, -1))))
    return jnp.where(real, out, NEVER)[..., 0]


def _context(active: jax.Array, near: jax.Array) -> list[jax.Array]:
    """An object's past and its future, its neighbours, and all objects."""
    earlier = np.tri(len(active), dtype=np.float32) / 15
    past = jnp.einsum("ij,jkd->ikd", earlier, active, precision=HIGHEST)
    neighbours = jnp.einsum("tkj,tjd->tkd", near, active, precision=HIGHEST)
    return [
        past,
        past[-1] - past,
        neighbours,
        jnp.broadcast_to(active.mean(1)[:, None], past.shape),
    ]


@jax.jit
def judge(networks: Params, packed: jax.Array, length: jax.Array) -> Judgement:
    """Averages `networks`, whose weights are stacked, over one clip's `curves.object_curves`."""
    x = features.of_clip(packed, length)
    odds = jax.vmap(log_odds, (0, None))(networks, x)
    whole = jax.nn.logsumexp(odds, (1, 2), keepdims=True)
    # They may blame different frames, so the verdict is averaged apart from the blame.
    blame = jax.nn.logsumexp(odds - whole, 0) - np.log(len(odds))
    objects, frames = layout.unpack(packed)
    culprit = blame.argmax(1)[:, None, None]
    place, spread = (jnp.take_along_axis(objects[k], culprit, 1)[:, 0] for k in ("place", "spread"))
    found = {
        "surprise": jax.nn.softplus(whole.mean() + jax.nn.logsumexp(blame, 1)),
        "surprise_x": place[:, 0],
        "surprise_y": place[:, 1],
        "surprise_radius": 2 * spread.max(1),
    }
    slots = jnp.where(x.real, frames["frame"][:, 0].astype(int), len(packed))
    blank = {name: jnp.full(len(packed), 0.0 if name == "surprise" else jnp.nan) for name in found}
    in_place = {name: blank[name].at[slots].set(c, mode="drop") for name, c in found.items()}
    return Judgement(jax.nn.softplus(whole.mean()), in_place)
