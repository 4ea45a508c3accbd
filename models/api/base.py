"""The base class of API models: everything but the wire format, from the sampling settings to the cost of a reply."""

import asyncio
import math
import os
import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypedDict, TypeVar, cast

from harness.api.messages import Delivery, Image, Reply, Request, Text, Video, with_thinking_tags
from harness.api.model import Model
from harness.config.presets import retirement_notice
from harness.models.api.endpoint import KeyVariables, Provider, find_endpoint
from harness.models.api.errors import (
    CHECK_KEY,
    CHECK_MODEL,
    AccountError,
    ForbiddenError,
    RefusedError,
    RequestError,
    TemperatureError,
    cap_fills_context,
)
from harness.models.api.prices import GivenPrice, ListedPrice, Price, listed_price
from harness.models.api.prompt import FRAME_LABEL, JPEG_QUALITY, EncodedPrompt, Limits, NativeVideo, encode
from harness.models.api.responses import cut_at_stop
from harness.models.api.retries import CacheWriters, Retrier
from harness.models.api.tokens import token_counter
from harness.models.tokens import TokenCounter
from harness.utils import event_loop
from harness.utils.errors import Notices, SampleError, UsageError, require, unknown_name

if TYPE_CHECKING:
    import httpx2


Client = TypeVar("Client")

MAX_FORBIDDEN = 16
"""This many unexplained 403s stop the run, unless a request with the same key has been answered."""

_COMMON_KEYS = ("max_gen_toks", "until", "stop_after", "thinking_tags", "do_sample")
_SAMPLING_KEYS = ("temperature", "top_p", "top_k")
_SEEDS = 2**31  # Several providers take no larger seed.
_IGNORES_TEMPERATURE = re.compile("doubao-seed-2[-.]0-(pro|lite)", re.IGNORECASE)


class SamplingParams(TypedDict, total=False):
    """The sampling settings that are sent with a request, under OpenAI's names."""

    temperature: float
    top_p: float
    top_k: int
    reasoning_effort: str
    seed: int


class _FrameEncoding(TypedDict):
    label: str
    jpeg_quality: int


class _NativeVideoRules(TypedDict):
    fps_range: Sequence[float] | None
    min_seconds: float | None


class ApiIdentity(TypedDict):
    """The settings that can change an API model's replies. They key the journal, so a change here orphans journals."""

    api: str
    base_url: str
    model: str
    extra_body: Mapping[str, object]
    fixed_temperature: float | None
    frames: _FrameEncoding
    native_video: _NativeVideoRules | None


