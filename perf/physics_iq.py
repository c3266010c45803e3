"""Times the Physics-IQ metrics on 4K clips, and takes their peak memory, beside a plain baseline.

    python -m perf.physics_iq

One view: two takes at 3840x2160 and one candidate at 1280x720, at two frame rates. The baseline
holds each take whole, as a list of frames, and is otherwise the same code. Each run has a process
of its own.
"""

import argparse
import re
import tempfile
import time
from pathlib import Path

import tabulate

from perf.end_to_end import in_own_process


def write_view(folder: Path, fps: int) -> None:
    from geophys_jax.benchmarks.demo import write_video
    from perf import synthetic

    for take, (height, width) in enumerate([(720, 1280), (2160, 3840), (2160, 3840)]):
        name = f"0001_testing-videos_{fps}FPS_perspective-left_take-{take}_scene.mp4"
        path = folder / f"split-videos/testing/{fps}FPS/{name}" if take else folder / "video.mp4"
        write_video(path, synthetic.moving_frames(take, 5 * fps, height, width), fps)


def time_view(folder: Path, fps: int, whole: bool) -> dict:
    from geophys_jax.benchmarks.physics_iq import frames, measuring
    from geophys_jax.benchmarks.physics_iq.ground_truth import GroundTruth

    if whole:
        decode = frames._decode
        frames._decode = lambda *arguments: iter(list(decode(*arguments)))
    start = time.perf_counter()
    candidate = frames.Source(folder / "video.mp4", fps)
    (result,) = measuring.measure_view(GroundTruth(folder), "0001", [candidate])
    seconds = time.perf_counter() - start
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return {"seconds": seconds, "peak GB": int(peak[1]) * 1024 / 1e9, **result.metrics.means()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--fps", type=int, nargs="+", default=[8, 30])
    rows = []
    for fps in parser.parse_args().fps:
        with tempfile.TemporaryDirectory() as name:
            in_own_process(write_view, Path(name), fps)
            ours, whole = (in_own_process(time_view, Path(name), fps, w) for w in (False, True))
        for label, row in (("streamed", ours), ("whole", whole)):
            ratios = {f"{key} / whole": row[key] / whole[key] for key in ("seconds", "peak GB")}
            rows.append({"": label, "frames": 5 * fps} | ratios | row)
    print(tabulate.tabulate(rows, headers="keys", floatfmt=".3g"))


if __name__ == "__main__":
    main()
