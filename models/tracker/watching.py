"""From frames and a question to each target's path and place."""

from colorsys import rgb_to_hsv
from dataclasses import dataclass
from math import cos, sin, tau

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from harness.models.tracker.following import follow
from harness.models.tracker.question import CannotTellError, Question, place_names
from harness.models.tracker.row import Row, find_row
from harness.models.tracker.sightings import Sighting, find_balls, find_queen
from harness.models.tracker.table import Frames, contrast, empty_table, evidence, shrink

# In widths and heights of a cup.
_MOST_ASIDE, _MOST_BELOW, _LEAST_LIFT = 0.5, 0.2, 0.4


@dataclass(frozen=True)
class Finding:
    place: str
    path: NDArray[np.float64]
    """The centre of the cup or card in each frame, as shares of the picture's width and height."""


def watch(frames: Frames, question: Question) -> list[Finding]:
    """One finding for each of the question's colours, or for its only target."""
    pictures = shrink(frames)
    table = empty_table(pictures[-1])
    evidences = evidence(contrast(pictures, table))
    row = find_row(evidences[-1], question.objects)
    if row is None or len(names := place_names(len(row.slots))) < len(row.slots):
        raise CannotTellError("I see no row of objects")
    tracks = follow(evidences, row)
    occupants = tracks[..., 0].argsort(axis=1)
    if question.target == "ball":
        sightings = find_balls(frames, _lifted(tracks, occupants, row), table, row)
    else:
        sightings = find_queen(frames, table, row)
    # Sightings near the moment in question leave the least to follow, so they come first.
    sightings.sort(reverse=question.about_the_end)
    holders = _holders(sightings, occupants, question)
    order = occupants[-1 if question.about_the_end else 0].tolist()
    return [Finding(names[order.index(holder)], tracks[:, holder] / table.shape[1::-1]) for holder in holders]


def _lifted(tracks: NDArray[np.float64], occupants: NDArray[np.intp], row: Row) -> NDArray[np.bool_]:
    """Shaped (frame, slot). A cup that swings back rises in the picture too, but then another comes forward."""
    offsets = (np.take_along_axis(tracks, occupants[..., None], axis=1) - row.slots) / (row.width, row.height)
    aside, below = np.abs(offsets[..., 0]), offsets[..., 1]
    is_calm = ((aside < _MOST_ASIDE) & (below < _MOST_BELOW)).all(axis=1, keepdims=True)
    return np.asarray(is_calm & (below < -_LEAST_LIFT), bool)


def _holders(sightings: list[Sighting], occupants: NDArray[np.intp], question: Question) -> list[int]:
    """The object that hides each target. Several balls are matched to their names by colour."""
    seen: dict[int, tuple[float, ...]] = {}
    for frame, slot, colour in sightings:
        seen.setdefault(int(occupants[frame, slot]), colour)
    if len(seen) < max(len(question.colours), 1):
        raise CannotTellError(f"I never see {'every' if question.colours else 'the'} {question.target}")
    if not question.colours:
        return list(seen)[:1]
    _, matches = linear_sum_assignment(cdist([*map(_on_wheel, question.colours)], [*map(_on_wheel, seen.values())]))
    return [list(seen)[match] for match in matches]


def _on_wheel(rgb: tuple[float, ...]) -> tuple[float, float]:
    """Hue and saturation as a point of a disc. Brightness is mostly the light's doing."""
    hue, saturation, _ = rgb_to_hsv(*rgb)
    return saturation * cos(tau * hue), saturation * sin(tau * hue)
