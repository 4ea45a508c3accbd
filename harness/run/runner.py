"""Playing a checked run: this process's episodes, with its journal, its batches and the other ranks."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from typing import cast

from tqdm import tqdm

from harness import __version__
from harness.api.model import Baseline, Model
from harness.api.records import Results
from harness.models.api.batches import BatchModel
from harness.results.output import Output
from harness.results.sample_buffer import SampleBuffer
from harness.results.samples import sample_lines
from harness.run.batches import BatchRun
from harness.run.cache_marks import with_cache_marks
from harness.run.job import Job
from harness.run.journal import Journal
from harness.run.order import TaskDoc, by_video, rank_groups
from harness.run.players import HumanRun, ModelPlayer, player_for
from harness.run.scheduler import Player, play
from harness.run.scripted_play import Plays, ScriptedPlay, ScriptedSeat, SeenRequests, quick_count
from harness.run.store import RunStore, Store
from harness.task.episode import Episode
from harness.task.task import Task
from harness.utils.hashing import digest
from harness.utils.redaction import Secrets

logger = logging.getLogger(__name__)


class Runner:
    """Plays a `Job`. Rank 0 calls `lead`, and the other ranks call `follow`."""

    def __init__(self, job: Job) -> None:
        self.job, self._settings, self._ranks = job, job.settings, job.ranks
        self._human_run: HumanRun | None = None
        self._open = ExitStack()

    def lead(self, journal: Journal, buffer: SampleBuffer, spent_before: float = 0.0, quiet: bool = False) -> RunStore:
        """Play episodes as rank 0, and serve the store until every rank is done.

        `spent_before` is the part of `--max_cost` that a study's earlier runs have used. A `quiet` run shows no
        progress and no totals, which its caller does.
        """
        self._ranks.agree(self._fingerprint())
        episodes = self.job.find_episodes(journal)
        if self._settings.fresh:
            journal.start_afresh(episodes)
        max_cost = self._settings.max_cost if self.job.has_price else None
        if counts_requests := bool(self.job.models()) and not (self.job.has_people or quiet):
            logger.info("%s", self._expected_requests(journal))
        total = len(self.job.docs)
        with tqdm(total=total, desc="Episodes", unit="episode", smoothing=0, miniters=0, disable=quiet) as progress:
            store = RunStore(
                journal,
                buffer,
                progress,
                asked_models=self.job.asked_models,
                episode_ids=self.job.episode_ids,
                max_cost=None if max_cost is None else max_cost - spent_before,
                on_refusal=self._settings.on_refusal,
            )
            try:
                self._run_batches_then_serve(journal, store)
                (self._play_with_people if self.job.has_people else self._play_share)(store)
            except BaseException:
                store.is_stopping = True
                raise
            finally:
                self._ranks.wait()
                self.job.spent = store.spent
                progress.close()
                if counts_requests:
                    logger.info("%s", store.total())
        return store

    def show_results(self, results: Results) -> None:
        """Show the scores to the people who played, if any did."""
        if self._human_run:
            self._human_run.show_results(results)

    def close(self) -> None:
        """Stop serving the people's pages, which `lead` leaves open for `show_results`."""
        self._open.close()

    def follow(self) -> None:
        """Play episodes as another rank."""
        self._ranks.agree(self._fingerprint())
        path, name = self._settings.output_path, self._settings.model_name
        store = cast("Store", self._ranks.remote_store(Output.at(path, name).journal if path else None))
        self.job.episode_ids = {task.name: dict(store.episode_ids(task.name)) for task in self.job.tasks}
        self._play_share(store)
        self._ranks.leave()

    def submit_ahead(self, journal: Journal) -> None:
        """Submit the run's batches, which `lead` collects later."""
        assert isinstance(self.job.model, BatchModel)
        episodes = self.job.find_episodes(journal)
        if self._settings.fresh:
            journal.start_afresh(episodes)
        batches = BatchRun(
            self.job.model, self.job.identity, self._settings, journal, self._store_without_samples(journal)
        )
        batches.submit_ahead(self.job.docs, self.job.new_episode)

    def play_scripted(self, journal: Journal, seen: SeenRequests) -> Iterator[tuple[Task, Plays]]:
        """Find each task's requests without asking a model. `journal` must be read-only."""
        self.job.find_episodes(journal)
        store = self._store_without_samples(journal)
        for task in self.job.tasks:
            seats = {
                name: ScriptedSeat(name, other.model, other.identity, player_for(other.model, other.identity, store))
                for name, other in self.job.seats(task).items()
            }
            doc_ids, saved, ids = (
                task.doc_ids(self._settings.limit),
                journal.episode_ids(task.name),
                self.job.episode_ids,
            )
            begun = {doc_id for doc_id in doc_ids if ids[task.name].get(doc_id, doc_id) in saved}
            scripted = ScriptedPlay(
                task=task,
                seats=seats,
                new_episode=partial(self.job.new_episode, task),
                seen=seen,
                has_journal=not journal.is_empty,
            )
            yield task, scripted.play(sorted(begun), [doc_id for doc_id in doc_ids if doc_id not in begun])

    def _store_without_samples(self, journal: Journal) -> RunStore:
        return RunStore(
            journal,
            None,
            tqdm(disable=True),
            asked_models=self.job.asked_models,
            episode_ids=self.job.episode_ids,
            max_cost=None,
            on_refusal=self._settings.on_refusal,
        )

    def _expected_requests(self, journal: Journal) -> str:
        """A sentence with a rough count. Only a dry run takes the time to replay the journal and compare requests."""
        least = most = 0.0
        begun = 0
        for task in self.job.tasks:
            doc_ids = task.doc_ids(self._settings.limit)
            asked = [name for name, seat in self.job.seats(task).items() if isinstance(seat.model, Model)]
            typical = quick_count(task, doc_ids, self._settings.run_seed, asked) if asked else 0
            known = sum(any(map(journal.knows, self.job.keys(task, doc_id).values())) for doc_id in doc_ids)
            known *= task.config.resume
            least, most, begun = least + typical * (len(doc_ids) - known), most + typical * len(doc_ids), begun + known
        episodes = f"{len(self.job.docs):,} episode{'s' * (len(self.job.docs) != 1)}"
        if any(task.is_question and self.job.other_models[task.name] for task in self.job.tasks):
            episodes += ", besides those to the judge"
        if begun:
            return (
                f"Expecting {least:,.0f} to {most:,.0f} requests: the journal has replies for {begun:,} of {episodes}."
            )
        about = "at most " if all(task.is_single_turn for task in self.job.tasks) else "about "
        return f"Expecting {about}{most:,.0f} request{'s' * (round(most) != 1)} in {episodes}."

    def _run_batches_then_serve(self, journal: Journal, store: RunStore) -> None:
        """The other ranks wait meanwhile, so that none asks for what a batch holds."""
        try:
            if isinstance(self.job.model, BatchModel) and journal.folder:
                BatchRun(self.job.model, self.job.identity, self._settings, journal, store).run(
                    self.job.docs, self.job.new_episode
                )
        except BaseException:
            store.is_stopping = True
            raise
        finally:
            groups = rank_groups(self.job.docs, self._ranks.size) if self._ranks.size > 1 else ()
            self._ranks.serve(store, ([(task.name, doc_id) for task, doc_id in group] for group in groups))

    def _own_docs(self) -> Iterator[TaskDoc]:
        """The documents that this process plays. Under a launcher, it takes each from the queue when it has room."""
        if self._ranks.size == 1:
            return by_video(self.job.docs)
        tasks = {task.name: task for task in self.job.tasks}
        return ((tasks[name], doc_id) for group in self._ranks.take() for name, doc_id in group)

    def _play_share(self, store: Store) -> None:
        new_player = partial(player_for, store=store, secrets=self._secrets())
        with closing(self._play(self._own_docs(), store, new_player)) as ended:
            for episode in ended:
                _finish(store, episode)

    def _play_with_people(self, store: RunStore) -> None:
        run = self._human_run = self._open.enter_context(
            self.job.people[0].open_run(self.job.model, self.job.other_models, self.job.docs, self._settings, store)
        )
        run.play(
            lambda task_doc: list(self._play([task_doc], store, run.player_for, run.show_waiting)),
            partial(_finish, store),
        )

    def _play(
        self,
        docs: Iterable[TaskDoc],
        store: Store,
        new_player: Callable[[Model | Baseline, object], Player],
        on_wait: Callable[[Episode], None] = lambda _: None,
    ) -> Generator[Episode, None, None]:
        seated = {(task, name): other for task, named in self.job.other_models.items() for name, other in named.items()}
        players = {other: new_player(other.model, other.identity) for other in seated.values()}

        def was_asked(task_doc: TaskDoc) -> bool:
            return any(map(store.knows, self.job.keys(*task_doc).values()))

        # Once nothing may be asked, only an episode with journaled replies can still end.
        playable = (task_doc for task_doc in docs if store.may_ask() or was_asked(task_doc))
        under_test = new_player(self.job.model, self.job.identity)
        episodes: Iterable[Episode] = (self.job.new_episode(task, doc_id) for task, doc_id in playable)
        if (
            isinstance(under_test, ModelPlayer)
            and isinstance(self.job.model, Model)
            and self.job.model.takes_cache_marks
        ):
            episodes = with_cache_marks(episodes, under_test)
        yield from play(episodes, under_test, {key: players[other] for key, other in seated.items()}, on_wait)

    def _secrets(self) -> Secrets:
        arguments = [self._settings.preset.model_args, self._settings.model_args]
        models = {
            "model_args": arguments,
            "model_identity": self.job.identity,
            "other_models": self.job.other_identities,
        }
        return Secrets(models, [task.spec.data for task in self.job.tasks])

    def _fingerprint(self) -> str:
        tasks = [[task.spec.data, len(task.doc_ids(self._settings.limit))] for task in self.job.tasks]
        settings = [self._settings.preset.model, self._settings.run_seed, self._settings.on_refusal]
        return digest(__version__, self.job.identity, settings, tasks)


def _finish(store: Store, episode: Episode) -> None:
    store.finish(episode.task.name, sample_lines(episode))
