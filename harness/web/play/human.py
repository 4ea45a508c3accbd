"""The model `human`, and a run with people in it: one episode at a time, with everyone in the same one."""

import logging
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from threading import Lock
from typing import Self

from harness.api.messages import Reply
from harness.api.model import Baseline, Model, Person
from harness.api.records import Results
from harness.config.arguments import parse_assignments
from harness.config.run import RunConfig
from harness.results.samples import restore_reply
from harness.run.other_models import OtherModels
from harness.run.players import InteractivePerson, ModelPlayer, RestartRequestedError, player_for
from harness.run.scheduler import Answer, Pending, Player
from harness.run.store import RunStore, Store
from harness.task.episode import Episode, Exchange
from harness.task.task import Task
from harness.utils.errors import SampleError
from harness.utils.hashing import digest
from harness.web.play.endings import Endings
from harness.web.play.screen import screen_for
from harness.web.play.seating import Seat, Seating
from harness.web.play.session import PartnerOffer, PendingTurn, RunProgress, Session, Status, TaskScore, Waiting
from harness.web.play.site import Site
from harness.web.server import LOOPBACK

_MOST_TURNS_AT_ONCE = 8

_TaskDoc = tuple[Task, int]
"""A task, and the id of one of its documents."""

logger = logging.getLogger(__name__)


class BrowserPerson(InteractivePerson):
    """The model `human`: a person who answers in the browser."""

    def open_run(
        self,
        model: Model | Baseline,
        other_models: OtherModels,
        episodes: Sequence[_TaskDoc],
        settings: RunConfig,
        store: RunStore,
    ) -> "BrowserRun":
        return BrowserRun(model, other_models, episodes, settings, store)


