"""VOneNet's Gabor bank, sampled from published counts of cells in primate V1.

Orientations: De Valois, Yund and Hepler, 1982. Frequencies: De Valois, Albrecht and Thorell,
1982. Envelope sizes: Ringach, 2002. Their correlation: Schiller, Finlay and Volman, 1976.
"""

import statistics
from typing import NamedTuple

import numpy as np

UNITS = 512
SIMPLE = 256  # The rest are complex cells.
KERNEL = 25
_PIXELS_PER_DEGREE = 28
_CORRELATION = 0.75

_ORIENTATION_EDGES = np.array([-22.5, 22.5, 67.5, 112.5, 157.5])
_ORIENTATION_COUNTS = np.array([66, 49, 77, 54])
_FREQUENCY_EDGES = np.array([0.5, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0, 5.6, 8.0])
_FREQUENCY_COUNTS = np.array([4, 4, 8, 25, 32, 26, 28, 12])
_LOG_SIZE_EDGES = np.linspace(-1, 0.2, 6)
_SIZE_COUNTS = np.array(  # A row for each bin of width, a column for each bin of length.
    [[2, 0, 1, 0, 0], [8, 9, 4, 1, 0], [1, 2, 19, 17, 3], [0, 0, 1, 7, 4], [0, 0, 0, 0, 0]]
)


class Bank(NamedTuple):
    """Two banks a quarter cycle apart. Each kernel reads one colour."""

    kernels: np.ndarray  # [2, UNITS, KERNEL, KERNEL]
    colours: np.ndarray  # [2, UNITS]: 0, 1 or 2 for R, G or B.


def _quantile(share: np.ndarray, counts: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.interp(share, np.append(0, np.cumsum(counts) / counts.sum()), edges)


def sample_bank() -> Bank:
    """The bank of seed 0. The order of the draws is part of the model."""
    random = np.random.RandomState(0)
    phase = 2 * np.pi * random.uniform(size=UNITS)
    degrees = _quantile(random.uniform(size=UNITS), _ORIENTATION_COUNTS, _ORIENTATION_EDGES)
    theta = np.deg2rad(degrees % 180)

    shared, own = np.sqrt((1 + _CORRELATION) / 2), np.sqrt((1 - _CORRELATION) / 2)
    normals = random.standard_normal((UNITS, 2)) @ np.array([[-shared, -shared], [-own, own]])
    shares = np.vectorize(statistics.NormalDist().cdf)(normals)
    log_width = _quantile(shares[:, 0], _SIZE_COUNTS.sum(1), _LOG_SIZE_EDGES)
    frequency = 2 ** _quantile(shares[:, 1], _FREQUENCY_COUNTS, np.log2(_FREQUENCY_EDGES))
    rows = _SIZE_COUNTS[np.searchsorted(_LOG_SIZE_EDGES, log_width) - 1]
    log_length = np.array(
        [
            _quantile(share, row, _LOG_SIZE_EDGES)
            for share, row in zip(random.uniform(size=UNITS), rows, strict=True)
        ]
    )

    cycles = frequency / _PIXELS_PER_DEGREE
    width, length = 10**log_width / cycles, 10**log_length / cycles
    row, column = np.indices((KERNEL, KERNEL))[..., None] - KERNEL // 2
    across = row * np.cos(theta) + column * np.sin(theta)
    along = column * np.cos(theta) - row * np.sin(theta)
    envelope = np.exp(-((across / width) ** 2 + (along / length) ** 2) / 2)
    envelope /= 2 * np.pi * width * length
    waves = [np.cos(2 * np.pi * cycles * across + phase + shift) for shift in (0, np.pi / 2)]

    # The two banks draw colours independently, as the published model does.
    colours = np.random.RandomState(0).randint(0, 2**32, (2, UNITS), dtype=np.uint32) % 3
    return Bank(np.moveaxis(envelope * np.stack(waves), -1, 1).astype(np.float32), colours)
