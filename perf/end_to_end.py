"""Times us beside baselines A and B, from files to scores: DINOv2-large block 12, and presets.

    python -m perf.end_to_end                  # random weights and generated clips
    python -m perf.end_to_end --real_weights a.mp4 b.mp4

Each contender runs in a process of its own, so that its peak memory is its own. Times are after
a warm-up, with the trajectory cache off. The `paper` preset always has random DINOv3 and
CORnet-S weights.
"""

import argparse
import multiprocessing
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import tabulate

BACKBONE = "dinov2-large"


def prepare(scratch: Path, real_weights: bool, contenders: list[str]) -> tuple[Path, bool]:
    """Puts the same weights in both formats. Returns transformers' copy, and if a GPU is there."""
    from geophys_jax.weights import sources, store
    from perf import synthetic
    from perf.pytorch import DEVICE, torch, transformers

    folder = scratch / "model"
    if real_weights:
        source = sources.SOURCES[BACKBONE]
        model = transformers.Dinov2Model.from_pretrained(source.location, revision=source.revision)
    else:
        torch.manual_seed(0)
        sizes = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16}
        model = transformers.Dinov2Model(transformers.Dinov2Config(image_size=518, **sizes))
    model.save_pretrained(folder)
    store.port(BACKBONE, scratch / "weights", str(folder))
    if not real_weights:
        synthetic.port_random_weights("dinov2-small", scratch / "weights")
    if "paper" in contenders:
        for name in ("dinov3-large", "cornet-s"):
            synthetic.port_random_weights(name, scratch / "weights")
    return folder, DEVICE == "cuda"


def generate(scratch: Path, count: int, calm: bool) -> list[Path]:
    from perf import synthetic

    frames = synthetic.settling_frames if calm else synthetic.moving_frames
    return synthetic.write_clips(scratch, count, frames=frames)


def time_contender(name: str, model_dir: Path, clips: list[Path], args: argparse.Namespace) -> dict:
    if name not in ("A", "B"):
        import jax

        import geophys_jax as gp

        scorer = gp.Scorer(
            **({"backbone": BACKBONE} if name == "ours" else {"preset": name}),
            weights_dir=model_dir.parent / "weights",
            cache=False,
            precision=args.precision,
            chunk_size=args.chunk_size,
        )
        setting = ", ".join(sorted({b["precision"] for b in scorer.pipeline.backbones.values()}))

        def device_bytes() -> int:
            return (jax.devices()[0].memory_stats() or {}).get("peak_bytes_in_use", 0)

        def score(paths: list[Path]) -> list[float]:
            return [result.score for result in scorer.score(paths)]
    else:
        from perf import baselines
        from perf.pytorch import torch

        device_bytes = torch.cuda.max_memory_allocated
        if name == "A":
            score, setting = baselines.authors_recipe(model_dir), "the authors' recipe"
        else:
            score, setting = baselines.tuned_pytorch(
                model_dir, clips[0], try_compiling=not args.no_compile
            )
    score(clips[: 1 if len(clips) < 32 else 32])  # With many, enough to start every decoder.
    times = []
    for _ in range(args.repeats):
        start = time.perf_counter()
        scores = score(clips)
        times.append((time.perf_counter() - start) / len(clips))
    # Not ru_maxrss, which a child inherits from its parent.
    status = Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return {
        "": name,
        "setting": setting,
        "ms a video": 1000 * statistics.median(times),
        "host GB": peak and int(peak[1]) * 1024 / 1e9,
        "device GB": device_bytes() / 1e9 or None,
        "first score": scores[0],
    }


def in_own_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("videos", nargs="*", type=Path, help="in place of generated clips")
    parser.add_argument("--real_weights", action="store_true")
    parser.add_argument("--calm", action="store_true", help="generate clips that come to rest")
    parser.add_argument("--clips", type=int, help="default: 2 on a CPU, 128 on a GPU")
    parser.add_argument("--repeats", type=int, help="default: 1 on a CPU, 3 on a GPU")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--chunk_size", type=int)
    parser.add_argument("--no_compile", action="store_true", help="do not try torch.compile for B")
    parser.add_argument("--only", default="ours,default,B,A", help="ratios are to the first")
    args = parser.parse_args()
    contenders = args.only.split(",")
    with tempfile.TemporaryDirectory() as name:
        model_dir, gpu = in_own_process(prepare, Path(name), args.real_weights, contenders)
        count, args.repeats = args.clips or (128 if gpu else 2), args.repeats or (3 if gpu else 1)
        distinct = args.videos or in_own_process(generate, Path(name), min(count, 8), args.calm)
        clips = [distinct[i % len(distinct)] for i in range(max(count, len(distinct)))]
        rows = []
        for who in contenders:
            own = clips[: 16 if who == "A" else None]
            rows.append(in_own_process(time_contender, who, model_dir, own, args))
            print(rows[-1], file=sys.stderr, flush=True)  # In case a later one fails.
    for row in rows:
        row["our speed-up"] = row["ms a video"] / rows[0]["ms a video"]
    print(tabulate.tabulate(rows, headers="keys", floatfmt=".5g"))


if __name__ == "__main__":
    main()
