import http.server
import io
import json
import shutil
import subprocess
import sys
import threading
import urllib.parse

import pytest

from geophys_jax import files
from geophys_jax.benchmarks import intphys2
from geophys_jax.cli import detect, prepare, score
from tests import trees
from tests.support import ROOT, clip, read_csv, read_json


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """Both benchmarks, in one folder."""
    root = trees.likephys(trees.intphys2(tmp_path_factory.mktemp("copy")))
    for seed in range(4):
        trees.small_clip(root / f"HeldOut/Videos/{trees.name_of(seed)}.mp4", seed, jump=seed > 1)
    return root


@pytest.fixture(scope="module")
def flags(random_weights, tmp_path_factory):
    """One block's speed variation, which a cut raises even under random weights."""
    path = tmp_path_factory.mktemp("preset") / "speed.json"
    member = {"backbone": "dinov2-small", "layer": 1, "signal": "speed_variation"}
    path.write_text(json.dumps({"format_version": 1, "members": [member]}))
    return [f"--preset={path}", f"--weights_dir={random_weights}", "--precision=float32"]


@pytest.fixture
def run(flags, tmp_path):
    def run(*arguments, out="out", status=0):
        assert detect.main([*arguments, *flags, f"--out={tmp_path / out}"]) == status
        return read_json(tmp_path / out / "summary.json")

    return run


@pytest.fixture
def tfds():
    pytest.importorskip("array_record")
    return pytest.importorskip("tensorflow_datasets")


def test_intphys2(run, copy, tmp_path, capsys):
    summary = run("--benchmark=IntPhys2", f"--data_dir={copy}", "--by=Occluder")
    assert [summary[k] for k in ("pairs", "failed", "accuracy", "complete")] == [6, 0, 1, False]
    assert {name: list(by) for name, by in summary["breakdowns"].items()} == {
        "condition": ["continuity", "permanence", "solidity"],
        "difficulty": ["Easy", "Hard", "Unknown"],
        "camera": ["Fixed", "Moving"],
        "occluder": ["None"],
    }
    assert len(read_csv(tmp_path / "out/breakdown.csv")) == 10
    for text in (capsys.readouterr().out, (tmp_path / "out/table.md").read_text()):
        assert "INCOMPLETE COPY" in text and "12 videos are listed; Main has 1012" in text
        (humans,) = (line for line in text.splitlines() if "Humans" in line)
        assert "96.4" in humans and "published" in humans


def test_likephys(run, copy):
    summary = run("--benchmark=likephys", f"--data_dir={copy}")
    assert (summary["pairs"], summary["scenes"], summary["accuracy"]) == (4, 3, 1)
    assert (summary["official"]["pairs"], summary["official"]["ppe"]) == (3, 0)
    assert summary["breakdowns"]["domain"]["fluid"]["pairs"] == 2


def test_a_pairs_file_with_a_swap_a_tie_and_a_failure(run, tmp_path):
    trees.pairs_file(tmp_path, 1)
    rows = [
        ["good0.mp4", "bad0.mp4", "=1+1"],
        ["bad0.mp4", "good0.mp4", ""],
        ["good0.mp4", "good0.mp4", ""],
        ["good0.mp4", "gone.mp4", ""],
    ]
    listing = trees.write_rows(tmp_path / "list.csv", ["plausible", "implausible", "note"], rows)
    summary = run(f"--pairs={listing}", status=2)
    assert (summary["pairs"], summary["failed"], summary["accuracy"]) == (4, 1, 0.375)
    written = read_csv(tmp_path / "out/pairs.csv")
    assert [row["correct"] for row in written] == ["1", "0", "0.5", ""]
    assert (written[0]["note"], written[3]["status"]) == ("'=1+1", "missing")

    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    trees.write_rows(listing, ["plausible", "implausible"], [["no.mp4", "gone.mp4"]])
    run(f"--pairs={listing}", status=1)
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_a_name_that_the_terminal_cannot_spell(run, tmp_path, monkeypatch):
    listing = trees.pairs_file(tmp_path, 1)
    listing.write_bytes(listing.read_bytes().replace(b"scene0", "é".encode()))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert list(run(f"--pairs={listing}")["groups"]) == ["é"]


