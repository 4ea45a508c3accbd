"""Finding the requests that a task would make, by playing some of its episodes with scripted replies."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import Protocol, TypeVar, runtime_checkable

from harness.api.compat import call_optional
from harness.api.environment import EnvContext
from harness.api.messages import Image, Message, Part, Reply, Request, Text, Video
from harness.api.model import Baseline, Model
from harness.api.source import Doc
from harness.config.fields import VideoWindow
from harness.data.documents import unwrapped
from harness.data.downloads import NotFetchedError
from harness.media.sampling import Sampling
from harness.models.tokens import PlannedVideo, Size
from harness.results.samples import describe_without_paths
from harness.run.scheduler import Player
from harness.task.dry_run import best_reply, without_media
from harness.task.episode import Episode, Exchange
from harness.task.judge import is_for_judge
from harness.task.task import Task
from harness.utils.errors import SampleError
from harness.utils.hashing import digest

Script = Callable[[Episode, Exchange], str]
"""Makes up the reply to a request."""

IN_BATCH = "in_batch"
"""The detail that marks the stand-in for a reply which a submitted batch will bring."""

ASSUMED_SECONDS = 60
ASSUMED_SIZE = (1280, 720)
"""What a dry run takes a video to be, if it is not on this machine."""

_Medium = TypeVar("_Medium", Image, Video)

_MOST_REQUESTS = 5000
"""An episode is given up at this length, since a script may never end it."""
_LONG_REPLY_WORDS = 500
_SAMPLE_OF_STORED_DOCUMENTS = 500
_SAMPLE_OF_STORED_VIDEOS = 50
_SAMPLE_OF_GENERATED_DOCUMENTS = 12
_SAMPLE_IF_REQUESTS_REPEAT = 200
_REQUESTS_IN_A_SAMPLE = 200

logger = logging.getLogger(__name__)


def _best(episode: Episode, exchange: Exchange) -> str:
    return best_reply(episode.environment, exchange.turn, Random(exchange.request.seed))


def _random(episode: Episode, exchange: Exchange) -> str:
    try:
        return episode.environment.random_reply(exchange.turn, Random(exchange.request.seed))
    except NotImplementedError:
        return _best(episode, exchange)


def _wordy(episode: Episode, exchange: Exchange) -> str:
    """A conversation sends earlier replies again, so their length counts as input too."""
    words = min(exchange.request.generation_kwargs["max_gen_toks"] or _LONG_REPLY_WORDS, _LONG_REPLY_WORDS)
    return f"{'well ' * words}\n{_random(episode, exchange)}"


def _unreadable(episode: Episode, exchange: Exchange) -> str:
    """This draws every retry that the task allows."""
    return "Hmm."


def _rambling(episode: Episode, exchange: Exchange) -> str:
    """A long reply with no answer, all of which a judge must read."""
    return "well " * min(exchange.request.generation_kwargs["max_gen_toks"] or _LONG_REPLY_WORDS, _LONG_REPLY_WORDS)


def scripts_for(task: Task) -> Sequence[Script]:
    """The ways of replying that span what a model may do to the number and the length of a task's requests."""
    if task.config.judge and task.config.judge.get("model"):
        return [_best, _rambling]
    return [_best] if task.is_single_turn else [_best, _random, _wordy, _unreadable]


@runtime_checkable
class PlansVideos(Protocol):
    """A source whose videos are slow to render, and that can describe one beforehand."""

    def planned_video(self, doc: Doc, sampling: Sampling) -> Video | None:
        """A `PlannedVideo` for a document, or None if its video is already rendered."""


@dataclass(frozen=True)
class ScriptedSeat:
    """One of the models in a task."""

    name: str
    """As in `Turn.guest`. The model under test has ""."""
    model: Model | Baseline
    identity: object
    player: Player
    """It is only asked to recall."""


@dataclass(eq=False)
class ExpectedRequest:
    """A request that the journal can't answer. Its media are opened only when `request` is read."""

    exchange: Exchange
    seat: ScriptedSeat
    reply: str
    media: "_Media"
    times_seen: int = 1
    weight: float = 1
    """How many of the run's requests it stands for."""

    @cached_property
    def request(self) -> Request:
        """The request with its media. Raises `SampleError` if one can't be read."""
        return replace(self.exchange.request, messages=self.media.map(self.exchange.request, self.media.opened))

    @cached_property
    def content_hash(self) -> str:
        """Equal for requests whose messages are identical."""
        try:
            return digest(describe_without_paths(self.request.messages))
        except SampleError as error:
            return str(error)


