"""Reading a provider's response into a `Reply`, and cutting it at a stop string.

A response is already paid for, so it is read leniently: no field is trusted to have its documented type.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from harness.api.messages import Reply, Request, Usage, before_stop
from harness.models.api.errors import TransientError

if TYPE_CHECKING:
    import httpx2


# Finish reasons, in lower case, of all the providers.
_FINISHED = {"stop", "end_turn", "stop_sequence", "eos", "eos_token", "normal", "complete", "completed"}
_CONTEXT_FULL = "model_context_window_exceeded"
_CAPPED = {"length", "max_tokens", "max_output_tokens", "model_length", _CONTEXT_FULL}
_BROKEN = {"error", "network_error", "abort", "insufficient_system_resource", "malformed_response"}
_REFUSED = {
    *("content_filter", "content_filtered", "sensitive", "refusal", "guardrail_intervened"),
    *("safety", "recitation", "language", "blocklist", "prohibited_content", "spii", "escalation", "model_armor"),
    *("image_safety", "image_recitation", "image_prohibited_content"),
}

_TEXT_KEYS = ("text", "thinking", "reasoning", "summary", "content", "value")
_THINKING_TYPES = ("thinking", "reasoning", "redacted_thinking")
_MAX_TOKEN_COUNT = 10**12


def finished_reply(
    text: str, reasoning: str, reason: str, usage: Usage | None, *, refused: bool = False, **served: str
) -> Reply:
    """The reply for a finished response. It is an error unless the finish reason is a known, normal one.

    `refused` marks a response that declines outside its finish reason. If that one ended normally, it stays an answer.
    `served` holds what the provider says about the model that replied.
    """
    ending = reason.lower()
    if not ending and not refused:
        raise TransientError("The reply ended without a finish reason, so it may have been cut.")
    if ending in _BROKEN and not refused:
        raise TransientError(f"The provider broke off its reply, with the finish reason {reason!r}.")
    details: dict[str, str | bool] = {"finish_reason": reason, **{key: value for key, value in served.items() if value}}
    if ending not in _FINISHED | _CAPPED:
        error = f"The provider withheld its reply, for the reason {served.get('native_finish_reason') or reason!r}."
        return Reply(error=error, usage=usage, details=details, refused=refused or ending in _REFUSED)
    if refused or (ending == _CONTEXT_FULL and not text and not reasoning):
        details["refused"] = True
    text, reasoning = _well_formed(text), _well_formed(reasoning)
    return Reply(text, reasoning, "length" if ending in _CAPPED else "stop", usage, details=details)


def cut_at_stop(reply: Reply, request: Request) -> Reply:
    """Cut a reply at its first stop string.

    Providers aren't asked to do so: some refuse stop strings, some limit their number, and some match them in thinking.
    """
    generation_kwargs = request.generation_kwargs
    # A server that takes the thinking out leaves the blank line that followed it.
    whole = reply.text.lstrip() if reply.reasoning else reply.text
    stop_after, tags = generation_kwargs.get("stop_after"), generation_kwargs.get("thinking_tags", ())
    text = before_stop(whole, generation_kwargs["until"], stop_after, tags)
    return reply if text is None else replace(reply, text=text, finish_reason="stop")


def is_refusal_reason(reason: str) -> bool:
    """Whether a finish reason says that the content was turned down."""
    return reason.lower() in _REFUSED


def answer_and_thinking(content: object) -> tuple[str, str]:
    """Split a message's content into its answer and the parts that are marked as thinking."""
    answer, thinking = [], []
    for part in content if isinstance(content, list) else [content]:
        fields = first_object(part)
        kind = str(fields.get("type") or "text")
        is_flagged = fields.get("thought") in (True, "true") or ("thinking" in fields and "text" not in fields)
        if is_flagged or kind.startswith(_THINKING_TYPES):
            thinking.append(text_of(part))
        elif "text" in kind:
            answer.append(text_of(part))
    return "".join(answer), "".join(thinking)


def token_counts(usage: object) -> dict[str, int]:
    """The token counts in a usage object, whether they came as numbers or as strings."""
    counts = {}
    for name, value in first_object(usage).items():
        with suppress(ValueError):
            if 0 <= (count := float(str(value))) < _MAX_TOKEN_COUNT:
                counts[name] = round(count)
    return counts


def text_of(value: object) -> str:
    """The text in a string, a number, a part such as `{"text": ...}`, or a list of those."""
    if isinstance(value, list):
        return "".join(map(text_of, value))
    if isinstance(value, dict):
        return next(filter(None, (text_of(value.get(key)) for key in _TEXT_KEYS)), "")
    return "" if value is None or isinstance(value, bool) else str(value)


def objects(value: object) -> Iterator[Mapping[str, object]]:
    """The JSON objects in a list, or the value itself if it is one."""
    return (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict))


def first_object(value: object) -> Mapping[str, object]:
    """The first of `objects(value)`, or an empty object."""
    return next(objects(value), {})


async def whole_json(response: "httpx2.Response") -> object:
    """The body, if a server answered a request for a stream with plain JSON. Otherwise None."""
    if "json" in response.headers.get("content-type", ""):
        with suppress(ValueError):
            return json.loads(await response.aread())
    return None


def _well_formed(text: str) -> str:
    """Join surrogate pairs that a stream has split, and replace lone halves, which UTF-8 can't hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
