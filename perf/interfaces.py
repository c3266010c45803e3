"""Times every command and Python call, on small and large inputs. It needs no download.

    python -m perf.interfaces [--inputs start,long] [--calls score,gp.score] [--backbone NAME]

Times are of a whole process, with random weights and generated clips. In the first process the
videos are new to the cache, and in the second they are in it. Compiled code is already kept.

help    --help alone
start   one clip of 12 frames. The first process compiles, and the second has a clip of its own
short   one clip of 8 frames            few     four such clips
long    one clip of 900 frames          pool    64 clips of 8 frames
4k      one 3840x2160 clip, 30 frames   cached  10,000 clips of 60 frames, in pools of ten

`Scorer` is one call of a warm `Scorer.score`, without the process around it. The ratio is that of
the first time to the baseline's, or for `start` and `cached` of the second.
"""

import argparse
import functools
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import tabulate

import geophys_jax as gp
from geophys_jax import files
from geophys_jax.backbones import registry
from geophys_jax.benchmarks.demo import write_video
from geophys_jax.decision import recipes
from perf import synthetic

BIN = Path(__file__).resolve().parent.parent / "bin"
COMMANDS = ("score", "verify", "detect", "explain", "calibrate")
SCRIPTS = {
    "gp.score": "gp.score(folder, **options)",
    "gp.compare": "gp.compare(*sorted(folder.iterdir())[:2], **options)",
    "gp.best_of": "gp.best_of(folder, **options)",
    "gp.explain": "gp.explain(folder, **options).save(out / 'report.html')",
    "Scorer": "scorer = gp.Scorer(**options); scorer.score(numpy.zeros((8, 64, 64, 3), 'uint8'))\n"
    "start = time.perf_counter(); scorer.score(folder); print(time.perf_counter() - start)",
}
ROWS = {
    "help": COMMANDS,
    "start": ("score", "gp.score"),
    "short": ("score", "explain", "gp.explain", "Scorer"),
    "few": ("verify", "detect", "calibrate", "gp.compare", "gp.best_of"),
    "long": ("score", "explain"),
    "4k": ("score", "explain", "Scorer"),
    "pool": ("verify", "gp.best_of"),
    "cached": ("score", "verify", "detect", "gp.score"),
}
# Clips, frames, height and width.
SIZES = {
    "start": (1, 12, 406, 720),
    "short": (1, 8, 406, 720),
    "few": (4, 8, 406, 720),
    "long": (1, 900, 406, 720),
    "4k": (1, 30, 2160, 3840),
    "pool": (64, 8, 406, 720),
    "cached": (10_000, 60, 128, 128),
}
_ENCODED = 4  # Of the cached clips. The others are these with a few bytes more.


