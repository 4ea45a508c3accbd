"""Finding where the objects rest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from harness.models.tracker.table import Pixels

_BRUSH = np.ones((3, 3), bool)
_LEAST_SHARE_OF_LARGEST = 0.4
_MOST_ELONGATED = 3
_BALL_BELOW_CENTRE = 0.2
"""In heights of the cup that covers it."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """Lengths are in pixels of the shrunken picture."""

    slots: NDArray[np.float64]
    """The x and y of each object's centre, from left to right."""
    width: int
    height: int


def find_row(evidence: Pixels, count: int | None) -> Row | None:
    """The `count` largest patches of evidence or, without a count, all of about one size. None if there are too few."""
    centres, sizes, areas = _patches(evidence)
    count = count or int(np.sum(areas > _LEAST_SHARE_OF_LARGEST * areas.max(initial=0)))
    if not 2 <= count <= len(areas):
        return None
    width, height = np.median(sizes[:count], axis=0).astype(int).tolist()
    slots = centres[:count]
    for slot in slots:
        # A cup that is lifted to reveal the ball belongs over that ball.
        for x, y in centres[count:]:
            if abs(x - slot[0]) < width / 4 and 0.75 < (y - slot[1]) / height < 1.5:
                slot[1] = y - _BALL_BELOW_CENTRE * height
    return Row(slots=slots[slots[:, 0].argsort()], width=width, height=height)


def _patches(evidence: Pixels) -> tuple[NDArray[np.float64], NDArray[np.intp], NDArray[np.intp]]:
    """Centres, sizes and areas, from the largest down."""
    # An outline counts as what it encloses, which is all that shows of a clear cup. Streaks in the table are too thin.
    solid = ndimage.binary_opening(ndimage.binary_fill_holes(ndimage.binary_closing(evidence > 0, _BRUSH)), _BRUSH)
    labels, _ = ndimage.label(solid)
    boxes = [[(xs.start, ys.start), (xs.stop, ys.stop)] for ys, xs in ndimage.find_objects(labels)]
    starts, stops = np.reshape(boxes, (-1, 2, 2)).swapaxes(0, 1)
    sizes, areas = stops - starts, np.bincount(labels.ravel())[1:]
    # The table's fit is poorest at the edge of the picture, where no object rests.
    is_inside = ((starts > 1) & (stops + 1 < labels.shape[::-1])).all(axis=1)
    is_compact = sizes.max(axis=1) < _MOST_ELONGATED * sizes.min(axis=1)
    kept = [patch for patch in np.argsort(-areas, kind="stable") if is_inside[patch] and is_compact[patch]]
    return (starts + stops)[kept] / 2, sizes[kept], areas[kept]
