"""Running a network through the real converter, and comparing it with a reference."""

import jax
import numpy as np

from geophys_jax import files
from geophys_jax.backbones import registry
from geophys_jax.backbones.layers import Compute, Context
from geophys_jax.weights import store
from perf import synthetic
from perf.pytorch import torch


def randomised(model):
    """Every tensor, since norms of 1 and biases of 0 would hide a wrong mapping."""
    for key, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor.copy_(torch.from_numpy(synthetic.random_tensor(key, tuple(tensor.shape))))
    return model.eval()


def run_ported(name, weights_dir, pixels, source=None, slots=None):
    """Every layer's features, in float32. Without a source, the published weights are used."""
    backbone, weights_dir = registry.get(name), files.user_folder(weights_dir, "weights")
    if source is not None:
        store.port(backbone.checkpoint, weights_dir, str(source))
    params, _ = store.load(backbone.checkpoint, backbone.parts(backbone.layers), weights_dir)
    slots = np.arange(len(pixels)) if slots is None else slots
    run = jax.jit(lambda network, x, s: network(x, backbone.layers, Context(s)))
    features = jax.device_get(run(backbone.build(params, Compute()), pixels, slots))
    return {layer: features[layer] for layer in backbone.layers}


def assert_close(found, expected, tolerance):
    """The error's norm, relative to the reference's. `pytest -s` shows each figure."""
    assert found.shape == expected.shape
    error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    print(f"relative error {error:.1e}")
    assert error < tolerance
