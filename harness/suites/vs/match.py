"""A match: the game that a document describes, with a player in each seat."""

from collections.abc import Mapping, Sequence
from functools import partial
from random import Random
from typing import Any, TypedDict

from harness.api.registry import GAMES
from harness.api.source import Doc
from harness.config.node import ConfigNode, Place
from harness.config.schema import check_parameters
from harness.suites.vs.games import SEATS, ActionProbs, Game, GameSpec, Policy, View, uniform
from harness.utils.errors import UsageError, unknown_name
from harness.utils.hashing import derive_seed

MODEL = "model"
BUILT_IN = "builtin"

Player = str | Mapping[str, Any]
"""A seat as a task file gives it: a type, or a mapping with `type` and that type's own parameters."""

Move = Sequence[str | None]
"""One saved step of a game: each seat's action, or None if the seat didn't act."""


class GameDoc(TypedDict):
    """The keys of a document that say which game it is about."""

    game: str
    rules: dict[str, object]
    """The keyword arguments of the game's class."""


class Match:
    """A game in progress, in which the scripted players move by themselves."""

    def __init__(self, game: Game[Any], policies: Sequence[Policy[Any] | None], seed: int) -> None:
        """`policies` has None for a seat that isn't scripted. `seed` drives the players: the game has its own."""
        self.game = game
        self.moves: list[dict[int, str]] = []
        self.rewards: list[list[float]] = []
        """For each step, what each seat gained. A seat's rewards sum to its return."""
        self._totals: Sequence[float] = [0] * len(SEATS)
        self._policies = policies
        self._seed = seed

    def open_seats(self) -> list[int]:
        """The acting seats whose actions must come from outside."""
        return [seat for seat in self.game.acting() if self._policies[seat] is None]

    def rng(self, seat: int) -> Random:
        """A generator for this seat and step alone, so that no player's choices depend on another's."""
        return Random(derive_seed(self._seed, seat, len(self.moves)))

    def choose(self) -> tuple[dict[int, ActionProbs], dict[int, str]]:
        """The action probabilities and the chosen actions of the scripted seats that act now."""
        probs, actions = {}, {}
        for seat in self.game.acting():
            if (policy := self._policies[seat]) is not None:
                rng = self.rng(seat)
                probs[seat] = policy(self.game.view(seat), self.game.legal_actions(seat), rng)
                actions[seat] = sample_action(probs[seat], rng)
        return probs, actions

    def play(self, actions: Mapping[int, str]) -> None:
        """Take one step, given an action for every acting seat."""
        self.game.play(actions)
        self.moves.append(dict(sorted(actions.items())))
        before = self._totals
        if self.game.has_running_returns or not self.game.acting():
            self._totals = list(self.game.returns())
        self.rewards.append([now - earlier for now, earlier in zip(self._totals, before, strict=True)])

    def step(self, given: Mapping[int, str]) -> None:
        """Take one step, given an action for each open seat."""
        _, actions = self.choose()
        self.play({**actions, **given})

    def play_on(self) -> None:
        """Take steps until the game is over, or an open seat must act."""
        while self.game.acting() and not self.open_seats():
            self.step({})

    def control_variate(self) -> Sequence[float]:
        """The part of each seat's return that was due to chance."""
        return self.game.control_variate(self._policies)


def spec_of(doc: Doc) -> GameSpec[Any]:
    """The registry's entry for a document's game."""
    spec: GameSpec[Any] = GAMES.get(doc["game"])
    return spec


def new_game(doc: Doc) -> Game[Any]:
    """The start of the game that a document describes."""
    return spec_of(doc).rules(doc["seed"], **doc["rules"])


def saved_move(actions: Mapping[int, str]) -> Move:
    """A step in the form in which it is saved."""
    return [actions.get(seat) for seat in SEATS]


def play_saved(game: Game[Any], move: Move) -> None:
    """Take the step that a saved move describes."""
    game.play({seat: action for seat, action in enumerate(move) if action is not None})


def sample_action(probs: ActionProbs, rng: Random) -> str:
    """One action, drawn with these probabilities."""
    return rng.choices(list(probs), list(probs.values()))[0]


def player_settings(player: Player) -> dict[str, Any]:
    """A player in its long form: a new mapping that always has `type`."""
    return {"type": player} if isinstance(player, str) else {"type": MODEL, **player}


def describe(player: Player) -> str:
    """A player's name with its parameters, such as `minimax(depth=3)`."""
    settings = player_settings(player)
    name = str(settings.pop("type"))
    return f"{name}({', '.join(f'{key}={value}' for key, value in settings.items())})" if settings else name


def seat_policies(spec: GameSpec[Any], players: Sequence[Player], origin: str) -> list[Policy[Any] | None]:
    """Each seat's policy, or None where a model or the engine plays. `origin` is the key that errors name."""
    policies: list[Policy[Any] | None] = []
    for seat, player in enumerate(players):
        name = player_settings(player)["type"]
        if seat in spec.rules.built_in_seats:
            if name != BUILT_IN:
                raise UsageError(f"{origin}: Only the game's own player can take seat {seat}. Set it to {BUILT_IN}.")
            policies.append(None)
        else:
            policies.append(None if name == MODEL else policy(spec, player, origin))
    return policies


def policy(spec: GameSpec[Any], player: Player, origin: str) -> Policy[Any]:
    """A scripted player's policy, with its parameters bound. With `noise`, that share of its actions are random."""
    known = {"random": _random, **spec.policies}
    parameters = player_settings(player)
    name, noise = parameters.pop("type"), parameters.pop("noise", 0)
    if name not in known:
        hint = "Another model is written {model: NAME}."
        raise UsageError(f"{origin}: {unknown_name('player of this seat', name, [MODEL, *known])} {hint}")
    check_parameters(ConfigNode(parameters, {(): Place(f"{origin}: {name}")}), known[name], leading=3)
    plain = partial(known[name], **parameters)
    return partial(_with_noise, plain, noise) if noise else plain


def _random(view: View, legal: Sequence[str], rng: Random) -> ActionProbs:
    return uniform(legal)


def _with_noise(plain: Policy[View], noise: float, view: View, legal: Sequence[str], rng: Random) -> ActionProbs:
    probs = plain(view, legal, rng)
    return {action: (1 - noise) * probs.get(action, 0) + noise / len(legal) for action in legal}
