"""The screens on which a person plays a two-player game, or predicts a move in one."""

import json
from collections.abc import Mapping
from pathlib import Path

import yaml

from harness.api.environment import Turn
from harness.api.messages import Reply
from harness.api.model import Model
from harness.scoring.actions import write_action
from harness.suites.vs.decision import DecisionEnvironment
from harness.suites.vs.games import other
from harness.suites.vs.kuhn_exact import read_probability
from harness.suites.vs.match import MODEL, new_game, play_saved, player_settings, spec_of
from harness.task.episode import Episode
from harness.task.task import Task
from harness.utils.errors import UsageError
from harness.web.play.screen import Ending, Move, Screen, TurnContent, image_url
from harness.web.play.seating import Seating


class PositionContent(TurnContent):
    """A position of a game. Buttons can be laid on the picture of a board only if we drew it."""

    game: str
    has_our_pictures: bool
    asks_probability: bool


class GameEnding(Ending):
    """The last picture from the person's seat, and the returns of both seats."""

    game: str
    picture: str
    own: float
    other: float


class GameSeating(Seating):
    """The people in a game, whose seats the task lists under `environment.seats`."""

    def own_seat_count(self) -> int:
        players = map(player_settings, self.task.spec.data["environment"]["seats"])
        return sum(player["type"] == MODEL and "model" not in player for player in players)

    def seat_number(self, episode: Episode, seat_name: str, participant: str) -> int:
        return int(seat_name) if self.seat_counts()[participant] > 1 else 0

    def players(self, episode: Episode) -> Mapping[str, str | None]:
        """This includes a person who never had to move."""
        return super().players(episode) if episode.error else _game_of(episode).model_seats()

    def built_in_partner(self) -> str | None:
        if self.own_seat_count() < 2:
            return None
        seats = [self.task.spec.data["environment"]["seats"][0], "oracle"]
        return f"environment.seats={yaml.safe_dump(seats, default_flow_style=True).strip()}"

    def opponents_key(self, episode: Episode) -> object:
        """A turn may look the same in two games that differ in their deal or their players."""
        players = map(player_settings, self.task.spec.data["environment"]["seats"])
        own_identity = self.model.identity() if isinstance(self.model, Model) else type(self.model).__name__
        other_identities = [other_model.identity for other_model in self.other_models.values()]
        return [episode.doc, [player.get("model", player) for player in players], own_identity, other_identities]


class PositionScreen(Screen):
    """The screen of the environment `game_reasoning`: pictures of a game, and its actions. `web/screen.js` draws it."""

    kind = "game"
    assets = Path(__file__).with_name("web")
    has_our_pictures = True

    @classmethod
    def shuffles(cls, task: Task) -> bool:
        return True

    def content(self) -> PositionContent:
        return {
            **super().content(),
            "game": self.episode.doc["game"],
            "has_our_pictures": self.has_our_pictures,
            "asks_probability": False,
        }

    def reply_for(self, move: Move) -> str:
        return write_action(super().reply_for(move))


class PublishedPositionScreen(PositionScreen):
    """The screen of the environment `vsbench_reasoning`, whose pictures are the authors'."""

    has_our_pictures = False


class KuhnExactScreen(PositionScreen):
    """The screen of the environment `kuhn_exact`: a position, with its actions or a field for a probability."""

    def content(self) -> PositionContent:
        return {**super().content(), "asks_probability": not self.choices()}

    def reply_for(self, move: Move) -> str:
        if self.choices():
            return super().reply_for(move)
        for text in (str(move), f"bet_probability: {move}"):
            verdict, probability = read_probability(Reply(text))
            if verdict == "ok":
                return json.dumps({"bet_probability": probability})
        raise UsageError("Give a probability from 0% to 100%.")


class GameScreen(PositionScreen):
    """The screen of the environment `game_decision`: one seat of a whole game."""

    seating = GameSeating

    @classmethod
    def shuffles(cls, task: Task) -> bool:
        """Deals are balanced, so in their own order one would tell the next."""
        return spec_of(task.source.doc(0)).rules.has_secrets

    @classmethod
    def waiting_turn(cls, episode: Episode, seat: str) -> Turn:
        return _game_of(episode).waiting_turn(int(seat))

    @classmethod
    def ending(cls, episode: Episode, seat: str) -> GameEnding:
        assert episode.outcome
        game, own = new_game(episode.doc), int(seat)
        for move in episode.outcome.details["moves"]:
            play_saved(game, move)
        returns = episode.outcome.details["returns"]
        return {
            "kind": cls.kind,
            "game": episode.doc["game"],
            "picture": image_url(episode.task.context.image(episode.doc, game.final_frame(own))),
            "own": returns[own],
            "other": returns[other(own)],
        }


def _game_of(episode: Episode) -> DecisionEnvironment:
    assert isinstance(episode.environment, DecisionEnvironment)
    return episode.environment
