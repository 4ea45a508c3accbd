"""The event loop that API requests wait on, and the threads that do their blocking work.

The loop has a thread of its own. So replies keep arriving while the main thread draws or scores, Ctrl-C cancels no
request, and a caller may have a running loop, as a notebook does.
"""

import asyncio
import os
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from threading import Lock, Semaphore, Thread
from typing import Any, ParamSpec, TypeVar, TypeVarTuple

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")
_Parameters = ParamSpec("_Parameters")

_IO_THREADS = 32  # Up to so many replies share one fsync.


class _DaemonThreads(ThreadPoolExecutor):
    """A pool that only the loop submits to. It has this base class since the loop takes no other.

    Python closes a plain one when the main thread ends, so a run on another thread would lose its paid replies. It also
    waits for a plain one at exit, and a second Ctrl-C must be able to leave.
    """

    def __init__(self, most: int, name: str) -> None:
        super().__init__(most)
        self._unstarted, self._name = most, name
        self._idle = Semaphore(0)
        self._calls: SimpleQueue[tuple[Future[Any], Callable[[], object]]] = SimpleQueue()

    def submit(
        self, function: Callable[_Parameters, _Result], /, *args: _Parameters.args, **kwargs: _Parameters.kwargs
    ) -> Future[_Result]:
        future: Future[_Result] = Future()
        self._calls.put((future, partial(function, *args, **kwargs)))
        if self._unstarted and not self._idle.acquire(blocking=False):
            self._unstarted -= 1
            Thread(target=self._work, name=self._name, daemon=True).start()
        return future

    def _work(self) -> None:
        while True:
            _call(*self._calls.get())
            self._idle.release()


def _call(future: Future[_Result], function: Callable[[], _Result]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function())
        except BaseException as error:  # noqa: BLE001 (raised again where it is awaited)
            future.set_exception(error)


class _Background:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        # Apart, or a paid reply would wait for its journal behind a queue of videos.
        self.io_threads = _DaemonThreads(_IO_THREADS, "io")
        self.cpu_threads = _DaemonThreads(os.cpu_count() or 1, "cpu")
        self.loop.set_default_executor(_DaemonThreads(_IO_THREADS, "libraries"))  # Looks up host names, for one.
        Thread(target=self.loop.run_forever, name="event loop", daemon=True).start()


_by_process: dict[int, _Background] = {}
"""A forked child inherits no thread, so it starts its own."""
_starting = Lock()


def _background() -> _Background:
    with _starting:
        if (process := os.getpid()) not in _by_process:
            _by_process[process] = _Background()
        return _by_process[process]


def submit(coroutine: Coroutine[Any, Any, _Result]) -> Future[_Result]:
    """Start a coroutine on the loop, from any thread."""
    return asyncio.run_coroutine_threadsafe(coroutine, _background().loop)


def run(coroutine: Coroutine[Any, Any, _Result]) -> _Result:
    """From any other thread: run a coroutine on the loop, and wait for it. Ctrl-C cancels it."""
    future = submit(coroutine)
    try:
        return future.result()
    finally:
        future.cancel()


def call_soon(callback: Callable[[], object]) -> None:
    """Call a function on the loop, from any thread."""
    _background().loop.call_soon_threadsafe(callback)


async def on_io_thread(function: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
    """Call a function that waits for a disk or for another process."""
    return await asyncio.get_running_loop().run_in_executor(_background().io_threads, function, *arguments)


async def on_cpu_thread(function: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
    """Call a function that keeps a core busy. It waits for a free core, since more at once would delay them all."""
    return await asyncio.get_running_loop().run_in_executor(_background().cpu_threads, function, *arguments)