class ApiModel(Model, Generic[Client]):
    """The base class of models behind an HTTP API. A subclass adds its wire format, in `_connect` and `_send`.

    schemas/api.schema.json describes the arguments. `limits` are the fields of `Limits`.
    """

    schema: ClassVar[str]
    """The name of the JSON Schema for its `--model_args`."""
    sdk: ClassVar[str]
    """The name of the SDK's module."""
    provider: ClassVar[Provider]
    default_limits: ClassVar[Limits]
    generation_keys: ClassVar[tuple[str, ...]]
    """The keys of `generation_kwargs` that this API takes besides `_COMMON_KEYS`."""
    uploads_clips: ClassVar[bool] = False
    """Whether large video files are uploaded apart, and so don't count towards the size of a request."""
    refuses_with_403: ClassVar[bool] = False
    """Whether some providers of this wire format turn content down with a 403."""

    def __init__(
        self,
        *,
        model: str,
        base_url: str | None = None,
        api_key: str | None = None,
        api_key_env: str | KeyVariables | None = None,
        num_concurrent: int = 8,
        max_retries: int = 8,
        timeout: float = 1200,
        input_price: float | None = None,
        output_price: float | None = None,
        fixed_temperature: float | None = None,
        extra_body: Mapping[str, object] | None = None,
        refusal_pattern: str | None = None,
        tokenizer: str | None = None,
        **limits: Any,
    ) -> None:
        require("api", "httpx2", "genai_prices", self.sdk)
        self.num_concurrent = num_concurrent
        self.needs_key = True
        """False in a dry run."""
        self._model = model
        self._tokenizer = tokenizer
        self._extra_body = dict(extra_body or {})
        self._endpoint = find_endpoint(self.provider, base_url, api_key, api_key_env, extra_body)
        self.price: Price | None = (
            listed_price(self._endpoint.root, model, self._extra_body)
            if input_price is None or output_price is None
            else GivenPrice(input_price, output_price)
        )
        self.has_price = self.price is not None
        self._limits = replace(self.default_limits, **limits)
        self._notices = Notices()
        self._native: NativeVideo | None = None
        self._sampling = SamplingPolicy(model, self.generation_keys, fixed_temperature, self._notices)
        self._retrier = Retrier(
            self._endpoint, self._notices, num_concurrent=num_concurrent, max_retries=max_retries, timeout=timeout
        )
        self._refusal_pattern = _compiled(refusal_pattern) if refusal_pattern else None
        self._cache_writers = CacheWriters()
        self._key_works = False
        self._forbidden = 0
        self._client: Client | None = None
        self._connecting = asyncio.Lock()
        self._connected_process: int | None = None

    @abstractmethod
    def _connect(self, http_client: "httpx2.AsyncClient") -> Client:
        """Make the client that `_send` is given. An SDK's own retries must be turned off."""

    @abstractmethod
    async def _send(self, client: Client, prompt: EncodedPrompt, cap: int | None, settings: SamplingParams) -> Reply:
        """Make one attempt. Raises `RequestError` unless the provider finished its reply."""

    def identity(self) -> ApiIdentity:
        native = self._native
        return {
            "api": self.schema,
            "base_url": self._endpoint.url,
            "model": self._model,
            "extra_body": self._extra_body,
            "fixed_temperature": self._sampling.fixed_temperature,
            "frames": {"label": FRAME_LABEL, "jpeg_quality": JPEG_QUALITY},
            "native_video": {"fps_range": native.fps_range, "min_seconds": native.min_seconds} if native else None,
        }

    def check(self, generation_kwargs: Mapping[str, Any]) -> None:
        if notice := retirement_notice(self._model):
            self._notices.warn_once("retired", notice)
        if self._endpoint.lacks_key and self.needs_key:
            raise UsageError(f"{self._endpoint.root} needs a key. {self._endpoint.key_origin}")
        self._sampling.check(generation_kwargs)
        for key in generation_kwargs.keys() & self._extra_body.keys():
            raise UsageError(f"{key} is in both generation_kwargs and extra_body. Keep one.")
        self._retrier.reopen()

    def is_deterministic(self, generation_kwargs: Mapping[str, Any]) -> bool:
        return self._sampling.is_greedy(generation_kwargs) and not _sets_temperature(self._extra_body)

    def token_counter(self) -> TokenCounter:
        """Counts tokens for a dry run, without the server."""
        return token_counter(self._model, self._extra_body, self._tokenizer, isinstance(self.price, ListedPrice))

    def has_too_many_images(self, request: Request) -> bool:
        """Whether `max_images` would keep a request from being sent. Nothing is encoded to find out."""
        parts = [part for message in request.messages for part in message.parts]
        frames = sum(len(part.times) for part in parts if isinstance(part, Video) and self.file_rate(part) is None)
        return frames + sum(isinstance(part, Image) for part in parts) > (self._limits.max_images or math.inf)

    def file_rate(self, video: Video) -> float | None:
        """The rate at which the provider samples a video that it gets as a file. None if it is sent frames."""
        if not (self._native and self._native.can_send(video)):
            return None
        rate = self._native.rate_to_ask(video) or video.fps
        least, most = self._native.frame_range or (0, math.inf)
        return min(max(rate, least / video.duration), most / video.duration)

    def cancel(self) -> None:
        self._retrier.limiter.close()

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        for position, request in enumerate(requests):
            yield position, event_loop.run(self.answer(request))

    async def answer(self, request: Request) -> Reply:
        """The reply to one request, or its failure. Await it on `event_loop`, where it takes no thread."""
        try:
            return await self._answer(request)
        except RequestError as error:
            return self._failure(request, error)

    def _failure(self, request: Request, error: RequestError, *, batch: bool = False) -> Reply:
        """The reply for a failed request. Raises `UsageError` once 403s show that the key is at fault."""
        problem, cap = self._endpoint.explain(error), request.generation_kwargs["max_gen_toks"]
        refused = isinstance(error, RefusedError) or self._has_refusal_pattern(str(error))
        if refused and cap_fills_context(str(error), cap):
            return Reply(error=f"{problem} The cap leaves no room for a prompt: lower --gen_kwargs max_gen_toks={cap}.")
        if refused:
            self._key_works = True
        elif isinstance(error, ForbiddenError):
            self._forbidden += 1
            if not self._key_works and self._forbidden >= (MAX_FORBIDDEN if self.refuses_with_403 else 1):
                fault = f"{problem}\n{CHECK_KEY.format(key_origin=self._endpoint.key_origin)}"
                self._retrier.limiter.close(fault)
                raise UsageError(fault) from None
            self._notices.warn_once(
                "forbidden",
                "A 403 doesn't say whether the key or the content is at fault, so its sample fails. If it is the "
                "content, give some of its words in --model_args, as refusal_pattern=, and it counts as a refusal.",
            )
        return self._with_cost(Reply(error=problem, usage=error.usage, refused=refused), batch=batch)

    def _has_refusal_pattern(self, error: str | None) -> bool:
        return bool(error and self._refusal_pattern and self._refusal_pattern.search(error))

    def _encoded(self, request: Request) -> EncodedPrompt | Reply:
        """The prompt to send or, if it can't be sent, the request's failure."""
        try:
            prompt = encode(request, self._native)
        except (SampleError, OSError) as error:
            return Reply(error=str(error))
        try:
            self._limits.check(prompt, uploads_clips=self.uploads_clips)
        except RefusedError as error:
            return Reply(error=self._endpoint.explain(error), refused=True, details={"sent": False})
        return prompt

    async def _answer(self, request: Request) -> Reply:
        """Encode a request, send it, and prepare its reply for the journal."""

        def encoded() -> EncodedPrompt | Reply:
            self._retrier.limiter.check_open()  # A run that is stopping doesn't wait for a queue of videos.
            return self._encoded(request)

        is_text = all(isinstance(part, Text) for message in request.messages for part in message.parts)
        if isinstance(prompt := encoded() if is_text else await event_loop.on_cpu_thread(encoded), Reply):
            return prompt
        try:
            reply = await self._ask(request, prompt)
        except TemperatureError as error:
            if request.generation_kwargs["do_sample"]:
                fault = f"{self._endpoint.explain(error)}\nChange it with --gen_kwargs, or give fixed_temperature=."
                self._retrier.limiter.close(fault)
                raise UsageError(fault) from None
            self._sampling.give_up_greedy()
            reply = await self._ask(request, prompt)
        self._key_works = True
        return self._with_cost(self._finished(reply, request, prompt.deliveries))

    def _finished(self, reply: Reply, request: Request, videos: tuple[Delivery, ...]) -> Reply:
        """A provider's reply as it is journaled, but for its cost."""
        reply = with_thinking_tags(
            replace(reply, refused=reply.refused or self._has_refusal_pattern(reply.error)), request
        )
        return replace(self._without_secrets(self._cut_at_stop(reply, request)), videos=videos)

    def _cut_at_stop(self, whole: Reply, request: Request) -> Reply:
        """Apply the stop rules, and warn if the token cap may have spoilt the answer."""
        reply = cut_at_stop(whole, request)
        if whole.truncated and not reply.truncated and not whole.reasoning and whole.answer == whole.text:
            self._notices.warn_once(
                "stop before cap",
                "A reply ran on to the token cap, and is scored up to its stop string. If this model thinks without "
                "thinking tags, the scored text may be unfinished thinking. Remove `until` and `stop_after`, or have "
                "the server return thinking separately.",
            )
        if reply.truncated and not reply.answer:
            self._notices.warn_once(
                "thinking",
                "The token cap ran out before an answer began, which counts as wrong. Thinking counts towards it: "
                "raise it with --gen_kwargs max_gen_toks=N.",
            )
        return reply

    def _without_secrets(self, reply: Reply) -> Reply:
        text, reasoning = self._endpoint.hide_key(reply.text), self._endpoint.hide_key(reply.reasoning)
        details = {
            key: self._endpoint.hide_key(value) if isinstance(value, str) else value
            for key, value in reply.details.items()
        }
        return replace(reply, text=text, reasoning=reasoning, details=details)

    async def _ask(self, request: Request, prompt: EncodedPrompt) -> Reply:
        client = await self._connected()
        cap, settings = request.generation_kwargs["max_gen_toks"], self._sampling.settings(request)
        async with self._cache_writers.taking_turns(request) if self.takes_cache_marks else nullcontext():
            reply = await self._retrier.call(lambda: self._attempt(client, prompt, cap, settings))
        return replace(reply, details={**reply.details, "temperature": self._sampling.temperature_used(settings)})

    async def _attempt(self, client: Client, prompt: EncodedPrompt, cap: int | None, settings: SamplingParams) -> Reply:
        try:
            return await self._send(client, prompt, cap, settings)
        except Exception as error:
            cause = error.__cause__ or error  # Some SDKs wrap it.
            if isinstance(cause, AccountError) and cause.hint == CHECK_MODEL:
                cause.hint = f"{retirement_notice(self._model)} {CHECK_MODEL}".lstrip()
            raise

    def _with_cost(self, reply: Reply, *, batch: bool = False) -> Reply:
        if self.price is None:
            return reply
        if reply.usage is not None and reply.usage.input_tokens > 0:  # Some servers fill in zeros.
            return replace(reply, usage=self.price.charge(reply.usage, batch=batch))
        if reply.error is not None:
            return reply
        # This reply is paid for and is kept, but --max_cost can't guard any more.
        problem = f"{self._endpoint.root} reported no token counts, so the cost is unknown."
        if isinstance(self.price, GivenPrice):
            self._retrier.limiter.close(f"{problem} To go on without it, remove input_price= and output_price=.")
            return reply
        self._notices.warn_once("no counts", f"{problem} The total leaves out such replies.")
        return replace(reply, details={**reply.details, "cost_unknown": True})

    async def _connected(self) -> Client:
        """The client. It is made at the first request, so rerunning a finished run imports no SDK."""

        def connect() -> Client:
            from harness.models.api.transport import HttpClient

            return self._connect(HttpClient(self._endpoint))

        # A forked child shares the open connections, so either process could read the other's reply.
        if self._connected_process not in (None, os.getpid()):
            raise UsageError(f"{self._model} was used before this process was forked. Create it again here.")
        self._connected_process = os.getpid()
        async with self._connecting:
            if self._client is None:
                self._client = await event_loop.on_io_thread(connect)
            return self._client


