"""Copying converted weights to and from a bucket, which has neither locks nor renaming."""

import contextlib
import json
import re
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from geophys_jax import files

MANIFEST, PARAMS = "manifest.json", "params"
FORMAT_VERSION = 2  # The manifest names the folder of parameters. In version 1 that is `params`.


def publish(ported: Path, folder: Path, *, replace: bool) -> None:
    """Uploads under a name of its own, and the manifest last, so that jobs may race to do it."""
    ours = f"{PARAMS}-{uuid.uuid4().hex}"
    manifest = json.loads((ported / MANIFEST).read_bytes())
    with files.bucket(folder) as (store, top):
        for path in filter(Path.is_file, (ported / PARAMS).rglob("*")):
            store.put_file(str(path), f"{top}/{ours}/{path.relative_to(ported / PARAMS)}")
        if store.exists(f"{top}/{MANIFEST}") and not replace:  # Another job got there first.
            _remove(folder / ours)
            return
        earlier = None
        with contextlib.suppress(FileNotFoundError, ValueError):
            earlier = params_folder(json.loads(store.cat_file(f"{top}/{MANIFEST}")))
        manifest |= {"format_version": FORMAT_VERSION, PARAMS: ours}
        store.pipe_file(f"{top}/{MANIFEST}", json.dumps(manifest, indent=1).encode())
        if replace and earlier:
            _remove(folder / earlier)


def _remove(params: Path) -> None:
    with files.bucket(params) as (store, top):
        for key in store.find(top):
            store.rm_file(key)


def params_folder(manifest: dict[str, Any]) -> str:
    if not is_params_folder(name := manifest.get(PARAMS, PARAMS)):
        raise ValueError(f"{name!r} is no folder of parameters")
    return name


def is_params_folder(name: str) -> bool:
    return re.fullmatch(rf"{PARAMS}(-[0-9a-f]{{32}})?", name) is not None


@contextlib.contextmanager
def local(params: Path, parts: Sequence[str]) -> Iterator[Path]:
    """Yields `params` if it is local, or else a copy of just `parts`."""
    if not files.is_remote(params):
        yield params
        return
    with tempfile.TemporaryDirectory(prefix="geophys-") as scratch:
        with files.bucket(params) as (store, top):
            names = [key.removeprefix(f"{top}/") for key in store.find(top)]
        wanted = [n for n in names if n.split("/")[0] in parts and not n.endswith("/")]
        files.download(params, wanted, Path(scratch))
        yield Path(scratch)
