"""Tell a picture's ink from its ground."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Polarity = Literal["auto", "dark", "light"]


def ink(pixels: NDArray[Any], polarity: Polarity = "auto") -> NDArray[np.uint8]:
    """How much of each pixel the shape covers, from 0 to 255, in a picture that holds one whole shape."""
    if pixels.dtype == bool:
        return pixels.astype(np.uint8) * np.uint8(255)
    grey = pixels.astype(np.float32) if pixels.ndim == 2 else pixels.mean(2)
    grey = (grey - grey.min()) * (255 / max(np.ptp(grey), 1e-9))
    border = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    dark = polarity == "dark" or (polarity == "auto" and border.mean() > grey.mean())
    return (255 - grey if dark else grey).round().astype(np.uint8)
