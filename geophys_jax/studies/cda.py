"""A user's time course of the contralateral delay activity (CDA), and its likeness to a signal."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from geophys_jax.errors import GeoPhysError
from geophys_jax.studies import eeg, stimuli
from geophys_jax.tables import read_table
from geophys_jax.video.sampling import MAX_FRAMES

_LEAST_FRAMES = 4
_LONGEST_EPOCH = 60  # Seconds. Times beyond it are milliseconds.


class Course(NamedTuple):
    times: np.ndarray  # [K], rising, in seconds from the start of a stimulus.
    values: np.ndarray  # [K]: invalid minus valid.


def read(path: Path, shift: float = 0.0) -> dict[str, Course]:
    """By condition, from the columns `time` (plus `shift`), and `create` or `vanish`."""
    rows = read_table(path, ("time",))

    def number(line: int, text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise GeoPhysError(
                f"{path}, line {line}: {text!r} is not a number such as -0.25, with a decimal "
                "point and no unit."
            )
        return value

    courses = {}
    for name in eeg.CONDITIONS:
        given = [(number(n, r["time"]), number(n, r[name])) for n, r in rows if r.get(name)]
        if given:
            times, values = np.array(sorted(given)).T
            courses[name] = _checked(path, Course(times + shift, values))
    if not courses:
        raise GeoPhysError(f"{path} has no values in a column named create or vanish.")
    return courses


def _checked(path: Path, course: Course) -> Course:
    times = course.times
    if np.abs(times).max() > _LONGEST_EPOCH:
        raise GeoPhysError(f"{path} has times up to {times[-1]:g}. Give seconds, not milliseconds.")
    if not np.diff(times).all():
        raise GeoPhysError(f"{path} repeats a time. Give one row for each, averaged over people.")
    if _covered(course, np.arange(MAX_FRAMES) / stimuli.FPS).sum() < _LEAST_FRAMES:
        raise GeoPhysError(
            f"{path} runs from {times[0]:g} to {times[-1]:g} s, and the stimuli from 0 to "
            f"{MAX_FRAMES / stimuli.FPS:g} s. Line them up with --cda_shift."
        )
    return course


def _covered(course: Course, times: np.ndarray) -> np.ndarray:
    return (times >= course.times[0]) & (times <= course.times[-1])


def correlation(course: Course, times: np.ndarray, signal: np.ndarray) -> float:
    """Pearson's r at the frames that both cover. NaN if either is flat there."""
    shared = _covered(course, times) & ~np.isnan(signal)
    both = np.stack([np.interp(times[shared], *course), signal[shared]])
    if shared.sum() < _LEAST_FRAMES or not np.ptp(both, axis=1).all():
        return math.nan
    return float(np.corrcoef(both)[0, 1])