class BrowserRun:
    """A `HumanRun` whose people each have a link. It serves them for the length of a `with` block."""

    def __init__(
        self,
        model: Model | Baseline,
        other_models: OtherModels,
        episodes: Sequence[_TaskDoc],
        settings: RunConfig,
        store: RunStore,
    ) -> None:
        self.screens = {task: screen_for(task) for task in dict.fromkeys(task for task, _ in episodes)}
        self.seatings = {
            task: screen.seating(task, model, other_models[task.name]) for task, screen in self.screens.items()
        }
        self._store = store
        self._episodes = self._in_playing_order(episodes, settings.seed)
        self._endings = Endings(self._episodes, self.screens, self.seatings)
        self._seats = list(dict.fromkeys(seat for seating in self.seatings.values() for seat in seating.seats()))
        self._free_play_screen = next((screen for screen in self.screens.values() if screen.free_play), None)
        self._settings = settings
        self._wants_partner = False
        self._task_name: str | None = None
        self._is_interrupted = False
        self._finished = 0
        self._scored_participant = model.participant if isinstance(model, Person) else None
        self._scores: list[TaskScore] = []
        self._is_live = False
        """Whether a person has been asked anything in this episode. None is in an episode that the journal replays."""
        self._lock = Lock()
        self._site = Site(settings, self.stop, self._take_partner)

    def __enter__(self) -> Self:
        for seat in self._seats:
            self._session(seat)
        self._site.__enter__()
        logger.info("Each link is for its player alone. Ctrl-C stops, and keeps every move.")
        if self._settings.fresh:
            logger.info("This starts over. To go on with it later, leave out --fresh.")
        if len(self._seats) > 1 and self._site.server.host == LOOPBACK:
            logger.info("The links work on this computer alone. For others, use `harness play --host 0.0.0.0`.")
        return self

    def __exit__(self, *_: object) -> None:
        unfinished: Status = "restarting" if self._wants_partner else "stopped"
        self._show_status("finished" if self._finished == len(self._episodes) else unfinished)
        self._site.__exit__()

    def player_for(self, model: Model | Baseline, identity: object) -> Player:
        """The player of a person, a model or a baseline."""
        if isinstance(model, Person):
            return _PersonPlayer(model, self._store, self)
        return player_for(model, identity, self._store)

    def play(self, play_one: Callable[[_TaskDoc], Sequence[Episode]], save: Callable[[Episode], None]) -> None:
        """Play every episode. This goes on after a stop, since the journal may hold all of a later episode's moves."""
        for task, doc_id in self._episodes:
            self._is_live = False
            self._task_name = task.name
            self._show_status("preparing")
            ended: Sequence[Episode] = ()
            with self._stopping_at_ctrl_c():
                ended = play_one((task, doc_id))
            for episode in ended:
                save(episode)
                self._finished += episode.error is None
                with self._stopping_at_ctrl_c():
                    self._show_ending(episode)
        if self._wants_partner:
            raise self._restart_with_partner()

    def show_results(self, results: Results) -> None:
        """Put the scores on the last page, if every episode was played."""
        if self._finished == len(self._episodes):
            self._scores = [_task_score(task, results) for task in self.screens]

    def show_waiting(self, episode: Episode) -> None:
        """Tell each person who has no move to make whom the episode waits for, and show them the position."""
        if self._store.is_stopping:
            return
        seating, screen = self.seatings[episode.task], self.screens[episode.task]
        turns = [exchange.turn for exchange in episode.transcript if exchange.reply is None]
        seats = [seating.seat(episode, turn.seat, turn.guest) for turn in turns]
        sessions = [self._session(seat) if seat else None for seat in seats]
        awaited = {session.title if session else "the model": session for session in sessions}
        for seat_name, seat in seating.people(episode):
            if seat in seats:
                self._session(seat).show_waiting(None)
                continue
            turn = screen.waiting_turn(episode, seat_name)
            view = screen(episode, turn).content() if turn else None
            self._session(seat).show_waiting(Waiting(awaited, view, self._partner_offer(seating, seat)))

    def ask(self, episode: Episode, exchange: Exchange, turn: PendingTurn) -> None:
        """Show a turn to its person, and wait until it is answered or the run is stopped."""
        seat = self.seatings[episode.task].seat(episode, exchange.turn.seat, exchange.turn.guest)
        assert seat
        session = self._session(seat)
        if not self._is_live:
            self._is_live = True
            self._show_status("playing")
        session.ask(turn)

    def stop(self) -> None:
        """Ask nobody anything more."""
        with self._lock:
            if not self._store.is_stopping:
                logger.info("Stopped. Every move is kept.")
            self._store.is_stopping = True
            for session in self._site.sessions.values():
                session.close()

    def _partner_offer(self, seating: Seating, seat: Seat) -> PartnerOffer | None:
        """Only a person's first link outlasts the restart, and `--set` changes every task of a run."""
        if (assignment := seating.built_in_partner()) is None:
            return None
        suits_all = all(other.built_in_partner() == assignment for other in self.seatings.values())
        return {"flag": f"--set {shlex.quote(assignment)}", "has_button": suits_all and seat.number == 0}

    def _take_partner(self) -> None:
        self._wants_partner = True
        self.stop()

    def _restart_with_partner(self) -> RestartRequestedError:
        """It is a new run, so that the results say who really played."""
        assignment = next(iter(self.seatings.values())).built_in_partner()
        assert assignment
        changes: dict[str, object] = {"set": {**(self._settings.set or {}), **parse_assignments([assignment])}}
        if self._settings.port == 0:
            changes["port"] = self._site.server.port
        message = f"The player asked for a built-in partner, which needs a run with --set {shlex.quote(assignment)}."
        return RestartRequestedError(message, RunConfig.check({**self._settings.values, **changes}))

    def _in_playing_order(self, episodes: Sequence[_TaskDoc], seed: int) -> list[_TaskDoc]:
        """Task by task, and shuffled where the screen asks for it. Unlike a model, a person remembers."""
        positions = {task: position for position, task in enumerate(self.screens)}
        shuffled = {task for task, screen in self.screens.items() if screen.shuffles(task)}

        def sort_key(episode: _TaskDoc) -> tuple[int, str]:
            task, doc_id = episode
            return positions[task], digest(seed, task.name, doc_id) if task in shuffled else ""

        return sorted(episodes, key=sort_key)

    @contextmanager
    def _stopping_at_ctrl_c(self) -> Iterator[None]:
        """The first Ctrl-C ends play, and leaves the run to be scored and saved."""
        try:
            yield
        except KeyboardInterrupt:
            if self._is_interrupted:
                raise
            self._is_interrupted = True
            self.stop()

    def _session(self, seat: Seat) -> Session:
        with self._lock:
            if seat not in self._site.sessions:
                has_two = seat.number or Seat(seat.participant, 1) in self._seats
                title = f"{seat.participant}, seat {seat.number}" if has_two else seat.participant
                session = self._site.add_session(seat, title, self._free_play_screen)
                if self._store.is_stopping:
                    session.close()
            return self._site.sessions[seat]

    def _show_status(self, status: Status) -> None:
        for seat, session in list(self._site.sessions.items()):
            progress = RunProgress(
                status=status, task=self._task_name, finished=self._finished, total=len(self._episodes)
            )
            if self._scores:
                is_own = seat.participant == self._scored_participant
                progress["scores"] = self._scores
                progress["scored_player"] = None if is_own else self._scored_participant or "the model"
            session.show_progress(progress)

    def _show_ending(self, episode: Episode) -> None:
        for seat, ending in self._endings.after(episode, self._is_live).items():
            self._session(seat).show_ending(ending)


