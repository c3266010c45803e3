"""Every figure for a GPU, from random weights and generated clips. Nothing is downloaded.

    python -m perf.gpu [PART...]

Each part runs in a process of its own, and one that fails does not stop the rest.
"""

import subprocess
import sys

PARTS = {
    "files": "perf.end_to_end --only=ours,default,paper,B,A",
    "calm": "perf.end_to_end --only=ours,B --calm --clips=32",
    "memory": "perf.end_to_end --only=ours,paper --chunk_size=16 --clips=32 --repeats=1",
    "encoders": "perf.backbones dinov2-large dinov3-large cornet-s vonenet",
    "arrays": "perf.in_memory dinov2-large",
}


def main(names: list[str]) -> int:
    if unknown := set(names) - set(PARTS):
        sys.exit(f"No such part: {', '.join(unknown)}. Choose from {', '.join(PARTS)}.")
    failed = 0
    for name in names or PARTS:
        print(f"\n{name}: python -m {PARTS[name]}", flush=True)
        failed += subprocess.run([sys.executable, "-m", *PARTS[name].split()]).returncode != 0
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
