"""Random patterns for floors, walls and objects."""

import cv2
import numpy as np

from geophys_jax.benchmarks.simulator.parts import colour

SIZE = 128


def _clouds(random: np.random.Generator) -> np.ndarray:
    """Noise at many scales, which tiles."""
    frequency = np.fft.fftfreq(SIZE)
    radius = np.hypot(frequency[:, None] * random.choice([1, 1, 6]), frequency) + 0.01
    spectrum = np.fft.fft2(random.normal(size=(SIZE, SIZE))) / radius ** random.uniform(0.8, 2)
    noise = np.fft.ifft2(spectrum).real
    return np.clip(0.5 + (noise - noise.mean()) / (4 * noise.std()), 0, 1)


def _tiles(random: np.random.Generator) -> np.ndarray:
    y, x = np.mgrid[:SIZE, :SIZE] / SIZE * random.choice([2, 4, 8])
    checks, stripes = (x // 1 + y // 1) % 2, x // 1 % 2
    bricks = (y % 1 < 0.1) | ((x + y // 1) % 2 < 0.1)
    dots = np.hypot(x % 1 - 0.5, y % 1 - 0.5) < 0.3
    return [checks, checks, stripes, bricks, dots][random.integers(5)].astype(float)


def shading(random: np.random.Generator) -> np.ndarray:
    """`[SIZE, SIZE, 3]` of grey in 0..1, for an object's colour to multiply."""
    pattern = (_clouds if random.random() < 0.4 else _tiles)(random)
    return np.repeat(1 - random.uniform(0.2, 0.75) * pattern[..., None], 3, axis=-1)


def surface(random: np.random.Generator) -> np.ndarray:
    """`[SIZE, SIZE, 3]` in 0..1: plain, patterned or as busy as a shelf."""
    base, style = colour(random, vivid=False), random.random()
    picture = np.tile(base, (SIZE, SIZE, 1))
    if style < 0.2:
        return picture
    if style < 0.85:
        other = colour(random, vivid=False) if style < 0.45 else base * random.uniform(0.5, 0.9)
        return picture + (other - base) * (_clouds if style > 0.65 else _tiles)(random)[..., None]
    for _ in range(random.integers(8, 50)):
        corner, paint = random.integers(0, SIZE, 2), colour(random, vivid=random.random() < 0.2)
        far = corner + random.integers(4, 40, 2)
        cv2.rectangle(picture, corner.tolist(), far.tolist(), paint.tolist(), -1)
    return picture * (1 - 0.3 * _clouds(random)[..., None])
