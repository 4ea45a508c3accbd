"""`--model anthropic`: the Messages API."""

from collections.abc import AsyncIterable, AsyncIterator, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from harness.api.messages import Reply, Usage
from harness.models.api.base import SamplingParams
from harness.models.api.batches import BatchModel, EndedBatch, ResultLine, Search, Submission, result_lines
from harness.models.api.endpoint import Provider
from harness.models.api.errors import RequestError, error_inside_success
from harness.models.api.prompt import EncodedImage, EncodedPart, EncodedPrompt, Limits
from harness.models.api.responses import (
    answer_and_thinking,
    finished_reply,
    first_object,
    objects,
    text_of,
    token_counts,
    whole_json,
)
from harness.utils.errors import UsageError

if TYPE_CHECKING:
    import anthropic
    import httpx2
    from anthropic.types import ImageBlockParam, TextBlockParam

DEFAULT_CAP = 8192
"""The token cap for tasks that have none, since the API demands one."""

_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_BATCHES = "/v1/messages/batches"


class AnthropicModel(BatchModel["anthropic.AsyncAnthropic"]):
    """A model behind Anthropic's Messages API. It takes videos as frames only, and streams every reply."""

    schema = sdk = "anthropic"
    provider = Provider("https://api.anthropic.com", "ANTHROPIC_BASE_URL", {"ANTHROPIC_API_KEY": ["anthropic.com"]})
    default_limits = Limits(max_images=100, max_image_side=8000, max_request_mb=32)
    generation_keys = ("temperature", "top_p", "top_k")

    def __init__(self, *, cache_marks: bool | None = None, **shared: Any) -> None:
        super().__init__(**shared)
        self.takes_cache_marks = "cache_control" not in self._extra_body if cache_marks is None else cache_marks

    def check(self, generation_kwargs: Mapping[str, Any]) -> None:
        super().check(generation_kwargs)
        cap = generation_kwargs["max_gen_toks"] or DEFAULT_CAP
        if generation_kwargs["max_gen_toks"] is None:
            self._notices.warn_once("cap", f"Anthropic needs a token cap. Tasks without max_gen_toks get {cap}.")
        budget = first_object(self._extra_body.get("thinking")).get("budget_tokens")
        if isinstance(budget, int | float) and cap <= budget:
            raise UsageError(
                f"The token cap of {cap} includes thinking, so it must exceed budget_tokens={budget}. "
                "Raise it with --gen_kwargs max_gen_toks=N."
            )

    def _connect(self, http_client: "httpx2.AsyncClient") -> "anthropic.AsyncAnthropic":
        import anthropic

        client = anthropic.AsyncAnthropic(
            api_key=self._endpoint.sdk_key, base_url=self._endpoint.root, max_retries=0, http_client=http_client
        )
        if not self._endpoint.is_sdk_default:  # It took these from the environment, and no argument prevents that.
            client._custom_headers = {}
        return client

    async def _send(
        self, client: "anthropic.AsyncAnthropic", prompt: EncodedPrompt, cap: int | None, settings: SamplingParams
    ) -> Reply:
        import anthropic

        body = {"stream": True, **self._body(prompt, cap, settings)}  # The API demands a stream for long replies.
        # Plain JSON both ways: the SDK's types have no temperature, which older models take.
        async with await client.post(
            "/v1/messages", body=body, cast_to=object, stream=True, stream_cls=anthropic.AsyncStream[object]
        ) as events:
            whole = await whole_json(events.response)
            return _read(objects(whole) if whole else [event async for event in _events(events)])

    def _body(self, prompt: EncodedPrompt, cap: int | None, settings: SamplingParams) -> dict[str, object]:
        messages = [
            (role, _blocks(parts, prompt.marked_parts(index) if self.takes_cache_marks else ()))
            for index, (role, parts) in enumerate(prompt.messages)
        ]
        system = [block for role, blocks in messages if role == "system" for block in blocks]
        return {
            "model": self._model,
            "messages": [{"role": role, "content": blocks} for role, blocks in messages if role != "system"],
            **({"system": system} if system else {}),
            "max_tokens": cap or DEFAULT_CAP,
            **{key: value for key, value in settings.items() if key != "seed"},
            **self._extra_body,
        }

    async def _batch_line(
        self,
        client: "anthropic.AsyncAnthropic",
        custom_id: str,
        prompt: EncodedPrompt,
        cap: int | None,
        settings: SamplingParams,
    ) -> Mapping[str, object]:
        return {"custom_id": custom_id, "params": self._body(prompt, cap, settings)}

    async def _stage_batch(self, client: "anthropic.AsyncAnthropic", lines: Sequence[bytes]) -> str:
        """The id of the workspace's newest batch. Ours will be listed before it."""
        return next((batch.id for batch in (await client.messages.batches.list(limit=1)).data), "")

    async def _create_batch(
        self, client: "anthropic.AsyncAnthropic", submission: Submission, lines: Sequence[bytes]
    ) -> str:
        content = b'{"requests":[%b]}' % b",".join(lines)
        return text_of(first_object(await client.post(_BATCHES, content=content, cast_to=object)).get("id"))

    async def _find_batch(self, client: "anthropic.AsyncAnthropic", submission: Submission) -> Search:
        """Anthropic's batches carry no name. Ours is a newer one of the right size, with our ids in its results."""
        is_final = True
        async for batch in client.messages.batches.list(limit=100):
            if batch.id == submission["handle"]:
                break
            if sum(token_counts(batch.request_counts.to_dict()).values()) != submission["size"]:
                continue
            if (ended := await self._poll_batch(client, batch.id)) is None:
                is_final = False
            elif any(custom_id.startswith(submission["name"]) for custom_id in ended.results):
                return Search(batch.id)
        return Search(None, is_final)

    async def _poll_batch(self, client: "anthropic.AsyncAnthropic", batch_id: str) -> EndedBatch | None:
        batch = await client.messages.batches.retrieve(batch_id)
        if batch.processing_status != "ended":
            return None
        if batch.archived_at:
            return EndedBatch("archived, so Anthropic no longer has its results", {})
        # Not `results_url`, which names Anthropic's own host even behind a gateway.
        content = await client.get(f"{_BATCHES}/{batch_id}/results", cast_to=bytes)
        return EndedBatch("ended", result_lines(content, "custom_id"))

    def _read_result(self, line: ResultLine, cap: int | None) -> Reply:
        result = first_object(line.get("result"))
        if result.get("type") == "succeeded":
            return _read(objects(result.get("message")))
        if error := first_object(result.get("error")):
            raise error_inside_success(error.get("error") or error)
        raise RequestError(f"The batch ended before this request was answered: {result.get('type')}.")


