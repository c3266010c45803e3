"""Fitting one of the head's networks to labelled pairs, with optax."""

import collections
from collections.abc import Callable, Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from geophys_jax.decision import head
from geophys_jax.geometry.objects import curves, motion

_BATCH = 16
_RATE = 4e-3
_DECAY = 0.05
_DROPPED, _STRETCHED = 0.05, 0.1  # Of each clip's features.
_DOUBT = 0.03  # The share of labels taken to be wrong, which keeps the odds finite.


class Lessons(NamedTuple):
    """N pairs of V clips.

    Attributes:
      clips: `[V, T, WIDTH]` object curves, and `lengths`, `[V]`, their usable frames.
      pairs: `[N, 2]`: the plausible and the implausible clip.
      spans: `[N, 2]`: the first and last usable frame at which the violation may be found.
      kinds: `[N]`: rare ones are drawn more often.
    """

    clips: np.ndarray
    lengths: np.ndarray
    pairs: np.ndarray
    spans: np.ndarray
    kinds: np.ndarray

    def only(self, chosen: np.ndarray) -> "Lessons":
        return self._replace(
            pairs=self.pairs[chosen], spans=self.spans[chosen], kinds=self.kinds[chosen]
        )


def fit(lessons: Lessons, steps: int, seed: int, tick: Callable[[], object]) -> head.Params:
    """Calls `tick` after each step."""
    params = head.initial(jax.random.key(seed))
    state = _optimiser(steps).init(params)
    batches = _batches(lessons, np.random.default_rng(seed))
    for number, (clips, lengths, spans) in zip(range(steps), batches, strict=False):
        key = jax.random.key(seed * steps + number)
        params, state = _step(params, state, _features(clips, lengths), spans, key, steps)
        jax.block_until_ready(params)
        tick()
    return params


def _optimiser(steps: int) -> optax.GradientTransformation:
    rate = optax.warmup_cosine_decay_schedule(0, _RATE, steps // 15, steps, _RATE / 50)
    adam = optax.adamw(rate, weight_decay=_DECAY, mask=lambda p: {k: "bias" not in k for k in p})
    return optax.chain(optax.clip_by_global_norm(1), adam)


def _batches(lessons: Lessons, random: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
    """Pairs, cut at random around their violation, and mirrored half the time."""
    counts = collections.Counter(lessons.kinds)
    chances = np.array([counts[kind] ** -0.5 for kind in lessons.kinds])
    slots = np.arange(lessons.clips.shape[1])
    while True:
        chosen = random.choice(len(chances), _BATCH, p=chances / chances.sum())
        pairs, spans = lessons.pairs[chosen], lessons.spans[chosen]
        lengths = lessons.lengths[pairs]
        # Where a violation may show at any later time, the whole clip is its evidence.
        cut = (random.random(_BATCH) < 0.5) & (spans[:, 1] < slots[-1])
        room = np.maximum([spans[:, 0] - 4, lengths.min(1) - spans[:, 1] - 7], 0)
        front, back = (random.random(room.shape) * room * cut).astype(int)[..., None]
        clips = lessons.clips[pairs[..., None], np.minimum(slots + front[..., None], slots[-1])]
        mirror = random.random(_BATCH) < 0.5
        clips[mirror] = curves.mirrored(clips[mirror])
        yield clips.reshape(-1, *clips.shape[2:]), (lengths - front - back).ravel(), spans - front


_features = jax.jit(jax.vmap(motion.features))


def _loss(params: head.Params, x: motion.Features, spans: jax.Array, key: jax.Array) -> jax.Array:
    def shaken(values: jax.Array, key: jax.Array) -> jax.Array:
        shape, (a, b) = (
            (len(values), *[1] * (values.ndim - 2), values.shape[-1]),
            jax.random.split(key),
        )
        kept = jax.random.bernoulli(a, 1 - _DROPPED, shape) / (1 - _DROPPED)
        return values * kept * (1 + _STRETCHED * jax.random.normal(b, shape))

    a, b = jax.random.split(key)
    x = x._replace(objects=shaken(x.objects, a), frames=shaken(x.frames, b))
    odds = jax.nn.logsumexp(jax.vmap(head.log_odds, (None, 0))(params, x), -1)
    time, first, last = jnp.arange(odds.shape[1]), spans[:, :1], spans[:, 1:]

    def during(frames: jax.Array) -> jax.Array:
        return jax.nn.logsumexp(jnp.where(frames, odds[1::2], head.NEVER), -1)

    good, bad = jax.nn.logsumexp(odds[::2], -1), during((time >= first) & (time <= last))
    cost = jax.nn.softplus
    alone = cost(good) + cost(-bad) + _DOUBT * (cost(-good) + cost(bad))
    return jnp.mean(alone + cost(good - bad) + 0.3 * cost(during(time < first - 1)))


@jax.jit(static_argnums=5)
def _step(
    params: head.Params,
    state: optax.OptState,
    x: motion.Features,
    spans: jax.Array,
    key: jax.Array,
    steps: int,
) -> tuple[head.Params, optax.OptState]:
    updates, state = _optimiser(steps).update(jax.grad(_loss)(params, x, spans, key), state, params)
    return optax.apply_updates(params, updates), state
