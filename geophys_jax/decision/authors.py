"""The GeoPhys authors' configuration files, read as presets with their quirks switched on."""

from collections.abc import Mapping
from typing import Any

from geophys_jax.decision.presets import Member, Preset
from geophys_jax.errors import GeoPhysError, check_choice
from geophys_jax.geometry.measurements import Measurement
from geophys_jax.geometry.shape import EPSILON

_BACKBONES = {
    "dinov2": "dinov2-large",
    "dinov3": "dinov3-large",
    "cornet": "cornet-s",
    "vonenet": "vonenet",
}
_SIGNALS = {
    "curv": "curvature",
    "angcons": "angle_consistency",
    "speedstd": "speed_variation",
    "speedcv": "speed_cv",
    "accel": "acceleration",
    "prederr": "relative_bend",
    "jerk": "jerk",
    "dstart": "drift",
    "return": "return",
    "partratio": "participation_ratio",
    "ar3": "ar3",
    "drift_motion": "drift_motion",
    "stillness": "stillness",
}
_ROUTES = {"mean": "mean", "cls": "cls", "flat": "flat", "tok": "tokens"}
_STEPS = {"-": "raw", "raw": "raw", "l2": "l2", "spd": "relative"}


def to_preset(config: Mapping[str, Any], dataset: str | None) -> Preset:
    """A best-of-N configuration, or the members for `dataset` of a detection one."""
    name = str(config.get("method", "authors"))
    if "datasets" not in config:
        members = _members(config["members"])
        return Preset(name, members, vote="cells", fusion=config["fusion"], sampling="authors")
    datasets = config["datasets"]
    if len(datasets) == 1:
        (dataset,) = datasets
    if dataset not in datasets:
        raise GeoPhysError(
            f"it has a list for each of {', '.join(datasets)}. Choose one with --dataset=NAME."
        )
    return Preset(name, _members(datasets[dataset]["members"]), vote="cells", sampling="authors")


def to_measurement(fields: Mapping[str, Any]) -> Measurement:
    signal = _translate("signal", fields["signal"], _SIGNALS)
    route = "tokens" if signal == "stillness" else _translate("agg", fields["agg"], _ROUTES)
    per_token = route == "tokens" and signal != "stillness"
    post, window = fields.get("post", "all") if per_token else "all", fields.get("window", "full")
    return Measurement(
        signal,
        route,
        normalise=route != "tokens" and fields.get("norm") == "l2",
        steps=_translate("tvar", fields.get("tvar", "raw"), _STEPS),
        reduce="mean" if post == "all" else post,
        window="change" if window == "chg" else window,
        quirks=True,
    )


def _members(listed: list[Mapping[str, Any]]) -> tuple[Member, ...]:
    members = []
    for number, fields in enumerate(listed):
        try:
            backbone = _translate("backbone", fields["backbone"], _BACKBONES)
            scale = float(fields["scale"]) + EPSILON if "scale" in fields else None
            measurement, noise = to_measurement(fields), backbone == "vonenet"
            members.append(
                Member(backbone, str(fields["layer"]), measurement, fields["prep"], noise, scale)
            )
        except GeoPhysError as error:
            raise GeoPhysError(f"member {number}: {error}") from error
    return tuple(members)


def _translate(field: str, value: str, names: Mapping[str, str]) -> str:
    check_choice(field, value, names)
    return names[value]
