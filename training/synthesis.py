"""Making a recipe's samples from shell games. The prompts and the videos are those of the tasks themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path
from random import Random
from string import ascii_uppercase

from tqdm import tqdm

from harness.api.messages import Message, Text
from harness.config.fields import Fields
from harness.config.templates import TemplateError, fill
from harness.media.sampling import VideoSettings
from harness.suites.vet.demonstration import STEP
from harness.suites.vet.plan import shuffle_of
from harness.task.dry_run import without_media
from harness.training.chats import TrainingSample, loss_start, read_samples
from harness.training.demonstrations import read_demonstrations
from harness.training.games import Dealer, DealtGame
from harness.training.recipe import Recipe
from harness.training.tracks import Arcs, Tracer, track_text, true_trajectory
from harness.utils.hashing import derive_seed


@dataclass(frozen=True)
class TrainingData:
    """The samples to train on, and those for the held-out check."""

    training: Sequence[TrainingSample]
    held_out: Sequence[TrainingSample]
    demonstrations: Sequence[TrainingSample]
    """These are trained too, but stay in their own folders, and out of train.jsonl."""

    @property
    def mixed(self) -> list[TrainingSample]:
        return [*self.training, *self.demonstrations]


def prepare_data(recipe: Recipe, video_defaults: VideoSettings | None = None) -> TrainingData:
    """Synthesise a recipe's samples, or read its `data`. `video_defaults` are the base model's, as in evaluation."""
    own = read_samples(Path(recipe.data), recipe, video_defaults) if recipe.data else None
    demonstrations = read_demonstrations(recipe, video_defaults)
    dealer = Dealer(recipe, video_defaults)
    tracer: Tracer = Arcs(recipe, dealer.evaluated).trajectory if recipe.arcs else true_trajectory
    # These come first, so that they stay the same however many there are to train on.
    held_out = dealer.deal("the held-out check", _in_proportion(recipe.held_out, recipe.samples))
    games = [] if own else dealer.deal("training", recipe.samples, {shuffle_of(game.plan) for game in held_out})
    Random(derive_seed(recipe.seed, "rows")).shuffle(games)
    as_evaluated = replace(recipe, text_share=None, max_clock_start=None, track_points=None)
    return TrainingData(
        own or _samples(games, recipe, tracer, "training"),
        _samples(held_out, as_evaluated, tracer, "held-out"),
        demonstrations,
    )


def _in_proportion(total: int, weights: Mapping[str, int]) -> dict[str, int]:
    """Split `total` into whole numbers in proportion to `weights`."""
    edges = [total * running // sum(weights.values()) for running in accumulate(weights.values(), initial=0)]
    return {name: end - start for name, (start, end) in zip(weights, pairwise(edges), strict=True)}


def _samples(games: Sequence[DealtGame], recipe: Recipe, tracer: Tracer, kind: str) -> list[TrainingSample]:
    rng = Random(derive_seed(recipe.seed, kind, "tracks"))
    samples = []
    for number, game in enumerate(games, 1):
        plan, start = game.plan, _clock_start(recipe, rng)
        last = recipe.track_points[(number - 1) % len(recipe.track_points)] if recipe.track_points else None
        trajectory = tracer(plan, rng)
        if recipe.round_to:
            trajectory = (trajectory / recipe.round_to).round() * recipe.round_to
        replies = _replies(game, recipe, track_text(plan, trajectory, recipe.jitter, rng, start, last))
        reply = replies[plan.answer]
        if loss_start(reply, recipe.loss_after) is None:
            hint = " It makes only the held-out samples: give --held_out 0." if recipe.data else ""
            raise recipe.error("reply", f"It has no text to train, with loss_after as {recipe.loss_after!r}.{hint}")
        wrong_replies = tuple(text for text in replies if text != reply)
        samples.append(TrainingSample((), reply, f"{kind} sample {number}", wrong_replies, start))
    prompts = _prompts(games, recipe, kind)  # Last, so that a mistake in the reply shows before any rendering.
    return [replace(sample, prompt=prompt) for sample, prompt in zip(samples, prompts, strict=True)]


def _clock_start(recipe: Recipe, rng: Random) -> float:
    """Evaluation starts at zero, so a quarter of the samples do too."""
    if not recipe.max_clock_start or rng.random() < 0.25:
        return 0
    return STEP * rng.randint(1, int(recipe.max_clock_start / STEP))


def _replies(game: DealtGame, recipe: Recipe, track: str) -> list[str]:
    """One reply for each option, written as if that option were the right one."""
    fields = Fields(game.task.config)
    options = fields.choices(game.doc) if "options" in game.doc else []
    if len(options) != game.plan.objects or fields.target_indices(game.doc, options) != [game.plan.answer]:
        raise recipe.error("samples", f"{game.task.name} doesn't ask where one object ends. Name a task that does.")
    try:
        return [
            fill(recipe.reply, {"track": track, "letter": letter, "option": option})
            for letter, option in zip(ascii_uppercase, options, strict=False)
        ]
    except TemplateError as error:
        raise recipe.error("reply", str(error)) from error


def _prompts(games: Sequence[DealtGame], recipe: Recipe, kind: str) -> list[tuple[Message, ...]]:
    """Each game's prompt. The first `text_share` of them have no video."""
    first_video = round(len(games) * (recipe.text_share or 0)) if recipe.video else len(games)
    # The renderer holds one scene at a time.
    by_scene = sorted(range(len(games)), key=lambda index: repr(games[index].plan.appearance))
    progress = tqdm(by_scene, f"Rendering {kind} videos", disable=first_video == len(games))
    prompts = {index: _prompt(games[index], with_video=index >= first_video) for index in progress}
    return [prompts[index] for index in range(len(games))]


def _prompt(game: DealtGame, with_video: bool) -> tuple[Message, ...]:
    """The messages that `harness run` would send, or only their text."""
    environment = game.task.new_environment(game.task.context if with_video else without_media(game.task.context))
    environment.reset(game.doc, seed=0)
    return tuple(
        replace(message, parts=tuple(part for part in message.parts if with_video or isinstance(part, Text)))
        for message in environment.turns()[0].messages
    )