class SamplingPolicy:
    """Decides which sampling settings a provider is sent, given that some models accept only one temperature."""

    def __init__(
        self, model: str, own_keys: Collection[str], fixed_temperature: float | None, notices: Notices
    ) -> None:
        self._ignores_temperature = bool(_IGNORES_TEMPERATURE.search(model))
        self.fixed_temperature = fixed_temperature
        self._own_keys = own_keys
        self._takes_temperature = fixed_temperature is None
        self._notices = notices

    def check(self, generation_kwargs: Mapping[str, Any]) -> None:
        """Raise `UsageError` for a key that this API doesn't take, or a value that this model can't honour."""
        known = (*_COMMON_KEYS, *self._own_keys)
        for key in generation_kwargs.keys() - known:
            raise UsageError(
                f"generation_kwargs: {unknown_name('key for this API', key, known)} "
                "A provider's own fields go in --model_args, as extra_body={name:value}."
            )
        if self.fixed_temperature is not None and generation_kwargs["do_sample"]:
            for key in generation_kwargs.keys() & _SAMPLING_KEYS:
                if (key, generation_kwargs[key]) != ("temperature", self.fixed_temperature):
                    raise UsageError(
                        f"generation_kwargs: This model samples at temperature {self.fixed_temperature:g} only, and "
                        f"can't honour {key}={generation_kwargs[key]}. Remove it, or use --gen_kwargs do_sample=false."
                    )

    def settings(self, request: Request) -> SamplingParams:
        """The settings to send with a request. Greedy decoding is asked for as temperature 0."""
        given = request.generation_kwargs
        samples = given["do_sample"] and self.fixed_temperature is None
        keys = [key for key in self._own_keys if key in given and (samples or key not in _SAMPLING_KEYS)]
        settings = cast(SamplingParams, {key: given[key] for key in keys})
        if samples:
            settings["seed"] = request.seed % _SEEDS
        elif self._takes_temperature:
            settings["temperature"] = 0
        elif not given["do_sample"]:
            self._notices.warn_once(
                "greedy", "This model forbids temperature 0, so it samples at its default. Each reply records this."
            )
        return settings

    def temperature_used(self, settings: SamplingParams) -> float | None:
        """The temperature that a model samples at when it is sent `settings`. None means the provider's default."""
        if self._ignores_temperature and "temperature" in settings:
            self._notices.warn_once(
                "ignored", "This model ignores the temperature, and samples at its default. Each reply records this."
            )
            return None
        return settings.get("temperature", self.fixed_temperature)

    def is_greedy(self, generation_kwargs: Mapping[str, Any]) -> bool:
        """Whether the model really decodes at temperature 0 with these settings, as far as is known yet."""
        if self.fixed_temperature is not None:
            return self.fixed_temperature == 0
        return self._takes_temperature and not self._ignores_temperature and not generation_kwargs["do_sample"]

    def give_up_greedy(self) -> None:
        """Stop sending temperature 0, which the provider has refused."""
        self._takes_temperature = False


def _sets_temperature(extra_body: Mapping[str, object]) -> bool:
    """Whether these fields, at any depth, replace the temperature that is sent with one that isn't 0."""
    nested = (value for value in extra_body.values() if isinstance(value, Mapping))
    return extra_body.get("temperature", 0) != 0 or any(map(_sets_temperature, nested))


def _compiled(refusal_pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(refusal_pattern, re.IGNORECASE)
    except re.error as error:
        raise UsageError(f"--model_args: refusal_pattern is not a regular expression: {error}.") from None
