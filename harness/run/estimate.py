"""`--dry_run`: the requests, tokens and dollars that a run would take, found without asking any model."""

import math
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple, Protocol, TypedDict, runtime_checkable

from tqdm import tqdm

from harness.api.messages import Reply, Request, Text, Usage, Video
from harness.api.model import Model, Person
from harness.config.run import RunConfig
from harness.models.api.base import ApiModel
from harness.models.tokens import TokenCounter
from harness.results.output import Output
from harness.results.samples import describe_reply
from harness.run.batches import is_batched, pending_requests
from harness.run.job import Job
from harness.run.journal import Journal
from harness.run.players import with_hash
from harness.run.runner import Runner
from harness.run.scripted_play import (
    ASSUMED_SECONDS,
    ASSUMED_SIZE,
    IN_BATCH,
    AssumedVideo,
    ExpectedRequest,
    Plays,
    ScriptedSeat,
    SeenRequests,
)
from harness.run.store import dollars
from harness.task.task import Task
from harness.utils.errors import SampleError

_UNFETCHED = (
    "warning: The input tokens and the cost are a guess, and may be many times too low. Videos that aren't fetched "
    f"count as {ASSUMED_SECONDS} s of {ASSUMED_SIZE[1]}p. For true counts, fetch them first with "
    "`harness validate --tasks`."
)
_ENOUGH_REPLIES = 3
_ASSUMED_CAP = 8192
"""The longest reply that is counted where a task has no token cap."""
_COUNTED_OF_GENERATED = 12
"""Counting a request's tokens needs its pictures, which take time to draw."""


class Range(NamedTuple):
    """The least and the most that is expected."""

    low: float
    high: float


class Amounts(TypedDict):
    """What is still to be asked for, in one task or in all."""

    episodes: int
    saved: int
    """The requests that the journal answers, or that a submitted batch holds. They are in none of the figures below."""
    requests: Range
    input_tokens: Range
    output_tokens: Range
    cost: Range | None
    """In US dollars. None if a model that would be asked has no price."""


class CostEstimate(TypedDict):
    """The result of a dry run. It covers every model in the run, those in other seats too."""

    model_name: str
    tasks: dict[str, Amounts]
    total: Amounts
    notes: list[str]


@runtime_checkable
class _CountsTokens(Protocol):
    def token_counter(self) -> TokenCounter: ...


def estimate(jobs: Iterable[Job]) -> list[CostEstimate]:
    """Do a dry run of each job, in order. What an earlier one would ask for isn't counted again."""
    seen = SeenRequests()
    estimates, cost = [], Range(0, 0)
    for job in jobs:
        estimates.append(latest := _estimate(job, seen))
        before, cost = cost, _sum([cost, latest["total"]["cost"] or Range(0, 0)])
        if (cap := job.settings.max_cost) is not None:
            if before.low <= cap < cost.low:
                latest["notes"].append(f"--max_cost {cap:g} is too low to finish {latest['model_name']}.")
            elif before.high <= cap < cost.high:
                latest["notes"].append(f"--max_cost {cap:g} may be too low to finish {latest['model_name']}.")
    return estimates


def _estimate(job: Job, seen: SeenRequests) -> CostEstimate:
    settings = job.settings
    folder = Output.at(settings.output_path, settings.model_name).journal if settings.output_path else None
    journal = Journal(folder if folder and folder.is_dir() and not settings.fresh else None, read_only=True)
    for place in pending_requests(folder, job.identity):  # --fresh keeps these too.
        stand_in = with_hash(Reply(details={IN_BATCH: True}), place["request_hash"])
        journal.suppose(place["episode"], place["request"], describe_reply(stand_in), place["label"])
    meter, tasks = _Meter(settings), {}
    played = Runner(job).play_scripted(journal, seen)
    for task, plays in tqdm(played, "Estimating", len(job.tasks), leave=False, unit="task", delay=2):
        tasks[task.name] = meter.amounts(task, plays)
    name = settings.label or settings.model_name
    name += f", replicate {settings.replicate}" if settings.replicate else ""
    return {"model_name": name, "tasks": tasks, "total": add_up(tasks.values()), "notes": list(meter.notes)}


