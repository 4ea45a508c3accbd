"""The base class of API models whose provider also takes requests in batches, which are slower and cheaper."""

import json
import re
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypedDict, TypeVar, cast

from harness.api.messages import Delivery, Reply, Request, Usage
from harness.api.records import DeliveryRecord, JsonObject
from harness.models.api.base import ApiModel, Client, SamplingParams
from harness.models.api.errors import RateLimitError, RefusedError, RequestError, TemperatureError, TransientError
from harness.models.api.prompt import MEGABYTE, EncodedPrompt
from harness.models.api.responses import objects
from harness.models.tokens import TokenCounter
from harness.utils import event_loop
from harness.utils.errors import HarnessError, UsageError

# OpenAI's limits, which are the lowest of the three providers'.
MAX_BATCH_REQUESTS = 50_000
MAX_BATCH_BYTES = 200 * MEGABYTE

_REJECTION = re.compile(r"\S+: HTTP 4(?!08|09|99)")
"""An error as `Endpoint.explain` words it, with a status that says the call had no effect."""
_ASSUMED_CAP = 8192

Result = TypeVar("Result")
ResultLine = Mapping[str, object]
"""One line of a batch's results, in the provider's format."""


class SentRequest(TypedDict):
    """What must be known of a request to read its result, which may happen in another run."""

    custom_id: str
    generation_kwargs: JsonObject
    temperature: float | None
    videos: list[DeliveryRecord]


class BatchLine(NamedTuple):
    """A request as a line of a batch."""

    content: bytes
    sent: SentRequest


class Submission(TypedDict):
    """What is known of a batch before it is submitted. This is enough to find it at the provider."""

    name: str
    """Our own name for it. Each `custom_id` starts with this."""
    handle: str
    """What `stage_batch` gave."""
    size: int
    time: float


class Search(NamedTuple):
    """The result of looking for a submission among the provider's batches."""

    batch_id: str | None
    is_final: bool = True
    """False if a batch that may be ours can't be identified yet."""


@dataclass(frozen=True)
class EndedBatch:
    """A batch that the provider has stopped working on."""

    status: str
    """In the provider's words, with its reasons."""
    results: Mapping[str, ResultLine]
    """By `custom_id`. Some or all may be missing."""
    was_over_quota: bool = False
    """Whether it was turned down because too many tokens were waiting."""


class BatchTooLargeError(HarnessError):
    """The provider turned a batch down. It may take a smaller one, or this one when others have ended."""


class UnreachableError(HarnessError):
    """A call about a batch got no clear answer, so it may or may not have had its effect."""


