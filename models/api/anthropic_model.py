"""`--model anthropic`: the Messages API. It takes no video, and long replies must be streamed, so all are."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from harness.api.errors import UsageError
from harness.api.messages import Reply, Usage
from harness.models.api.base import ApiModel
from harness.models.api.endpoint import Provider
from harness.models.api.failures import error_inside_success
from harness.models.api.limits import Limits
from harness.models.api.prompt import Piece, Prompt
from harness.models.api.replies import finished_reply

if TYPE_CHECKING:
    import anthropic
    import httpx2

DEFAULT_CAP = 8192
"""For tasks without a token cap, since the API demands one."""

_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class AnthropicModel(ApiModel["anthropic.Anthropic"]):
    schema = sdk = "anthropic"
    provider = Provider("https://api.anthropic.com", "ANTHROPIC_BASE_URL", {"ANTHROPIC_API_KEY": ["anthropic.com"]})
    default_limits = Limits(max_images=100, max_image_side=8000, max_request_mb=32)
    generation_keys = ("temperature", "top_p", "top_k")

    def check(self, generation_kwargs: Mapping[str, Any]) -> None:
        super().check(generation_kwargs)
        cap = generation_kwargs["max_gen_toks"] or DEFAULT_CAP
        if generation_kwargs["max_gen_toks"] is None:
            self._notices.warn_once("cap", f"Anthropic needs a token cap. Tasks without max_gen_toks get {cap}.")
        if cap <= (budget := (self._extra_body.get("thinking") or {}).get("budget_tokens", 0)):
            raise UsageError(
                f"The token cap of {cap} includes thinking, so it must exceed budget_tokens={budget}. "
                "Raise it with --gen_kwargs max_gen_toks=N."
            )

    def _connect(self, http_client: "httpx2.Client") -> "anthropic.Anthropic":
        import anthropic

        return anthropic.Anthropic(
            api_key=self._endpoint.sdk_key, base_url=self._endpoint.url, max_retries=0, http_client=http_client
        )

    def _send(
        self, client: "anthropic.Anthropic", prompt: Prompt, cap: int | None, settings: Mapping[str, Any]
    ) -> Reply:
        import anthropic

        system = [block for role, pieces in prompt.messages if role == "system" for block in _blocks(pieces)]
        body = {
            "model": self._model,
            "messages": [
                {"role": role, "content": _blocks(part)} for role, part in prompt.messages if role != "system"
            ],
            **({"system": system} if system else {}),
            "max_tokens": cap or DEFAULT_CAP,
            "stream": True,
            **{key: value for key, value in settings.items() if key != "seed"},
            **self._extra_body,
        }
        # Plain JSON both ways: the SDK's types have no temperature, which older models take.
        with client.post(
            "/v1/messages", body=body, cast_to=object, stream=True, stream_cls=anthropic.Stream[object]
        ) as events:
            try:
                return _read(events)
            except anthropic.APIStatusError as error:
                problem = error.body.get("error") if isinstance(error.body, dict) else error.body
                raise error_inside_success(problem) from None


def _blocks(pieces: Sequence[Piece]) -> list[dict[str, Any]]:
    return [
        {"type": "text", "text": piece}
        if isinstance(piece, str)
        else {"type": "image", "source": {"type": "base64", "media_type": piece.media_type, "data": piece.base64()}}
        for piece in pieces
        if not (isinstance(piece, str) and piece.isspace())  # The API refuses a blank block.
    ]


def _read(events: Iterable[Any]) -> Reply:
    text, reasoning, reason, model = [], [], None, None
    counts: dict[str, Any] = {}
    for event in events:
        message, change = event.get("message") or event, event.get("delta") or event.get("content_block") or {}
        text.append(change.get("text") or "")
        reasoning.append(change.get("thinking") or "")
        reason = change.get("stop_reason") or reason
        model = message.get("model") or model
        counts |= {key: count for key, count in (message.get("usage") or {}).items() if count is not None}
    usage = None
    if {"input_tokens", "output_tokens"} <= counts.keys():
        input_tokens = sum(counts.get(key, 0) for key in _INPUT_COUNTS)
        usage = Usage(input_tokens=input_tokens, output_tokens=counts["output_tokens"])
    return finished_reply("".join(text), "".join(reasoning), reason, usage, model=model)
