"""Converted weights on disk: Orbax checkpoints and a manifest, in a folder per backbone."""

import contextlib
import json
import logging
import shutil
import tempfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import filelock
import jax
import numpy as np
import orbax.checkpoint as ocp

from geophys_jax import files
from geophys_jax.backbones import registry
from geophys_jax.backbones.layers import Params
from geophys_jax.errors import GeoPhysError
from geophys_jax.weights import apart, buckets, convnets, sources, transformers
from geophys_jax.weights.buckets import MANIFEST
from geophys_jax.weights.tensors import Tensors, open_tensors

FORMAT_VERSION = 1
_log = logging.getLogger(__name__)

_CONVERTERS: dict[str, Any] = {
    "dinov2": transformers.dinov2,
    "dinov3": transformers.dinov3,
    "vjepa2": transformers.vjepa2,
    "cornet": convnets.cornet_s,
    "resnet50": convnets.resnet50,
}


def convert(name: str, tensors: Tensors) -> Params:
    """Our parameters for checkpoint `name`. A missing, extra or misshapen tensor is an error."""
    config, converter = registry.get(name).vit, _CONVERTERS[name.split("-")[0]]
    params = converter(tensors, config) if config else converter(tensors)
    if faults := tensors.faults():
        by_kind: dict[str, list[str]] = {}
        for fault in faults:
            by_kind.setdefault(fault.split(":")[0], []).append(fault)
        shown = "\n  ".join(fault for kind in by_kind.values() for fault in kind[:4])
        raise GeoPhysError(f"These are not {name} weights: {len(faults)} fault(s).\n  {shown}")
    return params


def port(name: str, weights_dir: Path, source: str | None = None, *, replace: bool = True) -> Path:
    """Fetches, converts and stores checkpoint `name`. Returns its folder."""
    if jax.process_count() > 1:
        return apart.port(name, weights_dir, source, replace)
    if files.is_remote(weights_dir):
        return _port_to_bucket(name, weights_dir / name, source, replace)
    folder, scratch = weights_dir / name, weights_dir / f".{name}.partial"
    if weights_dir.is_file():
        raise GeoPhysError(f"The weights folder {weights_dir} is a file. Is it meant as --source?")
    weights_dir.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(weights_dir / f".{name}.lock"):
        if (folder / MANIFEST).exists() and not replace:  # Another job got there first.
            return folder
        _begin(name, folder)
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            _convert_into(scratch / "new", name, source)
            if folder.exists():
                folder.rename(scratch / "old")
            (scratch / "new").rename(folder)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    return folder


def _port_to_bucket(name: str, folder: Path, source: str | None, replace: bool) -> Path:
    files.check_writable(folder.parent)
    _begin(name, folder)
    with tempfile.TemporaryDirectory(prefix="geophys-") as scratch:
        _convert_into(Path(scratch, "new"), name, source)
        buckets.publish(Path(scratch, "new"), folder, replace=replace)
    return folder


def _begin(name: str, folder: Path) -> None:
    names = {path.name for path in files.listing(folder)} if folder.exists() else set()
    if not all(map(buckets.is_params_folder, names - {MANIFEST})):
        raise GeoPhysError(f"{folder} holds other files. Choose another weights folder.")
    _log.info("Converting the %s weights into %s. This happens once.", name, folder)


def _convert_into(folder: Path, name: str, source: str | None) -> None:
    """`folder` is new, and its parent is scratch space."""
    path, origin = sources.fetch(name, source, folder.parent)
    params = convert(name, open_tensors(path))
    try:
        _save(params, origin, folder)
    except Exception as error:  # TensorStore reports a full disk as a `ValueError`.
        reason = str(error).partition("\n")[0][:300]
        raise GeoPhysError(
            f"Cannot write the {name} weights in {folder.parent}: {reason}"
        ) from error


def load(name: str, parts: Sequence[str], weights_dir: Path) -> tuple[Params, dict[str, str]]:
    """Reads only `parts` of a checkpoint, porting it first if need be.

    Returns:
      The parameters as NumPy arrays, and the `source` and `sha256` of the published file.
    """
    folder = weights_dir / name
    if not files.exists(folder / MANIFEST):
        port(name, weights_dir, replace=False)
    with contextlib.suppress(Exception):  # Another job may replace them while they are read.
        return _read(folder, parts)
    try:
        return _read(folder, parts)
    except GeoPhysError:
        raise
    except Exception as error:  # Orbax and TensorStore raise many kinds for damaged files.
        raise GeoPhysError(
            f"The {name} weights in {folder} are damaged ({type(error).__name__}). Convert them "
            f"again: geophys-port-weights --backbone={name} --weights_dir={weights_dir}"
        ) from error


def _read(folder: Path, parts: Sequence[str]) -> tuple[Params, dict[str, str]]:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if manifest["format_version"] > buckets.FORMAT_VERSION:
        raise GeoPhysError(f"{folder} was written by a newer geophys_jax. Please upgrade.")
    with buckets.local(folder / buckets.params_folder(manifest), parts) as stored:
        params = {part: _restore(stored / part, manifest["checksums"][part]) for part in parts}
    return params, {key: manifest[key] for key in ("source", "sha256")}


def _checksum(array: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(array).data)


def _checkpointer() -> ocp.Checkpointer:
    # Each host of a distributed job reads by itself, and must not wait for the others.
    host = ocp.multihost.process_index()
    alone = ocp.options.MultiprocessingOptions(primary_host=host, active_processes={host})
    handler = ocp.PyTreeCheckpointHandler(use_compression=False, multiprocessing_options=alone)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)


def _save(params: Params, origin: sources.Source, folder: Path) -> None:
    # A checkpoint for each part: Orbax holds two more copies of whatever it is saving.
    for part, tree in params.items():
        _checkpointer().save(folder / buckets.PARAMS / part, tree)
    manifest = {
        "format_version": FORMAT_VERSION,
        "source": origin.location,
        "sha256": origin.sha256,
        "checksums": jax.tree.map(_checksum, params),
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))


def _restore(folder: Path, checksums: Params) -> Params:
    # As NumPy arrays, so that a checkpoint opens on any hardware.
    as_numpy = jax.tree.map(lambda _: ocp.RestoreArgs(restore_type=np.ndarray), checksums)
    params = _checkpointer().restore(folder, args=ocp.args.PyTreeRestore(restore_args=as_numpy))
    if jax.tree.map(_checksum, params) != checksums:
        raise OSError("checksum mismatch")
    return params
