"""Prints scores as JSON, from a process that `JAX_NUM_CPU_DEVICES` has given its devices."""

import json
import sys
from unittest import mock

import jax

import geophys_jax as gp
from geophys_jax.backbones import registry, transformer
from geophys_jax.decision.presets import Member, Preset
from geophys_jax.geometry.measurements import Measurement
from geophys_jax.pipeline import encoder
from tests.support import frames

NARROW = {
    name: registry.transformer(name, transformer.ViTConfig(24, 1, 2, 16, 32, **more), video=video)
    for name, more, video in [("dinov3-small", {"registers": 4}, False), ("vjepa2-large", {}, True)]
}


def scores(weights_dir):
    """For each case, the videos' values and the most devices that one call ran on."""
    videos = [frames(seed, count) for seed, count in enumerate((9, 20, 3, 12, 17, 8, 11))]
    videos[1] = videos[1].repeat(2, axis=0)[:20]
    videos[3] = jax.device_put(videos[3])
    cases = {
        "frames": ("dinov3-small", "float32"),
        "changes": ("dinov3-small", "bfloat16"),
        "clips": ("vjepa2-large", "float32"),
    }
    found = {}
    for case, (backbone, precision) in cases.items():
        routes = [Measurement("acceleration"), Measurement("curvature", "tokens")]
        preset = Preset(case, tuple(Member(backbone, "1", route) for route in routes))
        with (
            mock.patch.dict(registry.BACKBONES, NARROW),
            mock.patch.object(encoder, "_encode_sharded", wraps=encoder._encode_sharded) as spy,
        ):
            scorer = gp.Scorer(preset, weights_dir=weights_dir, precision=precision, cache=False)
            values = [result.values.tolist() for result in scorer.score(videos)]
        used = [len(call.args[1].sharding.device_set) for call in spy.call_args_list]
        found[case] = {"values": values, "devices": max(used, default=1)}
    return found


if __name__ == "__main__":
    print(json.dumps(scores(sys.argv[1])))
