"""Times `bin/detect` on 1,012 cached videos, beside the run that fills the cache.

    python -m perf.reevaluate [--frames=60] [--layer=6] [--shards]

The videos are generated, all different, in the layout of IntPhys 2's Main split. Each is padded
to a realistic size, since a cached run still hashes every byte. Times are of the whole process.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tabulate

from geophys_jax.benchmarks.demo import write_video
from perf import synthetic

BIN = Path(__file__).resolve().parent.parent / "bin"
CONDITIONS = ["solidity"] * 73 + ["permanence", "immutability", "continuity"] * 60
TYPES = ("1_Possible", "1_Impossible", "2_Possible", "2_Impossible")


def write_split(folder: Path, frames: int, megabytes: float) -> None:
    lines = ["SceneIndex,name,condition,type,Difficulty,Camera"]
    for scene, condition in enumerate(CONDITIONS):
        difficulty = ("Easy", "Medium", "Hard", "Unknown")[scene % 4]
        for kind in TYPES:
            path = folder / "Videos" / f"{len(lines):064x}.mp4"
            write_video(path, synthetic.moving_frames(len(lines), frames, 64, 64))
            size = 8 + int(megabytes * 1e6)
            with path.open("ab") as file:  # A box that players skip.
                file.write(size.to_bytes(4) + b"free" + os.urandom(size - 8))
            camera = ("Fixed", "Moving")[scene % 2]
            lines.append(f"{scene},{path.stem},{condition},{kind},{difficulty},{camera}")
    (folder / "metadata.csv").write_text("\n".join(lines))


def timed(name: str, *arguments: str) -> dict[str, float]:
    def clocks() -> tuple[float, float]:
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = clocks()
    command = [sys.executable, BIN / name, "--benchmark=intphys2", *arguments]
    if (result := subprocess.run(command, capture_output=True, text=True)).returncode:
        sys.exit(result.stderr)
    after = clocks()
    return {"seconds": after[0] - before[0], "CPU seconds": after[1] - before[1]}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--frames", type=int, default=6)
    parser.add_argument("--layer", default="1", help="of dinov2-small")
    parser.add_argument("--megabytes", type=float, default=2, help="the size of each video")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--shards", action="store_true", help="also time reading from shards")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_split(Path(scratch, "plain/Main"), args.frames, args.megabytes)
        synthetic.port_random_weights("dinov2-small", Path(scratch, "weights"))
        flags = ["--backbone=dinov2-small", f"--layer={args.layer}", f"--out={scratch}/out"]
        flags += [f"--{name}_dir={scratch}/{name}" for name in ("weights", "cache")]
        rows = [{"": "first run", **timed("detect", f"--data_dir={scratch}/plain", *flags)}]
        if args.shards:
            timed("prepare", f"--data_dir={scratch}/plain", f"--out={scratch}/shards")
        for kept in ("plain", "shards")[: 1 + args.shards]:
            for _ in range(args.repeats):
                times = timed("detect", f"--data_dir={scratch}/{kept}", *flags)
                rows.append({"": f"cached, {kept}", **times})
    for row in rows:
        row["speed-up"] = rows[0]["seconds"] / row["seconds"]
    print(tabulate.tabulate(rows, headers="keys", floatfmt=".1f"))


if __name__ == "__main__":
    main()
