"""`--model openai`: the Chat Completions API."""

import json
import os
import re
from collections.abc import Collection, Mapping, Sequence
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, Final, Literal, NotRequired, TypeAlias, TypedDict

from harness import __version__
from harness.api.messages import Reply, Usage
from harness.models.api.base import ApiIdentity, SamplingParams
from harness.models.api.batches import BatchModel, EndedBatch, ResultLine, Search, Submission, result_lines
from harness.models.api.endpoint import Endpoint, Provider
from harness.models.api.errors import error_inside_success, error_of_response
from harness.models.api.prompt import (
    MEGABYTE,
    EncodedImage,
    EncodedPart,
    EncodedPrompt,
    Limits,
    NativeVideo,
    VideoFile,
    VideoMode,
)
from harness.models.api.responses import (
    answer_and_thinking,
    finished_reply,
    first_object,
    is_refusal_reason,
    objects,
    text_of,
    token_counts,
    whole_json,
)
from harness.models.api.uploads import DashScopeUploads
from harness.utils import event_loop

if TYPE_CHECKING:
    import httpx2
    import openai
    from openai.types.chat import ChatCompletionContentPartParam

_BATCH_ENDPOINT: Final = "/v1/chat/completions"
_BATCH_ENDINGS = ("completed", "failed", "expired", "cancelled")
_CLOCK_ERROR_SECONDS = 86400
_HEADER_VARIABLES = (("Openai-Organization", "OPENAI_ORG_ID"), ("Openai-Project", "OPENAI_PROJECT_ID"))
_SERVED_KEYS = ("model", "provider", "system_fingerprint")
_BILLS_CACHE_WRITES = re.compile(r"gpt-(5\.([6-9]|\d\d)|[6-9])")
"""Unless they are told what to cache, these models write every prompt to the cache, at a higher price."""


class OpenAIIdentity(ApiIdentity):
    """`ApiIdentity` with the field names that differ between providers of this API."""

    max_tokens_field: str
    fps_field: str | None


class _VideoUrl(TypedDict):
    url: str
    fps: NotRequired[float | None]


class _VideoPart(TypedDict):
    """A video in a message. OpenAI has no such part, and those who added one disagree on where `fps` goes."""

    type: Literal["video_url"]
    video_url: _VideoUrl
    fps: NotRequired[float | None]
    prompt_cache_breakpoint: NotRequired[Mapping[str, str]]


_ContentPart: TypeAlias = "ChatCompletionContentPartParam | _VideoPart"


