"""The games' part in `harness tournament`: which of them suit, who sits where, and the scripted players' ratings."""

from typing import NamedTuple, cast

from harness.api.records import SampleRecord
from harness.config.node import ConfigNode
from harness.config.run import RunConfig
from harness.run.tournament import EpisodeResult, Referee
from harness.suites.vs.decision import DecisionDetails
from harness.suites.vs.games import other
from harness.suites.vs.match import MODEL, Player
from harness.task.task import Task
from harness.utils.errors import UsageError


class RatedGame(NamedTuple):
    """A zero-sum game in which a model can take either seat."""

    deals_per_match: int
    ratings: tuple[float, float, float]
    """Those of `SCRIPTED_PLAYERS`, from benchmarks/tournament.py. They define the scale, so they must never change."""


SCRIPTED_PLAYERS: dict[str, Player] = {
    "random": "random",
    "noisy oracle": {"type": "oracle", "noise": 0.5},
    "oracle": "oracle",
}
RATED_GAMES = {
    "tic_tac_toe": RatedGame(1, (0, 215, 703)),
    "breakthrough": RatedGame(1, (0, 750, 1332)),
    "kuhn_poker": RatedGame(6, (0, 54, 164)),
}

_REASONS = {
    "atari_pong": "The game itself controls the left paddle, so two models can't play each other.",
    "simple_push": "Its two roles have different goals, and one's gain isn't the other's loss.",
}
_SEAT_DEFAULTS = {"observation": "picture", "chain_of_thought": False, "persona": ""}
"""The prompt settings that each seat can have for itself."""


class GameReferee(Referee):
    """The referee of `game_decision`."""

    default_tasks = tuple(f"vs_{game}_decision" for game in RATED_GAMES)
    reserved_keys = ("environment.seats", "environment.partner", "doc_source.count", "doc_source.both_seats")

    def __init__(self, spec: ConfigNode) -> None:
        if (game := str(spec.get(("doc_source", "game")))) not in RATED_GAMES:
            raise UsageError(_REASONS.get(game, "Only zero-sum games with rated scripted players have a tournament."))
        if spec.get(("doc_source", "rules")):
            raise UsageError("The scripted players are rated under the usual rules. Remove doc_source.rules.")
        self.episodes_per_match = 2 * RATED_GAMES[game].deals_per_match
        self.fixed_points = dict(zip(SCRIPTED_PLAYERS, RATED_GAMES[game].ratings, strict=True))

    def assignments(self, matches: int, own: Task, opponent: str | tuple[RunConfig, Task]) -> dict[str, object]:
        seat = SCRIPTED_PLAYERS[opponent] if isinstance(opponent, str) else _model_seat(*opponent, beside=own)
        return {
            "environment.seats": [MODEL, seat],
            "environment.partner": "unknown",  # A model has one rating, so it gets one prompt against everyone.
            "doc_source.count": matches * self.episodes_per_match,
            "doc_source.both_seats": True,
        }

    def read(self, sample: SampleRecord) -> EpisodeResult:
        details = cast(DecisionDetails, sample["details"])
        (own,) = details["tested"]
        moves = [sum(move[seat] is not None for move in details["moves"]) for seat in (own, other(own))]
        fell_back = [fallback["seat"] for fallback in details["fallbacks"]]
        return EpisodeResult(
            returns=(details["returns"][own], details["returns"][other(own)]),
            moves=(moves[0], moves[1]),
            fallbacks=(fell_back.count(own), fell_back.count(other(own))),
            history=details["moves"],  # A game's matches all have the same deals, in the same order.
        )


def _model_seat(settings: RunConfig, task: Task, beside: Task) -> Player:
    """A seat in which a model is asked just what it would be asked as the model under test."""
    if _table_settings(task) != _table_settings(beside):
        raise UsageError(
            f"{settings.label}: Its prompt or video_args change {task.name} for both players. Two models may differ "
            f"only in generation_kwargs and in these keys of `environment`: {', '.join(_SEAT_DEFAULTS)}."
        )
    environment = task.spec.data["environment"]
    return {
        "model": settings.model,
        "model_args": settings.model_args,
        "gen_kwargs": task.spec.data.get("generation_kwargs", {}),
        **{key: environment.get(key, default) for key, default in _SEAT_DEFAULTS.items()},
    }


def _table_settings(task: Task) -> object:
    return task.spec.at("environment").without(*_SEAT_DEFAULTS).data, task.spec.get(("video",))
