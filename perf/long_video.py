"""Time and peak memory against a video's length, on Linux: python -m perf.long_video

The frames are tiny and mostly repeats, and the encoder is one block, so that what is left is the
part that could grow: decoding, windows, the cache and the result.
"""

import re
import tempfile
import time
from pathlib import Path

import cv2
import psutil
import tabulate

from perf import synthetic
from perf.end_to_end import in_own_process

FPS, HELD = 24, 64


def write(path: Path, minutes: float) -> Path:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), FPS, (32, 32))
    for frame in synthetic.moving_frames(0, round(minutes * 60 * FPS / HELD), 32, 32):
        for _ in range(HELD):
            writer.write(frame)
    writer.release()
    return path


def peak_mb(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def measure(scratch: Path, minutes: int) -> dict:
    import geophys_jax as gp

    folders = {"weights_dir": scratch, "cache_dir": scratch / f"cache{minutes}"}
    scorer = gp.Scorer(backbone="dinov2-small", layer=1, **folders)
    scorer.score([write(scratch / "warm.avi", 0.2)])
    video = write(scratch / f"{minutes}.avi", minutes)
    start = time.perf_counter()
    (result,) = scorer.score([video])
    return {
        "minutes": minutes,
        "windows": len(result.windows),
        "s a minute": (time.perf_counter() - start) / minutes,
        "peak MB": peak_mb(psutil.Process()),
        "worker's peak MB": max(map(peak_mb, psutil.Process().children())),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        in_own_process(synthetic.port_random_weights, "dinov2-small", Path(scratch))
        rows = [in_own_process(measure, Path(scratch), minutes) for minutes in (4, 60)]
    print(tabulate.tabulate(rows, headers="keys", floatfmt=".3g"))


if __name__ == "__main__":
    main()
