"""Presets as JSON."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from geophys_jax.decision import authors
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
    return {"format_version": FORMAT_VERSION, **data}


def read(path: Path, dataset: str | None = None) -> Preset:
    """Reads a preset of ours, or a configuration of the GeoPhys authors."""
    try:
        data = json.loads(path.read_bytes())
        if not isinstance(data, dict):
            raise GeoPhysError("it must hold a JSON object")
        if "format_version" not in data and data.keys() & {"task", "method", "datasets"}:
            return authors.to_preset(data, dataset)
        return _from_json({"name": path.stem, **data})
    except KeyError as error:
        raise GeoPhysError(f"The preset {path} lacks the field {error}.") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise GeoPhysError(f"The preset {path} is not valid: {error}") from error


def _from_json(data: dict[str, Any]) -> Preset:
    if (version := data.pop("format_version")) != FORMAT_VERSION:
        raise GeoPhysError(f"this release reads format_version {FORMAT_VERSION}, not {version!r}")
    for key in data:
        check_choice("field", key, _PRESET_FIELDS)
    members = tuple(map(_member, data.pop("members")))
    fitted_on = data.pop("fitted_on", [])
    if not isinstance(fitted_on, list) or not all(isinstance(h, str) for h in fitted_on):
        raise GeoPhysError("fitted_on must be a list of hashes")
    return Preset(members=members, fitted_on=tuple(fitted_on), **data)


def _member(fields: dict[str, Any]) -> Member:
    for key in fields:
        check_choice("field of a member", key, [*_MEMBER_FIELDS, *_MEASUREMENT_FIELDS])
    for switch in ("normalise", "quirks", "noise"):
        if not isinstance(fields.get(switch, False), bool):
            raise GeoPhysError(f"{switch} must be true or false, without quotes")
    measurement = Measurement(**{k: v for k, v in fields.items() if k in _MEASUREMENT_FIELDS})
    rest = {k: v for k, v in fields.items() if k not in _MEASUREMENT_FIELDS}
    return Member(measurement=measurement, **{**rest, "layer": str(rest["layer"])})
