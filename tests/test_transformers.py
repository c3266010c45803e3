"""The three transformers against transformers and timm, block by block."""

import numpy as np
import pytest
import safetensors.numpy

from geophys_jax.backbones import registry
from geophys_jax.backbones.transformer import ViTConfig
from perf.pytorch import normalise, timm, torch, transformers
from tests.parity import assert_close, randomised, run_ported
from tests.support import frames, reference_images

SIZES = {"hidden_size": 128, "num_hidden_layers": 3, "num_attention_heads": 2}
V3 = ViTConfig(128, 3, 2, patch=16, registers=4, epsilon=1e-5)


@pytest.fixture
def register(monkeypatch):
    """Swaps a named backbone for a tiny one of the same kind."""

    def swap(name, config, **options):
        monkeypatch.setitem(registry.BACKBONES, name, registry.transformer(name, config, **options))
        return name

    return swap


def block_outputs(model, blocks, inputs):
    outputs = []
    for block in blocks:
        block.register_forward_hook(
            lambda _, __, out: outputs.append((out[0] if isinstance(out, tuple) else out).numpy())
        )
    with torch.inference_mode():
        model(inputs)
    return outputs


def check_image_model(name, model, blocks, tmp_path, source=None, tolerance=1e-5):
    images = reference_images()
    expected = block_outputs(model, blocks, normalise(torch.from_numpy(images)))
    found = run_ported(name, tmp_path, images, source)
    assert len(found) == len(expected) > 0
    for features, tokens in zip(found.values(), expected, strict=True):
        assert_close(features.tokens, tokens[:, 1 + registry.get(name).vit.registers :], tolerance)
        assert_close(features.cls, tokens[:, 0], tolerance)


def check_video_model(name, model, clip, tmp_path, source=None, tolerance=1e-5):
    inputs = normalise(torch.from_numpy(clip))[None]
    expected = block_outputs(model.encoder, model.encoder.layer, inputs)
    padded = np.concatenate([clip, 255 - clip[: 2 + len(clip) % 2]])
    slots = np.where(np.arange(len(padded)) < len(clip), np.arange(len(padded)), -1)
    found = run_ported(name, tmp_path, padded, source, slots)
    assert len(found) == len(expected) > 0
    for features, tokens in zip(found.values(), expected, strict=True):
        assert_close(features.tokens[: len(clip) // 2].reshape(tokens.shape), tokens, tolerance)


def test_dinov2(register, tmp_path):
    model = randomised(transformers.Dinov2Model(transformers.Dinov2Config(image_size=518, **SIZES)))
    model.save_pretrained(tmp_path / "saved")
    name = register("dinov2-small", ViTConfig(128, 3, 2, patch=14))
    check_image_model(name, model, model.encoder.layer, tmp_path, tmp_path / "saved")


def test_dinov3_in_the_facebook_layout(register, tmp_path):
    config = transformers.DINOv3ViTConfig(intermediate_size=512, num_register_tokens=4, **SIZES)
    model = randomised(transformers.DINOv3ViTModel(config))
    model.save_pretrained(tmp_path / "saved")
    blocks = [m for m in model.modules() if type(m).__name__ == "DINOv3ViTLayer"]
    check_image_model(register("dinov3-small", V3), model, blocks, tmp_path, tmp_path / "saved")


@pytest.mark.parametrize("variant", ["vit_small_patch16_dinov3", "vit_small_patch16_dinov3_qkvb"])
def test_dinov3_in_timms_layout_at_full_size(tmp_path, variant):
    model = randomised(timm.create_model(variant, num_classes=0))
    source = tmp_path / "timm.safetensors"
    safetensors.numpy.save_file({k: v.numpy() for k, v in model.state_dict().items()}, source)
    check_image_model("dinov3-small", model, model.blocks, tmp_path, source)


@pytest.mark.parametrize("size", ["base", "large"])
def test_dinov3_sizes_are_timms(size):
    with torch.device("meta"):
        model = timm.create_model(f"vit_{size}_patch16_dinov3.lvd1689m")
    config = registry.get(f"dinov3-{size}").vit
    assert (config.width, config.depth) == (model.embed_dim, len(model.blocks))
    assert config.heads == model.blocks[0].attn.num_heads


def test_vjepa2_with_padding_and_an_odd_last_frame(register, tmp_path):
    small_predictor = {"pred_hidden_size": 24, "pred_num_hidden_layers": 1}
    config = transformers.VJEPA2Config(pred_num_attention_heads=2, **small_predictor, **SIZES)
    model = randomised(transformers.VJEPA2Model(config))
    model.save_pretrained(tmp_path / "saved")
    name = register("vjepa2-large", ViTConfig(128, 3, 2, patch=16, size=256), video=True)
    check_video_model(name, model, frames(0, 7, 256, 256), tmp_path, tmp_path / "saved")


@pytest.mark.real_weights
@pytest.mark.parametrize("size", ["small", "base", "large"])
def test_dinov2_with_real_weights(size):
    model = transformers.Dinov2Model.from_pretrained(f"facebook/dinov2-{size}").eval()
    check_image_model(f"dinov2-{size}", model, model.encoder.layer, None, tolerance=1e-4)


@pytest.mark.real_weights
def test_vjepa2_with_real_weights():
    model = transformers.VJEPA2Model.from_pretrained("facebook/vjepa2-vitl-fpc64-256").eval()
    check_video_model("vjepa2-large", model, frames(0, 4, 256, 256), None, tolerance=2e-4)
