"""From frames and a question to the target's path and place."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.models.tracker.following import follow
from harness.models.tracker.question import COUNTS, CannotTellError, Question, place_names
from harness.models.tracker.row import Row, find_row
from harness.models.tracker.sightings import find_ball, find_queen
from harness.models.tracker.table import Frames, contrast, empty_table, evidence, shrink

_OFF_ITS_SLOT = 0.25
"""In widths of an object."""


@dataclass(frozen=True)
class Finding:
    place: str
    path: NDArray[np.float64]
    """The target's centre in each frame, as shares of the picture's width and height."""


def watch(frames: Frames, question: Question) -> Finding:
    pictures = shrink(frames)
    table = empty_table(pictures[-1])
    evidences = evidence(contrast(pictures, table))
    row = find_row(evidences[-1], [len(question.letters)] if question.letters else COUNTS)
    if row is None:
        raise CannotTellError("I see no row of objects")
    tracks = follow(evidences, row)
    # Shaped (frame, slot). Across the picture only, since a lifted cup is still at its slot.
    objects = tracks[..., 0].argsort(axis=1)
    if question.target == "ball":
        sightings = find_ball(frames, table, row, _between_swaps(tracks, row), question.colour)
    else:
        sightings = find_queen(frames, row, scale=frames.shape[2] / pictures.shape[2])
    if not sightings:
        raise CannotTellError(f"I never see the {question.target}")
    # The sighting nearest to the moment in question leaves the least to follow.
    target = objects[(max if question.about_the_end else min)(sightings)]
    slot = objects[-1 if question.about_the_end else 0].tolist().index(target)
    return Finding(place_names(len(row.xs))[slot], tracks[:, target] / pictures.shape[2:0:-1])


def _between_swaps(tracks: NDArray[np.float64], row: Row) -> list[int]:
    """The frames in which every object is at a slot, or lifted above it."""
    aside, below = np.abs(np.sort(tracks[..., 0]) - row.xs), tracks[..., 1] - row.y
    return [*map(int, np.flatnonzero(np.maximum(aside, below).max(axis=1) <= _OFF_ITS_SLOT * row.width))]
