"""`--model gemini`: the Gemini Developer API."""

import io
import json
from base64 import urlsafe_b64decode
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from harness.api.messages import Reply, Usage
from harness.models.api.base import SamplingParams
from harness.models.api.batches import BatchModel, EndedBatch, ResultLine, Search, Submission, result_lines
from harness.models.api.endpoint import Provider
from harness.models.api.errors import RequestError, error_inside_success
from harness.models.api.prompt import (
    MEGABYTE,
    EncodedImage,
    EncodedPart,
    EncodedPrompt,
    Limits,
    NativeVideo,
    VideoMode,
)
from harness.models.api.responses import answer_and_thinking, finished_reply, first_object, text_of, token_counts
from harness.models.api.uploads import GeminiUploads
from harness.utils import event_loop

if TYPE_CHECKING:
    import httpx2
    from google import genai
    from google.genai import types


_UPLOAD_OVER_MB = 20  # The API takes more inline, but some proxies don't.
_BATCH_ENDINGS = ("SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED")
_HTTP_STATUSES = {"3": 400, "8": 429, "9": 400}
"""For the gRPC codes of a batch's errors."""


class GeminiModel(BatchModel["genai.Client"]):
    """A model behind the Gemini Developer API. Videos are sent as files unless `video_mode=frames`."""

    schema = "gemini"
    sdk = "google.genai"
    provider = Provider(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        {"GOOGLE_API_KEY": ["googleapis.com"], "GEMINI_API_KEY": ["googleapis.com"]},
    )
    default_limits = Limits(max_video_mb=2000, max_request_mb=100)
    generation_keys = ("temperature", "top_p", "top_k")
    uploads_clips = True

    def __init__(
        self, *, video_mode: VideoMode = "native", fps_range: Sequence[float] | None = (0, 24), **shared: Any
    ) -> None:
        super().__init__(**shared)
        self._uploads = GeminiUploads(self._retrier)
        if video_mode == "native":
            self._native = NativeVideo(takes_fps=True, fps_range=fps_range, notices=self._notices)

    def _connect(self, http_client: "httpx2.AsyncClient") -> "genai.Client":
        from google import genai
        from google.genai import types

        # Preview models come to v1beta first.
        options = types.HttpOptions(base_url=self._endpoint.root, api_version="v1beta", httpx_async_client=http_client)
        return genai.Client(vertexai=False, api_key=self._endpoint.sdk_key, http_options=options)

    async def _send(
        self, client: "genai.Client", prompt: EncodedPrompt, cap: int | None, settings: SamplingParams
    ) -> Reply:
        from google.genai import types

        system, conversation = await self._contents(client, prompt)
        contents: list[types.ContentUnionDict] = [*conversation]
        config = types.GenerateContentConfig(
            system_instruction=system,
            max_output_tokens=cap,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            http_options=types.HttpOptions(extra_body=deepcopy(self._extra_body)),
            should_return_http_response=True,  # The SDK's types would reject a whole reply over one odd field.
            temperature=settings.get("temperature"),
            top_p=settings.get("top_p"),
            top_k=settings.get("top_k"),
            seed=settings.get("seed"),
        )
        responses = []
        while True:
            response = await client.aio.models.generate_content(model=self._model, contents=contents, config=config)
            sent = response.sdk_http_response
            responses.append(first_object(json.loads((sent and sent.body) or "{}")))
            config.continuation_token = _continuation(responses[-1])
            if not config.continuation_token:
                return _read(responses)

    async def _batch_line(
        self, client: "genai.Client", custom_id: str, prompt: EncodedPrompt, cap: int | None, settings: SamplingParams
    ) -> Mapping[str, object]:
        from google.genai import _common, types

        def as_json(value: _common.BaseModel) -> dict[str, object]:
            return value.model_dump(mode="json", by_alias=True, exclude_none=True)

        system, conversation = await self._contents(client, prompt)
        body = {
            "contents": list(map(as_json, conversation)),
            **({"systemInstruction": as_json(system)} if system else {}),
            "generationConfig": as_json(types.GenerationConfig.model_validate({"max_output_tokens": cap, **settings})),
        }
        _common.recursive_dict_update(body, deepcopy(self._extra_body))  # As the SDK does for a direct request.
        return {"key": custom_id, "request": body}

    async def _stage_batch(self, client: "genai.Client", lines: Sequence[bytes]) -> str:
        """Upload the requests, and give the file's name."""
        file = await client.aio.files.upload(file=io.BytesIO(b"".join(lines)), config={"mime_type": "jsonl"})
        return str(file.name)

    async def _create_batch(self, client: "genai.Client", submission: Submission, lines: Sequence[bytes]) -> str | None:
        name = submission["name"]
        batch = await client.aio.batches.create(
            model=self._model, src=submission["handle"], config={"display_name": name}
        )
        return batch.name

    async def _find_batch(self, client: "genai.Client", submission: Submission) -> Search:
        async for batch in await client.aio.batches.list(config={"page_size": 100}):
            if batch.display_name == submission["name"]:
                return Search(batch.name)
        return Search(None)

    async def _poll_batch(self, client: "genai.Client", batch_id: str) -> EndedBatch | None:
        batch = await client.aio.batches.get(name=batch_id)
        if not (batch.state and batch.state.value.endswith(_BATCH_ENDINGS)):
            return None
        content = b""
        if batch.dest and batch.dest.file_name:
            # Google's documented address for downloads. Our client would follow no redirect to it.
            content = await client.aio.files.download(
                file=batch.dest.file_name, config={"http_options": {"api_version": "download/v1beta"}}
            )
        return EndedBatch(batch.state.value.removeprefix("JOB_STATE_").lower(), result_lines(content, "key"))

    def _read_result(self, line: ResultLine, cap: int | None) -> Reply:
        if error := first_object(line.get("error") or line.get("status")):
            code = error.get("code")
            raise error_inside_success({**error, "code": _HTTP_STATUSES.get(str(code), code)})
        if _continuation(response := first_object(line.get("response"))):
            failure = RequestError("The reply is too long for one response in a batch. Run without --batch_api.")
            failure.usage = _usage([token_counts(response.get("usageMetadata"))])
            raise failure
        return _read([response])

    async def _contents(
        self, client: "genai.Client", prompt: EncodedPrompt
    ) -> "tuple[types.Content | None, list[types.Content]]":
        """The system instruction and the conversation."""
        from google.genai import types

        upload = prompt.size() / MEGABYTE > min(_UPLOAD_OVER_MB, self._limits.max_request_mb or _UPLOAD_OVER_MB)
        messages = [
            (role, [await self._part(client, part, upload) for part in parts]) for role, parts in prompt.messages
        ]
        system = [part for role, parts in messages if role == "system" for part in parts]
        return types.Content(parts=system) if system else None, [
            types.Content(role="model" if role == "assistant" else role, parts=parts)
            for role, parts in messages
            if role != "system"
        ]

    async def _part(self, client: "genai.Client", part: EncodedPart, upload: bool) -> "types.Part":
        from google.genai import types

        if isinstance(part, str):
            return types.Part(text=part)
        if isinstance(part, EncodedImage):
            return types.Part.from_bytes(data=part.content, mime_type=part.media_type)
        if upload:
            video = types.Part.from_uri(file_uri=await self._uploads.address(client, part), mime_type=part.media_type)
        else:
            content = await event_loop.on_io_thread(part.path.read_bytes)
            video = types.Part.from_bytes(data=content, mime_type=part.media_type)
        video.video_metadata = types.VideoMetadata(fps=part.fps)
        video.media_processing = types.MediaProcessing.STATIC  # Or a newer model may choose its own frames.
        return video


