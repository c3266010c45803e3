import dataclasses
import json
import os
import subprocess
import sys
from unittest import mock

import jax
import numpy as np
import pytest

import geophys_jax as gp
from geophys_jax.backbones import registry, transformer
from geophys_jax.backbones.layers import Compute
from geophys_jax.backbones.readouts import Readout
from geophys_jax.decision import head, head_files, recipes
from geophys_jax.decision.presets import Member
from geophys_jax.geometry.measurements import Measurement
from geophys_jax.geometry.objects import curves
from geophys_jax.pipeline import devices, encoder, measuring
from geophys_jax.video.sampling import MAX_FRAMES
from geophys_jax.weights import store
from perf import synthetic
from tests import on_devices
from tests.support import ROOT

TOLERANCE = 1e-4  # Stated in docs/batch_jobs.md.


def test_eight_devices_give_the_scores_of_one(tmp_path):
    with mock.patch.dict(registry.BACKBONES, on_devices.NARROW):
        for name in on_devices.NARROW:
            synthetic.port_random_weights(name, tmp_path)
    with subprocess.Popen(
        [sys.executable, "-m", "tests.on_devices", tmp_path],
        cwd=ROOT,
        env=os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "8"},
        stdout=subprocess.PIPE,
    ) as other:
        with jax.default_device(jax.devices("cpu")[0]):
            one = on_devices.scores(tmp_path)
        eight = json.load(other.stdout)
    assert [found["devices"] for found in one.values()] == [1, 1, 1]
    assert [found["devices"] for found in eight.values()] == [8, 1, 8]
    for case in one:
        assert list(map(len, eight[case]["values"])) == [2, 2, 0, 2, 2, 2, 2]
        values = [np.concatenate(found[case]["values"]) for found in (eight, one)]
        np.testing.assert_allclose(*values, rtol=TOLERANCE)


def for_tpu(function, *arguments):
    exported = jax.export.export(jax.jit(function), platforms=["tpu"])(*arguments)
    assert exported.platforms == ("tpu",)
    return exported


@pytest.mark.parametrize("name", registry.BACKBONES)
def test_each_backbone_lowers_for_tpu(name, monkeypatch):
    """With one block of a transformer, and a convnet whole. Only the weights' shapes matter."""
    monkeypatch.setattr(synthetic, "random_tensor", lambda _, shape: np.ones(shape, np.float32))
    backbone = registry.get(name)
    if backbone.vit:
        shallow = dataclasses.replace(backbone.vit, depth=1)
        backbone = registry.transformer(name, shallow, video=backbone.frames_per_step > 1)
        monkeypatch.setitem(registry.BACKBONES, name, backbone)
    params = store.convert(backbone.checkpoint, synthetic.Inventor())
    readouts = [
        Readout(name, backbone.layers[-1], route, noise=name == "vonenet")
        for route in ("mean", "flat", "tokens")
    ]
    made = encoder.Encoder(backbone.build(params, Compute("float32")), readouts, 16)
    mesh = jax.sharding.AbstractMesh((8,), ("chunks",), (jax.sharding.AxisType.Auto,))
    spread = jax.NamedSharding(mesh, jax.P("chunks"))
    frame = (backbone.size, backbone.size, 3)
    pixels = jax.ShapeDtypeStruct((8 * 16, *frame), np.uint8, sharding=spread)
    slots = jax.ShapeDtypeStruct((8 * 16,), np.int32, sharding=spread)

    def on_eight(weights, pixels, slots):
        outputs = encoder._encode_sharded(weights, pixels, slots, mesh, *made._static, False)
        return list(made.reduce(outputs, np.arange(8)).values())

    exported = for_tpu(on_eight, made.weights, pixels, slots)
    assert exported.nr_devices == 8
    assert [len(result.shape) for result in exported.out_avals] == [2, 2, 3]


def test_the_default_presets_objects_and_head_lower_for_tpu():
    networks = head_files.read(recipes.resolve().head.head)
    tokens = np.zeros((MAX_FRAMES, 256, 384), np.float32)
    pixels = np.zeros((MAX_FRAMES, curves.PICTURE, curves.PICTURE, 3), np.float32)

    def score(tokens, pixels, length):
        return head.judge(networks, curves.object_curves(tokens, pixels, length), length).score

    assert for_tpu(score, tokens, pixels, 9).out_avals[0].shape == ()


def test_the_signals_lower_for_tpu():
    z, mask = np.zeros((2, MAX_FRAMES, 384), np.float32), np.ones((2, MAX_FRAMES), bool)
    exported = for_tpu(lambda z, mask: jax.tree.leaves(gp.signals(z, mask)), z, mask)
    assert [result.shape for result in exported.out_avals] == [(2,)] * 5
    members = (Member("dinov2-small", "1", Measurement("prediction_residual")),)
    (readout,) = members[0].readouts().values()
    for_tpu(lambda z, n: measuring.member_values({readout: z}, {readout: n}, members), z[0], 9)


def test_fused_attention_has_a_gradient_for_an_odd_number_of_tokens(monkeypatch):
    def without_gradient(q, k, v, **_):
        return jax.lax.stop_gradient(transformer.attend(q, k, v, None, False))

    def gradient(cudnn):
        return jax.grad(lambda x: transformer.attend(x, x, x, None, cudnn).var())(tokens)

    monkeypatch.setattr(jax.nn, "dot_product_attention", without_gradient)
    tokens = jax.random.normal(jax.random.key(0), (1, 5, 2, 8))
    np.testing.assert_allclose(gradient(True), gradient(False), rtol=1e-5)
    assert gradient(True).any()


@pytest.mark.parametrize(
    ("name", "layer", "dtype"),
    [
        ("dinov2-large", "12", "float16"),
        ("vonenet", "vone_block", "float16"),
        ("vonenet", "layer1", "float32"),
        ("resnet50", "layer4", "float32"),
    ],
)
def test_what_auto_means_on_a_gpu(name, layer, dtype, monkeypatch):
    card = mock.Mock(platform="gpu", compute_capability="9.0")
    card.client.platform_version = "cuda 13"
    monkeypatch.setattr(devices, "device", lambda: card)
    compute = devices.choose_compute("auto", registry.get(name), [layer])
    assert compute == Compute(dtype, cudnn=dtype == "float16")
