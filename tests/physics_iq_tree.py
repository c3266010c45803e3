"""A small copy of Physics-IQ in the real layout, with drawn takes."""

import cv2
import numpy as np

from geophys_jax.benchmarks.demo import write_video
from tests import scenes

SCENE = "trimmed-ball-ramp"
PERSPECTIVES = ("left", "center", "right")


def name(number):
    return f"{number:04}_perspective-{PERSPECTIVES[(number - 1) % 3]}_{SCENE}"


def throw(seed, lift=0.5, fps=4, seconds=5):
    clip = scenes.ball(np.linspace(0, 1, round(fps * seconds)), seed, radius=30, lift=lift)
    return [cv2.resize(frame, (128, 96), interpolation=cv2.INTER_AREA) for frame in clip]


def take_path(root, number, take, fps=4, kind="testing-videos"):
    folder = "split-videos/testing" if kind == "testing-videos" else "video-masks/real"
    view = f"perspective-{PERSPECTIVES[number - 1]}_take-{take}_{SCENE}"
    return root / folder / f"{fps}FPS/{number + 198 * (take - 1):04}_{kind}_{fps}FPS_{view}.mp4"


def write_takes(root, fps=4):
    """Three views. Take 2 is thrown a little lower."""
    for number in (1, 2, 3):
        for take, lift in ((1, 0.5), (2, 0.45)):
            write_video(take_path(root, number, take, fps), throw(number, lift, fps), fps)
    return root


def write_pools(root, numbers=(1, 2, 3)):
    """For each view: a far too flat throw, a frozen clip, and the throw of take 1."""
    for number in numbers:
        right = throw(number)
        for place, clip in enumerate([throw(number, 0.1), right[:1] * len(right), right]):
            write_video(root / name(number) / f"candidate_{place:03}.mp4", clip, 4)
    return root
