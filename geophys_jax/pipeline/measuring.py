"""Trajectories to numbers, in padded batches that compile once whatever the clips' lengths."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.backbones.readouts import Readout
from geophys_jax.decision.presets import Member
from geophys_jax.geometry import routes, signals
from geophys_jax.geometry.measurements import measure
from geophys_jax.pipeline.trajectories import Trajectory
from geophys_jax.video.sampling import MAX_FRAMES

BATCH = 8


class Measured(NamedTuple):
    """One video's numbers. `signals` and `curves` are empty unless there is just one path."""

    values: np.ndarray  # [M], one for each member.
    signals: dict[str, float]
    curves: dict[str, np.ndarray]  # [T]


def measure_batch(
    trajectories: Sequence[Trajectory], members: tuple[Member, ...]
) -> list[Measured]:
    """Measures up to `BATCH` videos."""
    if not trajectories:
        return []
    arrays, lengths = {}, {}
    for readout in {r for member in members for r in member.readouts().values()}:
        arrays[readout], lengths[readout] = _padded(readout, trajectories)
    values, five, curves = jax.device_get(_measure(arrays, lengths, members))
    steps = next(iter(lengths.values()))
    return [
        Measured(
            values[i].astype(float),
            {name: float(five[name][i]) for name in signals.FIVE if five},
            {name: curve[i, : steps[i]].copy() for name, curve in curves.items()},
        )
        for i in range(len(trajectories))
    ]


def _padded(readout: Readout, trajectories: Sequence[Trajectory]) -> tuple[np.ndarray, np.ndarray]:
    given = [trajectory.arrays[readout] for trajectory in trajectories]
    shape = (MAX_FRAMES,) if readout.route == "flat" else given[0].shape[1:]
    batch, lengths = np.zeros((BATCH, MAX_FRAMES, *shape), np.float32), np.zeros(BATCH, np.int32)
    for i, array in enumerate(given):
        batch[i, : len(array), : array.shape[1]] = array
        lengths[i] = len(array)
    return batch, lengths


def member_values(
    arrays: dict[Readout, jax.Array], lengths: dict[Readout, Any], members: tuple[Member, ...]
) -> jax.Array:
    """`[M]` for one video, from its padded arrays."""

    def value(member: Member) -> jax.Array:
        readouts = member.readouts()
        length = lengths[next(iter(readouts.values()))]
        return measure(member.measurement, {k: arrays[r] for k, r in readouts.items()}, length)

    return jnp.stack(list(map(value, members)))


@functools.partial(jax.jit, static_argnums=2)
def _measure(
    arrays: dict[Readout, jax.Array], lengths: dict[Readout, jax.Array], members: tuple[Member, ...]
) -> tuple[jax.Array, dict[str, jax.Array], dict[str, jax.Array]]:
    values = jax.vmap(functools.partial(member_values, members=members))(arrays, lengths)
    (readout, z), *others = arrays.items()
    if others or readout.route not in routes.POOLED:
        return values, {}, {}
    mask = jnp.arange(MAX_FRAMES) < lengths[readout][:, None]
    return values, signals.signals(z, mask), signals.curves(z, mask)
