import os
import shutil
import socket
from pathlib import Path

import jax
import numpy as np
import pytest
import safetensors.numpy

from geophys_jax.cli import merge
from geophys_jax.errors import GeoPhysError
from geophys_jax.weights import store
from tests.jobs import clips, job, start  # noqa: F401
from tests.support import clip, read_csv, read_json

# ruff: noqa: F811


def shard(index, count):
    return "clips", "--out=out", f"--shard_index={index}", f"--shard_count={count}"


def test_shards_merge_to_the_table_of_one_job(job, tmp_path, capsys):
    clips(tmp_path / "clips", 3)[1].write_bytes(b"")
    job("clips", "--out=whole", status=2)
    assert job(*shard(3, 4)) == []
    assert job(*shard(2, 4)) == ["2.mp4"]
    assert merge.main(["out"]) == 1 and "shard 0-1: not finished" in capsys.readouterr().err
    job(*shard(1, 4), status=2)
    assert not Path("out/scores.csv").exists()
    job(*shard(0, 4))
    assert Path("out/scores.csv").read_bytes() == Path("whole/scores.csv").read_bytes()
    assert read_json("out/summary.json") == read_json("whole/summary.json") | {"shards": 4}

    # Parts alone are enough, and another count of shards needs no new scoring.
    shutil.copytree("out/parts", "copy/parts")
    assert merge.main(["copy"]) == 2 and read_csv("copy/scores.csv") == read_csv("out/scores.csv")
    assert job(*shard(0, 2)) == []


def test_parts_that_do_not_belong_together_are_named(job, tmp_path, capsys):
    def refusal():
        assert merge.main(["out"]) == 1
        assert Path("out/scores.csv").read_bytes() == table
        return capsys.readouterr().err

    _, second = clips(tmp_path / "clips", 2)
    job(*shard(0, 2))
    job(*shard(1, 2))
    table = Path("out/scores.csv").read_bytes()
    job(*shard(0, 2), "--layer=2")
    assert "shard 1: of another run, which differs in preset" in refusal()
    job(*shard(0, 2), "clips/1.mp4")
    assert "shard 1: of another run, which differs in inputs" in refusal()
    clip(second, seed=9, count=4)
    job(*shard(0, 2))
    assert "shard 1: out of date, as clips/1.mp4 has changed" in refusal()
    part = Path("out/parts/00001-of-00002.part")
    part.write_bytes(part.read_bytes().splitlines(keepends=True)[0])
    assert "shard 1: damaged" in refusal()


def test_a_shard_that_finds_no_video_keeps_its_earlier_results(job, tmp_path):
    videos = clips(tmp_path / "clips", 2)
    for index in (0, 1):
        job(*videos, *shard(index, 2)[1:])
    shutil.rmtree("clips")
    job(*videos, *shard(0, 2)[1:], status=1)
    assert merge.main(["out"]) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--shard_index=0"], "go together"),
        (["--shard_index=2", "--shard_count=2"], "counts from 0"),
        (["--shard_index=0", "--shard_count=2"], "need --out"),
        (["--out=out", "--distributed=true"], "HOST:PORT or auto"),
        (["--out=out", "--distributed=127.0.0.1:1"], "needs --shard_index"),
    ],
)
def test_a_mistake_is_one_message(job, arguments, message, capsys):
    job("a.mp4", *arguments, status=1)
    assert message in capsys.readouterr().err


def test_a_host_of_many_converts_weights_in_a_process_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(jax, "process_count", lambda: 2)
    monkeypatch.setattr(store, "convert", lambda *_: pytest.fail("converted in this process"))
    safetensors.numpy.save_file({"x": np.zeros(1)}, source := tmp_path / "x.safetensors")
    with pytest.raises(GeoPhysError, match="not resnet50 weights"):
        store.port("resnet50", tmp_path, str(source))


def test_two_processes_of_jax_distributed_give_the_table_of_one(job, cheap_flags, tmp_path):
    clips(tmp_path / "clips", 5)
    job("clips", "--out=whole")
    with socket.create_server(("127.0.0.1", 0)) as free:
        flags = [*cheap_flags, "--nocache", f"--distributed=127.0.0.1:{free.getsockname()[1]}"]
    direct = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    hosts = [
        start(*shard(index, 2), *flags, env=direct | {"JAX_NUM_CPU_DEVICES": str(1 + index)})
        for index in (0, 1)
    ]
    try:
        said = [host.communicate(timeout=300)[0] for host in hosts]
    finally:
        for host in hosts:
            host.kill()
    assert [host.returncode for host in hosts] == [0, 0], said
    assert "3 of 3 scored" in said[0] and "2 of 2 scored" in said[1]
    two, one = (read_csv(f"{out}/scores.csv") for out in ("out", "whole"))
    assert [row["video"] for row in two] == [row["video"] for row in one]
    expected = [float(row["score"]) for row in one]
    assert [float(row["score"]) for row in two] == pytest.approx(expected, rel=1e-4)