class SeenRequests:
    """The deterministic requests so far, in the tasks and runs of one command. A run sends identical ones only once."""

    def __init__(self) -> None:
        self._alike: dict[tuple[Script, str], list[ExpectedRequest]] = defaultdict(list)

    def first_of(self, new: ExpectedRequest, script: Script) -> ExpectedRequest:
        """The first request that is identical to `new`, which may be `new` itself."""
        request, model = new.exchange.request, new.seat.model
        if not (isinstance(model, Model) and call_optional(Model.is_deterministic, model, request.generation_kwargs)):
            return new
        # Only requests that name the same media are worth opening them for.
        named = describe_without_paths(new.media.map(request, new.media.named))
        settings = [dict(request.generation_kwargs), repr(request.continuations)]
        key = digest(new.seat.identity, named, settings, new.exchange.turn.repeat)
        alike = self._alike[script, key]
        if first := next((old for old in alike if old.content_hash == new.content_hash), None):
            first.times_seen += 1
            return first
        alike.append(new)
        return new


@dataclass(frozen=True)
class Plays:
    """What scripted play found in a task."""

    requests: Sequence[Sequence[ExpectedRequest]]
    """For each script."""
    saved: int
    """The requests that the journal answers."""
    played: int
    """The number of episodes that were played."""
    errors: Collection[str]
    reply_lengths: Mapping[str, Sequence[int]]
    """By seat, the output tokens of the journal's replies."""
    awaits_batch: bool = False
    """Whether some of `saved` are still in a batch."""


@dataclass(frozen=True, kw_only=True)
class ScriptedPlay:
    """Plays a task as a run would, with the journal's replies while they last and then with scripted ones."""

    task: Task
    seats: Mapping[str, ScriptedSeat]
    """By their names."""
    new_episode: Callable[[int, EnvContext], Episode]
    seen: SeenRequests
    has_journal: bool

    def play(self, begun: Sequence[int], new: Sequence[int]) -> Plays:
        """Play all the documents that may have saved replies, and a sample of the `new` ones."""
        if not any(isinstance(seat.model, Model) for seat in self.seats.values()):
            return Plays([[]], saved=0, played=len(begun) + len(new), errors=(), reply_lengths={})
        scripts, errors = scripts_for(self.task), set[str]()
        certain: list[list[ExpectedRequest]] = [[] for _ in scripts]
        sampled: list[list[ExpectedRequest]] = [[] for _ in scripts]
        lengths: dict[str, list[int]] = defaultdict(list)
        saved = played = sample_size = asked = 0
        awaits_batch = False
        for doc_id in (*begun, *self._in_order(new)):
            is_new = played >= len(begun)
            if is_new and self._is_enough(sample_size, asked, sampled[0]):
                break
            played += 1
            for script, found in zip(scripts, sampled if is_new else certain, strict=True):
                episode, recalled, missing = self._play_episode(doc_id, script)
                errors.update([episode.error] if episode.error else [])
                found += [request for request in missing if self._is_sent(request, script)]
                if script is scripts[0]:
                    saved += len(recalled)
                    for exchange in recalled:
                        awaits_batch |= bool(exchange.reply and IN_BATCH in exchange.reply.details)
                        if exchange.reply and exchange.reply.usage:
                            lengths[exchange.turn.guest or ""].append(exchange.reply.usage.output_tokens)
                    sample_size += is_new and bool(missing or not recalled)
                    asked += len(missing) * is_new
                if not missing:
                    break
        # Good-Turing: the other episodes bring new requests as often as the sample has requests that came only once.
        for request in (request for found in sampled for request in found if request.times_seen == 1):
            request.weight += (len(begun) + len(new) - played) / sample_size
        requests = [[*one, *other] for one, other in zip(certain, sampled, strict=True)]
        return Plays(requests, saved, played, errors, lengths, awaits_batch)

    def _is_sent(self, request: ExpectedRequest, script: Script) -> bool:
        # What a judge is asked repeats only because the scripted replies do.
        is_judges = self.task.is_question and bool(request.seat.name)
        return is_judges or not self.task.config.resume or self.seen.first_of(request, script) is request

    @cached_property
    def _is_generated(self) -> bool:
        """Whether its documents or media take time to make. The first of those are as good a sample as any."""
        source = self.task.source
        return not isinstance(unwrapped(source), PlansVideos) and (source.generates_media or not self.task.is_question)

    def _in_order(self, doc_ids: Sequence[int]) -> Sequence[int]:
        return doc_ids if self._is_generated else Random(0).sample(doc_ids, len(doc_ids))

    def _is_enough(self, episodes: int, asked: int, distinct: Sequence[ExpectedRequest]) -> bool:
        if not self._is_generated:
            has_videos = self.task.config.doc_to_video is not None
            return episodes >= (_SAMPLE_OF_STORED_VIDEOS if has_videos else _SAMPLE_OF_STORED_DOCUMENTS)
        if asked >= _REQUESTS_IN_A_SAMPLE:
            return episodes >= 2
        repeats = any(request.times_seen > 1 for request in distinct)
        return episodes >= (_SAMPLE_IF_REQUESTS_REPEAT if repeats else _SAMPLE_OF_GENERATED_DOCUMENTS)

    def _play_episode(self, doc_id: int, script: Script) -> tuple[Episode, list[Exchange], list[ExpectedRequest]]:
        """The episode, those of its requests that the journal answers, and the others."""
        # Subtitles are chosen by the real frames.
        media = _Media(self.task, opens_at_once=self.has_journal or self.task.config.subtitles is not None)
        episode, recalled, missing = self.new_episode(doc_id, media.context), [], []
        for exchanges in _steps(episode):
            may_be_saved = media.opens_at_once
            for exchange in exchanges:
                seat = self.seats[exchange.turn.guest or ""]
                if may_be_saved or isinstance(seat.model, Baseline):
                    exchange.reply = seat.player.recall(episode, exchange)
                if exchange.reply is None:
                    own_script = _best if is_for_judge(episode.environment, exchange.turn) else script
                    exchange.reply = Reply(own_script(episode, exchange))
                    missing.append(ExpectedRequest(exchange, seat, exchange.reply.text, media))
                    media.opens_at_once = False
                elif isinstance(seat.model, Model):
                    recalled.append(exchange)
        return episode, recalled, missing


