"""The devices at hand, and what suits them: the type of products and the frames in a call."""

from collections.abc import Iterable

import jax
from numpy._core._multiarray_umath import __cpu_features__

from geophys_jax import threads
from geophys_jax.backbones.layers import Compute
from geophys_jax.backbones.registry import Backbone
from geophys_jax.errors import GeoPhysError, check_choice

PRECISIONS = ("auto", "float32", "bfloat16", "float16")
_MOST_LANES = 32  # Past this, threads would queue for Python's lock.


def local() -> list[jax.Device]:
    """The devices of this process, or the one that `jax.default_device` confines it to."""
    chosen = jax.config.values["jax_default_device"]  # A device, a platform's name or None.
    return [chosen] if isinstance(chosen, jax.Device) else jax.local_devices(backend=chosen)


def device() -> jax.Device:
    return local()[0]


def choose_compute(precision: str, backbone: Backbone, layers: Iterable[str]) -> Compute:
    """`auto` is 16 bits only where that is both fast and fine enough for a calm clip."""
    check_choice("precision", precision, PRECISIONS)
    platform = device().platform
    can_increment = platform == "cpu" and backbone.is_image_transformer
    if precision == "auto":
        # Float16 moves the angles of ResNet-50's stages by over 2%, and not only on calm clips.
        runs_resnet = backbone.checkpoint == "resnet50" and backbone.parts(layers)
        precision = "float16" if platform == "gpu" and not runs_resnet else "float32"
        if can_increment and __cpu_features__.get("AVX512BF16"):
            precision = "bfloat16"
    nvidia = platform == "gpu" and "cuda" in device().client.platform_version
    cudnn = nvidia and precision != "float32" and float(device().compute_capability) >= 8
    return Compute(precision, cudnn, incremental=can_increment and precision == "bfloat16")


def choose_chunk_size(given: int | None, backbone: Backbone) -> int:
    if given is not None:
        if not 1 <= given <= 1024:
            raise GeoPhysError(f"The chunk size must be from 1 to 1024 frames, not {given}.")
        return given
    if device().platform != "cpu":
        return 64  # Unless it is a multiple of 8, XLA copies every product's input to pad it.
    # Activations stay in a CPU's cache only for a frame or two. CORnet-S's are small beside its
    # kernels, which are read again for every call.
    return 6 if backbone.name == "cornet-s" else 2


def lanes() -> int:
    """How many programs a CPU should run at once.

    XLA splits each operation over all cores. An encoder's take a millisecond or less, so with one
    program at a time the cores would spend much of it waiting for each other.
    """
    return min(threads.cores(), _MOST_LANES)


def results_lag() -> int:
    """How many videos late results are collected, so that accelerators always have work."""
    return 0 if device().platform == "cpu" else 2 * len(local())
