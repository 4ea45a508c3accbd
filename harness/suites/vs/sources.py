"""The sources of the games' documents: whole games to play, and positions to ask about."""

import inspect
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, NotRequired, TypedDict

from harness.api.registry import GAMES
from harness.api.source import Doc, Source
from harness.config.node import ConfigNode, Place
from harness.config.schema import check_parameters
from harness.media.cache import cached
from harness.suites.vs.games import SEATS, ActionProbs, Frame, Game, GameSpec, View, other
from harness.suites.vs.match import (
    MODEL,
    GameDoc,
    Match,
    Move,
    Player,
    describe,
    new_game,
    play_saved,
    player_settings,
    saved_move,
    seat_policies,
)
from harness.utils.errors import UsageError
from harness.utils.files import write_json
from harness.utils.hashing import code_digest, derive_seed

_SEEDS = 2**30
_ROUNDING = 1e-9
_SPARE_MATCHES = 30
"""How many more games a draw may play, if too many of its positions are dropped."""


class EpisodeDoc(GameDoc):
    """A document of `game_episodes`: one game to play."""

    episode: int
    seed: int
    both_seats: bool
    swapped: bool
    """Whether the players of `environment.seats` have changed places."""


class Position(TypedDict):
    """A position that scripted players reached, with the action that came next."""

    seed: int
    step: int
    seat: int
    """The seat whose view is shown."""
    mover: int
    """The seat whose action is to be predicted."""
    players: str
    view: View
    frames: Sequence[Frame]
    actions: Sequence[str]
    """The mover's actions that look legal to the other seat."""
    action: str
    kind: str
    accepted: Sequence[str]
    """The right predictions: `action`, those with the same effect and, with `accept_ties`, those rated equally."""
    recent_moves: NotRequired[Sequence[Move]]
    """The steps that led here, oldest first."""
    best_possible: NotRequired[float]
    """The expected accuracy of someone who knows the mover's policy. It is added when the position is sampled."""


class PositionDoc(GameDoc, Position):
    """A document of `game_states`."""

    draw: int
    """Positions with the same number may come from the same game."""


class Pairing(TypedDict):
    """An entry of `doc_source.mix`: two scripted players, and their share of the draws."""

    seats: Sequence[Player]
    share: NotRequired[float]


class _Candidate(NamedTuple):
    """A position that may be sampled, with what its `best_possible` is computed from."""

    position: Position
    probs: ActionProbs
    """The probability of each action that could have come next and been asked about."""
    accepted: Mapping[str, Sequence[str]]
    """The right predictions, if that action had come next."""

    @property
    def margin(self) -> float:
        """The expected accuracy of the best guess, minus that of a random one."""
        right = sum(chance * len(self.accepted[action]) for action, chance in self.probs.items())
        return _best_accuracy(self.probs, self.accepted) - right / len(self.position["actions"])


class GameSource(Source):
    """The base class of the two sources. Their media are the pictures of frames."""

    is_seeded = True

    def __init__(self, game: str, rules: Mapping[str, object] | None, count: int, seed: int) -> None:
        self._spec: GameSpec[Any] = GAMES.get(game)
        self._game = GameDoc(game=game, rules=dict(rules or {}))
        check_parameters(ConfigNode(dict(rules or {}), {(): Place("doc_source.rules")}), self._spec.rules, leading=1)
        self._count = count
        self._seed = seed

    def __len__(self) -> int:
        return self._count

    def locate(self, doc: Doc, value: Frame) -> Path:
        from harness.renderers.games import picture_file

        return picture_file(doc["game"], value)

    def _game_seed(self, *indices: int) -> int:
        return derive_seed(self._seed, self._game["game"], *indices) % _SEEDS


class GameEpisodeSource(GameSource):
    """`doc_source: {type: game_episodes}`: games to play, one for each seed.

    With `both_seats`, each seed is used twice in a row, and the players change places for the second game.
    """

    schema = "game_episodes"
    has_animations = True

    def __init__(
        self,
        folder: Path,
        *,
        game: str,
        rules: Mapping[str, object] | None = None,
        count: int = 10,
        seed: int = 0,
        both_seats: bool = False,
    ) -> None:
        super().__init__(game, rules, count, seed)
        self._both_seats = both_seats

    def doc(self, index: int) -> EpisodeDoc:
        deal, swapped = divmod(index, 2 if self._both_seats else 1)
        return {
            **self._game,
            "episode": index,
            "seed": self._game_seed() + deal,
            "both_seats": self._both_seats,
            "swapped": bool(swapped),
        }

    def problem_identity(self, doc: Doc) -> Doc:
        return {"game": doc["game"], "seed": doc["seed"]}

    def animations(self, doc: Doc, details: Mapping[str, Any]) -> Mapping[str, Path]:
        """One GIF of the episode or, if the game has secrets, one for each seat."""
        from harness.renderers.games import animation_file

        game = new_game(doc)
        seats = {"animation_seat_0.gif": 0, "animation_seat_1.gif": 1} if game.has_secrets else {"animation.gif": 0}
        frames = {name: [game.frames(seat)[-1]] for name, seat in seats.items()}
        for move in details["moves"]:
            play_saved(game, move)
            for name, seat in seats.items():
                frames[name].append(game.frames(seat)[-1])
        return {name: animation_file(doc["game"], frames[name], game.steps_per_second) for name in seats}


