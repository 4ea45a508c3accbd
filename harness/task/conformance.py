"""The conformance checks: a source and an environment must be deterministic, and survive whatever a model replies.

`checked` says what each method must give. This module plays whole episodes through those checks.
"""

import json
import re
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import fields, replace
from itertools import cycle, zip_longest
from pathlib import Path
from random import Random

from harness.api.environment import EnvContext
from harness.api.messages import Reply
from harness.api.registry import ENVIRONMENTS, SOURCES
from harness.config.catalog import Catalog
from harness.config.node import ConfigError, Issue, issues_of, listed
from harness.config.overrides import Overrides
from harness.config.selection import Selection
from harness.task.dry_run import OPENING_REQUESTS, best_reply, without_media
from harness.task.episode import Episode, Exchange
from harness.task.task import Task, build_tasks
from harness.utils.errors import UsageError
from harness.utils.hashing import digest

DOCUMENTS = 3

_Script = Callable[[Episode, Exchange], Reply]

_FAULTS = ("unparsed", "illegal", "truncated")
_GARBAGE = (
    Reply("I can't tell from this picture."),
    Reply(" \n"),
    Reply("-1"),
    Reply("99999999999999999999"),
    Reply("\u00b2"),  # isdigit() accepts it, and int() doesn't.
    Reply("null"),
    Reply('{"action": [], "answer": {}}'),
    Reply("{{ x }} {0} %s \\ ([ \u5de6 \U0001f600"),
    Reply("<think>Let me see", finish_reason="length"),
    Reply("word " * 2000),
)
_SAME_EVERY_TIME = (
    "Take all randomness from the seed or the document, through a Random of its own. Keep state on `self`, not on the "
    "class, and change none of it in oracle_reply or random_reply."
)


def check_environment(
    task: str | Path,
    *,
    limit: int = DOCUMENTS,
    set: Mapping[str, object] | None = None,
    include_path: str | Path | Sequence[str | Path] = (),
) -> None:
    """Run the conformance checks on the first `limit` documents of a task, and raise `UsageError` if any fails.

    The arguments are as in `simple_evaluate`. Every episode is played to its end, with oracle, random, empty and
    garbage replies. The checks are:

    - Every method returns the right types, with one verdict for each reply and a finite number for each metric.
    - Every episode ends within 5,000 steps, and no two of its turns have the same numbering (see `Turn`).
    - No reply causes an exception, and the oracle's and random replies are accepted.
    - Documents are JSON, stay unchanged, and are the same when read again.
    - The same replies give the same turns, pictures and outcome, even when all the episodes are replayed side by side.

    `harness validate` makes the same checks. If the environment sets `dry_run_documents`, it checks only the start of
    each episode.
    """
    if limit < 1:
        raise UsageError(f"limit: Expected 1 or more documents, not {limit}.")
    (selection := Selection(Catalog.load(listed(include_path)))).add(task)
    for built in build_tasks(selection, Overrides(assignments=set or {})):
        if built.is_question and built.source_type is None:
            raise built.spec.error([], f"{built.name} has no `environment` or `doc_source`. Use `harness validate`.")
        check_conformance(built, built.doc_ids(limit))


def check_conformance(task: Task, doc_ids: Sequence[int], *, only_openings: bool = False) -> None:
    """Raise `ConfigError` unless the task conforms on these documents."""
    if task.source_type is not None and task.spec.get(("doc_source", "type")) not in SOURCES.built_in:
        _check_documents(task, doc_ids)
    if not task.is_question:
        task = copy(task)
        task.checks_environments = True
        _Trial(task, only_openings).check(doc_ids)


def _check_documents(task: Task, doc_ids: Sequence[int]) -> None:
    """Another process builds its own source, and reads the documents in another order."""
    other, path = copy(task), ("doc_source", "type")
    vars(other).pop("source", None)
    try:
        first = {doc_id: json.dumps(dict(task.source.doc(doc_id))) for doc_id in doc_ids}
    except TypeError as error:
        raise task.spec.error(path, f"`doc` must give data that can be saved as JSON: {error}.") from error
    for doc_id in reversed(doc_ids):
        if json.dumps(dict(other.source.doc(doc_id))) != first[doc_id]:
            hint = "Make it from the settings and the index alone, as with Random(f'{seed} {index}')."
            raise task.spec.error(path, f"Document {doc_id} changes when it is read again. {hint}")


