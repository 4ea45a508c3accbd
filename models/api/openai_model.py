"""`--model openai`: the Chat Completions API, of OpenAI or of anyone who imitates it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl

from harness.api.messages import Reply, Usage
from harness.models.api.base import ApiModel
from harness.models.api.endpoint import Provider
from harness.models.api.failures import TransientError, error_inside_success
from harness.models.api.limits import Limits
from harness.models.api.native_video import NativeVideo
from harness.models.api.prompt import Picture, Piece, Prompt
from harness.models.api.replies import finished_reply

if TYPE_CHECKING:
    import httpx2
    import openai


class OpenAIModel(ApiModel["openai.OpenAI"]):
    schema = sdk = "openai"
    provider = Provider("https://api.openai.com/v1", "OPENAI_BASE_URL", {"OPENAI_API_KEY": ["openai.com"]})
    default_limits = Limits(max_images=1500, max_request_mb=512)
    generation_keys = ("temperature", "top_p", "reasoning_effort")

    def __init__(
        self,
        *,
        stream: bool = False,
        max_tokens_field: str | None = None,
        video_mode: str = "frames",
        fps_field: str | None = None,
        fps_range: Sequence[float] | None = None,
        frame_range: Sequence[float] | None = None,
        min_video_seconds: float | None = None,
        **shared: Any,
    ) -> None:
        super().__init__(**shared)
        self._stream = stream
        # OpenAI's reasoning models refuse the old name, and many other servers silently ignore the new one.
        is_openai = self._endpoint.is_within("openai.com", "openai.azure.com")
        self._max_tokens_field = max_tokens_field or ("max_completion_tokens" if is_openai else "max_tokens")
        self._fps_field = fps_field if video_mode == "native" else None
        if video_mode == "native":
            self._native = NativeVideo(
                takes_fps=fps_field is not None,
                fps_range=fps_range,
                frame_range=frame_range,
                min_seconds=min_video_seconds,
                notices=self._notices,
            )

    def identity(self) -> Mapping[str, Any]:
        return {**super().identity(), "max_tokens_field": self._max_tokens_field, "fps_field": self._fps_field}

    def _connect(self, http_client: "httpx2.Client") -> "openai.OpenAI":
        import openai

        url, _, query = self._endpoint.url.partition("?")
        return openai.OpenAI(
            api_key=self._endpoint.sdk_key,
            base_url=url,
            default_query=dict(parse_qsl(query)),
            max_retries=0,
            http_client=http_client,
        )

    def _send(self, client: "openai.OpenAI", prompt: Prompt, cap: int | None, settings: Mapping[str, Any]) -> Reply:
        import openai

        fields = {
            "model": self._model,
            "messages": [{"role": role, "content": self._content(pieces)} for role, pieces in prompt.messages],
            self._max_tokens_field: cap,
            **({"stream": True, "stream_options": {"include_usage": True}} if self._stream else {}),
            **settings,
            **self._extra_body,
        }
        body = {key: value for key, value in fields.items() if value is not None}
        url = f"{client.base_url}chat/completions"  # The SDK is slow to join them.
        # Plain JSON both ways: other providers' parts and fields aren't in the SDK's types.
        if not self._stream:
            return _read([client.post(url, body=body, cast_to=object)], "message", cap)
        with client.post(url, body=body, cast_to=object, stream=True, stream_cls=openai.Stream[object]) as chunks:
            try:
                return _read(chunks, "delta", cap)
            except openai.APIError as error:
                if error.body is None:
                    raise
                raise error_inside_success(error.body) from None

    def _content(self, pieces: Sequence[Piece]) -> str | list[dict[str, Any]]:
        texts = [piece for piece in pieces if isinstance(piece, str)]
        # Some servers take only a string from the system and the assistant.
        return "".join(texts) if len(texts) == len(pieces) else [self._part(piece) for piece in pieces]

    def _part(self, piece: Piece) -> dict[str, Any]:
        if isinstance(piece, str):
            return {"type": "text", "text": piece}
        address = {"url": f"data:{piece.media_type};base64,{piece.base64()}"}
        if isinstance(piece, Picture):
            return {"type": "image_url", "image_url": address}
        beside, inside = ({"fps": piece.fps} if self._fps_field == place else {} for place in ("fps", "video_url.fps"))
        return {"type": "video_url", "video_url": address | inside, **beside}


def _read(chunks: Iterable[Any], words_key: str, cap: int | None) -> Reply:
    """A whole completion is read as a stream of one chunk."""
    text, reasoning, reason, usage = [], [], None, None
    served: dict[str, str] = {}
    for chunk in chunks:
        if not isinstance(chunk, dict):
            raise TransientError(f"The reply is not a completion: {chunk!r}")
        choice = (chunk.get("choices") or [{}])[0]
        if error := chunk.get("error") or choice.get("error"):
            raise error_inside_success(error)
        words = choice.get(words_key) or {}
        text.append(_text(words.get("content")) or words.get("refusal") or "")
        reasoning.append(words.get("reasoning_content") or words.get("reasoning") or "")
        reason = choice.get("finish_reason") or reason
        usage = _usage(chunk.get("usage") or choice.get("usage") or {}) or usage
        served |= {key: chunk[key] for key in ("model", "provider", "system_fingerprint") if chunk.get(key)}
    if not reason and words_key == "message" and any(text):  # Some small servers give none. The JSON was whole.
        reason = "length" if cap and usage and usage.output_tokens >= cap else "stop"
    return finished_reply("".join(text), "".join(reasoning), reason, usage, **served)


def _text(content: str | list[dict[str, Any]] | None) -> str | None:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return content


def _usage(counts: Mapping[str, Any]) -> Usage | None:
    prompt, completion = counts.get("prompt_tokens"), counts.get("completion_tokens")
    if prompt is None or completion is None:
        return None
    # xAI leaves thinking out of completion_tokens, but not out of the total.
    return Usage(input_tokens=prompt, output_tokens=max(completion, (counts.get("total_tokens") or 0) - prompt))
