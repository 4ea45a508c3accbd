"""Between linear light, in which everything is blended, and 8-bit sRGB."""

import numpy as np
from numpy.typing import NDArray

Picture = NDArray[np.uint8]
"""sRGB, shaped (row, column, 3)."""

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4).astype(np.float32)
_STRIPS = 16
_STEPS = 2**14 - 1
_SRGB = np.interp((np.arange(_STEPS + 1) + 0.5) / _STEPS, _LINEAR, np.arange(256)).round().astype(np.uint8)


def to_linear(picture: Picture) -> NDArray[np.float32]:
    return _LINEAR.take(picture)


def to_srgb(linear: NDArray[np.float32]) -> Picture:
    """In strips: the indices of a whole picture would be fresh memory every time, which costs more than filling it."""
    strips = np.array_split(linear, _STRIPS)
    return np.concatenate([_SRGB.take((strip * _STEPS).astype(np.intp), mode="clip") for strip in strips])