class _Trial:
    """Plays documents with good replies and with bad ones, and then replays them all side by side, as a run does."""

    def __init__(self, task: Task, only_openings: bool) -> None:
        self._task, self._only_openings = task, only_openings
        self._context = _with_named_media(task.context)
        self._garbage, self._garbage_used = cycle(_GARBAGE), 0
        self._played: list[Episode] = []
        self._issues: dict[Issue, str] = {}
        """Each with the play that first showed it."""

    def check(self, doc_ids: Sequence[int]) -> None:
        for doc_id in doc_ids:
            self._play(doc_id, "oracle_reply", _oracle)
            self._play(doc_id, "random_reply", _random)
            self._play(doc_id, "empty replies", lambda episode, exchange: Reply(""))
            self._play(doc_id, "garbage among random replies", self._mixed)
            self._raise_issues()
        # Short episodes take several plays to meet all the garbage.
        for _ in range(len(_GARBAGE)):
            if self._garbage_used < len(_GARBAGE):
                self._play(doc_ids[0], "garbage replies", self._next_garbage)
        self._raise_issues()
        for _ in zip_longest(*map(self._replay, self._played)):
            pass

    def _play(self, doc_id: int, name: str, script: _Script) -> None:
        reply = None
        try:
            episode = Episode(self._task, doc_id, seed=0, context=self._context)
            while exchanges := self._advance(episode):
                for exchange in exchanges:
                    reply = exchange.reply = script(episode, exchange)
            if episode.error is not None:
                raise self._error(f"The sample failed, so it would get no score: {episode.error}")
            # One of ours may have been given only scripted players.
            if not episode.transcript and self._task.spec.get(("environment", "type")) not in ENVIRONMENTS.built_in:
                raise self._error("The episode ended before its first turn, so no model would be asked.")
            if script in (_oracle, _random):
                self._check_accepted(episode, name)
            self._played.append(episode)
        except UsageError as error:
            last = f", after the reply {reprlib.repr(reply.text)}" if reply and reply.text else ""
            for issue in issues_of(error):
                self._issues.setdefault(issue, f"{self._task.name}, document {doc_id}, with {name}{last}")

    def _advance(self, episode: Episode) -> list[Exchange]:
        is_cut = self._only_openings and len(episode.transcript) > OPENING_REQUESTS
        return [] if is_cut else episode.advance()

    def _check_accepted(self, episode: Episode, method: str) -> None:
        for exchange in episode.transcript:
            if exchange.reply and exchange.verdict in _FAULTS:
                said = f"`step` calls {reprlib.repr(exchange.reply.text)} {exchange.verdict}"
                raise self._error(f"{said}, but `{method}` must give replies that it accepts.")

    def _mixed(self, episode: Episode, exchange: Exchange) -> Reply:
        is_garbage = Random(exchange.request.seed + 1).random() < 0.5
        return (self._next_garbage if is_garbage else _random)(episode, exchange)

    def _next_garbage(self, episode: Episode, exchange: Exchange) -> Reply:
        self._garbage_used += 1
        return next(self._garbage)

    def _replay(self, first: Episode) -> Iterator[None]:
        """Give a new environment the saved document and replies, as resuming does. It pauses after each step."""
        seed = 0 if self._task.uses_seed else 1
        episode = Episode(self._task, first.doc_id, seed, self._context)
        episode.doc = json.loads(json.dumps(dict(episode.doc)))
        saved = iter(first.transcript)
        while exchanges := self._advance(episode):
            yield
            for exchange in exchanges:
                if (before := next(saved, None)) is None or _as_saved(before) != _as_saved(exchange):
                    raise self._differs(first, f"the turn at step {exchange.turn.step} differs")
                exchange.reply = before.reply
        if [made.verdict for made in episode.transcript] != [made.verdict for made in first.transcript]:
            raise self._differs(first, "its verdicts or its length differ")
        for field in fields(first.outcome) if first.outcome else ():
            if repr(getattr(episode.outcome, field.name, None)) != repr(getattr(first.outcome, field.name)):
                raise self._differs(first, f"its outcome differs in {field.name}")

    def _differs(self, episode: Episode, what: str) -> ConfigError:
        problem = f"When document {episode.doc_id} is played again with the same replies, {what}."
        seed = "" if self._task.uses_seed else " With uses_seed = False, `reset` must ignore its seed."
        return self._error(f"{problem} A run couldn't be resumed. {_SAME_EVERY_TIME}{seed}")

    def _error(self, problem: str) -> ConfigError:
        return self._task.spec.error(["environment", "type"], problem)

    def _raise_issues(self) -> None:
        if self._issues:
            found = self._issues.items()
            raise ConfigError(*(replace(issue, problem=f"{issue.problem} ({play})") for issue, play in found))


def _oracle(episode: Episode, exchange: Exchange) -> Reply:
    return Reply(best_reply(episode.environment, exchange.turn, Random(exchange.request.seed)))


def _random(episode: Episode, exchange: Exchange) -> Reply:
    return Reply(episode.environment.random_reply(exchange.turn, Random(exchange.request.seed)))


def _as_saved(exchange: Exchange) -> object:
    return exchange.place, list(exchange.turn.messages), exchange.turn.guest


def _with_named_media(context: EnvContext) -> EnvContext:
    """Stand-ins for a source's media, which differ as their values do. Nothing is rendered."""
    blank = without_media(context)

    def name(value: object) -> str:
        return digest(re.sub(r" at 0x\w+", "", repr(value)))

    return replace(
        context,
        image=lambda doc, value: replace(blank.image(doc, value), sha256=name(value)),
        video=lambda doc, value: replace(blank.video(doc, value), sha256=name(value)),
    )