class OpenAIModel(BatchModel["httpx2.AsyncClient"]):
    """A model behind OpenAI's Chat Completions API, or behind any server that imitates it.

    schemas/openai.schema.json describes the arguments, most of which adapt a request to one provider.

    Only batches use OpenAI's SDK. A chat request is plain JSON, since other providers' fields aren't in the SDK's
    types, and passing it through the SDK would take more CPU.
    """

    schema = sdk = "openai"
    provider = Provider("https://api.openai.com/v1", "OPENAI_BASE_URL", {"OPENAI_API_KEY": ["openai.com"]})
    default_limits = Limits(max_images=1500, max_request_mb=512)
    generation_keys = ("temperature", "top_p", "reasoning_effort")
    refuses_with_403 = True

    def __init__(
        self,
        *,
        stream: bool = False,
        max_tokens_field: str | None = None,
        video_mode: VideoMode = "frames",
        fps_field: str | None = None,
        fps_range: Sequence[float] | None = None,
        frame_range: Sequence[float] | None = None,
        min_video_seconds: float | None = None,
        bare_video_base64: bool = False,
        upload_over_mb: float | None = None,
        cache_marks: bool | None = None,
        **shared: Any,
    ) -> None:
        super().__init__(**shared)
        self._stream = stream
        self._headers = _headers(self._endpoint)
        self._sdk_client: openai.AsyncOpenAI | None = None
        # Neither is in the identity: the model gets the same file either way.
        self._bare_video_base64 = bare_video_base64
        self._upload_over_mb = upload_over_mb
        self._uploads = DashScopeUploads(self._endpoint, self._model)
        # OpenAI's reasoning models refuse the old name, and many other servers silently ignore the new one.
        is_openai = self._endpoint.is_within("openai.com", "openai.azure.com")
        self._max_tokens_field = max_tokens_field or ("max_completion_tokens" if is_openai else "max_tokens")
        if cache_marks is None:
            needs_marks = self._endpoint.is_within("openai.com") and _BILLS_CACHE_WRITES.match(self._model)
            cache_marks = bool(needs_marks) and "prompt_cache_options" not in self._extra_body
        self.takes_cache_marks = cache_marks
        self._fps_field = fps_field if video_mode == "native" else None
        if video_mode == "native":
            self._native = NativeVideo(
                takes_fps=fps_field is not None,
                fps_range=fps_range,
                frame_range=frame_range,
                min_seconds=min_video_seconds,
                notices=self._notices,
            )

    def identity(self) -> OpenAIIdentity:
        return {**super().identity(), "max_tokens_field": self._max_tokens_field, "fps_field": self._fps_field}

    def _connect(self, http_client: "httpx2.AsyncClient") -> "httpx2.AsyncClient":
        return http_client

    async def _send(
        self, client: "httpx2.AsyncClient", prompt: EncodedPrompt, cap: int | None, settings: SamplingParams
    ) -> Reply:
        from pydantic_core import to_json  # For frames, `json` takes several times the CPU and the memory.

        uploaded = await self._upload(client, prompt)
        headers = {
            "Content-Type": "application/json",
            **self._headers,
            **(DashScopeUploads.HEADERS if uploaded else {}),
        }
        body = to_json(await self._body(prompt, cap, settings, uploaded, stream=self._stream))
        url = f"{self._endpoint.root}/chat/completions"
        if not self._stream:
            return _read((await client.post(url, content=body, headers=headers)).json(), cap)
        async with client.stream("POST", url, content=body, headers=headers) as response:
            whole = await whole_json(response)
            return _read(whole, cap) if whole else await _read_stream(response, cap)

    async def _sdk(self, http_client: "httpx2.AsyncClient") -> "openai.AsyncOpenAI":
        def connect() -> "openai.AsyncOpenAI":
            import openai

            client = openai.AsyncOpenAI(
                api_key=self._endpoint.sdk_key, base_url=self._endpoint.root, max_retries=0, http_client=http_client
            )
            if not self._endpoint.is_sdk_default:  # It took these from the environment, and no argument prevents that.
                client._custom_headers, client.organization, client.project = {}, None, None
            return client

        self._sdk_client = self._sdk_client or await event_loop.on_io_thread(connect)
        return self._sdk_client

    async def _body(
        self,
        prompt: EncodedPrompt,
        cap: int | None,
        settings: SamplingParams,
        uploaded: Mapping[VideoFile, str],
        *,
        stream: bool,
    ) -> dict[str, object]:
        # OpenAI's own choice suits a conversation that its environment doesn't mark.
        is_conversation = any(role == "assistant" for role, _ in prompt.messages)
        marks = self.takes_cache_marks and (bool(prompt.cache_marks) or not is_conversation)
        messages = [
            {"role": role, "content": await self._content(parts, uploaded, prompt.marked_parts(index) if marks else ())}
            for index, (role, parts) in enumerate(prompt.messages)
        ]
        fields = {
            "model": self._model,
            "messages": messages,
            self._max_tokens_field: cap,
            **({"stream": True, "stream_options": {"include_usage": True}} if stream else {}),
            **({"prompt_cache_options": {"mode": "explicit"}} if marks else {}),
            **settings,
            **self._extra_body,
        }
        return {key: value for key, value in fields.items() if value is not None}

    async def _batch_line(
        self,
        client: "httpx2.AsyncClient",
        custom_id: str,
        prompt: EncodedPrompt,
        cap: int | None,
        settings: SamplingParams,
    ) -> Mapping[str, object]:
        body = await self._body(prompt, cap, settings, uploaded={}, stream=False)
        return {"custom_id": custom_id, "method": "POST", "url": _BATCH_ENDPOINT, "body": body}

    async def _stage_batch(self, client: "httpx2.AsyncClient", lines: Sequence[bytes]) -> str:
        """Upload the requests, and give the file's id."""
        sdk = await self._sdk(client)
        return (await sdk.files.create(file=("requests.jsonl", b"".join(lines)), purpose="batch")).id

    async def _create_batch(self, client: "httpx2.AsyncClient", submission: Submission, lines: Sequence[bytes]) -> str:
        sdk = await self._sdk(client)
        batch = await sdk.batches.create(
            input_file_id=submission["handle"],
            endpoint=_BATCH_ENDPOINT,
            completion_window="24h",
            metadata={"name": submission["name"]},
        )
        return batch.id

    async def _find_batch(self, client: "httpx2.AsyncClient", submission: Submission) -> Search:
        sdk = await self._sdk(client)
        async for batch in sdk.batches.list(limit=100):  # Newest first.
            if batch.input_file_id == submission["handle"]:
                return Search(batch.id)
            if batch.created_at < submission["time"] - _CLOCK_ERROR_SECONDS:
                break
        return Search(None)

    async def _poll_batch(self, client: "httpx2.AsyncClient", batch_id: str) -> EndedBatch | None:
        sdk = await self._sdk(client)
        batch = await sdk.batches.retrieve(batch_id)
        if batch.status not in _BATCH_ENDINGS:
            return None
        results: dict[str, ResultLine] = {}
        for file_id in filter(None, (batch.error_file_id, batch.output_file_id)):
            results |= result_lines((await sdk.files.content(file_id)).content, "custom_id")
        errors = (batch.errors and batch.errors.data) or []
        status = ". ".join(dict.fromkeys([batch.status, *(text_of(error.message) for error in errors)]))
        return EndedBatch(status, results, was_over_quota=any(error.code == "token_limit_exceeded" for error in errors))

    def _read_result(self, line: ResultLine, cap: int | None) -> Reply:
        response = first_object(line.get("response"))
        if not response:
            raise error_inside_success(line.get("error"))
        if (status := token_counts(response).get("status_code", HTTPStatus.OK)) != HTTPStatus.OK:
            raise error_of_response(status, json.dumps(response.get("body")), {})
        return _read(response.get("body"), cap)

    async def _upload(self, client: "httpx2.AsyncClient", prompt: EncodedPrompt) -> dict[VideoFile, str]:
        """Upload the clips that are too large to send inline, and give the address of each."""
        if self._upload_over_mb is None:
            return {}

        async def get_json(url: str, query: dict[str, str]) -> object:
            return (await client.get(url, params=query, headers=self._headers)).json()

        clips = (part for part in prompt.parts if isinstance(part, VideoFile))
        large = [clip for clip in clips if clip.size >= self._upload_over_mb * MEGABYTE]
        addresses = {clip: await self._uploads.address(get_json, clip) for clip in large}
        if addresses:
            self._retrier.limiter.check_open()  # The run may have begun to stop meanwhile.
        return addresses

    async def _content(
        self, parts: Sequence[EncodedPart], uploaded: Mapping[VideoFile, str], marked: Collection[int]
    ) -> str | list[_ContentPart]:
        texts = [part for part in parts if isinstance(part, str)]
        if len(texts) == len(parts):  # Some servers take only a string from the system and the assistant.
            if len(parts) - 1 not in marked:
                return "".join(texts)
            parts, marked = ["".join(texts)], [0]
        content = [await self._part(part, uploaded) for part in parts]
        for index in marked:
            content[index]["prompt_cache_breakpoint"] = {"mode": "explicit"}
        return content

    async def _part(self, part: EncodedPart, uploaded: Mapping[VideoFile, str]) -> _ContentPart:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        prefix = f"data:{part.media_type};base64,"
        if isinstance(part, EncodedImage):
            return {"type": "image_url", "image_url": {"url": prefix + part.base64()}}
        if (url := uploaded.get(part)) is None:
            url = ("" if self._bare_video_base64 else prefix) + await event_loop.on_io_thread(part.base64)
        video: _VideoPart = {"type": "video_url", "video_url": {"url": url}}
        if self._fps_field == "fps":
            video["fps"] = part.fps
        elif self._fps_field == "video_url.fps":
            video["video_url"]["fps"] = part.fps
        return video


