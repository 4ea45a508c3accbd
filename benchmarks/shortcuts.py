"""How well the answer of each rendered shell game task can be guessed without following the swaps.

    python benchmarks/shortcuts.py

Prints a Markdown table. Nothing is rendered: a frame is the list of props that the renderer would be given. The last
three clues apply only to shuffles with feints, a pause or a moved ball.

Each clue's likeliest answer is learned from games of another seed, or of `train` if the task has a `split`. Every frame
index is tried. "Scene" tries each colour, card and camera setting, and the video's length. "Opening" is a frame that
shows the target. A cell is the best of its clues, and is bold if luck explains it with a probability under 1%.
"""

import argparse
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from harness.api.source import Doc
from harness.config.catalog import Catalog
from harness.results.tables import markdown_table
from harness.suites.vet.documents import plan_of
from harness.suites.vet.motion import frame_at, swap_duration, swap_start, total_frames
from harness.suites.vet.plan import QUEEN_OF_HEARTS, Plan, follow
from harness.suites.vet.source import ShellGameSource

FALSE_ALARM = 0.01
"""The most that a fair set's chance of passing its limit can be, for each kind of clue."""

_TARGET_SHOWN_SECONDS = 0.7
_MOVED_BALL_SHOWN = 0.75
"""How far into the step of its move a ball lies in sight at its new slot."""
_ENDED = 0

Numbers = NDArray[np.int64]


class Guess(NamedTuple):
    """The best accuracy among the clues of one kind, and the most that luck explains."""

    accuracy: float
    limit: float

    @property
    def is_shortcut(self) -> bool:
        return self.accuracy > self.limit


def shipped_sets() -> list[tuple[list[str], dict[str, Any]]]:
    """The names of the tasks that share a source, and its parameters."""
    sets: dict[str, tuple[list[str], dict[str, Any]]] = {}
    for name, spec in sorted(Catalog.load().tasks.items()):
        parameters = dict(spec.data.get("doc_source", {}))
        if parameters.pop("type", None) == "shell_game":
            parameters.pop("object_file", None)  # The objects are identical, so their shape is no clue.
            sets.setdefault(repr(sorted(parameters.items())), ([], parameters))[0].append(name)
    return list(sets.values())


def documents(parameters: Mapping[str, Any], count: int) -> list[Doc]:
    source = ShellGameSource(Path(), **{**parameters, "count": count})
    return [source.doc(index) for index in range(count)]


def training_documents(parameters: Mapping[str, Any], count: int) -> list[Doc]:
    """What a model could have learnt from: another seed, and never a test's own series of swaps."""
    split = {"split": "train"} if "split" in parameters else {}
    return documents({**parameters, **split, "seed": parameters.get("seed", 0) + 1}, count)


def best_guesses(studied: Sequence[Doc], tested: Sequence[Doc]) -> dict[str, Guess]:
    """For each clue, learn the likeliest answer for each of its values from `studied`, and score that on `tested`."""
    docs = [*studied, *tested]
    answers = np.array([ord(doc["answer"]) - ord("A") for doc in docs])
    guesses = {}
    for kind, clues in _clues([plan_of(doc) for doc in docs]).items():
        accuracy = max(_accuracy(clue, answers, len(studied)) for clue in clues.T)
        limit = binom.isf(FALSE_ALARM / clues.shape[1], len(tested), chance_of(docs[0])) / len(tested)
        guesses[kind] = Guess(accuracy, float(limit))
    return guesses


def chance_of(doc: Doc) -> float:
    return 1 / len(next(doc[key] for key in ("options", "arrangements", "places", "counts") if key in doc))


class FrameNumbers:
    """A video as one number for each frame. Equal frames get equal numbers.

    Working out every frame of every plan would take minutes. A stretch from one step to the next is worked out once
    for each step, timing and placing of all that differs between objects, whether or not that can be seen.
    """

    def __init__(self) -> None:
        self.numbers: dict[Hashable, int] = {None: _ENDED}
        self._stretches: dict[Hashable, list[int]] = {}

    def __call__(self, plan: Plan) -> list[int]:
        starts = [0.0, *(swap_start(plan, step) for step in range(len(plan.steps) + 1))]
        cuts = [*(ceil(round(start * plan.fps / 1000, 4)) for start in starts), total_frames(plan)]
        table = plan.game, plan.speed, plan.fps, plan.ball_colours
        targets, marks = plan.targets, [_mark(plan, start) for start in range(plan.objects)]
        video = []
        for start, (first, stop), step in zip(starts, pairwise(cuts), ("opening", *plan.steps, "ending"), strict=True):
            key = table, targets, tuple(marks), step, round(first * 1000 / plan.fps - start, 4), stop - first
            if key not in self._stretches:
                frames = (frame_at(plan, index * 1000 / plan.fps) for index in range(first, stop))
                self._stretches[key] = [self.numbers.setdefault(frame, len(self.numbers)) for frame in frames]
            video += self._stretches[key]
            if not isinstance(step, str) and step.kind != "feint":
                targets = tuple(follow(slot, step.pairs) for slot in targets)
                if step.kind == "swap":
                    marks = [marks[follow(slot, step.pairs)] for slot in range(plan.objects)]
        return video


