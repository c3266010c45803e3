import functools
import http.server
import json
import threading
import unittest.mock

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy

import geophys_jax as gp
from geophys_jax import files
from geophys_jax.backbones import registry
from geophys_jax.backbones.transformer import ViTConfig
from geophys_jax.cli import port_weights
from geophys_jax.weights import sources, store
from perf import synthetic
from perf.pytorch import torch

NAME = "dinov2-small"
KEY = "encoder.layer.1.mlp.fc1.weight"


@pytest.fixture(autouse=True)
def tiny(monkeypatch):
    config = ViTConfig(16, 3, 2, patch=14)
    monkeypatch.setitem(registry.BACKBONES, NAME, registry.transformer(NAME, config))


@pytest.fixture
def source(tmp_path):
    safetensors.numpy.save_file(synthetic.random_checkpoint(NAME), tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def load(folder, parts=("stem", "1")):
    return store.load(NAME, parts, folder)


def test_the_command_ports_a_file_and_only_the_needed_parts_are_read(source, tmp_path):
    flags = [f"--backbone={NAME}", f"--source={source}", f"--weights_dir={tmp_path / 'w'}"]
    assert port_weights.main(flags) == 0
    params, origin = load(tmp_path / "w", registry.get(NAME).parts(["2", "1"]))
    assert set(params) == {"stem", "1", "2"} and origin["sha256"] == files.sha256(source)
    expected = safetensors.numpy.load_file(source)[KEY].T
    np.testing.assert_array_equal(params["2"]["up"]["kernel"], expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.pop(KEY), f"missing: {KEY}"),
        (lambda t: t.update(surplus=np.zeros(2, np.float32)), "extra: surplus"),
        (lambda t: t.update({KEY: t[KEY].T.copy()}), f"misshapen: {KEY}"),
        (lambda t: t[KEY].fill(np.nan), f"not finite: {KEY}"),
    ],
)
def test_conversion_is_strict_and_a_failure_keeps_the_old_weights(
    source, tmp_path, change, message
):
    store.port(NAME, tmp_path / "w", str(source))
    before = files.sha256(source)
    tensors = synthetic.random_checkpoint(NAME)
    change(tensors)
    safetensors.numpy.save_file(tensors, source)
    with pytest.raises(gp.GeoPhysError, match=message):
        store.port(NAME, tmp_path / "w", str(source))
    assert load(tmp_path / "w")[1]["sha256"] == before


def test_a_cut_or_missing_file_is_named(source, tmp_path):
    source.write_bytes(source.read_bytes()[:-100])
    with pytest.raises(gp.GeoPhysError, match="damaged"):
        store.port(NAME, tmp_path / "w", str(source))
    with pytest.raises(gp.GeoPhysError, match="does not exist"):
        store.port(NAME, tmp_path / "w", "typo/model.safetensors")


def test_a_users_own_folder_is_not_replaced(source, tmp_path):
    (tmp_path / NAME).mkdir()
    kept = source.rename(tmp_path / NAME / source.name)
    with pytest.raises(gp.GeoPhysError, match="other files"):
        store.port(NAME, tmp_path, str(kept))
    assert kept.exists()


@pytest.mark.parametrize(
    "damage", [lambda d: d[: len(d) // 2], lambda d: d[:9000] + bytes(3000) + d[12000:]]
)
def test_a_damaged_checkpoint_says_how_to_mend_it(source, tmp_path, damage):
    folder = store.port(NAME, tmp_path / "w", str(source))
    largest = max((p for p in folder.rglob("*") if p.is_file()), key=lambda p: p.stat().st_size)
    largest.write_bytes(damage(largest.read_bytes()))
    with pytest.raises(gp.GeoPhysError, match="geophys-port-weights"):
        load(tmp_path / "w", ["stem", "1", "2", "3"])
    store.port(NAME, tmp_path / "w", str(source))
    assert set(load(tmp_path / "w")[0]) == {"stem", "1"}


def test_a_newer_format_is_refused(source, tmp_path):
    manifest = store.port(NAME, tmp_path / "w", str(source)) / "manifest.json"
    manifest.write_text(json.dumps({"format_version": 99}))
    with pytest.raises(gp.GeoPhysError, match="newer"):
        load(tmp_path / "w")


def test_a_download_with_the_wrong_hash_is_refused(source, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: str(source))
    with pytest.raises(gp.GeoPhysError, match="SHA-256"):
        load(tmp_path / "w")


def test_a_gated_repository_says_how_to_get_in(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise huggingface_hub.errors.GatedRepoError(
            "gated", response=unittest.mock.Mock(headers={})
        )

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(gp.GeoPhysError, match=r"gated.*hf auth login.*--source"):
        store.port("dinov3-small", tmp_path, "facebook/dinov3-vits16-pretrain-lvd1689m")


@pytest.fixture
def server(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_a_pickle_is_downloaded_and_its_hash_checked(server, tmp_path, monkeypatch):
    state = {f"module.{k}": torch.tensor(v) for k, v in synthetic.random_checkpoint(NAME).items()}
    torch.save({"state_dict": state}, tmp_path / "a.pth", _use_new_zipfile_serialization=False)
    digest = files.sha256(tmp_path / "a.pth")
    for name, prefix, message in (("gone", digest, "Could not download"), ("a", "0123", "corrupt")):
        monkeypatch.setitem(
            sources.SOURCES, NAME, sources.Source(f"{server}/{name}.pth", sha256=prefix)
        )
        with pytest.raises(gp.GeoPhysError, match=message):
            load(tmp_path / "w")
    monkeypatch.setitem(sources.SOURCES, NAME, sources.Source(f"{server}/a.pth", sha256=digest[:8]))
    assert load(tmp_path / "w")[1]["sha256"] == digest


def test_a_pickle_cannot_run_code(tmp_path):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"state_dict": Touches()}, tmp_path / "a.pth", _use_new_zipfile_serialization=False)
    with pytest.raises(gp.GeoPhysError, match="plain tensors"):
        store.port("cornet-s", tmp_path / "w", str(tmp_path / "a.pth"))
    assert not (tmp_path / "ran").exists()