def _blocks(parts: Sequence[EncodedPart], marked: Collection[int]) -> "list[TextBlockParam | ImageBlockParam]":
    blocks = []
    for index, part in enumerate(parts):
        if not (isinstance(part, str) and part.isspace()):  # The API refuses a blank block.
            blocks.append(_block(part))
        if index in marked and blocks:
            blocks[-1]["cache_control"] = {"type": "ephemeral"}
    return blocks


def _block(part: EncodedPart) -> "TextBlockParam | ImageBlockParam":
    if isinstance(part, str):
        return {"type": "text", "text": part}
    assert isinstance(part, EncodedImage)  # Videos were encoded as frames.
    return {"type": "image", "source": {"type": "base64", "media_type": part.media_type, "data": part.base64()}}


async def _events(stream: AsyncIterable[object]) -> AsyncIterator[Mapping[str, object]]:
    """The events of a stream. The SDK raises those that hold an error, so they are put back for `_read`."""
    import anthropic

    try:
        async for event in stream:
            for fields in objects(event):
                yield fields
    except anthropic.APIStatusError as error:
        yield {"error": first_object(error.body).get("error") or error.body or str(error)}


def _read(events: Iterable[Mapping[str, object]]) -> Reply:
    """The reply in a stream of events. A whole message counts as a stream of one event."""
    text, reasoning, reason, model = [], [], "", ""
    counts: dict[str, int] = {}
    for event in events:
        message = first_object(event.get("message")) or event
        change = event.get("delta") or event.get("content_block") or event.get("content")
        counts |= token_counts(message.get("usage"))
        if event.get("error"):
            raise error_inside_success(event["error"], _usage(counts))
        answer, thinking = answer_and_thinking(change)
        text.append(answer)
        reasoning.append(thinking)
        reason = text_of(first_object(change).get("stop_reason") or event.get("stop_reason")) or reason
        model = text_of(message.get("model")) or model
    return finished_reply("".join(text), "".join(reasoning), reason, _usage(counts), model=model)


def _usage(counts: Mapping[str, int]) -> Usage | None:
    if not {"input_tokens", "output_tokens"} <= counts.keys():
        return None
    return Usage(
        input_tokens=sum(counts.get(key, 0) for key in _INPUT_COUNTS),
        output_tokens=counts["output_tokens"],
        cache_read_tokens=counts.get("cache_read_input_tokens", 0),
        cache_write_tokens=counts.get("cache_creation_input_tokens", 0),
    )