def _headers(endpoint: Endpoint) -> dict[str, str]:
    """The key and, for the SDK's default host, the headers that the SDK takes from the environment."""
    headers = {
        "Accept": "application/json",
        "Authorization": f"Bearer {endpoint.sdk_key}",
        "User-Agent": f"visual-harness/{__version__}",
    }
    if endpoint.is_sdk_default:
        headers |= {name: os.environ[variable] for name, variable in _HEADER_VARIABLES if os.environ.get(variable)}
        lines = (line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n"))
        headers |= {name.strip().title(): value.strip() for name, colon, value in lines if colon}
    return headers


def _read(whole: object, cap: int | None) -> Reply:
    """The reply in a whole completion, which counts as a stream of one chunk."""
    completion = _Completion()
    completion.add(whole)
    return completion.reply(cap, is_whole=True)


async def _read_stream(response: "httpx2.Response", cap: int | None) -> Reply:
    from harness.models.api.transport import json_events

    completion = _Completion()
    async for chunk in json_events(response):
        completion.add(chunk)
    return completion.reply(cap, is_whole=False)


class _Completion:
    """What the chunks of a reply have said so far."""

    def __init__(self) -> None:
        self._deltas: list[Mapping[str, object]] = []
        self._messages: list[Mapping[str, object]] = []
        self._reason = ""
        self._usage: Usage | None = None
        self._served: dict[str, str] = {}

    def add(self, chunks: object) -> None:
        for chunk in objects(chunks):
            choice = first_object(chunk.get("choices"))
            self._usage = _usage(chunk.get("usage")) or _usage(choice.get("usage")) or self._usage
            if problem := chunk.get("error") or choice.get("error") or (chunk.get("object") == "error" and chunk):
                raise error_inside_success(problem, self._usage)
            self._deltas.append(_fields(choice.get("delta") or choice.get("text")))
            self._messages.append(_fields(choice.get("message")))
            ending = choice.get("finish_reason")
            self._reason = text_of(first_object(ending).get("type", ending)) or self._reason
            self._served |= {key: text_of(chunk[key]) for key in _SERVED_KEYS if chunk.get(key)}
            if is_refusal_reason(native := text_of(choice.get("native_finish_reason"))):  # OpenRouter's upstream.
                self._served["native_finish_reason"] = native

    def reply(self, cap: int | None, *, is_whole: bool) -> Reply:
        reason, usage = self._reason, self._usage
        # Some streams repeat the whole message beside their deltas, and some have nothing else.
        readings = _words(self._messages), _words(self._deltas)
        text, reasoning, declines = next(filter(any, readings if is_whole else readings[::-1]), readings[0])
        if not reason and is_whole and text:  # Some small servers give none. The JSON was whole.
            reason = "length" if cap and usage and usage.output_tokens >= cap else "stop"
        refused = (declines and bool(reason)) or "native_finish_reason" in self._served
        return finished_reply(text, reasoning, reason, usage, refused=refused, **self._served)


def _fields(message: object) -> Mapping[str, object]:
    return message if isinstance(message, dict) else {"content": message}


def _words(messages: Sequence[Mapping[str, object]]) -> tuple[str, str, bool]:
    """The text, the thinking, and whether the model declined. A `refusal` is then its text."""
    text, reasoning, refusal = [], [], []
    for message in messages:
        answer, thinking = answer_and_thinking(message.get("content"))
        text.append(answer)
        reasoning.append(text_of(message.get("reasoning_content")) or text_of(message.get("reasoning")) or thinking)
        refusal += [text_of(part.get("refusal") or None) for part in (message, *objects(message.get("content")))]
    return "".join(text) or "".join(refusal), "".join(reasoning), any(refusal) and not any(text)


def _usage(usage: object) -> Usage | None:
    counts = token_counts(usage)
    prompt, total = counts.get("prompt_tokens", counts.get("input_tokens")), counts.get("total_tokens")
    completion = counts.get("completion_tokens", counts.get("output_tokens"))
    if prompt is None and total is not None and completion is not None and total >= completion:
        prompt = total - completion
    if prompt is None or (completion is None and total is None):
        return None
    cached = counts | token_counts(first_object(usage).get("prompt_tokens_details"))  # Kimi's aren't nested.
    return Usage(
        input_tokens=prompt,
        # xAI leaves thinking out of completion_tokens, but not out of the total.
        output_tokens=max(completion or 0, (total or 0) - prompt),
        cache_read_tokens=cached.get("cached_tokens", 0),
        cache_write_tokens=cached.get("cache_write_tokens", 0),
    )
