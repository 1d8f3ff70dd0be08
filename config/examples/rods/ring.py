"""Eight narrow Gaussians on a circle, and an imperfect denoiser of them."""

import torch

ANGLES = torch.arange(8) * torch.pi / 4
CENTRES = torch.stack([ANGLES.cos(), ANGLES.sin()], 1)
DEVIATION, BLUR = 0.02, 0.15


def denoise(x: torch.Tensor, sigma: torch.Tensor) -> torch.Tensor:
    """Like a small network, it cannot draw a sharp border between two modes."""
    variance = DEVIATION**2 + sigma**2
    centres = CENTRES.to(x)
    mean = (x @ centres.T / (variance + BLUR**2)).softmax(1) @ centres
    return mean + DEVIATION**2 * (x - mean) / variance


def stray(samples: torch.Tensor) -> torch.Tensor:
    """Whether each sample is over five deviations from every centre."""
    return torch.cdist(samples, CENTRES).amin(1) > 5 * DEVIATION
