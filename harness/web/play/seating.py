"""Which people play a task, and which of them answers each turn."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from harness.api.model import Baseline, Model, Person
from harness.run.other_models import OtherModel
from harness.task.episode import Episode
from harness.task.task import Task


class Seat(NamedTuple):
    """Whom a link is for. A participant who plays several seats of one episode has a link for each."""

    participant: str
    number: int = 0


class Seating:
    """The people in one task. By default, a person gets another link for each new `Turn.seat` that they answer.

    In the methods, `seat_name` is a `Turn.seat`, and `other_model` a `Turn.guest`: None for the model under test.
    """

    def __init__(self, task: Task, model: Model | Baseline, other_models: Mapping[str, OtherModel]) -> None:
        self.task = task
        self.model = model
        self.other_models = other_models

    def own_seat_count(self) -> int:
        """How many seats the model under test is known to play, before play starts."""
        return 1

    def seat_number(self, episode: Episode, seat_name: str, participant: str) -> int:
        """Which of the participant's links plays this seat."""
        turns = (exchange.turn for exchange in episode.transcript)
        names = dict.fromkeys(turn.seat for turn in turns if self._participant(turn.guest) == participant)
        return list(names).index(seat_name)

    def players(self, episode: Episode) -> Mapping[str, str | None]:
        """The `other_model` of each seat of an episode, by `seat_name`."""
        return {exchange.turn.seat: exchange.turn.guest for exchange in episode.transcript}

    def built_in_partner(self) -> str | None:
        """The `--set` assignment that gives the second of a person's two seats to a program, if there is one."""
        return None

    def opponents_key(self, episode: Episode) -> object:
        """JSON that goes into the journal key of a person's move, so that it isn't replayed against other players."""
        return None

    def seat_counts(self) -> Counter[str]:
        """How many seats each participant is known to play, before play starts."""
        players = [*[None] * self.own_seat_count(), *self.other_models]
        return Counter(filter(None, map(self._participant, players)))

    def seats(self) -> list[Seat]:
        """The seats that are known before play starts."""
        return [Seat(name, number) for name, count in self.seat_counts().items() for number in range(count)]

    def seat(self, episode: Episode, seat_name: str, other_model: str | None) -> Seat | None:
        """The seat of the person who answers a turn, or None if a model does."""
        participant = self._participant(other_model)
        return Seat(participant, self.seat_number(episode, seat_name, participant)) if participant else None

    def people(self, episode: Episode) -> Iterator[tuple[str, Seat]]:
        """The `seat_name` and the seat of each person in an episode."""
        for seat_name, other_model in self.players(episode).items():
            if seat := self.seat(episode, seat_name, other_model):
                yield seat_name, seat

    def _participant(self, other_model: str | None) -> str | None:
        model = self.other_models[other_model].model if other_model else self.model
        return model.participant if isinstance(model, Person) else None
