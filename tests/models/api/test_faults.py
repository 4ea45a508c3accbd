"""Retries, time limits, and the errors that stop a run."""

import socket

import pytest

from harness.api import UsageError
from harness.models.api import retries
from harness.models.api.retries import ConcurrencyLimiter
from tests.models.api.server import Answer, Response, cut, drip, error, hang, hang_up, torn
from tests.models.api.support import WIRE_FORMATS, ask, create

pytestmark = pytest.mark.api
each_format = pytest.mark.parametrize("name", WIRE_FORMATS)

PASSING_FAULTS = {
    "408": error(408),
    "429": error(429),
    "500": error(500),
    "502 page": Response("<h1>Bad gateway</h1>", 502),
    "529": error(529),
    "page inside a 200": Response("<h1>Please wait</h1>"),
    "error inside a 200": error(200, "Upstream failed.", code=502),
    "empty object": Response({}),
    "no finish reason": Answer(None, ending=None),
    "hang up": hang_up,
    "cut": cut,
    "torn": torn,
}
REAL_FIRST_BACKOFF = retries.FIRST_BACKOFF
QUOTA = "You exceeded your current quota, please check your plan and billing details."


@pytest.fixture
def sleeps(monkeypatch):
    """The waits between attempts, with the real backoff, noted but not waited."""
    waits = []

    async def note(_, seconds):
        waits.append(seconds)

    monkeypatch.setattr(retries, "FIRST_BACKOFF", REAL_FIRST_BACKOFF)
    monkeypatch.setattr(ConcurrencyLimiter, "sleep", note)
    return waits


@each_format
@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_passing_fault_is_retried_within_bounds_and_is_never_an_answer(connect, name, fault):
    model, server = connect(name, *[PASSING_FAULTS[fault]] * 5, max_retries=2)
    failed = ask(model)
    assert ("max_retries=2" in failed.error, failed.text, len(server.calls)) == (True, "", 3)
    assert (ask(model).text, len(server.calls)) == ("B", 6)


@pytest.mark.slow
@each_format
@pytest.mark.parametrize("fault", [hang, drip])
def test_timeout_bounds_a_whole_attempt(connect, name, fault):
    model, _ = connect(name, fault, timeout=0.3, max_retries=0)
    assert "timeout=0.3 s" in ask(model).error


def test_an_attempt_that_timed_out_is_retried(connect):
    model, _ = connect("qwen", drip, timeout=0.3)
    assert ask(model).text == "B"


def test_a_server_that_is_down_gives_an_error():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        model = create("vllm", base_url=f"http://127.0.0.1:{silent.getsockname()[1]}/v1", max_retries=1)
        assert "The connection failed" in ask(model).error


@pytest.mark.parametrize(
    ("name", "event", "is_retried"),
    [
        ("qwen", {"error": {"code": 502, "message": "Upstream failed."}}, True),
        ("qwen", {"error": "Upstream failed."}, True),
        ("qwen", {"choices": [{"delta": {}, "finish_reason": "error"}]}, True),
        ("qwen", {"error": {"code": "data_inspection_failed", "message": "Inappropriate."}}, False),
        ("anthropic", {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}, True),
        ("anthropic", {"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down"}}, True),
        ("anthropic", {"type": "error", "error": {"type": "invalid_request_error", "message": "Blocked"}}, False),
    ],
)
def test_an_error_in_a_stream_voids_what_came_before(connect, name, event, is_retried):
    def breaks_off(server, call):
        return Response([*server.provider.respond(call, Answer("AA")).body[:-3], event])

    model, _ = connect(name, breaks_off)
    reply = ask(model)
    assert (reply.text, reply.error is None) == (("B", True) if is_retried else ("", False))


