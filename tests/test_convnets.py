"""CORnet-S and VOneNet against values from the original programs; ResNet-50 against timm."""

import argparse
import zlib

import numpy as np
import pytest
import safetensors.numpy

from geophys_jax.backbones import gabor, vonenet
from geophys_jax.backbones.layers import map_features
from perf.pytorch import normalise, timm, torch
from tests.parity import assert_close, randomised, run_ported
from tests.support import read_json, reference_images


def check_map(found, expected, tolerance, first_channel=0):
    """`found` is `[B, H, W, C]`. The reference numbers its channels from `first_channel`."""
    batch, channels, height, width = expected["shape_nchw"]
    own = found[..., first_channel : first_channel + channels].astype(float)
    assert own.shape == (batch, height, width, channels)
    pairs = [
        (own.mean((1, 2, 3)), expected["mean"]),
        (np.sqrt(np.mean(own**2, (1, 2, 3))), expected["rms"]),
        (found.astype(float).mean((1, 2))[:, expected["mean_channels"]], expected["spatial_mean"]),
    ]
    for at in expected["elements"]:
        element = found[at["image"], at["row"], at["col"]]
        pairs.append((element[expected["element_channels"]], at["values"]))
    check_pairs(pairs, tolerance)


def check_grid(tokens, expected, tolerance):
    tokens = np.asarray(tokens)[..., expected["channels"]]
    pairs = [(tokens[at["image"], at["token"]], at["values"]) for at in expected["tokens"]]
    check_pairs([*pairs, (tokens.mean(1), expected["mean_over_tokens"])], tolerance)


def check_pairs(pairs, tolerance):
    error = max(np.abs(found - np.array(expected)).max() for found, expected in pairs)
    print(f"absolute error {error:.1e}")
    assert error < tolerance


def cornet_tensor(key, shape):
    if key.endswith("num_batches_tracked"):
        return torch.tensor(0)
    n = np.random.RandomState(zlib.crc32(key.encode())).standard_normal(shape)
    if len(shape) > 1:
        value = n / np.sqrt(np.prod(shape[1:]))
    else:
        value = np.exp(0.3 * n) if key.endswith("running_var") else key.endswith("weight") + 0.1 * n
    return torch.from_numpy(value.astype(np.float32))


def test_cornet_s_from_a_legacy_pickle(shared, tmp_path):
    reference = read_json(shared / "reference" / "cornet_s.json")
    state = {key: cornet_tensor(key, shape) for key, shape in reference["keys"].items()}
    saved = {"state_dict": state, "epoch": 43, "flags": argparse.Namespace(model="S")}
    torch.save(saved, tmp_path / "cornet.pth", _use_new_zipfile_serialization=False)
    found = run_ported("cornet-s", tmp_path, reference_images(), tmp_path / "cornet.pth")
    for area, features in found.items():
        check_map(features.full, reference["outputs"][area], 1e-4)
    check_grid(found["IT"].tokens, reference["IT_grid16"], 1e-4)


@pytest.fixture(scope="module")
def vone(shared):
    return read_json(shared / "reference" / "vone_block.json")


def test_the_gabor_bank(vone):
    bank = gabor.sample_bank()
    for kernels, colours, expected in zip(*bank, vone["bank"].values(), strict=True):
        assert "".join(map(str, colours)) == expected["colour_of_each_unit"]
        assert np.abs(kernels).sum() == pytest.approx(expected["sum_abs"], rel=1e-5)
        taps = [(kernels[t["unit"], t["row"], t["col"]], t["value"]) for t in expected["taps"]]
        check_pairs(taps, 1e-6)


def test_the_gabor_front_end(vone):
    front_end = vonenet.FrontEnd("float32")
    found = np.asarray(front_end(reference_images()))[..., np.argsort(front_end.units)]
    check_map(found, vone["outputs"]["simple"], 2e-4)
    check_map(found, vone["outputs"]["complex"], 2e-4, first_channel=256)
    check_grid(map_features(found).tokens, vone["grid16"], 2e-4)


def test_noise_has_the_right_size_and_follows_the_frames_place(vone):
    front_end, images = vonenet.FrontEnd("float32"), reference_images()
    clean, noisy = np.asarray(front_end(images)), np.asarray(front_end(images, np.array([3, 7])))
    expected = vone["with_default_noise"]
    np.testing.assert_allclose(noisy.mean((1, 2, 3), float), expected["mean"], rtol=5e-3)
    change = np.sqrt(np.mean((noisy - clean) ** 2, (1, 2, 3), float))
    np.testing.assert_allclose(change, expected["rms_change_from_noise_free"], rtol=5e-3)
    moved = np.asarray(front_end(images[[1, 1]], np.array([7, 8])))
    assert_close(moved[0], noisy[1], 1e-5)
    assert np.abs(moved[1] - noisy[1]).mean() > 0.5


def stage_outputs(model, x):
    outputs = []
    for stage in (model.layer1, model.layer2, model.layer3, model.layer4):
        x = stage(x)
        outputs.append(x.permute(0, 2, 3, 1).numpy())
    return outputs


@torch.inference_mode()
def check_resnet_and_vonenet(model, weights_dir, source=None):
    images = reference_images()
    stem = model.maxpool(model.act1(model.bn1(model.conv1(normalise(torch.from_numpy(images))))))
    found = run_ported("resnet50", weights_dir, images, source)
    for features, expected in zip(found.values(), stage_outputs(model, stem), strict=True):
        assert_close(features.full, expected, 2e-5)

    gabors, *found = run_ported("vonenet", weights_dir, images).values()
    mix = np.random.RandomState(0).standard_normal((512, 64)) * (2 / 64) ** 0.5
    mixed = gabors.full[..., np.argsort(vonenet.FrontEnd("float32").units)] @ mix
    stem = torch.from_numpy(mixed).float().permute(0, 3, 1, 2)
    for features, expected in zip(found, stage_outputs(model, stem), strict=True):
        assert_close(features.full, expected, 2e-5)


def test_resnet50_alone_and_behind_the_gabor_bank(tmp_path):
    model, source = randomised(timm.create_model("resnet50")), tmp_path / "timm.safetensors"
    safetensors.numpy.save_file({k: v.numpy() for k, v in model.state_dict().items()}, source)
    check_resnet_and_vonenet(model, tmp_path, source)


@pytest.mark.real_weights
def test_resnet50_with_real_weights():
    check_resnet_and_vonenet(timm.create_model("resnet50.a1_in1k", pretrained=True).eval(), None)
