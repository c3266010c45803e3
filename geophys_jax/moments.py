"""When a video goes wrong, and which of its frames are worth showing."""

from collections.abc import Mapping, Sequence

import numpy as np

from geophys_jax.backbones.readouts import Readout
from geophys_jax.geometry import routes

_APART = 4  # Steps. Peaks that are closer are one event.
_LEAST_SHARE = 0.05  # Of the highest peak.
_OVERVIEW_SHARE = 0.2  # Of a long video's frames on show, those spread over all of it.


def accelerations(arrays: Mapping[Readout, np.ndarray], frames: int) -> np.ndarray:
    """`[frames, R]`: the squared acceleration along each readout of a window. 0 at its ends."""
    columns = []
    for readout, array in arrays.items():
        if readout.route in routes.POOLED:
            squares = np.square(np.diff(array.astype(float), 2, axis=0)).sum(1)
        else:
            squares = np.square(routes.unpack_kinematics(array).bend).mean(0)  # type: ignore[arg-type]
        per_frame = np.pad(squares, 1).repeat(frames // len(array))
        columns.append(np.pad(per_frame, (0, frames - len(per_frame))))
    return np.stack(columns, axis=1)


def relative(curves: np.ndarray) -> np.ndarray:
    """`[T, R]` to `[T]`: the mean of the curves, each in units of its own mean."""
    usual = curves.mean(0)
    return (curves / np.where(usual > 0, usual, 1)).mean(1)


def peaks(curve: np.ndarray, most: int) -> list[int]:
    """The places of a curve's distinct peaks, highest first. A flat 0 has none."""
    values = np.nan_to_num(curve)
    padded = np.pad(values, 1)
    left = np.where((values >= padded[:-2]) & (values >= padded[2:]), values, 0)
    found: list[int] = []
    while len(found) < most and left.max() > _LEAST_SHARE * values.max():
        found.append(place := int(left.argmax()))
        left[max(place - _APART, 0) : place + _APART + 1] = 0
    return found


def frames_to_show(kept: Sequence[int], steps: Sequence[int], most: int) -> list[int]:
    """At most `most` frame numbers, rising.

    Args:
      kept: the frame of each step of the curves.
      steps: those that matter. If not all steps fit, the stretches around these are kept.
      most: the budget.
    """
    last = len(kept) - 1
    if len(kept) <= most:  # With as many frames between the steps as will fit.
        parts = (most - 1) // last
        places = [np.arange(last * parts + 1) / parts]
    else:
        spread = int(most * _OVERVIEW_SHARE) if steps else most
        places = [np.linspace(0, last, spread).round()]
        for step in steps:  # At half steps, to play more smoothly.
            reach = ((most - spread) // len(steps) - 1) // 2
            places.append(step + np.arange(-reach, reach + 1) / 2)
    frames = np.interp(np.concatenate(places), range(len(kept)), kept)
    return np.unique(frames.round()).astype(int).tolist()