@pytest.mark.parametrize(
    ("name", "response"),
    [
        *((name, error(400, "The prompt is too long.")) for name in WIRE_FORMATS),
        ("anthropic", error(413)),
        ("openai", error(429, "Request too large for gpt-4.1 on tokens per min (TPM).")),
        ("openrouter", error(403, "Your input was flagged for moderation.")),
        ("openrouter", error(200, "The prompt is too long.", code=400)),
    ],
)
def test_a_refusal_of_one_request_fails_only_that_one(connect, name, response):
    model, server = connect(name, response)
    assert response.body["error"]["message"] in ask(model).error
    assert (ask(model).text, len(server.calls)) == ("B", 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "response", "hint"),
    [
        *((name, error(401), "Check the key") for name in WIRE_FORMATS),
        *((name, error(404), "Check model=") for name in WIRE_FORMATS),
        ("gemini", error(400, "API key not valid.", status_name="INVALID_ARGUMENT"), "GEMINI_API_KEY"),
        ("gemini", error(403), "Check the key"),
        ("xai", error(400, "Incorrect API key provided."), "XAI_API_KEY"),
        ("xai", error(400, "Model not found: grok"), "Check model="),
        ("glm", error(400, "模型不存在，请检查模型代码。"), "Check model="),  # noqa: RUF001
        ("openrouter", error(400, "grok is not a valid model ID"), "Check model="),
        ("openrouter", error(200, code=401), "Check the key"),
        ("openrouter", error(402), "used up"),
        ("openai", error(429, QUOTA, code="insufficient_quota"), "used up"),
        ("anthropic", error(400, "Your credit balance is too low."), "used up"),
        ("gemini", error(429, QUOTA, details=[{"quotaId": "GenerateRequestsPerDayPerProject"}]), "used up"),
        ("kimi", error(429, type="exceeded_current_quota_error"), "used up"),
        ("openai", error(429, headers={"Retry-After": 86400}), "86400 s"),
        ("gemini", error(307, headers={"Location": "/elsewhere"}), "base_url="),
    ],
)
def test_a_fault_of_the_account_stops_everything(connect, name, response, hint):
    model, server = connect(name, response)
    for _ in range(2):
        with pytest.raises(UsageError, match=hint):
            ask(model)
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    ("name", "response"),
    [
        ("qwen", error(429, f"{QUOTA} See error-code#token-limit", code="insufficient_quota")),
        ("gemini", error(429, QUOTA, details=[{"quotaId": "GenerateRequestsPerMinutePerProject"}])),
    ],
)
def test_a_quota_for_the_minute_is_only_a_rate_limit(connect, name, response):
    model, _ = connect(name, response)
    assert ask(model).text == "B"


@pytest.mark.parametrize(
    ("name", "response", "seconds"),
    [
        *((name, error(503, headers={"Retry-After": "200"}), 200) for name in WIRE_FORMATS),
        ("openai", error(503, headers={"Retry-After": "2.5"}), 2.5),
        ("openai", error(503, headers={"retry-after-ms": "1500", "Retry-After": "2"}), 1.5),
        ("gemini", error(503, details=[{"retryDelay": "34s"}]), 34),
        *(
            ("openai", error(503, headers={"Retry-After": nonsense}), pytest.approx(0.44, abs=0.07))
            for nonsense in ("soon", "-1", "nan", "inf", "0", "Wed, 21 Oct 2015 07:28:00 GMT")
        ),
    ],
)
def test_retry_after_is_honoured(connect, sleeps, name, response, seconds):
    model, _ = connect(name, response)
    assert (ask(model).text, sleeps) == ("B", [seconds])


def test_a_date_to_retry_at_is_read_by_the_servers_clock(connect, sleeps):
    def from_a_slow_clock(server, call):
        call.handler.date_time_string = lambda: "Wed, 21 Oct 2015 07:28:00 GMT"
        return error(503, headers={"Retry-After": "Wed, 21 Oct 2015 07:28:30 GMT"})

    model, _ = connect("openai", from_a_slow_clock)
    assert (ask(model).text, sleeps) == ("B", [30])


def test_the_default_backoff_doubles_and_outlasts_a_limit_for_the_minute(connect, sleeps):
    model, server = connect("openai")
    server.usual = error(429)
    assert "HTTP 429" in ask(model).error
    longest = [0.5, 1, 2, 4, 8, 16, 32, 60]
    assert all(0.75 * most <= seconds <= most for seconds, most in zip(sleeps, longest, strict=True))


def test_an_endpoint_that_keeps_failing_gets_single_attempts_until_it_recovers(connect, monkeypatch):
    monkeypatch.setattr(retries, "FAIL_FAST_AFTER", 2)
    model, server = connect("openai", *[error(500)] * 7, Answer("A"), error(500), max_retries=2)
    assert [(ask(model).error is None, len(server.calls)) for _ in range(5)] == [
        *((False, 3), (False, 6), (False, 7), (True, 8), (True, 10))
    ]
