"""Drawn clips for best-of-N: plausible motion, planted violations, and decoys that hardly move."""

import cv2
import numpy as np

SIZE = 224
COUNT = 48


def backdrop(seed=0):
    """A shaded wall with some clutter."""
    random = np.random.default_rng(seed)
    wall = cv2.resize(random.uniform(110, 220, (5, 5, 3)), (SIZE, SIZE)).astype(np.uint8)
    for x, y, width, height in random.integers(8, 200, (10, 4)).tolist():
        colour = random.integers(0, 256, 3).tolist()
        cv2.rectangle(wall, (x, y), (x + width // 5, y + height // 5), colour, -1)
    return wall


def ball(times=None, seed=0, radius=14, lift=0.5):
    """uint8 `[T, 224, 224, 3]`: a ball thrown across the picture as `times` go from 0 to 1."""
    times = np.linspace(0, 1, COUNT) if times is None else times
    clip = np.repeat(backdrop(seed)[None], len(times), 0)
    for frame, t in zip(clip, times, strict=True):
        centre = np.array([0.1 + 0.8 * t, 0.85 - 4 * lift * t * (1 - t)]) * SIZE * 16
        cv2.circle(frame, centre.astype(int).tolist(), radius * 16, (200, 30, 30), -1, 16, 4)
    return clip


def teleporting(seed=0):
    times = np.linspace(0, 1, COUNT)
    return ball((times + 0.45 * (times > 0.3) - 0.45 * (times > 0.5)) % 1, seed)


def settling(seed=0, reach=0.15):
    """The ball covers a little of its path, and slows to a stop."""
    return ball(reach * (1 - np.exp(-np.arange(COUNT) / 4)), seed)


def levels(clip):
    return np.rint(clip).clip(0, 255).astype(np.uint8)


def frozen(clip):
    return np.repeat(clip[:1], len(clip), 0)


def grainy(clip, sigma=10):
    return levels(clip + sigma * np.random.default_rng(0).standard_normal(clip.shape, np.float32))


def lit(clip, gains):
    return levels(clip * np.float32(gains)[:, None, None, None])


def shaken(clip, pixels):
    shifts = np.random.default_rng(0).uniform(-pixels, pixels, (len(clip), 2))
    size, mode = clip.shape[2:0:-1], cv2.BORDER_REFLECT
    return np.stack(
        [
            cv2.warpAffine(frame, np.array([[1, 0, x], [0, 1, y]]), size, borderMode=mode)
            for frame, (x, y) in zip(clip, shifts, strict=True)
        ]
    )


def decoys(seed=0):
    """By name, clips that a verifier must not prefer to `ball(seed=seed)`."""
    times = np.linspace(0, 1, COUNT)
    still = frozen(ball(seed=seed))
    return {
        "frozen": still,
        "grain": grainy(still),
        "black": np.zeros_like(still),
        "grey noise": grainy(np.full_like(still, 128)),
        "fade": lit(still, 1 - times),
        "flicker": lit(still, 1 + 0.25 * (-1) ** np.arange(COUNT)),
        "jitter": shaken(still, 0.5),
        "slow motion": ball(times / 10, seed),
        "freezes": ball(np.minimum(times, 0.1), seed),
    }
