"""What the reports cost, beside writing the table that each goes with.

    python -m perf.reports [--videos 10000]

The scores are random, one video in twenty has failed, and the thumbnails come from real files of
720x406. The last line is what a report adds to a new process that has scored one such clip.
"""

import argparse
import functools
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from geophys_jax.benchmarks import detection
from geophys_jax.benchmarks.pairs_file import Pair
from geophys_jax.decision import preset_files, recipes
from geophys_jax.jobs import records
from geophys_jax.report import detect_page, outputs, ranking, score_page, score_rows, verify_page
from geophys_jax.report import detection as tables
from geophys_jax.results import VideoScore
from geophys_jax.selection import Rules, select
from geophys_jax.video.clips import ClipInfo
from perf import synthetic, timing

PRESET = recipes.resolve()
ABOUT = {"preset": preset_files.to_json(PRESET), "precision": "float32", "device": {"kind": "cpu"}}
_ONE_CLIP = """
import sys, time
began = time.perf_counter()
from geophys_jax.cli import command, score

def timed(*arguments, report=command.report):
    global spent
    start = time.perf_counter()
    report(*arguments)
    spent = time.perf_counter() - start

command.report = timed
score.main(sys.argv[1:])
print(f"one clip: the report takes {spent:.2f} s of {time.perf_counter() - began:.2f} s")
"""


def results(count: int, clips: list[Path]) -> list[VideoScore]:
    """In 100 folders. With `clips`, each is a link to one of those."""
    random, made = np.random.default_rng(0), []
    info = ClipInfo(list(range(60)), 60, 30.0, 1, motion=0.5)
    for n, value in enumerate(random.exponential(size=count).tolist()):
        path = Path(clips[0].parent if clips else "absent", f"generator{n % 100}", f"{n}.mp4")
        if clips and not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.symlink_to(clips[n % len(clips)])
        found = {"curves": {"surprise": random.random(60)}, "times": np.arange(60) / 30}
        good = VideoScore(str(path), "ok", value, "", {"surprise": value}, info=info, **found)
        made.append(good if n % 20 else VideoScore(str(path), "empty", detail="it has 0 bytes"))
    return made


def score(count: int, clips: list[Path]) -> functools.partial:
    """Like the two below, a call that makes the page. Its first argument is the table."""
    rows = (score_rows.row(result, PRESET.threshold) for result in results(count, clips))
    lines = [records.Record(row).line() for row in rows]
    return functools.partial(score_page.render, records.Rows(lines), ABOUT)


def detect(count: int, clips: list[Path]) -> functools.partial:
    scores = {Path(result.video): result for result in results(count, clips)}
    videos = list(scores)
    pairs = [
        Pair(*videos[n : n + 2], {"group": str(n % 12), "scene": str(n % 50)})
        for n in range(0, count, 2)
    ]
    rows, summary = detection.evaluate(pairs, scores, PRESET)
    shown = tables.tables(summary, PRESET.name), tables.notes(summary)
    return functools.partial(detect_page.render, rows, scores, summary | ABOUT, *shown)


def verify(count: int, clips: list[Path]) -> functools.partial:
    scores, rows = results(count, clips), []
    for n in range(0, count, 10):
        rows += ranking.rows(f"pool{n}", select(scores[n : n + 10], PRESET, Rules()), {})
    failed = sum(not result.ok for result in scores)
    summary = {"picks": count // 10, "scored": count - failed, "failed": failed, "held_back": 0}
    summary |= ABOUT | {"motion": {"picked": 0.5, "pool": 0.5}}
    return functools.partial(verify_page.render, rows, [], summary)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=10_000)
    count = parser.parse_args().videos
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        clips = synthetic.write_clips(scratch, 4, height=406, width=720)
        print("report   kB  seconds  its table's seconds  ratio")
        for prepare in (score, detect, verify):
            page = prepare(count, clips)
            table: Callable = functools.partial(outputs.write_csv, scratch / "t.csv", page.args[0])
            ours, theirs, size = timing.seconds(page), timing.seconds(table), len(page()) / 1000
            print(
                f"{prepare.__name__:6} {size:4.0f} {ours:8.2f} {theirs:20.2f} {ours / theirs:6.1f}"
            )
        synthetic.port_random_weights("dinov2-small", scratch)
        flags = ["--backbone=dinov2-small", f"--weights_dir={name}", f"--cache_dir={name}/cache"]
        for number, clip in enumerate(clips[:2]):  # The first fills the cache of compiled code.
            command = [sys.executable, "-c", _ONE_CLIP, clip, *flags, f"--out={name}/{number}"]
            said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        print(said.splitlines()[-1])


if __name__ == "__main__":
    main()