def _mark(plan: Plan, start: int) -> str:
    return (plan.faces or plan.cup_colours or ("",) * plan.objects)[start]


def _clues(plans: Sequence[Plan]) -> dict[str, Numbers]:
    """For each kind, a row for each plan and a column for each clue."""
    numbers = FrameNumbers()
    # With all their faces nearly every opening would be new, and nothing could be learnt. They count under `scene`.
    videos = [numbers(replace(plan, faces=tuple(f * (f == QUEEN_OF_HEARTS) for f in plan.faces))) for plan in plans]
    frames = np.full((len(plans), max(map(len, videos))), _ENDED)
    for row, video in zip(frames, videos, strict=True):
        row[: len(video)] = video
    opening = frames[:, [round(_TARGET_SHOWN_SECONDS * plans[0].fps)]]
    clues = {
        "constant": np.zeros((len(plans), 1), np.int64),
        "start": _numbered([(plan.targets,) for plan in plans]),
        "scene": _numbered([_scene(plan) for plan in plans]),
        "one frame": frames,
        "opening and one frame": opening * len(numbers.numbers) + frames,
    }
    if any(step.kind != "swap" for step in plans[0].steps):
        clues["read as plain"] = _numbered([(_end_if_plain(plan),) for plan in plans])
    if plans[0].steps_before("ball_move") is not None:
        moves = np.array([[video[_frame_of_move(plan)]] for plan, video in zip(plans, videos, strict=True)])
        clues["move and one frame"] = moves * len(numbers.numbers) + frames
        clues["from the move on"] = _numbered([(_ends_of_the_move(plan),) for plan in plans])
    return clues


def _end_if_plain(plan: Plan) -> tuple[int, ...]:
    """Where the targets' first objects end, to someone who takes each feint for a swap and misses the rest."""
    swaps = [pair for step in plan.steps if step.kind != "ball_move" for pair in step.pairs]
    return tuple(follow(start, swaps) for start in plan.targets)


def _frame_of_move(plan: Plan) -> int:
    start = swap_start(plan, plan.steps_before("ball_move") or 0)
    return round((start + _MOVED_BALL_SHOWN * swap_duration(plan)) * plan.fps / 1000)


def _ends_of_the_move(plan: Plan) -> tuple[int, ...]:
    """Where the two cups of the ball's move end, to someone who follows the swaps only from there."""
    move, *later = plan.steps[plan.steps_before("ball_move") :]
    swaps = [pair for step in later if step.kind == "swap" for pair in step.pairs]
    return tuple(follow(slot, swaps) for slot in move.pairs[0])


def _scene(plan: Plan) -> tuple[Hashable, ...]:
    marks = (_mark(plan, start) for start in (plan.start, *range(plan.objects)))
    return total_frames(plan), *marks, *(plan.look or ()), *(plan.view or ())


def _numbered(rows: Sequence[Sequence[Hashable]]) -> Numbers:
    numbers: dict[Hashable, int] = {}
    return np.array([[numbers.setdefault(value, len(numbers)) for value in row] for row in rows])


def _accuracy(clue: Numbers, answers: Numbers, studied: int) -> float:
    _, values = np.unique(clue, return_inverse=True)
    counts = np.zeros((values.max() + 1, answers.max() + 1), np.int64)
    np.add.at(counts, (values[:studied], answers[:studied]), 1)
    return float(np.mean(counts.argmax(axis=1)[values[studied:]] == answers[studied:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--plans", type=int, default=3600, help="to learn from, and as many again to score")
    parser.add_argument("--prefix", default="", help="only the tasks whose names start with this")
    arguments = parser.parse_args()
    rows: list[dict[str, str]] = []
    for names, parameters in shipped_sets():
        if name := next((name for name in names if name.startswith(arguments.prefix)), None):
            tested = documents(parameters, arguments.plans)
            guesses = best_guesses(training_documents(parameters, arguments.plans), tested)
            cells = {
                kind: ("**{:.1%}**" if guess.is_shortcut else "{:.1%}").format(guess.accuracy)
                for kind, guess in guesses.items()
            }
            rows.append({"task": f"`{name}`", "chance": f"{chance_of(tested[0]):.1%}", **cells})
    columns = list(dict.fromkeys(column for row in rows for column in row))
    print(markdown_table(columns, [[row.get(column, "") for column in columns] for row in rows], left_aligned=1))


if __name__ == "__main__":
    main()
