"""Converting weights in a child process, for a host of a distributed job.

There, Orbax writes NumPy arrays on host 0 only: any other would store an empty checkpoint.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from geophys_jax import files
from geophys_jax.errors import GeoPhysError


def port(name: str, weights_dir: Path, source: str | None, replace: bool) -> Path:
    """As `store.port`."""
    search = os.pathsep.join(map(os.path.abspath, sys.path))
    child = subprocess.run(
        [
            sys.executable,
            "-P",
            "-m",
            __name__,
            json.dumps([name, str(weights_dir), source, replace]),
        ],
        env=os.environ | {"JAX_PLATFORMS": "cpu", "PYTHONPATH": search},
        stdout=subprocess.PIPE,
        text=True,
    )
    if child.returncode:
        raise GeoPhysError(child.stdout.strip() or f"Converting the {name} weights failed.")
    return weights_dir / name


def _main(name: str, weights_dir: str, source: str | None, replace: bool) -> int:
    from geophys_jax.weights import store

    try:
        store.port(name, files.as_path(weights_dir), source, replace=replace)
    except (GeoPhysError, OSError) as error:
        print(error)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(_main(*json.loads(sys.argv[1])))
