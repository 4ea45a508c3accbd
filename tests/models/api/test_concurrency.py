"""Many requests on one model."""

import asyncio
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress

import pytest

from harness import simple_evaluate
from harness.api import Reply, Text, UsageError
from harness.models.api import base
from harness.models.api.errors import RateLimitError
from harness.models.api.openai_model import OpenAIModel
from harness.models.api.retries import ConcurrencyLimiter
from harness.run.journal import JournalWriter
from harness.utils import event_loop
from tests.models.api.server import PATIENCE, Answer, error
from tests.models.api.support import GREEDY, WIRE_FORMATS, ask, clip, create, request
from tests.support import quiz_rows, write_task

pytestmark = pytest.mark.api


def at_once(count, work):
    with ThreadPoolExecutor(count) as pool:
        futures = [pool.submit(work, number) for number in range(count)]
    return [future.exception() or future.result() for future in futures]


async def free_slots(limiter):
    """How many attempts get through before one would have to wait."""
    count = 0
    with suppress(TimeoutError):
        async with asyncio.timeout(0), AsyncExitStack() as attempts:
            while True:
                await attempts.enter_async_context(limiter.acquire())
                count += 1
    return count


async def refuse_together(limiter, count, retry_after=None):
    with suppress(RateLimitError):
        async with AsyncExitStack() as attempts:
            for _ in range(count):
                await attempts.enter_async_context(limiter.acquire())
            raise RateLimitError("429", retry_after)


def test_the_limit_halves_once_for_a_burst_and_grows_back_to_its_bound():
    async def limits():
        found = [await free_slots(limiter := ConcurrencyLimiter(8))]
        for _ in range(4):
            await refuse_together(limiter, found[-1])
            found.append(await free_slots(limiter))
        for successes in (1, 2, 100):
            for _ in range(successes):
                async with limiter.acquire():
                    pass
            found.append(await free_slots(limiter))
        return found

    assert event_loop.run(limits()) == [8, 4, 2, 1, 1, 2, 3, 8]


def test_retry_after_on_a_rate_limit_holds_back_every_request():
    event_loop.run(refuse_together(limiter := ConcurrencyLimiter(8), 8, retry_after=600))
    assert event_loop.run(free_slots(limiter)) == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", WIRE_FORMATS)
def test_requests_overlap_and_each_gets_its_own_reply(connect, name):
    model, server = connect(name, num_concurrent=6, max_retries=0)
    everyone = threading.Barrier(6, timeout=PATIENCE)

    def echo(server, call):
        everyone.wait()
        return Answer(call.content.decode().split("#")[1])

    server.usual = echo
    assert at_once(6, lambda number: ask(model, Text(f"#{number}#")).text) == list("012345")


def test_a_server_with_room_for_two_gets_everything_answered(connect):
    model, server = connect("openai", num_concurrent=16)
    room, full = threading.Semaphore(2), threading.Event()

    def limited(server, call):
        if not room.acquire(blocking=False):
            full.set()
            return error(429)
        full.wait(PATIENCE)
        room.release()
        return Answer()

    server.usual = limited
    assert at_once(16, lambda _: [ask(model).text for _ in range(3)]) == [["B"] * 3] * 16
    assert len(server.calls) > 48


@pytest.mark.parametrize("name", WIRE_FORMATS)
def test_after_a_bad_key_the_queued_send_nothing(connect, name):
    model, server = connect(name, num_concurrent=1, api_key="wrong-key")
    assert {type(outcome) for outcome in at_once(6, lambda _: ask(model))} == {UsageError}
    assert len(server.calls) == 1


def test_cancel_wakes_a_call_that_sleeps(connect, monkeypatch):
    model, server = connect("openai", error(503, headers={"Retry-After": 2 * PATIENCE}))
    asleep, sleep = threading.Event(), ConcurrencyLimiter.sleep
    monkeypatch.setattr(ConcurrencyLimiter, "sleep", lambda *arguments: asleep.set() or sleep(*arguments))
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(ask, model)
        assert asleep.wait(PATIENCE)
        model.cancel()
        assert "stopped" in reply.result(PATIENCE).error
    assert len(server.calls) == 1


def test_cancel_frees_the_queue_and_keeps_what_is_paid_for(connect):
    arrived, release = threading.Event(), threading.Event()

    def slow(server, call):
        arrived.set()
        release.wait(2 * PATIENCE)
        return Answer("paid for")

    model, server = connect("openai", slow, num_concurrent=1)
    with ThreadPoolExecutor(2) as pool:
        under_way = pool.submit(ask, model)
        assert arrived.wait(PATIENCE)
        queued = pool.submit(ask, model)
        model.cancel()
        assert "stopped" in queued.result(PATIENCE).error
        release.set()
    assert (under_way.result().text, len(server.calls)) == ("paid for", 1)


def test_a_cancelled_model_serves_the_next_run(connect):
    model, _ = connect("openai")
    model.cancel()
    model.check(GREEDY)
    assert ask(model).text == "B"


