"""Whether time per clip and peak memory stay level from a small job to one ten times its size.

    python -m perf.scale [--clips 1000] [--cache]

Each job is `bin/score` in a new process, on distinct tiny clips and a backbone so narrow that
the job's own work is most of the cost. The start, timed on a job of two clips, is taken off.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from geophys_jax.backbones import registry, transformer
from geophys_jax.benchmarks.demo import write_video
from geophys_jax.cli import score
from perf import synthetic

BACKBONE = "dinov3-small"
_CHILD = "import sys; from perf import scale; sys.exit(scale.score_narrowly())"


def narrow() -> None:
    config = transformer.ViTConfig(24, 1, 2, patch=16, size=32, registers=4)
    registry.BACKBONES[BACKBONE] = registry.transformer(BACKBONE, config)


def score_narrowly() -> int:
    narrow()
    return score.main()


def run(folders: list[Path], out: Path, flags: list[str]) -> tuple[int, float, float, float]:
    """Clips scored, wall seconds, CPU seconds with the decoders', and the largest process's MB."""
    command = [sys.executable, "-c", _CHILD, *folders, *flags, f"--out={out}"]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    if status:
        sys.exit(f"The job failed: {command}")
    scored = json.loads((out / "summary.json").read_bytes())["scored"]
    return scored, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=1000, help="in the smaller job")
    parser.add_argument("--cache", action="store_true", help="fill an empty cache in each job")
    args = parser.parse_args()
    narrow()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        synthetic.port_random_weights(BACKBONE, scratch)
        start, small, rest = folders = [scratch / name for name in ("start", "small", "rest")]
        for seed in range(10 * args.clips):
            folder = folders[(seed >= 2) + (seed >= args.clips)]
            write_video(folder / f"{seed}.mp4", synthetic.moving_frames(seed, 4, 32, 32), 24)

        def job(name: str, inputs: list[Path], out: str = "") -> tuple[int, float, float, float]:
            cache = f"--cache_dir={scratch}/cache-{name}" if args.cache else "--nocache"
            flags = [f"--backbone={BACKBONE}", "--layer=1", f"--weights_dir={scratch}", cache]
            return run(inputs, scratch / f"out-{out or name}", [*flags, "--precision=float32"])

        def per_clip(name: str, inputs: list[Path]) -> np.ndarray:
            few, wall_0, cpu_0, _ = job(f"start-{name}", [start])
            count, wall, cpu, peak = job(name, inputs)
            each = 1000 / (count - few)
            row = np.array([(wall - wall_0) * each, (cpu - cpu_0) * each, peak])
            print("{:5} {:13.2f} {:12.2f} {:8.0f} {:8.1f}".format(count, *row, wall_0), flush=True)
            return row

        print("clips  wall ms/clip  CPU ms/clip  peak MB  start s")
        # The smaller job runs on both sides of the larger, to show any drift in the machine's load.
        before = per_clip("before", [start, small])
        large = per_clip("large", [start, small, rest])
        after = per_clip("after", [start, small])
        print("ratio {:13.2f} {:12.2f} {:8.2f}".format(*(2 * large / (before + after))))
        _, wall, _, peak = job("again", folders, out="large")
        print(f"the larger job again, with nothing left to do: {wall:.1f} s, {peak:.0f} MB")


if __name__ == "__main__":
    main()
