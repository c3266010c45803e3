"""Drawn clips in which objects slide behind a screen, and the same number or another comes out."""

import cv2
import numpy as np

from geophys_jax.video.sampling import MAX_FRAMES

FPS = 20  # So that 3 s, the span of the paper's plots, is read frame by frame.
HIDDEN = 1.1  # Seconds at which the last of the objects has gone behind the screen.
REAPPEARS = 1.9  # Seconds at which they reach its far edge.
MOST_OBJECTS = 3

_SIZE = 224
_SCREEN = (0.37, 0.63)  # Its left and right edges, as shares of the width.
_SUBPIXEL_BITS = 4


def draw(scene: int, before: int, after: int) -> np.ndarray:
    """uint8 BGR `[T, H, W, 3]`: `before` objects go in, and `after` come out.

    `scene` seeds the looks. Clips of a scene are equal wherever they show the same objects.
    """
    random = np.random.default_rng(scene)
    wall = cv2.resize(random.uniform(175, 225, (5, 5, 3)), (_SIZE, _SIZE)).astype(np.uint8)
    screen = random.integers(70, 120, 3).tolist()
    radius, rightwards = random.uniform(0.05, 0.07), random.random() < 0.5
    lanes = random.permutation([0.27, 0.5, 0.73])
    colours = [random.permutation([40, int(random.integers(60, 180)), 220]).tolist() for _ in lanes]
    corners = random.choice([3, 4, 5, 24], MOST_OBJECTS, replace=False)
    times = np.arange(MAX_FRAMES) / FPS
    # They pause while hidden, so that they are in view for as long after the screen as before.
    stops = [radius + 0.02, _SCREEN[0] + radius + 0.01, _SCREEN[1] - radius - 0.01, 0.98 - radius]
    path = np.interp(times, [0, HIDDEN, REAPPEARS, times[-1]], stops)

    frames = np.repeat(wall[None], len(times), axis=0)
    left, right = (round(edge * _SIZE) for edge in _SCREEN)
    for frame, time, x in zip(frames, times, path, strict=True):
        for i in range(before if time < (HIDDEN + REAPPEARS) / 2 else after):
            angles = 2 * np.pi * np.arange(corners[i]) / corners[i]
            outline = [x, lanes[i]] + radius * np.stack([np.sin(angles), -np.cos(angles)], axis=1)
            points = np.round(outline * _SIZE * 2**_SUBPIXEL_BITS).astype(np.int32)
            cv2.fillConvexPoly(frame, points, colours[i], cv2.LINE_AA, _SUBPIXEL_BITS)
        frame[_SIZE // 10 : -_SIZE // 10, left:right] = screen
    return frames if rightwards else np.ascontiguousarray(frames[:, :, ::-1])
