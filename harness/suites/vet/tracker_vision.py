"""The classical tracker's computer vision: from frames to each target's path and place.

It is given no colour, size or position, and knows nothing of how the videos are made. It works in five steps:

1. Fit a smooth surface to the last frame, as the empty table. An object is what differs more than grain or a shadow.
2. Take the largest such patches of the last frame as the slots.
3. In each frame, place boxes of that size to cover the most of what differs.
4. Match the objects from frame to frame, by the least sum of squared moves.
5. Find the target: a spot of colour under a lifted or clear cup, or the face-up card with by far the most ink. Several
   balls are named by their hues.
"""

from colorsys import rgb_to_hsv
from dataclasses import dataclass
from math import cos, sin, tau
from typing import Any, Literal, NamedTuple

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from scipy import ndimage
from scipy.ndimage import uniform_filter
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

_Frames = NDArray[np.uint8]
_Pixels = NDArray[np.float32]
_Place = tuple[int, int]

_SIDES = {2: ("left", "right"), 3: ("left", "middle", "right")}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh")

_WORKING_WIDTH = 160

_DEGREE = 4
_ROUNDS = 5
_SHARE_OF_TABLE = 0.7
"""At least so much of a picture shows the table."""
_DEEPEST_SHADOW = 0.45
"""The share of its brightness that a shadow can take from the table."""
_WEIGHT_OF_SHADOW = 0.25

_BRUSH = np.ones((3, 3), bool)
_LEAST_SHARE_OF_LARGEST = 0.4
_MOST_ELONGATED = 3
_BALL_BELOW_CENTRE = 0.2
"""In heights of the cup that covers it."""

# Radii in widths of a cup, which is about twice as wide as a ball.
_INSIDE_BALL = 0.12
_AROUND_BALL = (0.3, 0.4)
_ANGLES = np.exp(2j * np.pi * np.arange(16) / 16)
_LEAST_BALL_CONTRAST = 18
_INSIDE_CARD = np.array([-0.33, 0.33])
_INK_CONTRAST = 70
_LEAST_EXTRA_INK = 1.25

_LEAST_SHOWING = 0.1
"""A box with less mean evidence than this, beyond what other boxes cover, holds nothing."""

# In widths and heights of a cup.
_MOST_ASIDE, _MOST_BELOW, _LEAST_LIFT = 0.5, 0.2, 0.4


class CannotTellError(Exception):
    """The tracker has no answer. The message gives the reason, and must name no option, or it would be scored."""


@dataclass(frozen=True, kw_only=True)
class Query:
    """What to look for in a video."""

    target: Literal["ball", "queen"]
    about_the_end: bool
    """Whether the target's place is wanted at the end of the video, or at its beginning."""
    colours: tuple[tuple[int, ...], ...]
    """The RGB colour of each ball, if several are wanted."""
    objects: int | None
    """How many cups or cards there are, if that is known."""


@dataclass(frozen=True)
class TrackedTarget:
    """The place of a target at the moment asked about, and the path that it took."""

    place: str
    path: NDArray[np.float64]
    """The centre of the cup or card in each frame, as shares of the picture's width and height."""


def find_targets(frames: _Frames, query: Query) -> list[TrackedTarget]:
    """Track a ball of each of the query's colours, or its only target. Raises `CannotTellError`."""
    pictures = _shrink(frames)
    table = _empty_table(pictures[-1])
    evidences = _evidence(_contrast(pictures, table))
    row = _find_row(evidences[-1], query.objects)
    if row is None or len(names := place_names(len(row.slots))) < len(row.slots):
        raise CannotTellError("I see no row of objects")
    tracks = _follow(evidences, row)
    occupants = tracks[..., 0].argsort(axis=1)
    if query.target == "ball":
        sightings = _find_balls(frames, _lifted(tracks, occupants, row), table, row)
    else:
        sightings = _find_queen(frames, table, row)
    # Sightings near the moment in question leave the least to follow, so they come first.
    sightings.sort(reverse=query.about_the_end)
    holders = _holders(sightings, occupants, query)
    order = occupants[-1 if query.about_the_end else 0].tolist()
    return [TrackedTarget(names[order.index(holder)], tracks[:, holder] / table.shape[1::-1]) for holder in holders]