class GameStateSource(GameSource):
    """`doc_source: {type: game_states}`: positions from games between scripted players.

    Positions are sampled in draws. A draw plays `matches` games between one pairing of the mix, and takes `per_draw`
    of their positions. Draws are cached, since a strong player may think for seconds.

    With `accept_ties`, every action that the mover's policy rates best is a right prediction, and a position in which
    noise chose another is dropped. So is one whose best possible score is less than `min_margin` above chance.
    """

    schema = "game_states"

    def __init__(
        self,
        folder: Path,
        *,
        game: str,
        mix: Sequence[Pairing],
        rules: Mapping[str, object] | None = None,
        count: int = 400,
        seed: int = 0,
        predicted: Sequence[int] = SEATS,
        balance: Mapping[str, float] | None = None,
        matches: int = 1,
        per_draw: int = 1,
        first_step: int = 0,
        either_view: bool = False,
        accept_ties: bool = False,
        min_margin: float = 0,
        recent_moves: int = 0,
    ) -> None:
        super().__init__(game, rules, count, seed)
        if any(player_settings(player)["type"] == MODEL for pair in mix for player in pair["seats"]):
            raise UsageError("doc_source.mix: Only scripted players can make samples. Replace `model`.")
        self._pairs = [(pair["seats"], seat_policies(self._spec, pair["seats"], "doc_source.mix")) for pair in mix]
        self._predicted, self._matches, self._per_draw, self._first_step = predicted, matches, per_draw, first_step
        self._either_view, self._recent_moves = either_view, recent_moves
        self._accept_ties, self._min_margin = accept_ties, min_margin
        self._pair_order = list(islice(_interleave([pair.get("share", 1) for pair in mix]), count))
        self._balance = dict(balance or {})
        kinds, shares = list(self._balance), list(self._balance.values())
        self._kind_order = [kinds[index] for index in islice(_interleave(shares), count + per_draw)] if kinds else []
        code = [*self._spec.code_digests(), code_digest(Path(inspect.getfile(Match))), code_digest(Path(__file__))]
        self._recipe = [self._game, mix, seed, list(predicted), list(self._balance.items()), matches, per_draw]
        self._recipe += [first_step, either_view, accept_ties, min_margin, recent_moves, code]

    def doc(self, index: int) -> PositionDoc:
        draw, offset = divmod(index, self._per_draw)
        path = cached(
            "game_states", [self._recipe, draw], ".json", lambda scratch: write_json(scratch, self._sample(draw))
        )
        position: Position = json.loads(path.read_bytes())[offset]
        return {**self._game, "draw": draw, **position}

    def problem_identity(self, doc: Doc) -> Doc:
        """The position as it is drawn. A view also has the seat and, in some games, the moves that led there."""
        return {"game": doc["game"], "frame": doc["frames"][-1]}

    def _sample(self, draw: int) -> list[Position]:
        """The positions of one draw."""
        candidates = self._candidates(draw)
        Random(derive_seed(self._seed, draw)).shuffle(candidates)
        positions = []
        # Seats take turns within each pairing of the mix, or a pairing could be tied to one seat.
        earlier = self._pair_order[:draw].count(self._pair_order[draw]) * self._per_draw
        for offset in range(self._per_draw):
            mover = self._predicted[(earlier + offset) % len(self._predicted)]
            eligible = [candidate for candidate in candidates if candidate.position["mover"] == mover]
            if self._min_margin:  # Nothing that a random player does is kept, so its partner is asked about instead.
                eligible = eligible or list(candidates)
            if not eligible:
                raise UsageError(f"doc_source: Seat {mover} acts too seldom. Lower per_draw, or raise matches.")
            kind = self._kind_order[draw * self._per_draw + offset] if self._balance else None
            taken = next((candidate for candidate in eligible if candidate.position["kind"] == kind), eligible[0])
            candidates.remove(taken)
            other_kinds = [candidate.position["kind"] for candidate in eligible if candidate is not taken]
            probs = self._probs_after_balancing(taken.probs, other_kinds)
            taken.position["best_possible"] = _best_accuracy(probs, taken.accepted)
            positions.append(taken.position)
        return positions

    def _candidates(self, draw: int) -> list[_Candidate]:
        """The positions of a draw's games that may be asked about."""
        kept: list[_Candidate] = []
        for number in range(self._matches + _SPARE_MATCHES):
            kept += [
                candidate
                for candidate in self._play_match(draw, number)
                if candidate.position["step"] >= self._first_step
                and (not self._min_margin or candidate.margin >= self._min_margin - _ROUNDING)
            ]
            if number + 1 >= self._matches and (len(kept) >= self._per_draw or not self._min_margin):
                return kept
        players = " and ".join(map(describe, self._pairs[self._pair_order[draw]][0]))
        problem = f"Too few positions between {players} can be predicted {self._min_margin:g} better than chance."
        raise UsageError(f"doc_source.min_margin: {problem} Lower it, or take that pair out of the mix.")

    def _probs_after_balancing(self, probs: ActionProbs, other_kinds: Sequence[str]) -> ActionProbs:
        """P(action | the position was sampled). Balancing selects by the next action, so it favours rare kinds."""
        if not self._balance:
            return probs
        others = Counter(other_kinds)

        def chance_of_being_taken(kind: str) -> float:
            absent = sum(share for wanted, share in self._balance.items() if wanted != kind and not others[wanted])
            return self._balance.get(kind, 0) / (others[kind] + 1) + absent / (len(other_kinds) + 1)

        weights = {action: probs[action] * chance_of_being_taken(self._spec.rules.kind_of(action)) for action in probs}
        return {action: weight / sum(weights.values()) for action, weight in weights.items()}

    def _play_match(self, draw: int, number: int) -> Iterator[_Candidate]:
        """Play one game of a draw, and yield each position in which a predicted seat acts."""
        players, policies = self._pairs[self._pair_order[draw]]
        seed = self._game_seed(draw, number)
        match = Match(game := new_game({**self._game, "seed": seed}), policies, seed)
        tied_spec = replace(self._spec, policies={**self._spec.policies, **self._spec.with_ties})
        with_ties = seat_policies(tied_spec, players, "doc_source.mix")
        while game.acting():
            probs, actions = match.choose()
            for mover in actions.keys() & self._predicted:
                seat = derive_seed(seed, len(match.moves)) % len(SEATS) if self._either_view else other(mover)
                forecast, scripted = self._spec.forecast, list(filter(None, policies))
                expected = forecast(game.view(other(mover)), scripted) if forecast else probs[mover]
                accepted = {action: game.same_effect(mover, action) for action in (*expected, actions[mover])}
                if self._accept_ties and not forecast:
                    rating, rate = probs[mover], with_ties[mover]
                    if rate and player_settings(players[mover])["type"] in self._spec.with_ties:
                        rating = rate(game.view(mover), game.legal_actions(mover), match.rng(mover))
                    best = _best_actions(game, mover, rating)
                    if actions[mover] not in best:
                        continue
                    expected = _given(expected, best)
                    accepted = dict.fromkeys(best, best)
                position = Position(
                    seed=seed,
                    step=len(match.moves),
                    seat=seat,
                    mover=mover,
                    players=" and ".join(map(describe, players)),
                    view=game.view(seat),
                    frames=game.frames(seat),
                    actions=game.apparent_actions(mover),
                    action=actions[mover],
                    kind=game.kind_of(actions[mover]),
                    accepted=accepted[actions[mover]],
                )
                if self._recent_moves:
                    position["recent_moves"] = list(map(saved_move, match.moves[-self._recent_moves :]))
                yield _Candidate(position, expected, accepted)
            match.play(actions)


def _best_actions(game: Game[Any], mover: int, rating: ActionProbs) -> list[str]:
    """The likeliest actions, and those with the same effect as one of them."""
    highest = max(rating.values())
    best = {same for action in rating if rating[action] == highest for same in game.same_effect(mover, action)}
    return [action for action in game.legal_actions(mover) if action in best]


def _given(probs: ActionProbs, actions: Sequence[str]) -> ActionProbs:
    """The probabilities, given that one of `actions` is chosen."""
    total = sum(probs.get(action, 0) for action in actions)
    return {action: probs[action] / total for action in actions if action in probs}


def _best_accuracy(probs: ActionProbs, accepted: Mapping[str, Sequence[str]]) -> float:
    """The chance that the best guess is right."""
    return max(sum(chance for action, chance in probs.items() if guess in accepted[action]) for guess in probs)


def _interleave(shares: Sequence[float]) -> Iterator[int]:
    """Indices into `shares`, in an order that keeps every prefix close to those shares (Sainte-Laguë's method)."""
    counts = [0] * len(shares)
    while True:
        chosen = max(range(len(shares)), key=lambda index: shares[index] / (2 * counts[index] + 1))
        counts[chosen] += 1
        yield chosen
