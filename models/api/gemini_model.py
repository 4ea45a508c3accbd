"""`--model gemini`: the Gemini Developer API."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from harness.api.messages import Reply, Usage
from harness.models.api.base import ApiModel
from harness.models.api.endpoint import Provider
from harness.models.api.gemini_uploads import Uploads
from harness.models.api.limits import MEGABYTE, Limits
from harness.models.api.native_video import NativeVideo
from harness.models.api.prompt import Picture, Piece, Prompt
from harness.models.api.replies import finished_reply

if TYPE_CHECKING:
    import httpx2
    from google import genai
    from google.genai import types

_UPLOAD_OVER_MB = 20  # The API takes more inline, but some proxies don't.


class GeminiModel(ApiModel["genai.Client"]):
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
        self, *, video_mode: str = "native", fps_range: Sequence[float] | None = (0, 24), **shared: Any
    ) -> None:
        super().__init__(**shared)
        self._uploads = Uploads(lambda seconds: self._caller.gate.sleep(seconds))
        if video_mode == "native":
            self._native = NativeVideo(takes_fps=True, fps_range=fps_range, notices=self._notices)

    def _connect(self, http_client: "httpx2.Client") -> "genai.Client":
        from google import genai
        from google.genai import types

        # Preview models come to v1beta first.
        options = types.HttpOptions(base_url=self._endpoint.url, api_version="v1beta", httpx_client=http_client)
        return genai.Client(vertexai=False, api_key=self._endpoint.sdk_key, http_options=options)

    def _send(self, client: "genai.Client", prompt: Prompt, cap: int | None, settings: Mapping[str, Any]) -> Reply:
        from google.genai import types

        upload = prompt.size() / MEGABYTE > min(_UPLOAD_OVER_MB, self._limits.max_request_mb or _UPLOAD_OVER_MB)
        messages = [(role, [self._part(client, piece, upload) for piece in pieces]) for role, pieces in prompt.messages]
        system = [part for role, parts in messages if role == "system" for part in parts]
        contents: list[types.ContentUnionDict] = [
            types.Content(role="model" if role == "assistant" else role, parts=parts)
            for role, parts in messages
            if role != "system"
        ]
        config = types.GenerateContentConfig(
            system_instruction=types.Content(parts=system) if system else None,
            max_output_tokens=cap,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            http_options=types.HttpOptions(extra_body=deepcopy(self._extra_body)),
            **settings,
        )
        return _read(client.models.generate_content(model=self._model, contents=contents, config=config))

    def _part(self, client: "genai.Client", piece: Piece, upload: bool) -> "types.Part":
        from google.genai import types

        if isinstance(piece, str):
            return types.Part(text=piece)
        if isinstance(piece, Picture):
            return types.Part.from_bytes(data=piece.content, mime_type=piece.media_type)
        if upload:
            part = types.Part.from_uri(file_uri=self._uploads.address(client, piece), mime_type=piece.media_type)
        else:
            part = types.Part.from_bytes(data=piece.path.read_bytes(), mime_type=piece.media_type)
        part.video_metadata = types.VideoMetadata(fps=piece.fps)
        return part


def _read(response: "types.GenerateContentResponse") -> Reply:
    from google.genai import types

    candidate = (response.candidates or [types.Candidate()])[0]
    parts = (candidate.content and candidate.content.parts) or []
    reason = candidate.finish_reason or (response.prompt_feedback and response.prompt_feedback.block_reason)
    usage = None
    if (counts := response.usage_metadata) and counts.prompt_token_count is not None:
        output_tokens = (counts.candidates_token_count or 0) + (counts.thoughts_token_count or 0)
        usage = Usage(input_tokens=counts.prompt_token_count, output_tokens=output_tokens)
    return finished_reply(
        "".join(part.text or "" for part in parts if not part.thought),
        "".join(part.text or "" for part in parts if part.thought),
        reason.value if reason else None,
        usage,
        model=response.model_version,
    )
