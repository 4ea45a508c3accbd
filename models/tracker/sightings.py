"""Where the ball or the queen can be seen."""

from colorsys import rgb_to_hsv
from math import cos, dist, pi, sin
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.models.tracker.row import Row
from harness.models.tracker.table import Pixels

Colour = tuple[float, ...]

# A ball is about half as wide as a cup. Radii are in widths of a cup.
_INSIDE_BALL, _AROUND_BALL = 0.1, 0.38
_LEAST_BALL_CONTRAST = 20
_SAME_COLOUR = 0.15
_INSIDE_CARD = 0.4
_INK_CONTRAST = 70
_LEAST_EXTRA_INK = 1.25


class Sighting(NamedTuple):
    frame: int
    slot: int


def find_ball(
    pictures: Pixels, contrasts: Pixels, row: Row, frames: list[int], colour: Colour | None
) -> list[Sighting]:
    """A spot at the foot of a slot that stands out more than all around it. Of several, the nearest to `colour`."""
    across, down = np.meshgrid(np.arange(-0.15, 0.16, 0.075) * row.width, np.arange(0, row.height / 2))
    xs, ys = np.add.outer(row.xs, across.ravel()), row.y + down.ravel()

    def on_circle(radius: float) -> Pixels:
        """Shaped (angle, frame, slot, candidate)."""
        steps = radius * row.width * np.exp(2j * pi * np.arange(12) / 12)
        return np.array([_at(shown, xs + step.real, ys + step.imag) for step in steps])

    shown = contrasts[frames]
    scores = on_circle(_INSIDE_BALL).min(axis=0) - on_circle(_AROUND_BALL).max(axis=0)
    best = scores.max(axis=2)
    seen = {}
    for index, slot in np.argwhere(best >= np.maximum(_LEAST_BALL_CONTRAST, best.max(axis=0, initial=0) / 2)).tolist():
        spot = scores[index, slot].argmax()
        seen[Sighting(frames[index], slot)] = _at(pictures[frames[index], None], xs[slot, spot], ys[spot])[0]
    if colour is None:
        return list(seen)
    misfits = {sighting: dist(_on_wheel(tuple(rgb)), _on_wheel(colour)) for sighting, rgb in seen.items()}
    return [sighting for sighting, misfit in misfits.items() if misfit <= min(misfits.values()) + _SAME_COLOUR]


def find_queen(frames: NDArray[np.uint8], row: Row, scale: float) -> list[Sighting]:
    """In the first or the last frame, a card with far more ink than any other: a court card among number cards."""
    sightings = []
    reach = np.array([-_INSIDE_CARD, _INSIDE_CARD])
    rows = slice(*np.rint(scale * (row.y + reach * row.height)).astype(int))
    for frame in {0, len(frames) - 1}:
        columns = (slice(*np.rint(scale * (x + reach * row.width)).astype(int)) for x in row.xs)
        inks = [_ink(frames[frame, rows, each]) for each in columns]
        runner_up, most = sorted(inks)[-2:]
        if most > _LEAST_EXTRA_INK * runner_up:
            sightings.append(Sighting(frame, inks.index(most)))
    return sightings


def _ink(card: NDArray[np.uint8]) -> float:
    """The share of the card that isn't paper, which is its brightest colour."""
    colours = card.reshape(-1, 3).astype(float)
    return float(np.mean(np.linalg.norm(colours - np.quantile(colours, 0.9, axis=0), axis=1) > _INK_CONTRAST))


def _at(pictures: Pixels, xs: NDArray[np.float64], ys: NDArray[np.float64]) -> Pixels:
    _, height, width, *_ = pictures.shape
    return pictures[:, np.clip(ys, 0, height - 1).astype(int), np.clip(xs, 0, width - 1).astype(int)]


def _on_wheel(rgb: Colour) -> Colour:
    """Hue and saturation as a point of a disc, with brightness, which light changes most, as a short third axis."""
    hue, saturation, value = rgb_to_hsv(*(level / 255 for level in rgb))
    return saturation * cos(2 * pi * hue), saturation * sin(2 * pi * hue), value / 2
