"""The dry run: playing a task with the oracle, to find the issues of its documents before a model is loaded or paid."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

from harness.api.environment import EnvContext, Environment, Outcome, Score, Turn
from harness.api.messages import Image, Reply, Video
from harness.api.registry import MODELS
from harness.api.source import Doc
from harness.config.conditions import uses_filter
from harness.config.fields import Fields, MediaKey, VideoWindow
from harness.config.functions import load_function
from harness.config.node import ConfigError, Issue, issues_of
from harness.config.task import TaskConfig
from harness.config.templates import UnknownVariableError
from harness.task.episode import Episode
from harness.task.issues import DocumentIssues
from harness.task.oracle_checks import oracle_misses
from harness.task.prompt import QuestionPrompt
from harness.task.question import QuestionEnvironment
from harness.task.task import Task
from harness.utils.errors import HarnessError, NoOracleError, SampleError, UsageError, unknown_name

OPENING_REQUESTS = 6
_MOST_FILES_SEARCHED = 10_000

logger = logging.getLogger(__name__)


class _Played(NamedTuple):
    environment: Environment
    outcome: Outcome | None
    """None if the episode wasn't scored."""


def dry_run(task: Task, doc_ids: Sequence[int], *, thorough: bool = False) -> None:
    """Play the documents, and raise one `ConfigError` with all the issues of the task.

    A `thorough` one, as `harness validate` makes, also opens the user's media, and takes a failed sample or a target
    that no reply can match for an issue. Only it calls the task's `process_results`. Generated media are never made.
    """
    builder, issues, warnings = task.builder, DocumentIssues(task.config), DocumentIssues(task.config)
    if builder.is_sound("fewshot_config"):
        with builder.collect("num_fewshot"):
            task.examples(0)
    _check_process_results(task)
    context = task.context if thorough and not task.source.generates_media else without_media(task.context)
    checker = _KeyChecker(task, context, thorough)
    scores: list[Score] = []
    for doc_id in doc_ids[: task.dry_run_documents]:
        found, played = ([], None) if builder.issues else _play(task, doc_id, context, thorough)
        if task.is_question and (found or builder.issues):
            by_key, played = checker.check(doc_id)
            found = by_key or found
        issues.add(doc_id, *found)
        if not task.is_question or played is None:
            continue
        warnings.add(doc_id, *Fields(task.config).oddities(task.source.doc(doc_id)))
        if played.outcome is not None and not task.lacks_targets:
            misses = list(oracle_misses(played.environment, played.outcome.scores[0]))
            (issues if thorough else warnings).add(doc_id, *(miss.issue for miss in misses if miss.is_certain))
            warnings.add(doc_id, *(miss.issue for miss in misses if thorough and not miss.is_certain))
            scores += played.outcome.scores[:1] if thorough else []
    for doc_id, issue in () if builder.issues or any(issues) else _scoring_issues(task, doc_ids):
        issues.add(doc_id, issue)
    for warning in warnings:
        logger.warning("%s", warning)
    if everything := [*builder.issues, *issues]:
        raise ConfigError(*everything)
    _try_aggregations(task, scores)


def without_media(context: EnvContext) -> EnvContext:
    """Return a context whose images and videos are placeholders, so that no file is opened or rendered."""
    return replace(
        context,
        image=lambda doc, value: Image(path=Path(), sha256=""),
        video=lambda doc, value: Video(path=Path(), sha256="", indices=(), times=(), duration=0, fps=0),
    )


def best_reply(environment: Environment, turn: Turn, rng: Random) -> str:
    """The oracle's reply, or a random one if the environment has no oracle."""
    try:
        return environment.oracle_reply(turn)
    except NoOracleError:
        return environment.random_reply(turn, rng)


def _scoring_issues(task: Task, doc_ids: Sequence[int]) -> Iterator[tuple[int, Issue]]:
    """Find what would otherwise fail only once the model has answered. The documents must be readable."""
    fields = Fields(task.config)
    for macro in task.macro_averages.values():
        for doc_id in doc_ids:
            try:
                macro.strata(fields.breakdowns(task.source.doc(doc_id)))
            except UsageError as error:
                yield doc_id, task.spec.issue(["metric_list"], str(error))
    if task.submission:
        yield from task.submission.issues((doc_id, task.source.doc(doc_id)) for doc_id in doc_ids)


def _check_process_results(task: Task) -> None:
    """Check that it names a function, without calling it."""
    if task.config.process_results is not None and task.builder.is_sound("process_results"):
        with task.builder.collect("process_results"):
            load_function(task.spec, ("process_results",))


def _play(task: Task, doc_id: int, context: EnvContext, thorough: bool) -> tuple[list[Issue], _Played | None]:
    """Play to the end with the oracle. Of a long game, play only the opening, at random."""
    is_opening = task.dry_run_documents is not None
    reply = MODELS.get("random")().reply if is_opening else best_reply
    try:
        episode = Episode(task, doc_id, seed=0, context=context)
        while (exchanges := episode.advance()) and not (is_opening and len(episode.transcript) > OPENING_REQUESTS):
            for exchange in exchanges:
                is_empty = is_opening and exchange is episode.transcript[0]  # Tries the way back from a bad reply.
                rng = Random(exchange.request.seed)
                exchange.reply = Reply("" if is_empty else reply(episode.environment, exchange.turn, rng))
        outcome = episode.outcome if thorough or task.config.process_results is None else None
    except UsageError as error:
        return issues_of(error), None
    if episode.error is not None:
        return [Issue(episode.error)] if thorough else [], None
    return [], _Played(episode.environment, outcome)


