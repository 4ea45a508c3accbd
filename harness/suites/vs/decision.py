"""The decision-making track. Each episode is a whole game, and each move is a fresh request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from statistics import fmean
from typing import ClassVar, Literal, NotRequired, TypedDict, Unpack, cast

from harness.api.environment import EnvContext, Environment, Outcome, Score, Turn, Verdict
from harness.api.messages import Message, Reply, Text
from harness.api.model import HUMAN
from harness.api.source import Doc
from harness.scoring.actions import ParsedAction, read_action, write_action
from harness.suites.vs.games import SEATS, other
from harness.suites.vs.match import (
    MODEL,
    Match,
    Move,
    Player,
    describe,
    new_game,
    player_settings,
    policy,
    sample_action,
    saved_move,
    seat_policies,
    spec_of,
)
from harness.suites.vs.prompts import GamePromptBuilder, PromptSettings
from harness.suites.vs.sources import EpisodeDoc
from harness.utils.errors import UsageError, unknown_name

_MODEL_KEYS = ("model", "model_args", "gen_kwargs")
_LONGEST_QUOTED_ACTION = 60
_LONGEST_QUOTED_REPLY = 1000
_BASELINES = ("random", "oracle", "naive")

AnchorSource = Literal["paper", "measured", "exact"]
Partner = Literal["copy", "model", "person", "program", "unknown"]
"""What a seat is told of the other player."""


class Anchor(TypedDict):
    """The values of one measure that are normalised to 0 and to 1, and its weight if there are several."""

    random: float
    oracle: float
    weight: NotRequired[float]


class Anchors(TypedDict):
    """`environment.anchors`: the anchors of each measure, and the players and rules that they hold for."""

    source: AnchorSource
    seats: Sequence[Player]
    both_seats: NotRequired[bool]
    either_seat: NotRequired[bool]
    rules: NotRequired[Mapping[str, object]]
    measures: Mapping[str, Anchor]


class AnchorStatus(TypedDict):
    """Where the anchors come from, and whether they hold for the game as it was played."""

    source: AnchorSource
    hold: bool


class Fallback(TypedDict):
    """An action that was played for a model, because it named no legal one."""

    step: int
    seat: int
    action: str


class DecisionDetails(TypedDict):
    """The `Outcome.details` of a game. `players` and `returns` have an entry for each seat."""

    players: list[str]
    tested: list[int]
    """The seats that the score is of."""
    returns: list[float]
    measures: dict[str, float]
    luck: float
    """The control variate, which was subtracted from the return before normalising."""
    moves: list[Move]
    rewards: NotRequired[list[list[float]]]
    """For each step, what each seat gained. Samples from earlier releases lack it."""
    fallbacks: list[Fallback]
    anchors: AnchorStatus


@dataclass(frozen=True)
class _ModelSeat:
    prompts: GamePromptBuilder
    other_model: str | None
    """None for the model under test."""


class DecisionEnvironment(Environment):
    """Decision-making: play a game against, or with, a scripted player or another model."""

    schema = "game_decision"
    metrics = ("normalized_return", "return")
    dry_run_documents = 2
    baseline_settings: ClassVar = {"pictures": "if_needed"}
    self_play_seats = tuple(map(str, SEATS))
    self_play_settings: ClassVar = {"seats": [MODEL, MODEL]}

    def __init__(
        self,
        context: EnvContext,
        *,
        seats: Sequence[Player],
        anchors: Anchors,
        retries: int = 1,
        fallback: Literal["random", "first"] = "random",
        partner: Partner | None = None,
        **prompt_settings: Unpack[PromptSettings],
    ) -> None:
        for name, anchor in anchors["measures"].items():
            if anchor["oracle"] <= anchor["random"]:
                raise UsageError(f"environment.anchors.measures.{name}: `oracle` must be above `random`.")
        self._context = context
        self._players = [player_settings(player) for player in seats]
        self._anchors = anchors
        self._retries = retries
        self._fallback = fallback
        self._partner = partner
        self._prompts = GamePromptBuilder(**prompt_settings)
        self.other_models = {
            self._other_model_name(index): {key: player[key] for key in _MODEL_KEYS if key in player}
            for index, player in enumerate(self._players)
            if "model" in player
        }

    def reset(self, doc: Doc, seed: int) -> None:
        if "swapped" not in doc:
            raise UsageError("environment: This one plays whole games. Set doc_source.type to game_episodes.")
        self._doc = cast(EpisodeDoc, doc)
        self._order = SEATS[::-1] if self._doc["swapped"] else SEATS
        """For each seat, the index of its player in `seats`."""
        players = [self._players[index] for index in self._order]
        self._match = Match(new_game(doc), seat_policies(spec_of(doc), players, "environment.seats"), seed)
        self._model_seats = {
            seat: self._model_seat(index) for seat, index in enumerate(self._order) if players[seat]["type"] == MODEL
        }
        own = [seat for seat, model_seat in self._model_seats.items() if model_seat.other_model is None]
        self._tested = own or [self._order.index(0)]
        self._fallbacks: list[Fallback] = []
        self._start_step()

    def turns(self) -> Sequence[Turn]:
        return list(self._pending.values())

    def step(self, replies: Sequence[Reply]) -> Sequence[Verdict]:
        verdicts = []
        for (seat, turn), reply in zip(list(self._pending.items()), replies, strict=True):
            parsed = read_action(reply, turn.actions, self._match.game.spellings)
            verdicts.append(parsed.verdict)
            if parsed.verdict != "ok" and turn.retry < self._retries:
                self._pending[seat] = self._ask_again(seat, turn, reply, parsed)
            else:
                del self._pending[seat]
                action = parsed.action if parsed.verdict == "ok" else None
                self._chosen[seat] = action or self._fall_back(seat, turn)
        if not self._pending:
            self._match.step(self._chosen)
            self._start_step()
        return verdicts

    def outcome(self) -> Outcome:
        game = self._match.game
        measures, by_seat = dict(game.measures(self._tested)), self._match.control_variate()
        control_variate = fmean(by_seat[seat] for seat in self._tested)
        metrics = {"normalized_return": self._normalised(measures, control_variate), "return": measures["return"]}
        seat_metrics = {
            str(seat): {"normalized_return": self._normalised(game.measures([seat]), by_seat[seat]), "return": points}
            for seat, points in enumerate(game.returns())
        }
        hold = anchors_hold(self._anchors, self._players, self._doc)
        return Outcome(
            scores=[Score(metrics=metrics, scales={"normalized_return": "normalized", "return": "raw"})],
            seat_metrics=seat_metrics,
            chance=0.0,
            details=DecisionDetails(
                players=[self._player_name(index) for index in self._order],
                tested=self._tested,
                returns=list(game.returns()),
                measures=measures,
                luck=control_variate,
                moves=list(map(saved_move, self._match.moves)),
                rewards=self._match.rewards,
                fallbacks=self._fallbacks,
                anchors={"source": self._anchors["source"], "hold": hold},
            ),
        )

    def model_seats(self) -> dict[str, str | None]:
        """The `Turn.guest` of each seat that isn't scripted, by its `Turn.seat`."""
        return {str(seat): model_seat.other_model for seat, model_seat in self._model_seats.items()}

    def waiting_turn(self, seat: int) -> Turn:
        """The rules and the position as a seat sees them, with no question. It is for a person who waits."""
        game, prompts = self._match.game, self._model_seats[seat].prompts
        prompts = replace(prompts, templates={**prompts.templates, "waiting": "{{ rules }}\n\n{{ observation }}"})
        view, frames = game.view(seat), game.frames(seat)
        messages = prompts.messages(self._context, self._doc, "waiting", seat, view, frames, actions=())
        return Turn(messages=messages, seat=str(seat))

    def oracle_reply(self, turn: Turn) -> str:
        seat = int(turn.seat)
        oracle, rng = policy(spec_of(self._doc), "oracle", "--model"), self._match.rng(seat)
        return write_action(sample_action(oracle(self._match.game.view(seat), turn.actions, rng), rng))

    def random_reply(self, turn: Turn, rng: Random) -> str:
        return write_action(rng.choice(turn.actions))

    def _normalised(self, measures: Mapping[str, float], control_variate: float) -> float:
        return normalise({**measures, "return": measures["return"] - control_variate}, self._anchors["measures"])

    def _model_seat(self, index: int) -> _ModelSeat:
        player = self._players[index]
        own_settings = {key: value for key, value in player.items() if key not in ("type", *_MODEL_KEYS)}
        if "model" not in player:
            return _ModelSeat(replace(self._prompts, **own_settings), None)
        return _ModelSeat(replace(self._prompts, pictures=True, **own_settings), self._other_model_name(index))

    def _other_model_name(self, index: int) -> str:
        model = self._players[index]["model"]
        has_both_seats = all(player.get("model") == model for player in self._players)
        return f"{model} {index}" if has_both_seats else str(model)

    def _player_name(self, index: int) -> str:
        player = self._players[index]
        return (self._model_seat(index).other_model or MODEL) if player["type"] == MODEL else describe(player)

    def _start_step(self) -> None:
        self._match.play_on()
        self._chosen: dict[int, str] = {}
        self._pending = {seat: self._ask(seat) for seat in self._match.open_seats()}

    def _ask(self, seat: int) -> Turn:
        game, model_seat = self._match.game, self._model_seats[seat]
        actions, step = tuple(game.legal_actions(seat)), len(self._match.moves)
        messages = model_seat.prompts.messages(
            self._context,
            self._doc,
            "decision",
            seat,
            game.view(seat),
            game.frames(seat),
            actions=actions,
            partner=self._partner or partner_of(*(self._players[self._order[one]] for one in (seat, other(seat)))),
            own_actions=[move[seat] for move in self._match.moves if seat in move],
            worth=_worth(self._anchors["measures"]),
        )
        return Turn(messages=messages, seat=str(seat), step=step, actions=actions, guest=model_seat.other_model)

    def _ask_again(self, seat: int, turn: Turn, reply: Reply, parsed: ParsedAction) -> Turn:
        written = (parsed.action or "")[:_LONGEST_QUOTED_ACTION]
        feedback = self._model_seats[seat].prompts.render(
            self._context, self._doc, "retry", fault=parsed.verdict, written=written, actions=turn.actions
        )
        said = reply.answer.strip()[-_LONGEST_QUOTED_REPLY:]
        if said or self._prompts.prompt_version == 1:
            messages = (
                *turn.messages,
                Message("assistant", (Text(said or "..."),)),
                Message("user", (Text(feedback),)),
            )
        else:  # Providers refuse an empty message, and the model's turn must hold no words of ours.
            *earlier, question = turn.messages
            messages = (*earlier, Message("user", (*question.parts, Text(f"\n\n{feedback}"))))
        return replace(turn, messages=messages, retry=turn.retry + 1)

    def _fall_back(self, seat: int, turn: Turn) -> str:
        action = turn.actions[0] if self._fallback == "first" else self._match.rng(seat).choice(turn.actions)
        self._fallbacks.append({"step": turn.step, "seat": seat, "action": action})
        return action


