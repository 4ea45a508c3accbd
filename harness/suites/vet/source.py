"""`doc_source: {type: shell_game}`: seeded games of cups or cards, rendered when they are first needed."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice
from math import floor, perm
from pathlib import Path
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any, Literal

from harness.api.source import Doc, RendererVersion, Source
from harness.media.sampling import Sampling
from harness.models.tokens import PlannedVideo, Size
from harness.suites.vet.documents import doc_of, game_entry, plan_of, question_entry
from harness.suites.vet.formats import GameEntry, QuestionEntry
from harness.suites.vet.generation import (
    generate_plans,
    plans_by_length,
    with_distinct_cups,
    with_scenes,
    with_speeds,
    with_varied_scenes,
)
from harness.suites.vet.gltf import read_cup_model
from harness.suites.vet.motion import animation_of, longest_safe_gap
from harness.suites.vet.plan import FPS, MOST_ROUTES, RESOLUTION, Plan, Split, can_split, routes_in, shuffle_of
from harness.suites.vet.scene import CLEAR, GameKind
from harness.suites.vet.steps import (
    LEAST_SIMULTANEOUS_OBJECTS,
    LEAST_SIMULTANEOUS_SWAPS,
    with_feints,
    with_moved_ball,
    with_pause,
    with_simultaneous_swaps,
)
from harness.utils.errors import UsageError
from harness.utils.files import written_path
from harness.utils.hashing import digest

if TYPE_CHECKING:
    from harness.renderers.shell_game.renderer import ShellGameRenderer

logger = logging.getLogger(__name__)

About = Literal["end", "middle", "swap_count"]


class ShellGameSource(Source):
    """The source of generated shell games. `schemas/shell_game.schema.json` describes its settings."""

    schema = "shell_game"
    is_seeded = True
    generates_media = True
    path_key = "object_file"

    def __init__(
        self,
        folder: Path,
        game: GameKind,
        count: int = 50,
        seed: int = 0,
        objects: int = 3,
        swaps: int | Sequence[int] = 5,
        balls: int = 1,
        cups: str = "opaque",
        varied: bool = False,
        speed: float | Sequence[float] = 1.0,
        fps: int = FPS,
        resolution: Sequence[int] = RESOLUTION,
        quality: str = "fast",
        split: Split | None = None,
        occluder: bool = False,
        moving_camera: bool = False,
        object_file: str | None = None,
        simultaneous: bool = False,
        feints: int = 0,
        moved_ball: bool = False,
        about: About = "end",
        scene: int | Sequence[int] = 0,
    ) -> None:
        width, height = resolution
        _check_together(objects, balls, width, height)
        self.disjoint_split = split
        self._game = game
        self._count = count
        self._quality = quality
        self._varied = varied
        clear = (CLEAR,) * objects if cups == "transparent" else ()
        lengths = sorted([swaps] if isinstance(swaps, int) else swaps)
        self._swap_counts = lengths if about == "swap_count" else []
        after_pause = lengths[0] // 2 if about == "middle" else 0
        lengths = _lengths_in(split, objects, lengths) if split else [length - after_pause for length in lengths]
        _check_steps(objects, balls, lengths, simultaneous, moved_ball, about)
        if self._swap_counts:
            plans = plans_by_length(game, objects, lengths, seed)
        else:
            plans = generate_plans(game, objects, lengths, seed, balls, split)
        if simultaneous:
            plans = with_simultaneous_swaps(plans, seed)
        if moved_ball:
            plans = with_moved_ball(plans, seed)
        if about == "middle":
            plans = with_pause(plans, seed, after_pause, simultaneous)
        if feints or self._swap_counts:
            plans = with_feints(plans, seed, feints, simultaneous, filled_to=max(self._swap_counts, default=0))
        plans = with_speeds(plans, seed, sorted(speed) if isinstance(speed, Sequence) else [speed])
        plans = with_scenes(plans, seed, sorted(scene) if isinstance(scene, Sequence) else [scene])
        plans = (replace(plan, fps=fps, resolution=(width, height), cup_colours=clear) for plan in plans)
        model = read_cup_model(written_path(folder, object_file)) if object_file else None
        plans = (replace(plan, occluder=occluder, moving_camera=moving_camera, cup_model=model) for plan in plans)
        if cups == "distinct":
            plans = with_distinct_cups(plans, seed)
        self._series = with_varied_scenes(plans, seed) if varied else plans

    def __len__(self) -> int:
        return self._count

    def doc(self, index: int) -> Doc:
        return doc_of(self._plans[index], index, self._swap_counts)

    def problem_identity(self, doc: Doc) -> Doc:
        return {"shuffle": shuffle_of(plan_of(doc))}

    def locate(self, doc: Doc, value: Any) -> Path:
        if value != doc["video"]:
            raise UsageError(f"A shell game has no medium {value!r}, only its video. Use `doc_to_video: video`.")
        return self._renderer.video(animation_of(plan_of(doc)))

    def planned_video(self, doc: Doc, sampling: Sampling) -> PlannedVideo | None:
        """What a dry run needs to know of a video that isn't rendered yet."""
        animation = animation_of(plan := plan_of(doc))
        if self._renderer.is_cached(animation):
            return None
        clock, duration = [index / plan.fps for index in range(len(animation.frames))], len(animation.frames) / plan.fps
        indices, times = sampling.sample(clock, duration)
        size = Size(*plan.resolution)
        return PlannedVideo(
            path=Path(doc["video"]),
            sha256=(name := digest(repr(plan))),
            indices=sampling.order(indices, name),
            times=times,
            duration=duration,
            fps=sampling.rate(clock),
            scaled_to=sampling.scaled_size(size.width, size.height, len(indices)),
            decoder=sampling.decoder,
            size=size,
        )

    def check_renderer(self, docs: Sequence[Doc]) -> None:
        for plan in map(plan_of, docs):
            if (gap := longest_safe_gap(plan)) and 1 / plan.fps >= gap:
                logger.warning(
                    "At %d fps these videos have too few frames to be sure of following the swaps, which needs %d. "
                    "Lower doc_source.speed, or raise doc_source.fps (up to 60).",
                    plan.fps,
                    floor(1 / gap) + 1,
                )
                break
        self._renderer.check(animation_of(plan_of(doc)) for doc in docs)

    def renderer_version(self) -> RendererVersion:
        from harness.renderers.shell_game import VERSION

        return RendererVersion(current=VERSION, first=3)

    def media_names(self, doc: Doc) -> Sequence[str]:
        return [doc["video"]]

    def metadata_files(
        self, docs: Sequence[Doc], questions: Sequence[str | None]
    ) -> Mapping[str, Sequence[Doc | GameEntry | QuestionEntry]]:
        """VET-Bench's metadata can only describe one swap after another, so other games get their whole documents."""
        is_plain = not any("steps" in doc for doc in docs)
        return {
            **({f"{self._game}.json": [game_entry(doc) for doc in docs]} if is_plain else {"games.json": list(docs)}),
            "QA.json": [question_entry(doc, question) for doc, question in zip(docs, questions, strict=True)],
        }

    @cached_property
    def _plans(self) -> list[Plan]:
        return list(islice(self._series, self._count))

    @property
    def _renderer(self) -> "ShellGameRenderer":
        return _shared_renderer(self._quality, keep_parts=not self._varied)


