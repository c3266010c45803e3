"""Telling whether a video is still the one that was scored."""

import hashlib
import json
from pathlib import Path
from typing import Any

from geophys_jax import files
from geophys_jax.errors import VideoError
from geophys_jax.video import stored

# Storage answers slowly, but to many at once.
THREADS = 16


def digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=str).encode()).hexdigest()[:24]


def stamp(video: Path) -> str | None:
    """Changes whenever a file or frame folder does, without reading it. None if it is not there."""
    try:
        if files.is_remote(video):
            with files.bucket(video) as (store, name):
                info = store.info(name)
                objects = store.ls(name, detail=True) if info["type"] == "directory" else [info]
            keys = ("name", "size", "generation", "mtime")
            return digest([[one.get(key) for key in keys] for one in objects])
        return digest(stored.stamp(video))
    except (OSError, VideoError):
        return None


def content(video: Path) -> str | None:
    """Stays the same when a local video is copied, as to a new machine's disk."""
    if files.is_remote(video):
        return None
    try:
        stored.stamp(video)  # Refuses a pipe, which reading would wait on.
        return stored.content_hash(video)
    except (OSError, VideoError):
        return None