def place_names(count: int) -> tuple[str, ...]:
    """The names of the places in a row of `count` objects, from left to right."""
    return _SIDES.get(count) or tuple(f"{ordinal} from left" for ordinal in _ORDINALS[:count])


@dataclass(frozen=True, kw_only=True)
class _Row:
    """Where the objects rest, and their size. Lengths are in pixels of the shrunken picture."""

    slots: NDArray[np.float64]
    """The x and y of each object's centre, from left to right."""
    width: int
    height: int


class _Sighting(NamedTuple):
    """A frame and a slot at which a ball or the queen was seen."""

    frame: int
    slot: int
    colour: tuple[float, ...] = ()


def _shrink(frames: _Frames) -> _Pixels:
    factor = max(frames.shape[2] // _WORKING_WIDTH, 1)
    return np.array([np.asarray(PIL.Image.fromarray(frame).reduce(factor)) for frame in frames], np.float32)


def _empty_table(picture: _Pixels) -> _Pixels:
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


def _contrast(pictures: _Pixels, table: _Pixels) -> _Pixels:
    """How far each pixel's colour is from the table's, in levels of RGB. What a shadow could explain counts little."""
    brightness = np.linalg.norm(table, axis=-1)
    change = pictures - table
    brighter = np.einsum("...c,...c->...", change, table / brightness[..., None])
    tint_squared = np.maximum(np.einsum("...c,...c->...", change, change) - brighter**2, 0)
    shadow = np.clip(brighter, -_DEEPEST_SHADOW * brightness, 0)
    return np.asarray(np.sqrt(tint_squared + (brighter - (1 - _WEIGHT_OF_SHADOW) * shadow) ** 2), np.float32)


def _evidence(contrasts: _Pixels) -> _Pixels:
    """A score for each pixel, from -1 for the table to 1 for an object. The last picture sets the threshold."""
    grain, objects = np.quantile(contrasts[-1], [0.5, 0.98])
    threshold = float(max(4 * grain, 0.3 * objects, 4))
    return np.asarray(np.minimum(contrasts / threshold - 1, 1), np.float32)


def _find_row(evidence: _Pixels, count: int | None) -> _Row | None:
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
    return _Row(slots=slots[slots[:, 0].argsort()], width=width, height=height)


def _patches(evidence: _Pixels) -> tuple[NDArray[np.float64], NDArray[np.intp], NDArray[np.intp]]:
    """The centres, sizes and areas of the patches of evidence, from the largest down."""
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


def _find_balls(frames: _Frames, lifted: NDArray[np.bool_], table: _Pixels, row: _Row) -> list[_Sighting]:
    """Look for balls under the cups that are `lifted`, and at every slot of the first and the last frame."""
    is_searched = lifted.copy()
    is_searched[[0, -1]] = True
    spots = {(frame, slot): _best_spot(frames[frame], table, row, slot) for frame, slot in np.argwhere(is_searched)}
    # A glint or a band scores a little on every cup alike.
    plain_cup = max(min(spots[len(frames) - 1, slot][0] for slot in range(len(row.slots))), 0)
    return [
        _Sighting(int(frame), int(slot), colour)
        for (frame, slot), (score, colour) in spots.items()
        if score > plain_cup + _LEAST_BALL_CONTRAST
    ]


def _best_spot(frame: _Frames, table: _Pixels, row: _Row, slot: int) -> tuple[float, tuple[float, ...]]:
    """The score and colour of the spot at a slot's foot that differs most from both the table and all around it."""
    across, down = np.meshgrid(np.linspace(-0.15, 0.15, 5) * row.width, np.linspace(0, 0.4, 8) * row.height)
    spots = complex(*row.slots[slot]) + (across + 1j * down).ravel()
    points = np.add.outer(spots, row.width * np.outer((_INSIDE_BALL, *_AROUND_BALL), _ANGLES))
    circles = _at(frame, points * frame.shape[1] / table.shape[1])
    colours = circles[:, 0].mean(axis=1)
    # Shaped (spot, circle, angle).
    distances = np.linalg.norm(circles - colours[:, None, None], axis=-1)
    spread, isolation = distances[:, 0].max(axis=1), distances[:, 1:].min(axis=2).max(axis=1)
    scores = np.minimum(isolation, _contrast(colours, _at(table, spots))) - spread
    return float(scores.max()), tuple(colours[scores.argmax()].tolist())


def _find_queen(frames: _Frames, table: _Pixels, row: _Row) -> list[_Sighting]:
    """Look for a card with far more ink than any other, in the first frame or else the last."""
    scale = frames.shape[2] / table.shape[1]
    insides = np.rint(scale * (row.slots[..., None] + np.outer((row.width, row.height), _INSIDE_CARD))).astype(int)
    for frame in (0, len(frames) - 1):
        inks = [_ink(frames[frame, slice(*ys), slice(*xs)]) for xs, ys in insides.clip(0)]
        runner_up, most = sorted(inks)[-2:]
        if most > _LEAST_EXTRA_INK * runner_up:
            return [_Sighting(frame, inks.index(most))]
    return []


def _ink(card: _Frames) -> float:
    """The share of the card that isn't paper, which is its brightest colour."""
    colours = card.reshape(-1, 3).astype(float)
    return float(np.mean(np.linalg.norm(colours - np.quantile(colours, 0.9, axis=0), axis=1) > _INK_CONTRAST))


def _at(picture: NDArray[Any], points: NDArray[np.complex128]) -> _Pixels:
    """The colours at points given as x + iy."""
    height, width, _ = picture.shape
    ys, xs = np.clip(points.imag, 0, height - 1).astype(int), np.clip(points.real, 0, width - 1).astype(int)
    return np.asarray(picture[ys, xs], np.float32)


def _follow(evidence: _Pixels, row: _Row) -> NDArray[np.float64]:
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


def _clutter(evidence: _Pixels, row: _Row) -> _Pixels:
    """The evidence that the table's own marks give: what is there at both ends of the video, away from the slots."""
    clutter: _Pixels = np.maximum(np.minimum(evidence[0], evidence[-1]), 0)
    for x, y in row.slots.astype(int).tolist():
        clutter[_box((x, y), row)] = 0
    return clutter


def _box(place: _Place, row: _Row) -> tuple[slice, slice]:
    left, top = place[0] - row.width // 2, place[1] - row.height // 2
    return slice(max(top, 0), top + row.height), slice(max(left, 0), left + row.width)


def _detect(evidence: _Pixels, row: _Row) -> list[_Place]:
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


def _best_box(evidence: _Pixels, row: _Row, taken: list[_Place]) -> list[_Place]:
    uncovered = evidence.copy()
    for place in taken:
        uncovered[_box(place, row)] = 0
    means = uniform_filter(uncovered, (row.height, row.width), mode="constant")
    y, x = divmod(int(means.argmax()), means.shape[1])
    return [(x, y)] if means[y, x] >= _LEAST_SHOWING else []


def _lifted(tracks: NDArray[np.float64], occupants: NDArray[np.intp], row: _Row) -> NDArray[np.bool_]:
    """Which cups are lifted, shaped (frame, slot). A cup that swings back rises too, but another comes forward."""
    offsets = (np.take_along_axis(tracks, occupants[..., None], axis=1) - row.slots) / (row.width, row.height)
    aside, below = np.abs(offsets[..., 0]), offsets[..., 1]
    is_calm = ((aside < _MOST_ASIDE) & (below < _MOST_BELOW)).all(axis=1, keepdims=True)
    return np.asarray(is_calm & (below < -_LEAST_LIFT), bool)


def _holders(sightings: list[_Sighting], occupants: NDArray[np.intp], query: Query) -> list[int]:
    """The object that hides each target. Several balls are matched to their names by colour."""
    seen: dict[int, tuple[float, ...]] = {}
    for frame, slot, colour in sightings:
        seen.setdefault(int(occupants[frame, slot]), colour)
    if len(seen) < max(len(query.colours), 1):
        raise CannotTellError(f"I never see {'every' if query.colours else 'the'} {query.target}")
    if not query.colours:
        return list(seen)[:1]
    _, matches = linear_sum_assignment(cdist([*map(_on_wheel, query.colours)], [*map(_on_wheel, seen.values())]))
    return [list(seen)[match] for match in matches]


def _on_wheel(rgb: tuple[float, ...]) -> tuple[float, float]:
    """Hue and saturation as a point of a disc. Brightness is left out, since it depends mostly on the light."""
    hue, saturation, _ = rgb_to_hsv(*rgb)
    return saturation * cos(tau * hue), saturation * sin(tau * hue)
