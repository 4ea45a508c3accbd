"""Telling things from the table that they stand on."""

import numpy as np
import PIL.Image
from numpy.typing import NDArray

Frames = NDArray[np.uint8]
Pixels = NDArray[np.float32]

WORKING_WIDTH = 160

_DEGREE = 4
_ROUNDS = 5
_SHARE_OF_TABLE = 0.7
"""At least so much of a picture shows the table."""
_DEEPEST_SHADOW = 0.45
"""The share of its brightness that a shadow can take from the table."""
_WEIGHT_OF_SHADOW = 0.25


def shrink(frames: Frames) -> Pixels:
    factor = max(frames.shape[2] // WORKING_WIDTH, 1)
    return np.array([np.asarray(PIL.Image.fromarray(frame).reduce(factor)) for frame in frames], np.float32)


def empty_table(picture: Pixels) -> Pixels:
    """The smooth surface that fits most of the picture. A median over time would keep an object that seldom moves."""
    height, width, _ = picture.shape
    x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))
    terms = np.stack([x**i * y**j for i in range(_DEGREE + 1) for j in range(_DEGREE + 1 - i)], axis=-1)
    known, colours = terms[::2, ::2].reshape(-1, terms.shape[-1]), picture[::2, ::2].reshape(-1, 3)
    misfit = np.linalg.norm(colours - np.median(colours, axis=0), axis=1)
    for _ in range(_ROUNDS):
        kept = misfit <= max(np.quantile(misfit, _SHARE_OF_TABLE), 3 * np.median(misfit))
        weights = np.linalg.lstsq(known[kept], colours[kept], rcond=None)[0]
        misfit = np.linalg.norm(colours - known @ weights, axis=1)
    return np.asarray(np.clip(terms @ weights, 1, 255), np.float32)


def contrast(pictures: Pixels, table: Pixels) -> Pixels:
    """How far each pixel's colour is from the table's, in levels of RGB. What a shadow could explain counts little."""
    brightness = np.linalg.norm(table, axis=-1)
    change = pictures - table
    brighter = np.einsum("...c,...c->...", change, table / brightness[..., None])
    tint_squared = np.maximum(np.einsum("...c,...c->...", change, change) - brighter**2, 0)
    shadow = np.clip(brighter, -_DEEPEST_SHADOW * brightness, 0)
    return np.asarray(np.sqrt(tint_squared + (brighter - (1 - _WEIGHT_OF_SHADOW) * shadow) ** 2), np.float32)


def evidence(contrasts: Pixels) -> Pixels:
    """From -1 for the table to 1 for an object. The last picture sets the threshold, above the table's own grain."""
    grain, objects = np.quantile(contrasts[-1], [0.5, 0.98])
    threshold = float(max(4 * grain, 0.3 * objects, 4))
    return np.asarray(np.minimum(contrasts / threshold - 1, 1), np.float32)
