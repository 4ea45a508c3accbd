"""Requests that are turned down for their content or size, and the errors that only look like it."""

import pytest

from harness.api import Usage, UsageError
from harness.models.api.base import MAX_FORBIDDEN
from tests.models.api.server import Answer, Response, error
from tests.models.api.support import WIRE_FORMATS, ask, clip

pytestmark = pytest.mark.api

XAI_403 = "The caller does not have permission to execute the specified operation"
UNEXPLAINED = error(403, "We won't look at that one.")
OVER_CONTEXT = "This model's maximum context length is 4096 tokens. However, you requested 5000 tokens."


def xai(words, code=XAI_403):
    return Response({"code": code, "error": words}, 403)


def choice(**fields):
    usage = {"prompt_tokens": 1000, "completion_tokens": 5}
    return Response({"choices": [{"message": {"content": None}, **fields}], "usage": usage})


REFUSALS = [
    ("xai", xai("Content violates usage guidelines. Team: t, API key ID: k, Failed check: SAFETY_CHECK_TYPE_BIO")),
    ("xai", xai("Content violates usage guidelines. Failed check: other", "permission-denied")),
    ("xai", error(400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens.")),
    ("openai", error(400, "Invalid prompt: your prompt was flagged as potentially violating our usage policy.")),
    ("openai", error(400, "Your input image may contain content that is not allowed by our safety system.")),
    ("openai", error(400, code="content_policy_violation")),
    ("openai", error(400, code="context_length_exceeded")),
    ("openai", error(400, "Your input exceeds the context window of this model.")),
    ("openai", error(429, "Request too large for gpt-6-luna on tokens per min (TPM).")),
    ("openai", error(400, "The response was filtered.", code="content_filter")),
    ("openai", error(400, innererror={"code": "ResponsibleAIPolicyViolation"})),
    ("openai", error(400, "Too many images in request. Max is 50.")),
    ("openai", Response("<h1>413 Request Entity Too Large</h1>", 413)),
    ("openai", error(451, "The content you provided is blocked.", type="censorship_blocked")),
    ("openai", error(422, "`inputs` tokens + `max_new_tokens` must be <= 8192. Given: 9000 `inputs` tokens")),
    ("openrouter", error(403, "Your input was flagged for violence.", metadata={"flagged_input": "credit balance"})),
    ("openrouter", error(200, "Upstream error: Output data may contain inappropriate content.", code=502)),
    ("openrouter", error(400, "Provider returned error", metadata={"raw": '{"message": "prompt is too long"}'})),
    ("vllm", error(400, OVER_CONTEXT)),
    ("vllm", error(400, "The decoder prompt (length 9000) is longer than the maximum model length of 8192.")),
    ("vllm", error(400, "At most 16 image(s) may be provided in one request.")),
    ("vllm", error(400, "At most 999 image(s) may be provided in one prompt.")),
    (
        "vllm",
        error(400, "This model's maximum context length is 4096 tokens. However, your prompt contains 5000 input"),
    ),
    ("llamacpp", error(400, "request (4509 tokens) exceeds the available context size (2048 tokens)")),
    ("llamacpp", error(500, "the request exceeds the available context size, try increasing it")),
    ("vllm", Response({"object": "error", "message": OVER_CONTEXT, "code": 400})),
    ("qwen", error(400, code="data_inspection_failed")),
    ("qwen", error(200, code="DataInspectionFailed")),
    ("qwen", error(400, "InvalidParameter: Range of input length should be [1, 129024]")),
    ("qwen", error(400, "Exceeded limit on max bytes per data-uri item : 10485760")),
    ("doubao", error(400, code="InputVideoSensitiveContentDetected.PrivacyInformation")),
    ("doubao", error(400, code="OutputTextRiskDetection")),
    ("doubao", error(400, "Total tokens of image and text exceed max message tokens.")),
    ("glm", error(400, "系统检测到输入或生成内容可能包含不安全或敏感内容", code="1301")),
    ("glm", error(400, "System detected potentially unsafe or sensitive content in input.", code="1301")),
    ("glm", error(400, "Prompt exceeds max length", code="1261")),
    ("kimi", error(400, "The request was rejected because it was considered high risk")),
    ("kimi", error(400, "Invalid request: Your request exceeded model token limit: 262144 (requested: 265424)")),
    ("ernie", error(400, "the max input characters is 20000", code="characters_too_long")),
    ("ernie", error(401, "the content of image_url.url field is unsafe", code="image_url_unsafe")),
    ("anthropic", error(400, "prompt is too long: 210000 tokens > 200000 maximum")),
    ("anthropic", error(400, "input length and `max_tokens` exceed context limit: 199000 + 2048 > 200000")),
    ("anthropic", error(400, "image exceeds 5 MB maximum: 5316852 bytes > 5242880 bytes")),
    ("anthropic", error(400, "At least one of the image dimensions exceed max allowed size: 2000 pixels")),
    ("anthropic", error(400, "Output blocked by content filtering policy")),
    ("anthropic", error(413, type="request_too_large")),
    ("gemini", error(400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).")),
    ("gemini", error(200, "Request payload size exceeds the limit: 20971520 bytes.", code=400)),
    *(("gemini", Response({"promptFeedback": {"blockReason": why}})) for why in ("SAFETY", "OTHER", "A_NEW_ONE")),
    *(
        ("gemini", Response({"candidates": [{"finishReason": why}]}))
        for why in ("SAFETY", "RECITATION", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "IMAGE_SAFETY")
    ),
    ("glm", choice(finish_reason="sensitive")),
    ("openrouter", choice(finish_reason="error", native_finish_reason="PROHIBITED_CONTENT")),
]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "response"), REFUSALS)
def test_a_refusal_is_known_however_it_is_worded(connect, name, response):
    model, server = connect(name, response)
    reply = ask(model)
    assert (reply.refused, reply.text, len(server.calls)) == (True, "", 1)
    assert ask(model).text == "B"


@pytest.mark.parametrize(
    ("name", "response"),
    [
        ("openai", error(400, "Unrecognized request argument supplied: content_filter")),
        ("openai", error(400, "max_tokens is too large: 2048. This model supports at most 1024 completion tokens.")),
        ("openai", error(400, "max_tokens (9000) exceeds the model's context window.")),
        ("openai", error(400, "Invalid 'user': string too long.")),
        ("openai", error(400, "Invalid base64 image.")),
        ("openai", error(429, "Too many tokens, please wait before trying again.")),
        ("openai", error(429, "Input tokens per minute exceeded.")),
        ("openai", error(500, "The request was blocked: the content filter timed out.")),
        ("openai", Response("<p>This page was blocked by your school's content filter.</p>", 403)),
        ("openai", error(451, "Unavailable for legal reasons.")),
        ("openai", choice(finish_reason="tool_calls")),
        ("llamacpp", error(400, "unsupported content[].type")),
        ("vllm", error(400, "max_tokens=2048 cannot be greater than max_model_len=1024. Please request fewer output")),
        ("vllm", error(400, "Per-request media_io_kwargs are disabled by default")),
        ("vllm", error(400, "At most 0 image(s) may be provided in one request.")),
        ("vllm", error(400, "[{'loc': ('body', 'x'), 'msg': 'Extra inputs', 'input': 'My prompt is too long'}]")),
        ("vllm", Response({"detail": [{"msg": "Wrong type", "input": "It contains sensitive words"}]}, 422)),
        ("vllm", error(400, "This model's maximum context length is 2048 tokens. However, you requested 2100.")),
        ("qwen", error(400, "The media format is not supported.", code="InvalidParameter.DataInspection")),
        ("doubao", error(400, "Internal error.", code="ContentSecurityDetectionError")),
        ("gemini", error(400, 'Invalid JSON payload received. Unknown name "safety".')),
        ("gemini", Response({"candidates": [{"finishReason": "OTHER"}]})),
    ],
)
def test_a_wrong_parameter_or_an_outage_is_no_refusal(connect, name, response):
    model, _ = connect(name, response, max_retries=0)
    reply = ask(model)
    assert (reply.error is None, reply.refused) == (False, False)


def test_too_little_credit_for_a_long_prompt_is_no_refusal(connect):
    model, _ = connect("openrouter", error(402, "Input tokens exceed what your credits cover."))
    with pytest.raises(UsageError, match="used up"):
        ask(model)


@pytest.mark.parametrize("name", WIRE_FORMATS)
def test_a_filtered_reply_is_a_refusal_with_its_cost(connect, name):
    model, _ = connect(name, Answer("A", ending="filtered"), input_price=1, output_price=0)
    reply = ask(model)
    usage = Usage(input_tokens=1000, output_tokens=20, cost=0.001, cache_read_tokens=100 if name == "anthropic" else 0)
    assert (reply.refused, reply.usage) == (True, usage)


@pytest.mark.parametrize(
    ("name", "event", "cost"),
    [
        ("qwen", {"error": {"message": "Output data may contain inappropriate content."}}, None),
        ("anthropic", {"type": "error", "error": {"message": "Output blocked by content filtering policy"}}, 0.001),
    ],
)
def test_a_refusal_in_a_stream_keeps_what_was_counted(connect, name, event, cost):
    def breaks_off(server, call):
        return Response([*server.provider.respond(call, Answer("AA")).body[:-3], event])

    model, server = connect(name, breaks_off, input_price=1, output_price=0)
    reply = ask(model)
    assert (reply.refused, reply.text, reply.usage and reply.usage.cost, len(server.calls)) == (True, "", cost, 1)


@pytest.mark.parametrize(
    ("response", "text", "ending"),
    [
        (choice(message={"content": None, "refusal": "I can't."}, finish_reason="stop"), "I can't.", "stop"),
        (choice(finish_reason="stop", native_finish_reason="refusal"), "", "stop"),
        (choice(finish_reason="model_context_window_exceeded"), "", "length"),
    ],
)
def test_a_refusal_that_ends_soundly_stays_a_reply_and_is_flagged(connect, response, text, ending):
    model, _ = connect("openai", response)
    reply = ask(model)
    assert (reply.error, reply.text, reply.finish_reason, reply.details["refused"]) == (None, text, ending, True)
    assert "refused" not in ask(model).details


def test_our_own_limit_is_a_refusal_but_a_missing_file_is_not(connect, tmp_path):
    model, _ = connect("openai", max_images=3)
    reply = ask(model, clip(tmp_path))
    assert (reply.refused, reply.details) == (True, {"sent": False})
    (video := clip(tmp_path, name="gone.mp4", frames=2)).path.unlink()
    assert not ask(model, video).refused


@pytest.mark.parametrize(
    "response",
    [
        xai("The API key does not have permission to use this model."),
        xai("Your team has no credits yet."),
        error(403, "Country, region, or territory not supported"),
        error(403, "Project `p` does not have access to this one."),
        error(403, "Access denied.", code="AccessDenied"),
        error(403, "Your account was suspended because your requests violated our usage policy."),
        error(403, "Your API key was flagged as leaked."),
    ],
)
def test_a_403_about_the_key_stops_the_run_even_after_an_answer(connect, response):
    model, _ = connect("xai", Answer(), response)
    ask(model)
    with pytest.raises(UsageError, match="Check the key"):
        ask(model)


@pytest.mark.parametrize("name", WIRE_FORMATS)
@pytest.mark.parametrize("response", [UNEXPLAINED, xai("Not this one. API key ID: k")])
def test_an_unexplained_403_never_stops_a_key_that_was_answered(connect, name, response):
    model, server = connect(name, Answer())
    server.usual = response
    replies = [ask(model) for _ in range(MAX_FORBIDDEN + 2)]
    assert {(reply.error is None, reply.refused) for reply in replies[1:]} == {(False, False)}


def test_unexplained_403s_stop_a_key_that_is_never_answered(connect):
    model, server = connect("openai")
    server.usual = UNEXPLAINED
    assert all("HTTP 403" in ask(model).error for _ in range(MAX_FORBIDDEN - 1))
    for _ in range(2):
        with pytest.raises(UsageError, match="Check the key"):
            ask(model)
    assert len(server.calls) == MAX_FORBIDDEN


def test_a_user_may_name_another_wording(connect):
    model, _ = connect(
        "openai", UNEXPLAINED, choice(finish_reason="vetoed"), error(400), refusal_pattern="look at|veto"
    )
    assert [ask(model).refused for _ in range(3)] == [True, True, False]
    with pytest.raises(UsageError, match="not a regular expression"):
        connect("openai", refusal_pattern="(open")
