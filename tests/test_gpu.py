"""A GPU gives the answers of a CPU."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import geophys_jax as gp
from geophys_jax import inputs
from geophys_jax.backbones import registry
from geophys_jax.backbones.layers import Compute, Context
from geophys_jax.weights import store
from perf import synthetic
from perf.pytorch import torch
from tests import scenes
from tests.support import frames, read_clip

pytestmark = pytest.mark.gpu
LAYERS = {
    "dinov2-small": "6",
    "dinov3-small": "9",
    "cornet-s": "IT",
    "resnet50": "layer4",
    "vonenet": "vone_block",
    "vjepa2-large": "2",
}


@pytest.mark.parametrize(("name", "layer"), LAYERS.items())
def test_each_backbone_in_each_precision(name, layer, tmp_path):
    backbone, params = registry.get(name), {}
    video = frames(0, 12, backbone.size, backbone.size)
    if parts := backbone.parts([layer]):
        synthetic.port_random_weights(name, tmp_path)
        params, _ = store.load(name, parts, tmp_path)
    with jax.default_device(jax.devices("cpu")[0]):
        network = backbone.build(params, Compute())
        tokens = jax.jit(lambda n, x: n(x, (layer,), Context(jnp.arange(12)))[layer].tokens)(
            network, video
        )
        expected = jax.tree.map(float, gp.signals(tokens.mean(1)))
    for precision, tolerance in (("float32", 1e-3), ("auto", 2e-2)):
        scorer = gp.Scorer(backbone=name, layer=layer, precision=precision, weights_dir=tmp_path)
        assert scorer.score([video])[0].signals == pytest.approx(expected, rel=tolerance)


def test_the_default_preset(random_weights):
    video, options = scenes.teleporting(), {"weights_dir": random_weights, "cache": False}
    with jax.default_device(jax.devices("cpu")[0]):
        (expected,) = gp.Scorer(**options, precision="float32").score([video])
    for precision in ("float32", "auto"):
        (found,) = gp.Scorer(**options, precision=precision).score([video])
        assert found.score == pytest.approx(expected.score, rel=0.2, abs=0.1)


@pytest.mark.parametrize("library", ["jax", "torch"])
def test_frames_on_the_gpu_stay_there(scorer, library):
    video = frames(0, 70, 120, 160)
    floats = (video / 255).astype(np.float32)
    resident = jnp.asarray(floats) if library == "jax" else torch.from_numpy(floats).cuda()
    clip = read_clip(inputs.as_video(resident))
    assert all(isinstance(pixels, jax.Array) for pixels in clip.pixels.views.values())
    host, device = scorer.score([video, resident])
    assert device.signals == pytest.approx(host.signals, rel=1e-3)


def test_gradients_through_cudnn_attention_match_float32(cheap):
    video = jnp.asarray(frames() / 255)
    exact, fast = (
        jax.grad(gp.Scorer(**cheap | {"precision": precision}).differentiable())(video)
        for precision in ("float32", "auto")
    )
    assert jnp.linalg.norm(fast - exact) < 0.1 * jnp.linalg.norm(exact)