@cache
def _shared_renderer(quality: str, keep_parts: bool) -> "ShellGameRenderer":
    """A renderer holds one scene in memory, so a run of many tasks holds no more than a run of one."""
    from harness.renderers.shell_game.renderer import ShellGameRenderer

    return ShellGameRenderer(quality, keep_parts)


def _lengths_in(split: Split, objects: int, lengths: Sequence[int]) -> list[int]:
    """Those numbers of swaps that have routes to spare for `split`."""
    if not can_split(objects, max(lengths)):
        raise UsageError(
            f"doc_source.split: {objects} objects and {max(lengths)} swaps make over {MOST_ROUTES:,} series of swaps, "
            "too many to split. Remove this key, and keep sets apart by `seed`."
        )
    if not (kept := [length for length in lengths if routes_in(split, objects, length)]):
        raise UsageError(
            f"doc_source.split: {objects} objects and {max(lengths)} swaps make too few series of swaps to spare any "
            f"for `{split}`. Raise `swaps`, or remove this key."
        )
    return kept


def _check_steps(
    objects: int, balls: int, lengths: Sequence[int], simultaneous: bool, moved_ball: bool, about: About
) -> None:
    """Check what the harder shuffles need. `lengths` are the numbers of swaps before the moment that is asked about."""
    if moved_ball and balls == objects:
        raise UsageError("doc_source.moved_ball: The ball needs an empty cup. Raise `objects` or lower `balls`.")
    if about == "middle" and len(lengths) > 1:
        raise UsageError("doc_source.swaps: `about: middle` needs one number of swaps, not a list.")
    if about == "swap_count" and len(lengths) < 2:
        raise UsageError("doc_source.swaps: `about: swap_count` needs a list to choose from, such as [2, 3, 4, 5].")
    if simultaneous and objects < LEAST_SIMULTANEOUS_OBJECTS:
        raise UsageError(
            f"doc_source.objects: `simultaneous` needs at least {LEAST_SIMULTANEOUS_OBJECTS}. With 4, the start and "
            "the video's length would rule out half of the answers."
        )
    if simultaneous and min(lengths) < LEAST_SIMULTANEOUS_SWAPS:
        raise UsageError(
            f"doc_source.swaps: `simultaneous` needs at least {LEAST_SIMULTANEOUS_SWAPS} swaps before the moment that "
            "is asked about, or some answers couldn't occur."
        )


def _check_together(objects: int, balls: int, width: int, height: int) -> None:
    """Check the limits that involve several settings, which a schema can't state."""
    if balls > objects:
        raise UsageError(f"doc_source: {balls} balls need a cup each. Lower `balls` or raise `objects`.")
    if (options := perm(objects, balls)) > len(ascii_uppercase):
        raise UsageError(
            f"doc_source: {balls} balls under {objects} cups can end in {options} ways, and a question can list only "
            f"{len(ascii_uppercase)}. Lower `balls` or `objects`."
        )
    if not height <= width <= 2 * height:
        raise UsageError(
            f"doc_source.resolution: [{width}, {height}] doesn't suit a row of objects. Give the width first, and make "
            "it once to twice the height."
        )
