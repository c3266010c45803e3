"""What XLA's compiler plans for the paper's four encoders on an H100. No GPU is needed.

    JAX_SKIP_CUDA_CONSTRAINTS_CHECK=1 JAX_PLATFORMS=cpu python -m perf.gpu_plan [CHUNK_SIZE...]

Needs the `cuda` extra. Nothing runs, so products go to cuBLAS untuned. On a real card XLA may
choose other kernels, and CUDA itself takes memory that is not counted here.
"""

import sys

import jax
import numpy as np
import tabulate
from jax.experimental import topologies

from geophys_jax.backbones import registry
from geophys_jax.backbones.layers import Compute
from geophys_jax.decision import recipes
from geophys_jax.pipeline.calm import CALM_CHUNK
from geophys_jax.pipeline.encoder import Encoder
from geophys_jax.weights import store
from perf import synthetic

H100 = """
platform_name: "CUDA"  device_description_str: "NVIDIA H100 80GB HBM3"
runtime_version { major: 13 }  dnn_version_info { major: 9 minor: 22 }
gpu_device_info {
  cuda_compute_capability { major: 9 }  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  registers_per_block_limit: 65536  registers_per_core_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472  l2_cache_size: 52428800
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
  device_memory_size: 85049802752  memory_bandwidth: 3352320000000
}
"""
UNTUNED = {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}


def plan(name: str, sizes: list[int], card: jax.Device) -> dict:
    backbone, member = registry.get(name), recipes.paper_member(name)
    parts = backbone.parts([member.layer])
    params = store.convert(name, synthetic.Inventor()) if parts else {}
    network = backbone.build({part: params[part] for part in parts}, Compute("float16", True))
    encoder = Encoder(network, list(member.readouts().values()), max(sizes))
    on_card = jax.sharding.SingleDeviceSharding(card)
    row = {
        "": f"{name} {member.layer}",
        "weights, MB": sum(w.nbytes for w in encoder.weights) / 1e6,
    }
    for size, widen in [*((size, False) for size in sizes), (CALM_CHUNK, True)]:
        pixels = np.zeros((size, backbone.size, backbone.size, 3), np.uint8)
        shapes = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=on_card),
            (pixels, np.zeros(size, np.int32), encoder.weights),
        )
        program = jax.jit(encoder.encode, static_argnums=3).lower(*shapes, widen).compile(UNTUNED)
        memory = program.memory_analysis()
        working = pixels.nbytes + memory.temp_size_in_bytes + memory.output_size_in_bytes
        row[f"{size} {'calm ' * widen}frames"] = working / 1e6
    return row


def main(sizes: list[int]) -> None:
    jax.devices()  # Loads the CUDA plugin.
    (card,) = topologies.get_topology_desc(
        "H100", "cuda", target_config=H100, topology="1x1x1"
    ).devices
    rows = [plan(member.backbone, sizes, card) for member in recipes.resolve("paper").members]
    print(tabulate.tabulate(rows, headers="keys", floatfmt=".0f"))


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [64, 16])