def add_up(parts: Iterable[Amounts]) -> Amounts:
    """The sum of several tasks or runs."""
    parts = list(parts)
    costs = [part["cost"] for part in parts if part["cost"] is not None]
    return {
        "episodes": sum(part["episodes"] for part in parts),
        "saved": sum(part["saved"] for part in parts),
        "requests": _sum([part["requests"] for part in parts]),
        "input_tokens": _sum([part["input_tokens"] for part in parts]),
        "output_tokens": _sum([part["output_tokens"] for part in parts]),
        "cost": _sum(costs) if len(costs) == len(parts) else None,
    }


@dataclass(frozen=True)
class _Counted:
    """The tokens and the cost of a request, or of several that it stands for."""

    input_tokens: float
    output_tokens: Range
    cost: Range | None


class _Meter:
    """Turns the requests of scripted play into tokens and dollars, and keeps notes on what it had to assume."""

    def __init__(self, settings: RunConfig) -> None:
        self.notes: dict[str, None] = {}
        self._settings = settings
        self._counters: dict[int, TokenCounter] = {}

    def amounts(self, task: Task, plays: Plays) -> Amounts:
        """Each range spans the scripts."""
        counts = [list(self._count_all(task, requests, plays)) for requests in plays.requests]
        episodes = len(task.doc_ids(self._settings.limit))
        for error in sorted(plays.errors)[:1]:
            self._note(f"{task.name}: Some episodes will fail. {error}")
        if plays.awaits_batch:
            self._note(f"{task.name}: Some replies that count as saved are still in a batch, and will be billed.")
        if plays.played < episodes:
            self._note("For tasks with many episodes, the estimate is extrapolated from some of them.")
        if any(request.seat.name for script in plays.requests for request in script) and task.is_question:
            self._note_judge(task, plays)
        if not task.is_single_turn and any(plays.requests):
            self._note("With several turns, the range covers best play, random play, long and unparsed replies.")
        costs = [[counted.cost for counted in script] for script in counts]
        is_priced = all(cost is not None for script in costs for cost in script)
        requests = [math.fsum(request.weight for request in script) for script in plays.requests]
        inputs = [math.fsum(counted.input_tokens for counted in script) for script in counts]
        outputs = _span(_sum([counted.output_tokens for counted in script]) for script in counts)
        return {
            "episodes": episodes,
            "saved": plays.saved,
            "requests": Range(round(min(requests)), round(max(requests))),
            "input_tokens": Range(round(min(inputs)), round(max(inputs))),
            "output_tokens": Range(round(outputs.low), round(outputs.high)),
            "cost": _span(_sum(list(filter(None, script))) for script in costs) if is_priced else None,
        }

    def _note_judge(self, task: Task, plays: Plays) -> None:
        """Give the judge's part of a task's figures."""
        own = [[request for request in script if request.seat.name] for script in plays.requests]
        requests = sorted(round(math.fsum(request.weight for request in script)) for script in own)
        costs = [[counted.cost for counted in self._count_all(task, script, plays)] for script in own]
        part = "-".join(dict.fromkeys(f"{count:,}" for count in requests)) + " of the requests"
        if all(cost is not None for script in costs for cost in script):
            cost = _span(_sum(list(filter(None, script))) for script in costs)
            part += f" and {'-'.join(dict.fromkeys(map(dollars, cost)))} of the cost"
        self._note(f"{task.name}: The judge accounts for {part}.")

    def _count_all(self, task: Task, requests: Sequence[ExpectedRequest], plays: Plays) -> Iterator[_Counted]:
        by_model: dict[int, list[ExpectedRequest]] = defaultdict(list)
        for request in requests:
            if not isinstance(request.seat.model, Person):
                by_model[id(request.seat.model)].append(request)
        for own in by_model.values():
            for request, weight in _quantiles(own, len(own) if task.is_question else _COUNTED_OF_GENERATED):
                try:
                    yield self._count(task, request, weight, plays.reply_lengths.get(request.seat.name, ()))
                except SampleError as error:
                    if not any(note.startswith(f"{task.name}: ") for note in self.notes):
                        self._note(f"{task.name}: Some episodes will fail. {error}")

    def _count(self, task: Task, expected: ExpectedRequest, weight: float, saved_lengths: Sequence[int]) -> _Counted:
        request, model = expected.request, expected.seat.model
        counter = self._counter(expected.seat)
        tokens = counter.request(request, model.file_rate if isinstance(model, ApiModel) else _own_rate)
        if isinstance(model, ApiModel) and model.has_too_many_images(request):
            self._note(f"{task.name}: Some requests are over max_images, and won't be sent. Lower video.max_frames.")
        if any(isinstance(part, AssumedVideo) for message in request.messages for part in message.parts):
            self.notes = {_UNFETCHED: None} | self.notes  # It comes first, right under the table.
        if request.continuations:
            tokens, lengths = tokens + sum(map(counter.text, request.continuations.texts)), (0, 0)
        else:
            lengths = self._reply_lengths(counter.text(expected.reply), request, saved_lengths)
        cost = Range(0, 0) if isinstance(model, Model) and model.is_local else None
        if isinstance(model, ApiModel) and model.price:
            batch = self._settings.batch_api and is_batched(task) and not expected.seat.name
            usages = (Usage(input_tokens=tokens, output_tokens=length) for length in lengths)
            cost = Range(*(weight * (model.price.charge(usage, batch=batch).cost or 0) for usage in usages))
            if batch:
                self._note("Single-turn tasks are priced at batch rates, where the price list has them.")
        return _Counted(weight * tokens, Range(*(weight * length for length in lengths)), cost)

    def _reply_lengths(self, scripted: int, request: Request, saved: Sequence[int]) -> tuple[int, int]:
        cap = request.generation_kwargs["max_gen_toks"]
        if len(saved) >= _ENOUGH_REPLIES:
            self._note("Where a task has saved replies, new replies are assumed to be half to twice their mean length.")
            return round(fmean(saved) / 2), min(round(fmean(saved) * 2), cap or sys.maxsize)
        self._note(
            "Output tokens range from a bare answer to max_gen_toks. For a narrower range, run with --limit "
            f"{_ENOUGH_REPLIES} first."
        )
        if cap is None:
            self._note(f"Where there is no max_gen_toks, replies are assumed to have at most {_ASSUMED_CAP:,} tokens.")
        return min(scripted, cap or _ASSUMED_CAP), cap or _ASSUMED_CAP

    def _counter(self, seat: ScriptedSeat) -> TokenCounter:
        """A model's counter. The first use notes how the model is counted and priced."""
        if id(model := seat.model) not in self._counters:
            counter = model.token_counter() if isinstance(model, _CountsTokens) else TokenCounter()
            self._counters[id(model)] = counter
            name = seat.name or self._settings.label or self._settings.model_name
            self._note(f"Tokens of {name}: {counter.method}.")
            if isinstance(model, ApiModel) and model.price:
                self._note(f"Prices of {name}: {model.price.summary}.")
            elif isinstance(model, ApiModel):
                self._note(f"{name} has no known price. Add input_price= and output_price= to its model_args.")
        return self._counters[id(model)]

    def _note(self, sentence: str) -> None:
        self.notes[sentence] = None


def _own_rate(video: Video) -> float:
    return video.fps


def _quantiles(requests: Sequence[ExpectedRequest], count: int) -> list[tuple[ExpectedRequest, float]]:
    """At most `count` requests, from the short to the long, each with the weight of those that it stands for."""
    if len(requests) <= count:
        return [(request, request.weight) for request in requests]

    def size(request: ExpectedRequest) -> tuple[int, int]:
        parts = [part for message in request.exchange.request.messages for part in message.parts]
        texts = [part.text for part in parts if isinstance(part, Text)]
        return len(parts) - len(texts), sum(map(len, texts))

    ordered = sorted(requests, key=size)
    ends = list(accumulate(request.weight for request in ordered))
    share = ends[-1] / count
    return [(ordered[bisect_left(ends, (number + 0.5) * share)], share) for number in range(count)]


def _sum(ranges: Sequence[Range]) -> Range:
    return Range(sum(low for low, _ in ranges), sum(high for _, high in ranges))


def _span(ranges: Iterable[Range]) -> Range:
    lows, highs = zip(*ranges, strict=True)
    return Range(min(lows), max(highs))
