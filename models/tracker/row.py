"""Finding the row in which the objects rest."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.models.tracker.table import Pixels

_LEAST_WIDTH = 4
_MOST_OF_SPACING = 0.8


@dataclass(frozen=True, kw_only=True)
class Row:
    """Equal boxes, evenly spaced on a level line. Lengths are in pixels of the shrunken picture."""

    xs: tuple[float, ...]
    y: float
    width: int
    height: int

    @property
    def centres(self) -> NDArray[np.float64]:
        return np.array([(x, self.y) for x in self.xs])


def find_row(evidence: Pixels, counts: Iterable[int]) -> Row | None:
    """The row, of one of `counts` objects, that covers the most evidence. None if no row covers any."""
    crowding = np.maximum(evidence, 0).sum(axis=1)
    top, bottom = _best_span(crowding - 0.35 * crowding.max())
    fits = (fit for count in counts for fit in _combs(evidence[top:bottom].mean(axis=0), count))
    score, width, lefts = max(fits, default=(0, 0, []))
    if score <= 0:
        return None
    return Row(xs=tuple(left + width / 2 for left in lefts), y=(top + bottom) / 2, width=width, height=bottom - top)


def _best_span(values: Pixels) -> tuple[int, int]:
    """The slice with the greatest sum."""
    sums = np.append(0, np.cumsum(values))
    end = 1 + int(np.argmax((sums - np.minimum.accumulate(sums))[1:]))
    return int(np.argmin(sums[:end])), end


def _combs(profile: Pixels, count: int) -> Iterable[tuple[float, int, list[int]]]:
    """For each spacing, the `count` spans of `profile` with the greatest sum: the sum, their width and starts."""
    sums = np.append(0, np.cumsum(profile))
    widths = np.arange(_LEAST_WIDTH, len(profile) // count)[:, None]
    ends = np.arange(len(profile)) + widths
    spans = np.where(ends < len(sums), sums.take(ends, mode="clip") - sums[:-1], -np.inf)
    for spacing in np.arange(2 * _LEAST_WIDTH, (len(profile) - _LEAST_WIDTH) / (count - 1), 1 / (count - 1)):
        offsets = np.rint(spacing * np.arange(count)).astype(int)
        narrow = spans[: int(_MOST_OF_SPACING * spacing) - _LEAST_WIDTH + 1]
        scores = np.sum([narrow[:, offset : len(profile) - offsets[-1] + offset] for offset in offsets], axis=0)
        if scores.size:
            extra, first = np.unravel_index(np.argmax(scores), scores.shape)
            yield float(scores[extra, first]), _LEAST_WIDTH + int(extra), (first + offsets).tolist()
