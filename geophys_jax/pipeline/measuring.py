"""Trajectories to numbers, in padded batches that compile once whatever the clips' lengths."""

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax import threads
from geophys_jax.backbones.readouts import Readout
from geophys_jax.decision import head, head_files
from geophys_jax.decision.presets import Member, Preset
from geophys_jax.geometry import signals
from geophys_jax.geometry.measurements import measure
from geophys_jax.pipeline import devices, traced
from geophys_jax.pipeline.trajectories import Trajectory
from geophys_jax.video.sampling import MAX_FRAMES

BATCH = 8  # Videos in one call.
TOGETHER = 64  # Videos that are worth gathering, to keep several calls going.
_MOST_THREADS = 4  # Beyond that, Python's share of each call is the limit.


class Measured(NamedTuple):
    """One video's numbers. `signals` and `curves` are those of the preset's `path` and `head`."""

    values: np.ndarray  # [M], one for each member.
    signals: dict[str, float]
    curves: dict[str, np.ndarray]  # [T]


def measure_batch(trajectories: Sequence[Trajectory], preset: Preset) -> list[Measured]:
    """Measures videos side by side, as one call is too small to fill the cores.

    Every call has one shape, so a video's numbers owe nothing to the others.
    """
    size = 1 if preset.head else BATCH  # A head costs too much to run on padding.
    calls = [trajectories[start : start + size] for start in range(0, len(trajectories), size)]
    device = devices.device()

    def run(call: Sequence[Trajectory]) -> list[Measured]:
        with jax.default_device(device):  # A new thread does not inherit the caller's choice.
            return _in_one_call(call, preset, size)

    if len(calls) < 2:
        return [measured for call in calls for measured in run(call)]
    with ThreadPoolExecutor(min(threads.cores(), _MOST_THREADS)) as pool:
        return [measured for batch in pool.map(run, calls) for measured in batch]


def _in_one_call(trajectories: Sequence[Trajectory], preset: Preset, size: int) -> list[Measured]:
    arrays, lengths = {}, {}
    for readout in preset.readouts:
        arrays[readout], lengths[readout] = _padded(readout, trajectories, size)
    measured = _measure(arrays, lengths, preset.members, preset.path, preset.head)
    values, five, curves = jax.device_get(measured)
    steps = next(iter(lengths.values()))
    return [
        Measured(
            values[i].astype(float),
            {name: float(five[name][i]) for name in signals.FIVE if five},
            {name: curve[i, : steps[i]].copy() for name, curve in curves.items()},
        )
        for i in range(len(trajectories))
    ]


def _padded(
    readout: Readout, trajectories: Sequence[Trajectory], size: int
) -> tuple[np.ndarray, np.ndarray]:
    given = [trajectory.arrays[readout] for trajectory in trajectories]
    shape = (MAX_FRAMES,) if readout.route == "flat" else given[0].shape[1:]
    batch, lengths = np.zeros((size, MAX_FRAMES, *shape), np.float32), np.zeros(size, np.int32)
    for i, array in enumerate(given):
        batch[i, : len(array), : array.shape[1]] = array
        lengths[i] = len(array)
    return batch, lengths


def member_values(
    arrays: dict[Readout, jax.Array], lengths: dict[Readout, Any], members: tuple[Member, ...]
) -> jax.Array:
    """`[M]` for one video, from its padded arrays."""

    def value(member: Member) -> jax.Array:
        if member.head:
            return _judge(member, arrays, lengths).score
        readouts = member.readouts()
        length = lengths[next(iter(readouts.values()))]
        return measure(member.measurement, {k: arrays[r] for k, r in readouts.items()}, length)

    return jnp.stack(list(map(value, members)))


def _judge(
    member: Member, arrays: dict[Readout, jax.Array], lengths: dict[Readout, Any]
) -> head.Judgement:
    assert member.head is not None
    readout = member.readouts()["objects"]
    return head.judge(head_files.read(member.head), arrays[readout], lengths[readout])


@functools.partial(jax.jit, static_argnums=(2, 3, 4))
@traced.once
def _measure(
    arrays: dict[Readout, jax.Array],
    lengths: dict[Readout, jax.Array],
    members: tuple[Member, ...],
    path: Readout | None,
    with_head: Member | None,
) -> tuple[jax.Array, dict[str, jax.Array], dict[str, jax.Array]]:
    values = jax.vmap(functools.partial(member_values, members=members))(arrays, lengths)
    five, curves = {}, {}
    if path is not None:
        z, mask = arrays[path], jnp.arange(MAX_FRAMES) < lengths[path][:, None]
        # Mapped as the members are, so that XLA works out the kinematics once for all three.
        five, curves = (jax.vmap(f)(z, mask) for f in (signals.path_signals, signals.path_curves))
    if with_head is not None:
        curves |= jax.vmap(functools.partial(_judge, with_head))(arrays, lengths).curves
    return values, five, curves
