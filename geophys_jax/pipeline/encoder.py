"""A network, compiled to run on chunks of frames and to reduce a clip's features on the device."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from geophys_jax import threads
from geophys_jax.backbones import registry
from geophys_jax.backbones.layers import Context, Features, Network
from geophys_jax.backbones.readouts import Readout
from geophys_jax.errors import VideoError
from geophys_jax.geometry import routes
from geophys_jax.geometry.objects import curves, pictures
from geophys_jax.pipeline import devices, traced
from geophys_jax.video.sampling import MAX_FRAMES

# Arrays with a row per frame, by layer and by the part of `Features` that they hold.
Outputs = dict[tuple[str, str], jax.Array]
Shape = tuple[nnx.GraphDef, Any]  # All that a module is, but for its weights.
Chunk = tuple[np.ndarray | jax.Array, np.ndarray]  # Pixels and slots; see `Context`.

_PIXELS = ("", "pixels")  # Small pictures, in which objects are outlined.
_EACH, _ALL = PartitionSpec("chunks"), PartitionSpec()


class Encoder:
    """One pass of one backbone. Its readouts share a preprocessing and a noise setting."""

    def __init__(self, network: Network, readouts: Sequence[Readout], chunk_size: int):
        self.network, self.readouts, self.chunk_size = network, tuple(readouts), chunk_size
        self.devices = devices.local()
        self.view, self.noise = readouts[0].view, readouts[0].noise
        backbone = registry.get(readouts[0].backbone)
        self.frames_per_step = backbone.frames_per_step
        self.weights, shape = flatten(network)
        self._static = (shape, self.readouts)
        # The others' operations are large enough to fill the cores, and so is their memory.
        is_one_cpu = [device.platform for device in self.devices] == ["cpu"]
        self._on_lanes = is_one_cpu and backbone.is_image_transformer
        self.chunks_at_once = devices.lanes() if self._on_lanes else len(self.devices)

    def encode(
        self,
        pixels: np.ndarray | jax.Array,
        slots: np.ndarray | jax.Array,
        weights: list[jax.Array] | None = None,
        widen: bool = False,
    ) -> Outputs:
        """Starts the network on a chunk; see `Context`. A trace passes its own `weights`."""
        return _encode(weights or self.weights, pixels, slots, *self._static, widen)

    def encode_together(self, chunks: Sequence[Chunk], *, widen: bool) -> list[Outputs]:
        """Starts the network on up to `chunks_at_once` chunks of one shape.

        The outputs are sent to the first device, where the frames of a clip meet again.
        With `widen`, weights of 16 bits are multiplied in float32.
        """
        if self._on_lanes:
            encode = functools.partial(self._encode_on_lane, widen=widen)
            return list(threads.map_ahead(encode, chunks, len(chunks)))
        if len(chunks) == 1:  # So a short run takes no memory on the other devices.
            return [self.encode(*chunks[0], None, widen)]
        padded = [*chunks, *[chunks[-1]] * (len(self.devices) - len(chunks))]
        pixels, slots = (self._sharded(parts) for parts in zip(*padded, strict=True))
        outputs = _encode_sharded(self._replicas, pixels, slots, self._mesh, *self._static, widen)
        pieces = {
            key: {shard.device: shard.data for shard in x.addressable_shards}
            for key, x in outputs.items()
        }
        apart = [{key: on[d] for key, on in pieces.items()} for d in self.devices[: len(chunks)]]
        return jax.device_put(apart, self.devices[0])

    def _encode_on_lane(self, chunk: Chunk, widen: bool) -> Outputs:
        with jax.default_device(self.devices[0]):  # A new thread does not inherit the choice.
            return jax.block_until_ready(self.encode(*chunk, None, widen))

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

    def reduce(self, outputs: Outputs, rows: np.ndarray) -> dict[Readout, jax.Array]:
        """Starts reducing a clip whose frame t is row `rows[t]` of `outputs`."""
        padded = np.pad(rows, (0, MAX_FRAMES - len(rows)), "edge")
        reduced = _reduce(outputs, padded, len(rows), self.readouts)
        return dict(zip(self.readouts, reduced, strict=True))


def flatten(module: nnx.Module) -> tuple[list[jax.Array], Shape]:
    """Done once: flattening a module on every call would cost more than a small chunk does."""
    graph, state = nnx.split(module)
    weights, tree = jax.tree.flatten(state)
    return weights, (graph, tree)


def rebuild(weights: list[jax.Array], shape: Shape) -> Any:
    return nnx.merge(shape[0], jax.tree.unflatten(shape[1], weights))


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
        # Unless the mean is set apart, XLA transposes every layer's output to suit it on a GPU.
        rows = jax.lax.optimization_barrier(features.tokens.reshape(-1, features.tokens.shape[-1]))
        return rows.reshape(features.tokens.shape).mean(1)
    return getattr(features, "full" if name == "flat" else name)


def select_outputs(
    features: dict[str, Features], pixels: jax.Array, readouts: Sequence[Readout]
) -> Outputs:
    """What `readouts` need of some frames."""
    outputs = {(layer, p): _part(features[layer], p) for layer, p in map(_source, readouts)}
    if any(readout.route == "objects" for readout in readouts):
        outputs[_PIXELS] = pictures.shrink(pixels.astype(jnp.float32) / 255, curves.PICTURE)
    return outputs


@functools.partial(jax.jit, static_argnums=(3, 4, 5))
def _encode(
    weights: list[jax.Array],
    pixels: jax.Array,
    slots: jax.Array,
    shape: Shape,
    readouts: tuple[Readout, ...],
    widen: bool,
) -> Outputs:
    if widen:
        weights = [array.astype(jnp.float32) for array in weights]
    layers = tuple({readout.layer for readout in readouts})
    features = rebuild(weights, shape)(pixels, layers, Context(slots, readouts[0].noise))
    return select_outputs(features, pixels, readouts)


@functools.partial(jax.jit, static_argnums=(3, 4, 5, 6))
def _encode_sharded(
    weights: list[jax.Array],
    pixels: jax.Array,
    slots: jax.Array,
    mesh: Mesh,
    shape: Shape,
    readouts: tuple[Readout, ...],
    widen: bool,
) -> Outputs:
    """Each device runs the one-device program on its chunk, and none waits for another."""

    def on_one(weights: list[jax.Array], pixels: jax.Array, slots: jax.Array) -> Outputs:
        return _encode(weights, pixels, slots, shape, readouts, widen)

    on_each = jax.shard_map(
        on_one, mesh=mesh, in_specs=(_ALL, _EACH, _EACH), out_specs=_EACH, check_vma=False
    )
    return on_each(weights, pixels, slots)


@functools.partial(jax.jit, static_argnums=3)
@traced.once
def _reduce(
    outputs: Outputs, rows: jax.Array, length: jax.Array, readouts: tuple[Readout, ...]
) -> list[jax.Array]:
    reduced = {readout: reduce_route(outputs, rows, length, readout) for readout in readouts}
    return [routes.step_products(x) if r.route == "flat" else x for r, x in reduced.items()]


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
