"""Finding the objects in each frame, and matching them from one frame to the next."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from harness.models.tracker.row import Row
from harness.models.tracker.table import Pixels

_LEAST_SHOWING = 0.1
"""A box with less mean evidence than this, beyond what other boxes cover, holds nothing."""

_Place = tuple[int, int]


def follow(evidence: Pixels, row: Row) -> NDArray[np.float64]:
    """Each object's centre, shaped (frame, object, 2). Objects are numbered by the slot that they start in.

    Matching takes the least sum of squared moves, and uses neither velocity nor looks, nor the rules of the game. So it
    is sure to be right only if every move is shorter than half the least gap. A hidden object waits where it was seen.
    """
    tracks = np.empty((len(evidence), len(row.slots), 2))
    places = row.slots.copy()
    for index, picture in enumerate(evidence - _clutter(evidence, row)):
        found = np.reshape(_detect(picture, row), (-1, 2)) + np.array([row.width, row.height]) % 2 / 2
        objects, matches = linear_sum_assignment(cdist(places, found, "sqeuclidean"))
        places[objects] = found[matches]
        tracks[index] = places
    return tracks


def _clutter(evidence: Pixels, row: Row) -> Pixels:
    """The evidence that the table's own marks give: what is there at both ends of the video, away from the slots."""
    clutter: Pixels = np.maximum(np.minimum(evidence[0], evidence[-1]), 0)
    for x, y in row.slots.astype(int).tolist():
        clutter[_box((x, y), row)] = 0
    return clutter


def _box(place: _Place, row: Row) -> tuple[slice, slice]:
    left, top = place[0] - row.width // 2, place[1] - row.height // 2
    return slice(max(top, 0), top + row.height), slice(max(left, 0), left + row.width)


def _detect(evidence: Pixels, row: Row) -> list[_Place]:
    """Boxes that together cover the most evidence. A pixel counts once, so an object shows by what sticks out."""
    places: list[_Place] = []
    for _ in row.slots:
        places += _best_box(evidence, row, places)
    # An early box may straddle two objects that overlap. It finds its own once the other is covered.
    for place in list(places):
        others = [other for other in places if other != place]
        if any(abs(x - place[0]) <= row.width and abs(y - place[1]) <= row.height for x, y in others):
            places = others + _best_box(evidence, row, others)
    return places


def _best_box(evidence: Pixels, row: Row, taken: list[_Place]) -> list[_Place]:
    uncovered = evidence.copy()
    for place in taken:
        uncovered[_box(place, row)] = 0
    means = uniform_filter(uncovered, (row.height, row.width), mode="constant")
    y, x = divmod(int(means.argmax()), means.shape[1])
    return [(x, y)] if means[y, x] >= _LEAST_SHOWING else []