def partner_of(own: Mapping[str, object], partner: Mapping[str, object]) -> Partner:
    """What is sure to be true of the other player, given the settings of both. `--model` may name anyone."""
    if partner["type"] != MODEL or partner.get("model") in _BASELINES:
        return "program"
    if partner.get("model") == HUMAN:
        return "person"
    if all(own.get(key) == partner.get(key) for key in ("model", "model_args")):
        return "copy"
    return "model" if "model" in partner else "unknown"


def normalise(measures: Mapping[str, float], anchors: Mapping[str, Anchor]) -> float:
    """The weighted mean of `(measure - random) / (oracle - random)`. It is never clipped."""
    weights = {name: anchor.get("weight", 1) for name, anchor in anchors.items()}
    total = 0.0
    for name, anchor in anchors.items():
        if name not in measures:
            raise UsageError(f"environment.anchors.measures: {unknown_name('measure', name, measures)}")
        total += weights[name] * (measures[name] - anchor["random"]) / (anchor["oracle"] - anchor["random"])
    return total / sum(weights.values())


def _worth(anchors: Mapping[str, Anchor]) -> dict[str, float]:
    """What one unit of each measure adds to the normalised return."""
    zeros = dict.fromkeys(anchors, 0.0)
    return {name: normalise(zeros | {name: 1}, anchors) - normalise(zeros, anchors) for name in anchors}


def anchors_hold(anchors: Anchors, players: Sequence[Player], doc: EpisodeDoc) -> bool:
    """Whether a game has the rules, players and seats that the anchors are for. Prompt settings don't matter."""
    played = _seatings(players, doc["both_seats"])
    if anchors.get("either_seat"):
        seats_match = played <= _seatings(anchors["seats"], both_seats=True)
    else:
        seats_match = played == _seatings(anchors["seats"], anchors.get("both_seats", False))
    return seats_match and anchors.get("rules", {}) == doc["rules"]


def _seatings(players: Sequence[Player], both_seats: bool) -> set[tuple[str, ...]]:
    """The players' names, in each order in which they sit."""
    names = tuple(
        str(player.get("model", MODEL)) if player["type"] == MODEL else describe(player)
        for player in map(player_settings, players)
    )
    return {names, names[::-1]} if both_seats else {names}
