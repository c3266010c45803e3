"""Frames to a score as one differentiable function, for guiding a sampler."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.backbones.readouts import Readout
from geophys_jax.decision.presets import Preset
from geophys_jax.errors import GeoPhysError
from geophys_jax.pipeline.encoder import Encoder, Outputs, reduce_route
from geophys_jax.pipeline.measuring import member_values
from geophys_jax.pipeline.trajectories import Pipeline
from geophys_jax.video import arrays, device_resize, windows
from geophys_jax.video.sampling import MAX_FRAMES, Sampling

_GRADIENT_CHUNK = 10  # Frames whose activations are held at once on the way back.


def score_function(
    pipeline: Pipeline, preset: Preset, sampling: Sampling
) -> Callable[[jax.Array], jax.Array]:
    """A pytree, so that it can be an argument of `jax.jit` and keep its weights out of the code."""
    if any(encoder.frames_per_step > 1 for encoder in pipeline.encoders):
        raise GeoPhysError("Gradients are available for image encoders only.")

    @jax.jit
    def score(weights: list[list[jax.Array]], frames: jax.Array) -> jax.Array:
        arrays.check_layout(frames.shape, frames.dtype)
        planned = windows.plan_untimed(len(frames), sampling)
        return jnp.stack([of_window(weights, frames[np.array(w.frames)]) for w in planned]).max()

    @jax.jit
    def of_window(weights: list[list[jax.Array]], frames: jax.Array) -> jax.Array:
        levels = frames.astype(jnp.float32) * (1 if frames.dtype == jnp.uint8 else 255)
        # Traced values cannot raise, and clipping a wrong range would give a believable score.
        in_range = jnp.all(jnp.abs(levels / 255 - 0.5) <= 0.5 + arrays.OVERSHOOT)
        reduced: dict[Readout, jax.Array] = {}
        for encoder, own in zip(pipeline.encoders, weights, strict=True):
            pixels = device_resize.resize(levels, encoder.view, _round_forwards)
            outputs = _encode(encoder, own, pixels)
            rows = np.minimum(np.arange(MAX_FRAMES), len(frames) - 1)
            reduced |= {r: reduce_route(outputs, rows, len(frames), r) for r in encoder.readouts}
        lengths = dict.fromkeys(reduced, len(frames))
        value = preset.combine(member_values(reduced, lengths, preset.members), jnp)
        return value * jnp.where(in_range, 1, jnp.nan)

    return jax.tree_util.Partial(score, [encoder.weights for encoder in pipeline.encoders])


def _round_forwards(x: jax.Array) -> jax.Array:
    """Rounds as Pillow does, so that the value is the usual score, but lets gradients through."""
    return jax.lax.stop_gradient(device_resize.to_levels(x)) + (x - jax.lax.stop_gradient(x))


def _encode(encoder: Encoder, weights: list[jax.Array], pixels: jax.Array) -> Outputs:
    count, size = len(pixels), min(encoder.chunk_size, _GRADIENT_CHUNK)
    slots = np.minimum(np.arange(-(-count // size) * size), count - 1).reshape(-1, size)
    chunks = jax.lax.map(lambda s: _encode_chunk(encoder, weights, pixels[s], s), slots)
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[:count], chunks)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _encode_chunk(
    encoder: Encoder, weights: list[jax.Array], pixels: jax.Array, slots: jax.Array
) -> Outputs:
    return encoder.encode(pixels, slots, weights)


def _forwards(encoder: Encoder, *inputs: jax.Array) -> tuple[Outputs, tuple]:
    return _encode_chunk(encoder, *inputs), inputs


def _backwards(encoder: Encoder, inputs: tuple, cotangents: Outputs) -> tuple:
    """Recomputes the chunk. Cotangents are scaled up on the way, or float16 would flush them."""
    weights, pixels, slots = inputs
    scale = jnp.stack([jnp.abs(g).max() for g in cotangents.values()]).max() + 1e-30
    _, pull = jax.vjp(lambda x: encoder.encode(x, slots, weights), pixels)
    (gradient,) = pull({key: g / scale for key, g in cotangents.items()})
    return None, gradient * scale, None


_encode_chunk.defvjp(_forwards, _backwards)