def _task_score(task: Task, results: Results) -> TaskScore:
    summary = results["summary"][task.name]
    return {
        "task": task.name,
        "metric": task.metrics[0].name,
        "score": summary["score"],
        "chance": summary["chance"],
        "marks": summary.get("marks", []),
    }


class _PersonPlayer(ModelPlayer):
    """A person, as the scheduler sees one. Each turn waits on its own thread, so that two seats can think at once."""

    def __init__(self, person: Person, store: Store, run: BrowserRun) -> None:
        super().__init__(person, person.identity(), store)
        self.num_concurrent = _MOST_TURNS_AT_ONCE
        self._run = run

    def ask(self, batch: Sequence[Pending]) -> Iterator[Answer]:
        """A turn gets no answer if the run is stopped, and the scheduler then drops its episode."""
        for pending in batch:
            try:
                turn = self._pending_turn(*pending)
            except SampleError as error:
                yield pending, Reply(error=str(error))
                continue
            self._run.ask(*pending, turn)
            if turn.reply is not None:
                yield pending, turn.reply

    def cancel(self) -> bool:
        self._run.stop()
        return False

    def _pending_turn(self, episode: Episode, exchange: Exchange) -> PendingTurn:
        screen = self._run.screens[episode.task](episode, exchange.turn)
        content = screen.content()
        episode_key, request_key = keys = self._keys(episode, exchange)
        # Viewings are journaled beside the reply, so that a restart doesn't forget them.
        viewing_keys = episode_key, digest(request_key, "viewings")
        saved = self._store.recall(*viewing_keys) if screen.videos else None
        watched = restore_reply(saved).details if saved else {}
        return PendingTurn(
            id=digest(episode_key, exchange.place, content)[:32],
            screen=screen,
            content=content,
            viewings=watched.get("viewings", [0] * len(screen.videos)),
            seen_through=watched.get("seen_through", [False] * len(screen.videos)),
            save_viewings=partial(self._record, viewing_keys, episode, exchange),
            save_reply=partial(self._record, keys, episode, exchange),
        )

    def _keys(self, episode: Episode, exchange: Exchange) -> tuple[str, str]:
        episode_key, request_key = super()._keys(episode, exchange)
        return episode_key, digest(request_key, self._run.seatings[episode.task].opponents_key(episode))
