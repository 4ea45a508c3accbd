"""Where the ball or the queen can be seen."""

from colorsys import rgb_to_hsv
from math import cos, dist, pi, sin
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.models.tracker.row import Row
from harness.models.tracker.table import Frames, Pixels, contrast

Colour = tuple[float, ...]

# A ball is about half as wide as a cup. Radii are in widths of a cup.
_INSIDE_BALL, _AROUND_BALL = 0.1, (0.36, 0.48)
_LEAST_BALL_CONTRAST = 10
_SAME_COLOUR = 0.15
_INSIDE_CARD = 0.4
_INK_CONTRAST = 70
_LEAST_EXTRA_INK = 1.25


class Sighting(NamedTuple):
    frame: int
    slot: int


def find_ball(frames: Frames, table: Pixels, row: Row, among: list[int], colour: Colour | None) -> list[Sighting]:
    """A spot at the foot of a slot with little but table all around it. Of several, the nearest to `colour`."""
    across, down = np.meshgrid(np.linspace(-0.15, 0.15, 5) * row.width, np.linspace(0, 0.45, 10) * row.height)
    spots = np.add.outer(row.xs, across.ravel()) + 1j * (row.y + down.ravel())
    scale = frames.shape[2] / table.shape[1]

    def on_circle(radius: float) -> Pixels:
        """Shaped (frame, slot, spot, angle)."""
        points = spots[..., None] + radius * row.width * np.exp(2j * pi * np.arange(12) / 12)
        return contrast(np.array([_at(frames[frame], scale * points) for frame in among]), _at(table, points))

    if not among:
        return []
    around = np.min([on_circle(radius).max(axis=-1) for radius in _AROUND_BALL], axis=0)
    scores = on_circle(_INSIDE_BALL).min(axis=-1) - 2 * around
    seen = {
        Sighting(among[index], slot): _at(frames[among[index]], scale * spots[slot, scores[index, slot].argmax()])
        for index, slot in np.argwhere(scores.max(axis=-1) > _LEAST_BALL_CONTRAST).tolist()
    }
    if colour is None:
        return list(seen)
    misfits = {sighting: dist(_on_wheel(tuple(rgb)), _on_wheel(colour)) for sighting, rgb in seen.items()}
    return [sighting for sighting, misfit in misfits.items() if misfit <= min(misfits.values()) + _SAME_COLOUR]


def find_queen(frames: Frames, row: Row, scale: float) -> list[Sighting]:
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


def _at(picture: NDArray[Any], points: NDArray[np.complex128]) -> Pixels:
    """The colours at points given as x + iy."""
    height, width, _ = picture.shape
    ys, xs = np.clip(points.imag, 0, height - 1).astype(int), np.clip(points.real, 0, width - 1).astype(int)
    return np.asarray(picture[ys, xs], np.float32)


def _on_wheel(rgb: Colour) -> Colour:
    """Hue and saturation as a point of a disc, with brightness, which light changes most, as a short third axis."""
    hue, saturation, value = rgb_to_hsv(*(level / 255 for level in rgb))
    return saturation * cos(2 * pi * hue), saturation * sin(2 * pi * hue), value / 2