def python(*arguments: object) -> tuple[float, str]:
    """The seconds that a new process takes, and what it prints."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{arguments} failed:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - start, done.stdout


def videos_in(folder: Path) -> list[Path]:
    return sorted(folder.rglob("*.mp4"))


def decode(video: Path) -> None:
    capture = cv2.VideoCapture(str(video))
    while capture.read()[0]:
        pass


def on_each(work: Callable[[Path], object], folder: Path) -> float:
    videos, start = videos_in(folder), time.perf_counter()
    for video in videos:
        work(video)
    return time.perf_counter() - start


class Bench:
    """Weights, clips and a cache in a scratch folder, each made when a row first needs it."""

    def __init__(self, scratch: Path, backbone: str | None, scale: float):
        self.scratch, self.scale, self.cache = scratch, scale, scratch / "cache"
        self.options = {"weights_dir": str(scratch / "weights"), "cache_dir": str(self.cache)}
        self.options |= {"backbone": backbone} if backbone else {}
        name = recipes.resolve(backbone=backbone).members[0].backbone
        synthetic.port_random_weights(registry.get(name).checkpoint, scratch / "weights")
        self.clips = functools.cache(self._clips)
        self.compile = functools.cache(lambda call: self.run(call, self.clips("few")))

    def _clips(self, name: str, first_seed: int = 0) -> Path:
        """A folder of clips, beside a file of their pairs."""
        count, frames, height, width = SIZES[name]
        if count > 4:
            count = max(4, round(count * self.scale))
        elif frames > 12:
            frames = max(8, round(frames * self.scale))
        folder = self.scratch / f"{name}{first_seed}"
        made = folder.with_suffix(".encoded") if name == "cached" else folder
        for n in range(_ENCODED if name == "cached" else count):
            pictures = synthetic.moving_frames(first_seed + n, frames, height, width)
            write_video(made / f"{n}.mp4", pictures, fps=30)
        if name == "cached":
            self._fill_cache(videos_in(made), folder, count)
        videos = videos_in(folder)
        pairs = enumerate(zip(videos[::2], videos[1::2], strict=False))
        lines = (f"{a},{b},{n % 10}\n" for n, (a, b) in pairs)
        folder.with_suffix(".csv").write_text("plausible,implausible,group\n" + "".join(lines))
        return folder

    def _fill_cache(self, encoded: list[Path], folder: Path, count: int) -> None:
        scorer = gp.Scorer(**self.options)
        originals = list(zip(encoded, scorer.trajectories(encoded), strict=True))
        for n in range(count):
            original, trajectory = originals[n % len(originals)]
            copy = folder / f"pool{n // 10}" / f"{n}.mp4"
            copy.parent.mkdir(parents=True, exist_ok=True)
            skipped_by_players = (16).to_bytes(4) + b"free" + n.to_bytes(8)
            copy.write_bytes(original.read_bytes() + skipped_by_players)
            content = files.sha256(copy)
            for readout, array in trajectory.arrays.items():
                entry = (content, scorer.sampling, readout, [trajectory.info], [array])
                scorer.pipeline._cache.write(*entry)

    def run(self, call: str, folder: Path) -> float:
        """Each run has a new folder for its results, so that none is resumed."""
        out = tempfile.mkdtemp(dir=self.scratch)
        if call in COMMANDS:
            takes_pairs = call in ("detect", "calibrate")
            given = f"--pairs={folder.with_suffix('.csv')}" if takes_pairs else folder
            flags = (f"--{name}={value}" for name, value in self.options.items())
            return python(BIN / call, given, *flags, f"--out={out}")[0]
        script = (
            "import pathlib, sys, time, numpy, geophys_jax as gp\n"
            f"options, (folder, out) = {self.options}, map(pathlib.Path, sys.argv[1:])\n"
        )
        seconds, said = python("-c", script + SCRIPTS[call], folder, out)
        return float(said) if call == "Scorer" else seconds

    def times(self, name: str, call: str) -> tuple[float | None, float]:
        """Of the first and the second process."""
        if name == "help":
            return python(BIN / call, "--help")[0], python(BIN / call, "--help")[0]
        if name == "start":
            shutil.rmtree(self.cache, ignore_errors=True)
            return self.run(call, self.clips(name)), self.run(call, self.clips(name, 1))
        own_code = call.removeprefix("gp.")
        self.compile(own_code if own_code in ("explain", "calibrate") else "score")
        if name == "cached":
            return None, self.run(call, self.clips(name))
        for trajectories in self.cache.glob("trajectories-*"):
            shutil.rmtree(trajectories)
        return self.run(call, self.clips(name)), self.run(call, self.clips(name))

    def baseline(self, name: str, call: str) -> tuple[str, float]:
        if name == "help":
            return "Python starts", python("-c", "")[0]
        if name == "cached":
            return "hashing the files", on_each(files.sha256, self.clips(name))
        if name in ("start", "short", "few") and call != "Scorer":
            return "import jax", python("-c", "import jax")[0]
        return "OpenCV decodes", on_each(decode, self.clips(name))


def row(bench: Bench, name: str, call: str) -> dict[str, object]:
    first, second = bench.times(name, call)
    baseline, seconds = bench.baseline(name, call)
    ratio = (second if first is None or name == "start" else first) / seconds
    print(f"{name}, {call}: done", file=sys.stderr, flush=True)
    timed = {"input": name, "call": call, "first s": first, "second s": second}
    return timed | {"baseline": baseline, "its s": seconds, "ratio": ratio}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--inputs", default=",".join(ROWS))
    parser.add_argument("--calls", default=",".join((*COMMANDS, *SCRIPTS)))
    parser.add_argument("--backbone", help="in place of the default preset")
    parser.add_argument("--scale", type=float, default=1, help="of the large inputs' sizes")
    args = parser.parse_args()
    inputs, calls = args.inputs.split(","), args.calls.split(",")
    if unknown := {*inputs} - {*ROWS} | {*calls} - {*COMMANDS, *SCRIPTS}:
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), args.backbone, args.scale)
        # In the order of `ROWS`: `start` empties the cache, and `cached` needs it to stay full.
        chosen = [(n, c) for n in ROWS for c in ROWS[n] if n in inputs and c in calls]
        rows = [row(bench, name, call) for name, call in chosen]
    floats = ("", "", ".2f", ".2f", "", ".3f", ".1f")
    print(tabulate.tabulate(rows, headers="keys", floatfmt=floats))


if __name__ == "__main__":
    main()