def _continuation(response: Mapping[str, object]) -> bytes | None:
    """The token that asks for the next part of a long reply, or None if this response is the last."""
    candidate = first_object(response.get("candidates"))
    if candidate.get("finishReason") not in (None, "CONTINUATION"):
        return None
    return urlsafe_b64decode(f"{text_of(candidate.get('continuationToken'))}==") or None


def _read(responses: Sequence[Mapping[str, object]]) -> Reply:
    last, usage = responses[-1], _usage([token_counts(response.get("usageMetadata")) for response in responses])
    if last.get("error"):
        raise error_inside_success(last["error"], usage)
    candidates = [first_object(response.get("candidates")) for response in responses]
    contents = [candidate.get("content") for candidate in candidates]
    words = [answer_and_thinking(first_object(content).get("parts", content)) for content in contents]
    text, thinking = map("".join, zip(*words, strict=True))
    reason = text_of(candidates[-1].get("finishReason"))
    block = "" if reason else text_of(first_object(last.get("promptFeedback")).get("blockReason"))
    model = text_of(last.get("modelVersion"))
    return finished_reply(text, thinking, reason or block, usage, refused=bool(block), model=model)


def _usage(counts: Sequence[Mapping[str, int]]) -> Usage | None:
    if not any("promptTokenCount" in count for count in counts):
        return None
    return Usage(
        input_tokens=sum(count.get("promptTokenCount", 0) for count in counts),
        output_tokens=sum(
            count.get("candidatesTokenCount", 0) + count.get("thoughtsTokenCount", 0) for count in counts
        ),
        cache_read_tokens=sum(count.get("cachedContentTokenCount", 0) for count in counts),
    )
