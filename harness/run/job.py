"""Checking a run before any model is paid, and naming its episodes in the journal."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from tqdm import tqdm

from harness.api.compat import call_optional
from harness.api.environment import EnvContext
from harness.api.model import Baseline, Model
from harness.api.records import JsonObject
from harness.config.judge import JUDGE
from harness.config.node import ConfigError, Issue, issues_of
from harness.config.run import KeyValues, RunConfig, as_json
from harness.config.selection import Selection
from harness.media.embedded import document_digest
from harness.models.api.base import ApiModel
from harness.results.served_models import AskedModels
from harness.run.abilities import check_abilities
from harness.run.batches import check_batch_api, pending_requests
from harness.run.distributed import Ranks
from harness.run.episode_ids import match_episodes
from harness.run.journal import Journal, JournalPlace
from harness.run.order import all_docs
from harness.run.other_models import OtherModel, check_model, load_other_models
from harness.run.players import InteractivePerson, episode_key, exchange_key
from harness.task.dry_run import dry_run
from harness.task.episode import Episode
from harness.task.prefetch import prefetch
from harness.task.task import Task, build_tasks
from harness.utils.errors import UsageError, some_names
from harness.utils.hashing import digest

logger = logging.getLogger(__name__)


class Job:
    """A checked run, as one of its processes sees it: the tasks, the models and the episodes."""

    def __init__(
        self,
        settings: RunConfig,
        ranks: Ranks,
        model: Model | Baseline | None = None,
        selection: Selection | None = None,
    ) -> None:
        """Raise `UsageError` for any fault that shows before a model is loaded or paid. Quick checks come first.

        `model` and `selection` are those of an earlier run of the same command, if there is one.
        """
        self.spent = 0.0
        """US dollars, also if the run has ended in an error."""
        self.settings = settings
        self.ranks = ranks
        self._selection = selection or settings.select()
        self._overrides = settings.overrides
        self.tasks = build_tasks(self._selection, self._overrides)
        self.groups = self._selection.groups
        self.model = model = settings.create_model() if model is None else model
        self.identity: JsonObject = {}
        if isinstance(model, Model):
            self._adapt_to(model)
        else:
            self._rebuild_tasks(is_baseline=True)
        self.other_models = load_other_models(self.tasks, self._overrides, dry_run=settings.dry_run)
        self.other_identities = {
            task: {name: other.identity for name, other in named.items()}
            for task, named in self.other_models.items()
            if named
        }
        """The identities of the judges and of the other models in games, by task and name."""
        self.asked_models = AskedModels(self.identity, self.other_identities)
        self.people = [player for player in self.models().values() if isinstance(player, InteractivePerson)]
        self.has_people = bool(self.people)
        if self.has_people and ranks.size > 1:
            raise UsageError("Human play runs in one process. Start the command without a launcher.")
        self.has_price = self._check_prices()
        check_batch_api(settings, model, self.tasks, warns=ranks.rank == 0)
        if settings.batch_api and ranks.rank == 0 and any(task.config.judge for task in self.tasks):
            logger.info("--batch_api is for the model under test. A judge is asked directly, at the usual price.")
        self.episode_ids: dict[str, dict[int, int]] = {task.name: {} for task in self.tasks}
        _dry_run_all(self.tasks, settings.limit)
        self.docs = all_docs(self.tasks, settings.limit)
        for task in [] if settings.dry_run else self.tasks:
            task.check_renderer(task.doc_ids(settings.limit))
        # Each rank fetches a part. One that has a disk of its own fetches the rest when it needs them.
        prefetch(self.docs[ranks.rank :: ranks.size], dry_run=settings.dry_run)
        if ranks.rank == 0:
            _warn_from_analyses(self.tasks)
            self._warn_of_idle_seed()

    @property
    def is_leader(self) -> bool:
        """Whether this process is rank 0, which keeps the journal and writes the files."""
        return self.ranks.rank == 0

    @property
    def has_local_model(self) -> bool:
        """Whether a model in any seat may hold weights in this process."""
        return any(not isinstance(model, ApiModel) for model in self.models().values())

    def depends_on_seed(self, task: Task) -> bool:
        """Whether another `--seed` could give other replies or other episodes in this task."""
        if task.uses_seed or (self.other_models[task.name] and not task.is_question):
            return True
        judge = self.other_models[task.name].get(JUDGE)
        is_judge_sampled = judge is not None and _is_sampled(task, judge.model, task.other_model_kwargs[JUDGE])
        return is_judge_sampled or _is_sampled(task, self.model, task.generation_kwargs)

    def find_episodes(self, journal: Journal) -> Iterator[tuple[str, str]]:
        """Match the documents to the journal's episodes. Returns the key and the `settings_key` of each episode."""
        pending = pending_requests(journal.folder, self.identity)
        self.episode_ids = {task.name: self._match_episodes(task, journal, pending) for task in self.tasks}
        return ((key, task.settings_key) for task, doc_id in self.docs for key in self.keys(task, doc_id).values())

    def request_sets(self) -> set[str]:
        """A key for each task that a model is asked. Two runs that share one would make the same requests."""
        tasks = self.tasks if self.models() else []
        any_seed = {digest(self.identity, task.settings_key) for task in tasks if not self.depends_on_seed(task)}
        # Runs that differ only in their judges ask the model under test the same.
        keys = {task: self._episode_keys(task, 0) for task in tasks}
        keys |= {task: {"": keys[task][""]} for task in tasks if task.is_question}
        return any_seed | {digest(keys[task], task.settings_key) for task in tasks}

    def seats(self, task: Task) -> dict[str, OtherModel]:
        """The models that play a task, by the name in `Turn.guest`. The model under test has the name ""."""
        return {"": OtherModel(self.model, self.identity), **self.other_models[task.name]}

    def models(self) -> dict[str, Model]:
        """The models that aren't baselines, each under the words that name its settings in a message."""
        others = {
            f"judge.model_args of {task.name}" if task.is_question else f"the seat of {name}": other.model
            for task in self.tasks
            for name, other in self.other_models[task.name].items()
        }
        everyone = {"--model_args": self.model, **others}
        return {name: model for name, model in everyone.items() if isinstance(model, Model)}

    def new_episode(self, task: Task, doc_id: int, context: EnvContext | None = None) -> Episode:
        """Start the episode of a document."""
        episode_id, settings = self.episode_ids[task.name].get(doc_id), self.settings
        return Episode(task, doc_id, settings.run_seed, context, episode_id=episode_id, on_refusal=settings.on_refusal)

    def keys(self, task: Task, doc_id: int) -> dict[str, str]:
        """The journal keys of a document's episode, by the same names as `seats`."""
        return self._episode_keys(task, self.episode_ids[task.name].get(doc_id, doc_id))

    def _warn_of_idle_seed(self) -> None:
        if self.settings.seed and (idle := [task for task in self.tasks if not self.depends_on_seed(task)]):
            is_seeded = any(task.is_seeded for task in idle) and self.settings.label is None
            logger.warning(
                "--seed changes nothing in %s, where nothing is sampled. Every seed gets the same replies, which are "
                "asked for once. %s",
                some_names([task.name for task in idle]),
                "For other content, use --replicates." if is_seeded else "To sample, add --gen_kwargs temperature=1.",
            )

    def _adapt_to(self, model: Model) -> None:
        if self.settings.prompt is None and (prompt := model.trained_prompt()):
            self._rebuild_tasks(prompt=prompt)
        if video_defaults := call_optional(Model.video_defaults, model):
            self._rebuild_tasks(video_defaults=video_defaults)
        for task in self.tasks:
            check_abilities(model, task)
            check_model(model, task.generation_kwargs, dry_run=self.settings.dry_run)
        self.identity = as_json(model.identity())

    def _rebuild_tasks(self, **changes: Any) -> None:
        self._overrides = replace(self._overrides, **changes)
        self.tasks = build_tasks(self._selection, self._overrides)

    def _check_prices(self) -> bool:
        """Whether any model has a price. `--max_cost` needs only one, since the others may be local."""
        paid = {name: model for name, model in self.models().items() if not isinstance(model, InteractivePerson)}
        if self.settings.label is not None:  # A study's --max_cost is for its other models.
            paid = {name: model for name, model in paid.items() if not model.is_local}
        unpriced = [name for name, model in paid.items() if not model.has_price]
        has_price = len(unpriced) < len(paid)
        if self.settings.max_cost is not None and unpriced:
            hint = f"Add input_price= and output_price= to {' and '.join(unpriced)}."
            if not has_price:
                raise UsageError(f"--max_cost needs the model's prices. {hint}")
            logger.warning("--max_cost can't count a model that has no price. %s", hint)
        return has_price

    def _match_episodes(self, task: Task, journal: Journal, pending: Sequence[JournalPlace]) -> dict[int, int]:
        journaled = journal.episodes(task.name, lambda number: self._episode_keys(task, number).values(), pending)
        with tqdm(desc=f"Looking for the saved replies of {task.name}", unit=" documents", delay=2) as progress:

            def opening(doc_id: int) -> frozenset[str]:
                if self.has_people:  # Their keys also hold the line-up, so no media is made in vain.
                    return frozenset()
                progress.update()
                return frozenset(map(exchange_key, Episode(task, doc_id, self.settings.run_seed).advance()))

            return match_episodes(
                task.doc_ids(self.settings.limit),
                lambda doc_id: document_digest(task.source.doc(doc_id)),
                journaled,
                opening,
                is_question=task.is_question,
                is_generated=not task.is_question or task.source.generates_media,
            )

    def _episode_keys(self, task: Task, episode_id: int) -> dict[str, str]:
        """The journal keys of an episode: one for each other model, and one under "" for the model under test."""
        identities = {
            "": self.identity,
            **{name: other.identity for name, other in self.other_models[task.name].items()},
        }
        seed = self.settings.run_seed
        return {name: episode_key(identity, task, episode_id, seed) for name, identity in identities.items()}


def _is_sampled(task: Task, model: Model | Baseline, generation_kwargs: KeyValues) -> bool:
    if isinstance(model, Baseline):
        return model.uses_seed
    return not (task.config.resume and call_optional(Model.is_deterministic, model, generation_kwargs))


def _dry_run_all(tasks: Sequence[Task], limit: float | None) -> None:
    """Raise one error with the issues of every task."""
    issues: list[Issue] = []
    for task in tasks:
        try:
            dry_run(task, task.doc_ids(limit))
        except UsageError as error:
            issues += issues_of(error)
    if issues:
        raise ConfigError(*issues)


def _warn_from_analyses(tasks: Sequence[Task]) -> None:
    names: dict[str, list[str]] = {}
    for task in tasks:
        for analysis in task.analyses.values():
            if warning := analysis.warning(task.source.doc(0), task.sampling):
                names.setdefault(warning, []).append(task.name)
    for warning, of_tasks in names.items():
        logger.warning("%s: %s", ", ".join(of_tasks), warning)
