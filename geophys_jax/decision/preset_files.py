"""Presets as JSON."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from geophys_jax import files
from geophys_jax.decision import authors, head_files
from geophys_jax.decision.presets import Member, Preset
from geophys_jax.errors import GeoPhysError, check_choice
from geophys_jax.geometry.measurements import Measurement

FORMAT_VERSION = 1
_PRESET_FIELDS, _MEMBER_FIELDS, _MEASUREMENT_FIELDS = (
    [field.name for field in dataclasses.fields(kind) if field.name != "measurement"]
    for kind in (Preset, Member, Measurement)
)


def to_json(preset: Preset) -> dict[str, Any]:
    data = dataclasses.asdict(preset)
    for member in data["members"]:
        member.update(member.pop("measurement"))
        if head := member.pop("head"):
            member["head"] = head.name
    return {"format_version": FORMAT_VERSION, **data}


def write(path: Path, preset: Preset) -> None:
    """With copies of its heads beside it, so that the folder is all that it needs."""
    for head in filter(None, (member.head for member in preset.members)):
        with files.atomic(path.with_name(head.name)) as partial:
            partial.write_bytes(head.read_bytes())
    with files.atomic(path) as partial:
        partial.write_text(json.dumps(to_json(preset), indent=2) + "\n")


def read(path: Path, dataset: str | None = None) -> Preset:
    """Reads a preset of ours, or a configuration of the GeoPhys authors."""
    try:
        data = json.loads(path.read_bytes())
        if not isinstance(data, dict):
            raise GeoPhysError("it must hold a JSON object")
        if "format_version" not in data and data.keys() & {"task", "method", "datasets"}:
            return authors.to_preset(data, dataset)
        return _from_json({"name": path.stem, **data}, path.absolute().parent)
    except KeyError as error:
        raise GeoPhysError(f"The preset {path} lacks the field {error}.") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise GeoPhysError(f"The preset {path} is not valid: {error}") from error


def _from_json(data: dict[str, Any], folder: Path) -> Preset:
    if (version := data.pop("format_version")) != FORMAT_VERSION:
        raise GeoPhysError(f"this release reads format_version {FORMAT_VERSION}, not {version!r}")
    for key in data:
        check_choice("field", key, _PRESET_FIELDS)
    members = tuple(_member(fields, folder) for fields in data.pop("members"))
    fitted_on = data.pop("fitted_on", [])
    if not isinstance(fitted_on, list) or not all(isinstance(h, str) for h in fitted_on):
        raise GeoPhysError("fitted_on must be a list of hashes")
    return Preset(members=members, fitted_on=tuple(fitted_on), **data)


def _member(fields: dict[str, Any], folder: Path) -> Member:
    for key in fields:
        check_choice("field of a member", key, [*_MEMBER_FIELDS, *_MEASUREMENT_FIELDS])
    for switch in ("normalise", "quirks", "noise"):
        if not isinstance(fields.get(switch, False), bool):
            raise GeoPhysError(f"{switch} must be true or false, without quotes")
    measurement = Measurement(**{k: v for k, v in fields.items() if k in _MEASUREMENT_FIELDS})
    rest = {k: v for k, v in fields.items() if k not in _MEASUREMENT_FIELDS}
    if rest.get("head") is not None:
        rest["head"] = folder / rest["head"]
        head_files.read(rest["head"])  # So that a run stops before it decodes.
    return Member(measurement=measurement, **{**rest, "layer": str(rest["layer"])})
