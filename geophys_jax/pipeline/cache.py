"""Trajectories on disk: a file for each readout of each video."""

import dataclasses
import hashlib
import json
import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from geophys_jax import files
from geophys_jax.backbones.readouts import Readout
from geophys_jax.video.clips import ClipInfo
from geophys_jax.video.sampling import Sampling

FORMAT_VERSION = 1
_log = logging.getLogger(__name__)


class Cache:
    """Entries are named by everything that they depend on, so none is ever stale."""

    def __init__(self, folder: Path, encoders: Mapping[str, object]):
        """`encoders` holds, for each backbone, whatever else decides its features."""
        self._folder = folder / f"trajectories-v{FORMAT_VERSION}"
        self._encoders = encoders
        self._warned = False

    def path(self, content: str, sampling: Sampling, readout: Readout) -> Path:
        settings = [content, vars(sampling), vars(readout), self._encoders[readout.backbone]]
        key = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
        return self._folder / key[:2] / f"{key}.npz"

    def read(self, path: Path) -> tuple[ClipInfo, np.ndarray] | None:
        try:
            with path.open("rb") as file, np.load(file) as entry:
                return ClipInfo(**json.loads(entry["info"].item())), entry["array"]
        except Exception:  # Absent or damaged, in whatever way: it is computed again.
            return None

    def write(self, path: Path, info: ClipInfo, array: np.ndarray) -> None:
        try:
            with files.atomic(path) as partial:
                np.savez(partial, info=json.dumps(dataclasses.asdict(info)).encode(), array=array)
        except OSError as error:  # The scores are still good.
            if not self._warned:
                _log.warning("Cannot write to the cache in %s: %s", self._folder, error.strerror)
            self._warned = True
