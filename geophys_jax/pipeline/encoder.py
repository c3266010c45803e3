"""A network, compiled to run on chunks of frames and to reduce a clip's features on the device."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from geophys_jax.backbones import registry
from geophys_jax.backbones.layers import Context, Features, Memory, Network
from geophys_jax.backbones.readouts import Readout
from geophys_jax.errors import VideoError
from geophys_jax.geometry import routes
from geophys_jax.geometry.objects import curves, pictures
from geophys_jax.pipeline import devices
from geophys_jax.video.sampling import MAX_FRAMES

# Arrays with a row per frame, by layer and by the part of `Features` that they hold.
Outputs = dict[tuple[str, str], jax.Array]
# Two sets of what a `Memory` holds: the last frame's, and spare buffers for the next frame's.
# Writing into the set that is being read would make XLA copy all of it.
Remembered = list[list[tuple[jax.Array, jax.Array]]]
Chunk = tuple[np.ndarray | jax.Array, np.ndarray]  # Pixels and slots; see `Context`.

_PIXELS = ("", "pixels")  # Small pictures, in which objects are outlined.
_EACH, _ALL = PartitionSpec("chunks"), PartitionSpec()


class Encoder:
    """One pass of one backbone. Its readouts share a preprocessing and a noise setting."""

    def __init__(
        self,
        network: Network,
        readouts: Sequence[Readout],
        chunk_size: int,
        incremental: bool = False,
    ):
        self.readouts = tuple(readouts)
        self.incremental = incremental
        self.chunk_size = 1 if incremental else chunk_size
        # Each frame then waits for the one before, and a CPU's devices share its cores anyway.
        self.devices = devices.local()[: 1 if incremental else None]
        self.view, self.noise = readouts[0].view, readouts[0].noise
        self.frames_per_step = registry.get(readouts[0].backbone).frames_per_step
        # Split once: flattening a module on every call would cost more than a small chunk does.
        graph, state = nnx.split(network)
        self.weights, tree = jax.tree.flatten(state)
        self._static = (graph, tree, self.readouts)

    def encode(
        self,
        pixels: np.ndarray | jax.Array,
        slots: np.ndarray | jax.Array,
        weights: list[jax.Array] | None = None,
    ) -> Outputs:
        """Starts the network on a chunk; see `Context`. A trace passes its own `weights`."""
        return _encode(weights or self.weights, None, None, pixels, slots, *self._static)[0]

    def encode_together(self, chunks: Sequence[Chunk]) -> list[Outputs]:
        """Starts the network on chunks of one shape, at most one for each device, in one call.

        The outputs are sent to the first device, where the frames of a clip meet again.
        """
        if len(chunks) == 1:  # So a short run takes no memory on the other devices.
            return [self.encode(*chunks[0])]
        padded = [*chunks, *[chunks[-1]] * (len(self.devices) - len(chunks))]
        pixels, slots = (self._sharded(parts) for parts in zip(*padded, strict=True))
        outputs = _encode_sharded(self._replicas, pixels, slots, self._mesh, *self._static)
        pieces = {
            key: {shard.device: shard.data for shard in x.addressable_shards}
            for key, x in outputs.items()
        }
        apart = [{key: on[d] for key, on in pieces.items()} for d in self.devices[: len(chunks)]]
        return jax.device_put(apart, self.devices[0])

    @functools.cached_property
    def _mesh(self) -> Mesh:
        return Mesh(np.array(self.devices), "chunks")

    @functools.cached_property
    def _replicas(self) -> list[jax.Array]:
        return jax.device_put(self.weights, NamedSharding(self._mesh, _ALL))

    def _sharded(self, parts: Sequence[np.ndarray | jax.Array]) -> jax.Array:
        """The parts end to end, each on its own device."""
        return jax.make_array_from_single_device_arrays(
            (sum(map(len, parts)), *parts[0].shape[1:]),
            NamedSharding(self._mesh, _EACH),
            jax.device_put(list(parts), self.devices),
        )

    def encode_next(
        self, remembered: Remembered, pixels: np.ndarray | jax.Array, slots: np.ndarray
    ) -> tuple[Outputs, Remembered]:
        """Encodes a clip's next frame from what is `remembered` of the last, and uses that up."""
        last, spare = remembered or jax.tree.map(jnp.zeros_like, [self._memory_shapes] * 2)
        outputs, current = _encode(self.weights, last, spare, pixels, slots, *self._static)
        return outputs, [current, last]

    @functools.cached_property
    def _memory_shapes(self) -> list:
        frame = np.zeros((1, self.view.size, self.view.size, 3), np.uint8)
        return _encode.eval_shape(self.weights, [], None, frame, np.zeros(1, int), *self._static)[1]

    def reduce(self, outputs: Outputs, rows: np.ndarray) -> dict[Readout, jax.Array]:
        """Starts reducing a clip whose frame t is row `rows[t]` of `outputs`."""
        padded = np.pad(rows, (0, MAX_FRAMES - len(rows)), "edge")
        return _reduce(outputs, padded, len(rows), self.readouts)