def test_unequal_frame_rates_are_evened_out_or_pointed_out(run, tmp_path, capsys):
    listing = trees.pairs_file(tmp_path, 2)
    clip(tmp_path / "good0.mp4", count=24, fps=24)
    clip(tmp_path / "bad0.mp4", count=12, fps=12)
    clip(tmp_path / "bad1.mp4", count=6, fps=12)  # Its rival is too short to be thinned.
    assert run(f"--pairs={listing}")["unequal_steps"] == 1
    assert "different time steps" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give either"),
        (["--benchmark=other"], "Unknown benchmark"),
        (["--benchmark=intphys2", "--split=test", "--data_dir=."], "Main, Debug, HeldOut"),
        (["--benchmark=intphys2", "--split=HeldOut", "--preset=paper"], "geophys-calibrate"),
        (["--pairs=pairs.csv", "--split=Main"], "go with --benchmark"),
        (["--pairs=pairs.csv", "--by=colour"], "no column colour"),
        (["--pairs=pairs.csv", "--threshold=nan"], "must be a number"),
        (["--pairs=pairs.csv", "--out=."], "would overwrite"),
        (["--benchmark=demo", "--out=."], "would overwrite"),
    ],
)
def test_mistakes(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    trees.write_rows(tmp_path / "pairs.csv", ["plausible", "implausible"], [["a", "b"]])
    assert detect.main(arguments) == 1
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["pairs.csv"]


def test_the_held_out_submission(run, copy, tmp_path):
    fitted = run("--benchmark=likephys", f"--data_dir={copy}", out="elsewhere")
    assert fitted["auc"] == 1
    rows = read_csv(tmp_path / "elsewhere/pairs.csv")
    threshold = min(float(row["implausible_score"]) for row in rows) / 2
    root = shutil.copytree(copy / "HeldOut", tmp_path / "HeldOut")
    (root / "Videos/broken.mp4").write_text("not a video")
    arguments = ["--benchmark=intphys2", "--split=heldout", f"--data_dir={root}"]
    summary = run(*arguments, f"--threshold={threshold}", status=2)
    assert (summary["videos"], summary["failed"]) == (5, 1)
    lines = (tmp_path / "out/submission.jsonl").read_text().splitlines()
    common = '{"data_name": "intphys2", "task": "HeldOut", '
    assert sorted(lines) == sorted(
        f'{common}"row_id": "{trees.name_of(seed)}", "model_answer": {int(seed < 2)}}}'
        for seed in range(4)
    )


@pytest.mark.parametrize("benchmark", ["likephys", "intphys2"])
def test_shards_and_folders_give_equal_results(benchmark, tfds, run, copy, tmp_path, monkeypatch):
    monkeypatch.setattr("geophys_jax.benchmarks.shards._UNPACKED_AT_ONCE", 5)
    monkeypatch.setattr("geophys_jax.benchmarks.builders._VIDEOS_PER_SHARD", 3)
    root = shutil.copytree(copy, tmp_path / "plain")
    (root / "pyramid_videos/subgroup_003/valid_00.mp4").unlink()
    (root / f"Main/Videos/{trees.name_of('216', '1_Possible', 0)}.mp4").unlink()
    named = f"--benchmark={benchmark}"
    assert prepare.main([named, f"--data_dir={root}", f"--out={tmp_path / 'shards'}"]) == 0
    plain = run(named, f"--data_dir={root}", out="a", status=2)
    shutil.rmtree(root)
    packed = run(named, f"--data_dir={tmp_path / 'shards'}", out="b", status=2)
    assert packed | {"data_dir": None} == plain | {"data_dir": None}
    a, b = (
        [(r["status"], r["plausible_score"], r["implausible_score"]) for r in read_csv(path)]
        for path in (tmp_path / "a/pairs.csv", tmp_path / "b/pairs.csv")
    )
    assert a == b


def test_score_reads_shards_and_reports_damage(tfds, flags, copy, tmp_path, capsys):
    shards = tmp_path / "shards"
    arguments = ["--benchmark=intphys2", "--split=HeldOut", f"--data_dir={copy}", f"--out={shards}"]
    assert prepare.main(arguments) == prepare.main(arguments) == 0
    assert "Kept the shards" in capsys.readouterr().out
    assert score.main([str(shards), str(copy / "HeldOut"), *flags, f"--out={tmp_path}"]) == 0
    found = [(row["video"][-68:], row["score"]) for row in read_csv(tmp_path / "scores.csv")]
    assert len(found) == 8 and sorted(found[:4]) == sorted(found[4:])

    (shard,) = shards.rglob("*.array_record-*")
    shard.write_bytes(shard.read_bytes()[:1000])
    assert score.main([str(shards), *flags, f"--out={tmp_path / 'again'}"]) == 1
    assert "are damaged" in "".join(capsys.readouterr())


def test_a_builder_is_an_ordinary_data_source_without_tensorflow(tfds, tmp_path, monkeypatch):
    from geophys_jax.benchmarks import builders

    # As if the split were large: past this size, TFDS's shuffler needs TensorFlow.
    monkeypatch.setattr("tensorflow_datasets.core.shuffle.MAX_MEM_BUFFER_SIZE", 1)
    root = trees.intphys2(tmp_path, "Debug", {"216_0": trees.SCENES["216_0"]}, renders=3)
    # NumPy's own byte strings would lose these zeros.
    next(root.rglob("*.mp4")).write_bytes(b"\xff\0\0")
    builder = builders.Intphys2(config="debug", data_dir=tmp_path / "shards", source=root)
    builder.download_and_prepare()
    records = list(builder.as_data_source(split="test"))
    assert sorted(record["label"] for record in records) == [0] * 6 + [1] * 6
    for record in records:
        assert record["video"] == (root / "Debug" / record["name"].decode()).read_bytes()
        assert (record["scene"], record["occluder"]) == (b"216_0", b"None")
    assert "tensorflow" not in sys.modules


def test_folders_need_no_tfds(run, copy, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow_datasets", None)
    assert run("--benchmark=likephys", f"--data_dir={copy}")["pairs"] == 4


class Hub(http.server.BaseHTTPRequestHandler):
    """As much of Hugging Face as a download of the data set in `server.root` needs."""

    def do_GET(self):
        root, revision = self.server.root, intphys2.BENCHMARK.revision
        path = urllib.parse.unquote(urllib.parse.urlsplit(self.path).path)
        name = path.partition(f"/datasets/facebook/IntPhys2/resolve/{revision}/")[2]
        tag = "none"
        if path.rstrip("/") == f"/api/datasets/facebook/IntPhys2/tree/{revision}":
            listed = [
                {"type": "file", "path": str(p.relative_to(root)), "size": p.stat().st_size}
                | {"oid": files.sha256(p)[:40]}
                for p in root.rglob("*.*")
            ]
            body = json.dumps(listed).encode()
        elif path == f"/api/datasets/facebook/IntPhys2/revision/{revision}":
            siblings = [{"rfilename": str(p.relative_to(root))} for p in root.rglob("*.*")]
            body = json.dumps({"id": "x/y", "sha": revision, "siblings": siblings}).encode()
        elif name and name not in self.server.withheld:
            body, tag = (root / name).read_bytes(), files.sha256(root / name)[:40]
            self.server.sent += [name] * (self.command == "GET")
        else:
            return self.send_error(404)
        self.send_response(200)
        headers = {"Content-Length": len(body), "ETag": f'"{tag}"', "X-Repo-Commit": revision}
        for key, value in headers.items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


def test_a_download_is_announced_resumed_and_kept(copy, flags, run_binary, tmp_path):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.root, hub.sent, hub.withheld = copy, [], ["Main/metadata.csv"]
        threading.Thread(target=hub.serve_forever, daemon=True).start()

        def run():
            return run_binary(
                "detect",
                *["--benchmark=intphys2", "--out=out", *flags],
                f"--cache_dir={files.user_folder(None, 'cache')}",
                HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}",
                HF_HOME=str(tmp_path / "hf"),
                HF_HUB_DISABLE_XET="1",
                HF_HUB_DISABLE_IMPLICIT_TOKEN="1",
                XDG_CACHE_HOME=str(tmp_path),
                no_proxy="127.0.0.1",
            )

        broken = run()
        hub.withheld = []
        resumed = run()
        hub.withheld = list(hub.sent)
        again = run()
        hub.shutdown()
    assert broken.returncode == 1 and "Run again to resume" in broken.stderr
    assert "13 files" in broken.stderr and "MB" in broken.stderr and "CC BY-NC" in broken.stderr
    assert resumed.returncode == again.returncode == 0, resumed.stderr
    assert "Downloading" not in again.stderr
    main = sorted(str(path.relative_to(copy)) for path in (copy / "Main").rglob("*.*"))
    assert sorted(hub.sent) == main
    assert read_json(tmp_path / "out/summary.json")["pairs"] == 6


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from geophys_jax.cli import analyze, calibrate, detect, prepare\n"
        "assert not any(c.main(['--help']) for c in (analyze, calibrate, detect, prepare))\n"
        "assert not {'jax', 'matplotlib', 'tensorflow_datasets'} & set(sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "--cda" in result.stdout


@pytest.mark.real_weights
def test_the_demo_with_real_weights(tmp_path):
    arguments = ["--benchmark=demo", "--backbone=dinov2-small", "--layer=1", f"--out={tmp_path}"]
    assert detect.main(arguments) == 0
    rows = read_csv(tmp_path / "pairs.csv")
    assert len(rows) == 4
    assert all(row["plausible_score"] != row["implausible_score"] for row in rows)
