"""Fitting one of the head's networks to labelled pairs, with optax."""

import collections
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from geophys_jax.decision import head
from geophys_jax.geometry.objects import features

_BATCH = 16
_RATE = 4e-3
# A few thousand pairs are soon learnt by heart, so much is done against that.
_DECAY = 0.3
_FEATURES_DROPPED, _UNITS_DROPPED, _NOISE = 0.15, 0.1, 0.1
_DOUBT = 0.03  # The share of labels taken to be wrong, which keeps the odds finite.


class Lessons(NamedTuple):
    """N pairs of V clips.

    Attributes:
      clips: `[V, T, WIDTH]` object curves, and `lengths`, `[V]`, their usable frames.
      pairs: `[N, 2]`: the plausible and the implausible clip.
      spans: `[N, 2]`: the first and last usable frame at which the violation may be found.
      suspects: `[N, K]`: the objects in which it may be found.
      kinds: `[N]`: rare ones are drawn more often.
    """

    clips: np.ndarray
    lengths: np.ndarray
    pairs: np.ndarray
    spans: np.ndarray
    suspects: np.ndarray
    kinds: np.ndarray

    def only(self, chosen: np.ndarray) -> "Lessons":
        return Lessons(self.clips, self.lengths, *(of_pairs[chosen] for of_pairs in self[2:]))


class _Batch(NamedTuple):
    """B pairs, plausible first. Features and hidden units get random gains, and features shifts."""

    x: features.Features
    spans: np.ndarray
    suspects: np.ndarray
    object_noise: np.ndarray
    frame_noise: np.ndarray
    gains: np.ndarray


def fit(lessons: Lessons, steps: int, seed: int, tick: Callable[[], object]) -> head.Params:
    """Calls `tick` after each step."""
    params = head.initial(jax.random.key(seed))
    state = _optimiser(steps).init(params)
    for batch in itertools.islice(_batches(lessons, np.random.default_rng(seed)), steps):
        params, state = jax.block_until_ready(_step(params, state, batch, steps))
        tick()
    return params


def _optimiser(steps: int) -> optax.GradientTransformation:
    rate = optax.warmup_cosine_decay_schedule(0, _RATE, steps // 15, steps, _RATE / 50)
    adam = optax.adamw(rate, weight_decay=_DECAY, mask=lambda p: {k: "bias" not in k for k in p})
    return optax.chain(optax.clip_by_global_norm(1), adam)


def _batches(lessons: Lessons, random: np.random.Generator) -> Iterator[_Batch]:
    """Pairs, half of them cut at random around their violation."""

    def kept(shape: tuple[int, ...], dropped: float) -> np.ndarray:
        return (random.random((2 * _BATCH, *shape), np.float32) > dropped) / np.float32(1 - dropped)

    def noise(shape: tuple[int, ...]) -> np.ndarray:
        stretch, shift = _NOISE * random.standard_normal((2, 2 * _BATCH, 1, *shape), np.float32)
        return np.stack([kept((1, *shape), _FEATURES_DROPPED) * (1 + stretch), shift])

    counts = collections.Counter(lessons.kinds)
    chances = np.array([counts[kind] ** -0.5 for kind in lessons.kinds])
    slots = np.arange(lessons.clips.shape[1])
    while True:
        some = lessons.only(random.choice(len(chances), _BATCH, p=chances / chances.sum()))
        spans, lengths = some.spans, lessons.lengths[some.pairs]
        # Where a violation may show at any later time, the whole clip is its evidence.
        cut = (random.random(_BATCH) < 0.5) & (spans[:, 1] < slots[-1])
        room = np.maximum([spans[:, 0] - 4, lengths.min(1) - spans[:, 1] - 7], 0)
        front, back = (random.random(room.shape) * room * cut).astype(int)[..., None]
        rows = np.minimum(slots + front[..., None], slots[-1])
        clips = np.concatenate(lessons.clips[some.pairs[..., None], rows])
        x = _features(clips, (lengths - front - back).ravel())
        shaking = noise(x.objects.shape[2:]), noise(x.frames.shape[2:])
        yield _Batch(x, spans - front, some.suspects, *shaking, kept(head.GAINS, _UNITS_DROPPED))


_features = jax.jit(jax.vmap(features.of_clip))


def _loss(params: head.Params, batch: _Batch) -> jax.Array:
    """Each clip must be right alone and against the other, for the right object and time."""
    x = batch.x._replace(
        objects=batch.x.objects * batch.object_noise[0] + batch.object_noise[1],
        frames=batch.x.frames * batch.frame_noise[0] + batch.frame_noise[1],
    )
    odds = jax.vmap(head.log_odds, (None, 0, 0))(params, x, batch.gains)
    time = jnp.arange(odds.shape[1])[:, None]
    first, last = batch.spans.T[..., None, None]

    def within(chosen: jax.Array) -> jax.Array:
        return jax.nn.logsumexp(jnp.where(chosen, odds[1::2], head.NEVER), (1, 2))

    good = jax.nn.logsumexp(odds[::2], (1, 2))
    bad = within((time >= first) & (time <= last) & batch.suspects[:, None])
    cost = jax.nn.softplus
    alone = cost(good) + cost(-bad) + _DOUBT * (cost(-good) + cost(bad))
    return jnp.mean(alone + cost(good - bad) + 0.3 * cost(within(time < first - 1)))


@jax.jit(static_argnums=3)
def _step(
    params: head.Params, state: optax.OptState, batch: _Batch, steps: int
) -> tuple[head.Params, optax.OptState]:
    updates, state = _optimiser(steps).update(jax.grad(_loss)(params, batch), state, params)
    return optax.apply_updates(params, updates), state