def to_host(readout: Readout, reduced: jax.Array, length: int) -> np.ndarray:
    """Waits for a result of `Encoder.reduce`, and returns its route's array without padding."""
    array = np.asarray(reduced)[:length]
    if not np.isfinite(array).all():
        raise VideoError("non_finite", f"{readout.backbone} overflowed; try float32 precision")
    return routes.path_from_products(array[:, :length]) if readout.route == "flat" else array


def _source(readout: Readout) -> tuple[str, str]:
    return readout.layer, "tokens" if readout.route in ("tokens_l2", "objects") else readout.route


def _part(features: Features, name: str) -> jax.Array:
    if name == "mean":
        return features.tokens.mean(1)
    return getattr(features, "full" if name == "flat" else name)


@functools.partial(jax.jit, static_argnums=(5, 6, 7), donate_argnames="spare", keep_unused=True)
def _encode(
    weights: list[jax.Array],
    last: list | None,
    spare: list | None,
    pixels: jax.Array,
    slots: jax.Array,
    graph: nnx.GraphDef,
    tree: Any,
    readouts: tuple[Readout, ...],
) -> tuple[Outputs, list]:
    network = nnx.merge(graph, jax.tree.unflatten(tree, weights))
    layers = tuple({readout.layer for readout in readouts})
    # A clip's first frame owes nothing to the clip before it.
    last = jax.tree.map(lambda x: jnp.where(slots[0] == 0, 0, x), last)
    memory = None if last is None else Memory(last)
    features = network(pixels, layers, Context(slots, readouts[0].noise, memory))
    outputs = {(layer, p): _part(features[layer], p) for layer, p in map(_source, readouts)}
    if any(readout.route == "objects" for readout in readouts):
        outputs[_PIXELS] = pictures.shrink(pixels.astype(jnp.float32) / 255, curves.PICTURE)
    return outputs, memory.current if memory else []


@functools.partial(jax.jit, static_argnums=(3, 4, 5, 6))
def _encode_sharded(
    weights: list[jax.Array],
    pixels: jax.Array,
    slots: jax.Array,
    mesh: Mesh,
    graph: nnx.GraphDef,
    tree: Any,
    readouts: tuple[Readout, ...],
) -> Outputs:
    """Each device runs the one-device program on its chunk, and none waits for another."""

    def on_one(weights: list[jax.Array], pixels: jax.Array, slots: jax.Array) -> Outputs:
        return _encode(weights, None, None, pixels, slots, graph, tree, readouts)[0]

    on_each = jax.shard_map(
        on_one, mesh=mesh, in_specs=(_ALL, _EACH, _EACH), out_specs=_EACH, check_vma=False
    )
    return on_each(weights, pixels, slots)


@functools.partial(jax.jit, static_argnums=3)
def _reduce(
    outputs: Outputs, rows: jax.Array, length: jax.Array, readouts: tuple[Readout, ...]
) -> dict[Readout, jax.Array]:
    reduced = {readout: reduce_route(outputs, rows, length, readout) for readout in readouts}
    return {r: routes.step_products(x) if r.route == "flat" else x for r, x in reduced.items()}


def reduce_route(
    outputs: Outputs, rows: np.ndarray | jax.Array, length: Any, readout: Readout
) -> jax.Array:
    """A readout's array for the frames in `rows`. A flat path still has all its coordinates."""
    x = outputs[_source(readout)][rows]
    if readout.route == "objects":
        return curves.object_curves(x, outputs[_PIXELS][rows], length)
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
