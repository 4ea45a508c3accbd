"""From frames and a question to the target's path and place."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.models.tracker.following import follow
from harness.models.tracker.question import COUNTS, CannotTellError, Question, place_names
from harness.models.tracker.row import find_row
from harness.models.tracker.sightings import find_ball, find_queen
from harness.models.tracker.table import contrast, empty_table, evidence, shrink

_OFF_ITS_SLOT = 0.25
"""In widths of an object."""


@dataclass(frozen=True)
class Finding:
    place: str
    path: NDArray[np.float64]
    """The target's centre in each frame, as shares of the picture's width and height."""


def watch(frames: NDArray[np.uint8], question: Question) -> Finding:
    pictures = shrink(frames)
    contrasts = contrast(pictures, empty_table(pictures[-1]))
    evidences = evidence(contrasts)
    row = find_row(evidences[-1], [len(question.letters)] if question.letters else COUNTS)
    if row is None:
        raise CannotTellError("I see no row of objects")
    tracks = follow(evidences, row)
    # Shaped (frame, slot). Across the picture only, since a lifted cup is still at its slot.
    objects = tracks[..., 0].argsort(axis=1)
    if question.target == "ball":
        at_rest = (np.abs(np.sort(tracks[..., 0]) - row.xs) <= _OFF_ITS_SLOT * row.width).all(axis=1)
        sightings = find_ball(pictures, contrasts, row, np.flatnonzero(at_rest).tolist(), question.colour)
    else:
        sightings = find_queen(frames, row, scale=frames.shape[2] / pictures.shape[2])
    if not sightings:
        raise CannotTellError(f"I never see the {question.target}")
    # The sighting nearest to the moment in question leaves the least to follow.
    target = objects[(max if question.about_the_end else min)(sightings)]
    slot = objects[-1 if question.about_the_end else 0].tolist().index(target)
    return Finding(place_names(len(row.xs))[slot], tracks[:, target] / pictures.shape[2:0:-1])
