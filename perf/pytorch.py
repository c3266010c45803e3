"""PyTorch and the reference models, for baselines and parity tests."""

import torch

try:
    import torchvision  # noqa: F401
except RuntimeError:
    # torchvision's compiled operators do not load beside a CPU-only PyTorch from another index,
    # which stops timm and transformers from importing. None is used here, so declare them.
    for operator in ("nms", "qnms"):
        torch.library.define(
            f"torchvision::{operator}",
            "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
        )

import timm
import transformers

__all__ = ["timm", "torch", "transformers"]

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
HALF = torch.float16 if DEVICE == "cuda" else torch.bfloat16


def normalise(pixels):
    """uint8 `[B, H, W, 3]` to ImageNet-normalised `[B, 3, H, W]`."""
    mean, std = (
        torch.tensor(values, device=pixels.device)
        for values in ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    )
    return ((pixels.float() / 255 - mean) / std).permute(0, 3, 1, 2)
