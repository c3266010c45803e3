"""Runs a command from this checkout, in its .venv if the calling Python lacks the dependencies."""

import importlib
import importlib.util
import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def launch(name: str) -> None:
    if not all(map(importlib.util.find_spec, ("flax", "cv2"))):
        python = ROOT / ".venv" / "bin" / "python"
        if not python.exists() or Path(sys.prefix) == ROOT / ".venv":
            sys.exit(f"error: the dependencies are not installed. Run `make install` in {ROOT}.")
        os.execv(python, [str(python), *sys.argv])
    sys.path.insert(0, str(ROOT))
    sys.exit(importlib.import_module(f"geophys_jax.cli.{name}").main())
