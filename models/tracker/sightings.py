"""Where a ball or the queen can be seen."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.models.tracker.row import Row
from harness.models.tracker.table import Frames, Pixels, contrast

# Radii in widths of a cup, which is about twice as wide as a ball.
_INSIDE_BALL = 0.12
_AROUND_BALL = (0.3, 0.4)
_ANGLES = np.exp(2j * np.pi * np.arange(16) / 16)
_LEAST_BALL_CONTRAST = 18
_INSIDE_CARD = np.array([-0.33, 0.33])
_INK_CONTRAST = 70
_LEAST_EXTRA_INK = 1.25


class Sighting(NamedTuple):
    frame: int
    slot: int
    colour: tuple[float, ...] = ()


def find_balls(frames: Frames, lifted: NDArray[np.bool_], table: Pixels, row: Row) -> list[Sighting]:
    """Under the cups that are `lifted`, by frame and slot, and at any slot of the first and the last frame."""
    is_searched = lifted.copy()
    is_searched[[0, -1]] = True
    spots = {(frame, slot): _best_spot(frames[frame], table, row, slot) for frame, slot in np.argwhere(is_searched)}
    # A glint or a band scores a little on every cup alike.
    plain_cup = max(min(spots[len(frames) - 1, slot][0] for slot in range(len(row.slots))), 0)
    return [
        Sighting(int(frame), int(slot), colour)
        for (frame, slot), (score, colour) in spots.items()
        if score > plain_cup + _LEAST_BALL_CONTRAST
    ]


def _best_spot(frame: Frames, table: Pixels, row: Row, slot: int) -> tuple[float, tuple[float, ...]]:
    """The score and colour of the spot at a slot's foot that differs most from both the table and all around it."""
    across, down = np.meshgrid(np.linspace(-0.15, 0.15, 5) * row.width, np.linspace(0, 0.4, 8) * row.height)
    spots = complex(*row.slots[slot]) + (across + 1j * down).ravel()
    points = np.add.outer(spots, row.width * np.outer((_INSIDE_BALL, *_AROUND_BALL), _ANGLES))
    circles = _at(frame, points * frame.shape[1] / table.shape[1])
    colours = circles[:, 0].mean(axis=1)
    # Shaped (spot, circle, angle).
    distances = np.linalg.norm(circles - colours[:, None, None], axis=-1)
    spread, isolation = distances[:, 0].max(axis=1), distances[:, 1:].min(axis=2).max(axis=1)
    scores = np.minimum(isolation, contrast(colours, _at(table, spots))) - spread
    return float(scores.max()), tuple(colours[scores.argmax()].tolist())


def find_queen(frames: Frames, table: Pixels, row: Row) -> list[Sighting]:
    """In the first frame or else the last, a card with far more ink than any other: a court card among number cards."""
    scale = frames.shape[2] / table.shape[1]
    insides = np.rint(scale * (row.slots[..., None] + np.outer((row.width, row.height), _INSIDE_CARD))).astype(int)
    for frame in (0, len(frames) - 1):
        inks = [_ink(frames[frame, slice(*ys), slice(*xs)]) for xs, ys in insides.clip(0)]
        runner_up, most = sorted(inks)[-2:]
        if most > _LEAST_EXTRA_INK * runner_up:
            return [Sighting(frame, inks.index(most))]
    return []


def _ink(card: Frames) -> float:
    """The share of the card that isn't paper, which is its brightest colour."""
    colours = card.reshape(-1, 3).astype(float)
    return float(np.mean(np.linalg.norm(colours - np.quantile(colours, 0.9, axis=0), axis=1) > _INK_CONTRAST))


def _at(picture: NDArray[Any], points: NDArray[np.complex128]) -> Pixels:
    """The colours at points given as x + iy."""
    height, width, _ = picture.shape
    ys, xs = np.clip(points.imag, 0, height - 1).astype(int), np.clip(points.real, 0, width - 1).astype(int)
    return np.asarray(picture[ys, xs], np.float32)
