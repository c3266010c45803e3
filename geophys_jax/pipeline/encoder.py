"""A network, compiled to run on chunks of frames and to reduce a clip's features on the device."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from geophys_jax.backbones import registry
from geophys_jax.backbones.layers import Features, Network
from geophys_jax.backbones.readouts import Readout
from geophys_jax.errors import VideoError
from geophys_jax.geometry import routes
from geophys_jax.video.sampling import MAX_FRAMES

# Arrays with a row per frame, by layer and by the part of `Features` that they hold.
Outputs = dict[tuple[str, str], jax.Array]


class Encoder:
    """One pass of one backbone. Its readouts share a preprocessing and a noise setting."""

    def __init__(self, network: Network, readouts: Sequence[Readout], chunk_size: int):
        self.readouts = tuple(readouts)
        self.chunk_size = chunk_size
        self.view, self.noise = readouts[0].view, readouts[0].noise
        self.frames_per_step = registry.get(readouts[0].backbone).frames_per_step
        # Split once: flattening a module on every call would cost more than a small chunk does.
        self._graph, state = nnx.split(network)
        self.weights, self._tree = jax.tree.flatten(state)

    def encode(
        self,
        pixels: np.ndarray | jax.Array,
        slots: np.ndarray | jax.Array,
        weights: list[jax.Array] | None = None,
    ) -> Outputs:
        """Starts the network on a chunk; see `Network.__call__`. A trace passes its `weights`."""
        weights = weights or self.weights
        return _encode(weights, pixels, slots, self._graph, self._tree, self.readouts)

    def reduce(self, outputs: Outputs, rows: np.ndarray) -> dict[Readout, jax.Array]:
        """Starts reducing a clip whose frame t is row `rows[t]` of `outputs`."""
        return _reduce(outputs, np.pad(rows, (0, MAX_FRAMES - len(rows)), "edge"), self.readouts)


def to_host(readout: Readout, reduced: jax.Array, length: int) -> np.ndarray:
    """Waits for a result of `Encoder.reduce`, and returns its route's array without padding."""
    array = np.asarray(reduced)[:length]
    if not np.isfinite(array).all():
        raise VideoError("non_finite", f"{readout.backbone} overflowed; try float32 precision")
    return routes.path_from_products(array[:, :length]) if readout.route == "flat" else array


def _source(readout: Readout) -> tuple[str, str]:
    return readout.layer, readout.route.removesuffix("_l2")


def _part(features: Features, name: str) -> jax.Array:
    if name == "mean":
        return features.tokens.mean(1)
    return getattr(features, "full" if name == "flat" else name)


@functools.partial(jax.jit, static_argnums=(3, 4, 5))
def _encode(
    weights: list[jax.Array],
    pixels: jax.Array,
    slots: jax.Array,
    graph: nnx.GraphDef,
    tree: Any,
    readouts: tuple[Readout, ...],
) -> Outputs:
    network = nnx.merge(graph, jax.tree.unflatten(tree, weights))
    layers = tuple({readout.layer for readout in readouts})
    features = network(pixels, layers, slots, readouts[0].noise)
    return {(layer, part): _part(features[layer], part) for layer, part in map(_source, readouts)}


@functools.partial(jax.jit, static_argnums=2)
def _reduce(
    outputs: Outputs, rows: jax.Array, readouts: tuple[Readout, ...]
) -> dict[Readout, jax.Array]:
    reduced = {readout: reduce_route(outputs, rows, readout) for readout in readouts}
    return {r: routes.step_products(x) if r.route == "flat" else x for r, x in reduced.items()}


def reduce_route(outputs: Outputs, rows: np.ndarray | jax.Array, readout: Readout) -> jax.Array:
    """A readout's array for the frames in `rows`. A flat path still has all its coordinates."""
    x = outputs[_source(readout)][rows]
    if readout.route in routes.POOLED:
        return x.reshape(len(x), -1)
    return routes.token_kinematics(x, l2=readout.route == "tokens_l2")


@jax.jit
def blank_outputs(like: Outputs) -> Outputs:
    """Room for one clip."""
    return {key: jnp.zeros((MAX_FRAMES, *x.shape[1:]), x.dtype) for key, x in like.items()}


@functools.partial(jax.jit, donate_argnums=0)
def place_outputs(clip: Outputs, chunk: Outputs, rows: jax.Array) -> Outputs:
    """Copies row i of `chunk` to row `rows[i]` of `clip`, unless that is past the end."""
    return {key: x.at[rows].set(chunk[key], mode="drop") for key, x in clip.items()}