def score(model, folder, count, **options):
    """The summary of a quiz."""
    return simple_evaluate(model, tasks=[write_task(folder, quiz_rows(count))], **options)["summary"]["quiz"]


def test_requests_in_flight_take_no_thread_each(connect, workdir):
    model, server = connect("openai", num_concurrent=100, max_retries=0)
    before, handlers, ours = set(threading.enumerate()), set(), []
    everyone = threading.Barrier(100, lambda: ours.extend(set(threading.enumerate()) - before - handlers), PATIENCE)

    def together(server, call):
        handlers.add(threading.current_thread())
        everyone.wait()
        return Answer()

    server.usual = together
    assert score(model, workdir, 100)["n"] == 100
    assert len(ours) < 50


def test_a_caller_may_have_a_running_loop(connect, workdir):
    model, _ = connect("openai")

    async def notebook_cell():
        return ask(model).text, score(model, workdir, 3)["n"]

    assert asyncio.run(notebook_cell()) == ("B", 3)


@pytest.mark.slow
def test_a_forked_child_can_ask(connect):
    model, server = connect("openai")
    ask(model)
    child = multiprocessing.get_context("fork").Process(target=ask, args=[create("openai", base_url=server.base_url)])
    child.start()
    child.join(PATIENCE)
    child.kill()
    assert (child.exitcode, len(server.calls)) == (0, 2)


@pytest.mark.slow
def test_a_forked_child_never_sends_on_its_parents_connections(connect):
    model, server = connect("openai", timeout=1, max_retries=0)
    ask(model)

    def ask_again():
        with pytest.raises(UsageError, match="Create it again"):
            ask(model)

    child = multiprocessing.get_context("fork").Process(target=ask_again)
    child.start()
    child.join(PATIENCE)
    child.kill()
    assert (child.exitcode, len(server.calls)) == (0, 1)


@pytest.mark.slow
def test_a_run_on_a_thread_outlives_the_main_thread(serve, workdir):
    """Python closes every `ThreadPoolExecutor` as soon as the main thread ends."""
    server, task = serve("openai"), write_task(workdir)
    arguments = {"model": "some-model", "base_url": server.base_url}
    script = f"""
import threading
from harness import simple_evaluate

def run():
    threading.main_thread().join()
    print(simple_evaluate("openai", {arguments!r}, [{str(task)!r}])["summary"]["quiz"]["n"])

threading.Thread(target=run).start()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=3 * PATIENCE)
    assert (done.stdout, len(server.calls)) == ("4\n", 4), done.stderr


def test_a_subclass_is_asked_through_its_own_generate(serve, workdir):
    class Contrary(OpenAIModel):
        def generate(self, requests):
            return ((position, Reply(f"Not {reply.text}")) for position, reply in super().generate(requests))

    model = Contrary(model="some-model", base_url=serve("openai").base_url)
    (line,) = simple_evaluate(model, tasks=[write_task(workdir, quiz_rows(1))])["samples"]["quiz"]
    assert line["resps"] == [["Not B"]]


def test_a_slow_disk_times_no_request_out(connect, workdir, monkeypatch):
    """The first reply is being saved for as long as the second is on its way."""
    is_saving, has_both, write = threading.Event(), threading.Barrier(2, timeout=PATIENCE), JournalWriter.write
    monkeypatch.setattr(
        JournalWriter, "write", lambda *arguments: (is_saving.set(), has_both.wait(), write(*arguments))
    )
    model, _ = connect("openai", Answer(), lambda *_: is_saving.wait(PATIENCE) and Answer(), max_retries=0)
    assert score(model, workdir, 2)["n"] == 2


def test_a_queue_of_videos_holds_up_no_reply_and_no_stop(connect, workdir, monkeypatch):
    model, server = connect("openai", max_retries=0)
    may_end, encoded, encode = threading.Event(), [], base.encode

    def slow(request, native):
        if len(request.messages[0].parts) > 1:
            encoded.append(may_end.wait(PATIENCE))
        return encode(request, native)

    monkeypatch.setattr(base, "encode", slow)
    video = request(clip(workdir, frames=2))
    queued = [event_loop.submit(model.answer(video)) for _ in range(os.cpu_count() + 40)]
    assert score(model, workdir, 2)["n"] == 2
    model.cancel()
    may_end.set()
    assert all("stopped" in reply.result(PATIENCE).error for reply in queued)
    assert (set(encoded), len(encoded) <= os.cpu_count(), len(server.calls)) == ({True}, True, 2)


@pytest.mark.slow
def test_time_spent_encoding_is_not_counted_in_the_timeout(connect, tmp_path, monkeypatch):
    model, _ = connect("openai", timeout=1, max_retries=0)
    encode = base.encode
    monkeypatch.setattr(base, "encode", lambda *arguments: time.sleep(1.1) or encode(*arguments))
    assert ask(model, clip(tmp_path, frames=2)).text == "B"