class _Media:
    """An episode's pictures and videos. Unless the journal's keys need them, stand-ins take their place."""

    def __init__(self, task: Task, *, opens_at_once: bool) -> None:
        self.opens_at_once = opens_at_once
        self._task = task
        self._names: dict[Part, str] = {}
        self._openers: dict[Part, Callable[[], Part]] = {}
        blank = without_media(task.context)
        self.context = replace(
            task.context,
            image=partial(self._medium, task.context.image, blank.image),
            video=partial(self._medium, self._open_video, blank.video),
        )

    def map(self, request: Request, change: Callable[[Part], Part]) -> tuple[Message, ...]:
        return tuple(Message(message.role, tuple(map(change, message.parts))) for message in request.messages)

    def opened(self, part: Part) -> Part:
        return self._openers[part]() if part in self._openers else part

    def named(self, part: Part) -> Part:
        return Text(self._names[part]) if part in self._names else part

    def _medium(
        self, real: Callable[[Doc, object], _Medium], blank: Callable[[Doc, object], _Medium], doc: Doc, value: object
    ) -> _Medium:
        name = digest(repr(value))
        if self.opens_at_once:
            part = real(doc, value)
        else:
            part = replace(blank(doc, value), path=Path(str(len(self._names))), sha256=name)
            self._openers[part] = partial(real, doc, value)
        self._names[part] = name
        return part

    def _open_video(self, doc: Doc, value: object) -> Video:
        source, task = unwrapped(self._task.source), self._task
        if isinstance(source, PlansVideos) and not isinstance(value, VideoWindow):
            return source.planned_video(doc, task.sampling) or task.context.video(doc, value)
        try:
            return task.context.video(doc, value)
        except NotFetchedError as error:
            return _assumed_video(digest(str(error), repr(value)), task.sampling)


class AssumedVideo(PlannedVideo):
    """A stand-in for a video that is still on the Hub, and whose length and size are unknown."""


def _assumed_video(name: str, sampling: Sampling) -> AssumedVideo:
    clock = [index / 30 for index in range(30 * ASSUMED_SECONDS)]
    indices, times = sampling.sample(clock, ASSUMED_SECONDS)
    return AssumedVideo(
        path=Path(f"{name}.mp4"),
        sha256=name,
        indices=sampling.order(indices, name),
        times=times,
        duration=ASSUMED_SECONDS,
        fps=sampling.rate(clock),
        scaled_to=sampling.scaled_size(ASSUMED_SIZE[0], ASSUMED_SIZE[1], len(indices)),
        size=Size(*ASSUMED_SIZE),
    )


def _steps(episode: Episode) -> Iterator[list[Exchange]]:
    while len(episode.transcript) < _MOST_REQUESTS and (exchanges := episode.advance()):
        yield exchanges


def quick_count(task: Task, doc_ids: Sequence[int], seed: int, asked_seats: Collection[str]) -> float:
    """The requests of a typical episode, from a little random play without media. Only `asked_seats` count."""
    counts: list[int] = []
    for doc_id in doc_ids[: 1 if task.is_single_turn and not task.is_question else 8]:
        episode = Episode(task, doc_id, seed, without_media(task.context))
        try:
            for exchanges in _steps(episode):
                for exchange in exchanges:
                    exchange.reply = Reply("" if task.is_single_turn else _random(episode, exchange))
        except Exception as error:  # noqa: BLE001 (a run doesn't need an environment's random play to work)
            logger.debug("Random play of %s failed: %s", task.name, error)
        counts.append(sum((exchange.turn.guest or "") in asked_seats for exchange in episode.transcript))
        if sum(counts) >= 20:
            break
    return math.fsum(counts) / len(counts)