def _try_aggregations(task: Task, scores: Sequence[Score]) -> None:
    """A failure is only a warning, since a sound aggregation may be undefined where every answer is right."""
    for name, aggregate in task.aggregations.items():
        try:
            if values := [score.metrics[name] for score in scores if score.metrics.get(name) is not None]:
                aggregate(values)
        except UsageError as error:
            note = (
                "This error came from scoring the oracle's replies. In a run, it would appear only after the model "
                "has answered."
            )
            logger.warning("%s %s", error, note)


class _KeyChecker:
    """Reads each key of a question by itself, since an episode stops at the first that fails."""

    def __init__(self, task: Task, context: EnvContext, thorough: bool) -> None:
        self._may_score = thorough or task.config.process_results is None
        self._task, self._context, self._fields = task, context, Fields(task.config)
        self._issues: list[Issue] = []

    def check(self, doc_id: int) -> tuple[list[Issue], _Played | None]:
        """Return the issues of a document, and the oracle's outcome if its answer can be scored in spite of them."""
        self._issues = []
        try:
            doc = self._task.source.doc(doc_id)
            played = self._score(doc) if self._check_keys(doc) and self._may_score else None
        except HarnessError as error:
            return [*self._issues, *issues_of(error)], None
        return self._issues, played

    def _check_keys(self, doc: Doc) -> bool:
        """Whether the options and the target could be read."""
        config, builder, fields = self._task.config, self._task.builder, self._fields
        self._read(fields.breakdowns, doc)
        self._read(fields.cluster, doc)
        has_options = builder.can_read_options and self._read(fields.choices, doc)
        texts = fields if has_options else Fields(replace(config, choices=None))
        readers = {"description": texts.description, "doc_to_text": texts.question, "gen_prefix": texts.prefix}
        for key, read in readers.items():
            if key in config.spec.data and (has_options or not re.search(r"\b(choices|stem)\b", config.spec.data[key])):
                self._read(read, doc)
        self._read(partial(self._open_media, "doc_to_video", self._context.video), doc)
        self._read(partial(self._open_media, "doc_to_image", self._context.image), doc)
        if has_options and config.doc_to_text and not self._issues:
            self._read(lambda doc: QuestionPrompt(without_media(self._context), fields).message(doc, 0), doc)
        if self._task.needs_loglikelihoods:  # Only its environment can tell what the target stands for.
            return False
        return has_options and builder.can_read_targets and self._read(self._read_target, doc)

    def _read(self, read: Callable[[Doc], object], doc: Doc) -> bool:
        """Whether `read` works. An unknown variable is given a value, to get on to the template's next one."""
        supplied: dict[str, object] = {}
        while True:
            try:
                read({**doc, **supplied})
            except HarnessError as error:
                if not isinstance(unknown := error.__cause__, UnknownVariableError) or unknown.name in supplied:
                    self._issues += [] if supplied else issues_of(error)  # A made-up value may be the cause.
                    return False
                problem = unknown_name("variable", unknown.name, set(unknown.known).difference(supplied))
                self._issues += [replace(issue, problem=problem) for issue in issues_of(error)]
                near = get_close_matches(unknown.name, list(doc), n=1)
                supplied[unknown.name] = doc[near[0]] if near else ""
            else:
                return not supplied

    def _read_target(self, doc: Doc) -> object:
        choices = self._fields.choices(doc)
        is_open = not choices or uses_filter(self._task.config, doc, "letters")
        return self._fields.targets(doc) if is_open else self._fields.target_indices(doc, choices)

    def _open_media(self, key: MediaKey, load: Callable[[Doc, object], object], doc: Doc) -> None:
        for value in self._fields.media(key, doc):
            try:
                load(doc, value)
            except SampleError as error:
                name = str(value.video if isinstance(value, VideoWindow) else value)
                is_missing = isinstance(error.__cause__, FileNotFoundError)
                near = is_missing and self._files_by_stem.get(Path(name.replace("\\", "/")).stem.casefold())
                hint = f" Did you mean {near!r}?" if near else ""
                self._issues.append(self._task.spec.issue([key], f"{error}{hint}"))

    @cached_property
    def _files_by_stem(self) -> dict[str, str]:
        """The names of media differ by a digit, so only a wrong folder, suffix or case is taken for a typo."""
        folder = self._task.spec.place("dataset_kwargs").folder
        paths = sorted(path for path in islice(folder.rglob("*"), _MOST_FILES_SEARCHED) if path.is_file())
        return {path.stem.casefold(): path.relative_to(folder).as_posix() for path in paths}

    def _score(self, doc: Doc) -> _Played | None:
        """Score the oracle's answer to a prompt that can't fail. None if the filters or the metrics are broken."""
        task = self._task
        if not (task.pipelines and task.scorer and task.builder.is_sound("repeats")):
            return None
        if task.scorer.has_regions:  # They need the picture, which this prompt leaves out.
            return None
        text = "{{ '?' }}" if task.config.choices is None else "{{ choices }}"
        shown = ("system_instruction", "description", "gen_prefix", "doc_to_image", "doc_to_video", "subtitles")
        bare = TaskConfig.from_spec(task.spec.without(*shown))
        prompt = QuestionPrompt(self._context, Fields(replace(bare, doc_to_text=text)))
        environment = QuestionEnvironment(prompt, task.pipelines, task.scorer, bare.repeats)
        environment.reset(doc, seed=0)
        environment.step([Reply(environment.oracle_reply(turn)) for turn in environment.turns()])
        return _Played(environment, environment.outcome())