class BatchModel(ApiModel[Client]):
    """An API model with a batch API. A subclass adds the wire format, and `harness.run.batches` makes the calls."""

    @abstractmethod
    async def _batch_line(
        self, client: Client, custom_id: str, prompt: EncodedPrompt, cap: int | None, settings: SamplingParams
    ) -> Mapping[str, object]:
        """The JSON of one request in a batch."""

    @abstractmethod
    async def _stage_batch(self, client: Client, lines: Sequence[bytes]) -> str:
        """Do what comes before the submission and is free, such as an upload. Gives `Submission.handle`."""

    @abstractmethod
    async def _create_batch(self, client: Client, submission: Submission, lines: Sequence[bytes]) -> str | None:
        """Submit a batch, and give its id."""

    @abstractmethod
    async def _find_batch(self, client: Client, submission: Submission) -> Search:
        """Look for a batch whose id was never received."""

    @abstractmethod
    async def _poll_batch(self, client: Client, batch_id: str) -> EndedBatch | None:
        """Download a batch's results, if it has ended."""

    @abstractmethod
    def _read_result(self, line: ResultLine, cap: int | None) -> Reply:
        """The reply in a line of results. Raises `RequestError` as `_send` does."""

    @property
    def has_batch_api(self) -> bool:
        """Whether the server may be the provider's. Others that imitate its chat API have batch rules of their own."""
        return self._endpoint.is_sdk_default or self._endpoint.is_loopback

    def highest_batch_cost(self, request: Request) -> float:
        """The dollars that a request costs in a batch if its reply runs to the token cap."""
        cap = request.generation_kwargs["max_gen_toks"] or _ASSUMED_CAP
        usage = Usage(input_tokens=self._token_counter.request(request, self.file_rate), output_tokens=cap)
        return (self.price and self.price.charge(usage, batch=True).cost) or 0.0

    def batch_line(self, request: Request, custom_id: str) -> BatchLine | Reply:
        """Encode a request for a batch. One that can't be sent gets its failure at once."""
        if isinstance(prompt := self._encoded(request), Reply):
            return prompt
        client, settings = event_loop.run(self._connected()), self._sampling.settings(request)
        cap = request.generation_kwargs["max_gen_toks"]
        try:  # It may upload a clip.
            line = event_loop.run(
                self._retrier.call(lambda: self._batch_line(client, custom_id, prompt, cap, settings))
            )
        except RequestError as error:
            return self._failure(request, error)
        if len(content := json.dumps(line, separators=(",", ":")).encode() + b"\n") > MAX_BATCH_BYTES:
            return Reply(error=f"Not sent. A batch holds {MAX_BATCH_BYTES / MEGABYTE:g} MB. Run without --batch_api.")
        sent: SentRequest = {
            "custom_id": custom_id,
            "generation_kwargs": dict(request.generation_kwargs),
            "temperature": self._sampling.temperature_used(settings),
            "videos": [cast("DeliveryRecord", asdict(delivery)) for delivery in prompt.deliveries],
        }
        return BatchLine(content, sent)

    def stage_batch(self, lines: Sequence[bytes]) -> str:
        """Prepare a submission, and give its handle. This costs nothing, and may be repeated."""
        return self._call(lambda client: self._stage_batch(client, lines))

    def create_batch(self, submission: Submission, lines: Sequence[bytes]) -> str:
        """Submit a batch, and give its id. This is never retried, since no provider would notice a duplicate.

        After any error but `UnreachableError`, the provider surely doesn't have the batch.
        """
        client = event_loop.run(self._connected())
        try:
            batch_id = event_loop.run(self._retrier.call_once(lambda: self._create_batch(client, submission, lines)))
        except (RateLimitError, RefusedError) as error:
            raise BatchTooLargeError(self._endpoint.explain(error)) from None
        except (RequestError, UsageError) as error:
            message = str(error) if isinstance(error, UsageError) else self._endpoint.explain(error)
            raise (UsageError if _REJECTION.match(message) else UnreachableError)(message) from None
        if not (batch_id and isinstance(batch_id, str)):
            raise UnreachableError("The provider's answer has no batch id.")
        return batch_id

    def find_batch(self, submission: Submission) -> Search:
        """Ask the provider whether a submission arrived."""
        return self._call(lambda client: self._find_batch(client, submission))

    def poll_batch(self, batch_id: str) -> EndedBatch | None:
        """A batch's results, or None while it is running."""
        return self._call(lambda client: self._poll_batch(client, batch_id))

    def batch_reply(self, batch_id: str, batch: EndedBatch, sent: SentRequest) -> Reply | None:
        """The reply to one request of a batch. None means that it must be sent again, without its temperature."""
        request = Request(messages=(), generation_kwargs=sent["generation_kwargs"], seed=0)
        self._key_works = True
        try:
            if (line := batch.results.get(sent["custom_id"])) is None:
                raise RequestError(f"Batch {batch_id} has no result for this request. Its status: {batch.status}")
            reply = self._read_result(line, request.generation_kwargs["max_gen_toks"])
        except RequestError as error:
            is_greedy = not request.generation_kwargs["do_sample"] and sent["temperature"] == 0
            if isinstance(error, TemperatureError) and is_greedy:
                self._sampling.give_up_greedy()
                return None
            return self._failure(request, error, batch=True)
        videos = [
            Delivery(mode=video["mode"], fps=video["fps"], times=tuple(video["times"] or ()) or None)
            for video in sent["videos"]
        ]
        details = {**reply.details, "temperature": sent["temperature"], "batch": batch_id}
        return self._with_cost(self._finished(replace(reply, details=details), request, tuple(videos)), batch=True)

    @cached_property
    def _token_counter(self) -> TokenCounter:
        return self.token_counter()

    def _call(self, action: Callable[[Client], Awaitable[Result]]) -> Result:
        client = event_loop.run(self._connected())
        try:
            return event_loop.run(self._retrier.call(lambda: action(client)))
        except RequestError as error:
            message = self._endpoint.explain(error)
            raise (UsageError if _REJECTION.match(message) else UnreachableError)(message) from None
        except UsageError:
            self._retrier.reopen()  # A batch that is gone is no reason to stop other requests.
            raise


def result_lines(content: bytes, id_field: str) -> dict[str, ResultLine]:
    """The lines of a results file, by `custom_id`. A damaged line is skipped, but a download that was cut raises."""
    *whole, last = content.split(b"\n")
    lines = [json.loads(last)] if last.strip() else []
    for line in whole:
        with suppress(ValueError):
            lines.append(json.loads(line))
    if content.strip() and not lines:
        raise TransientError("The results are not JSON Lines.")
    return {str(line.get(id_field)): line for line in objects(lines)}
