"""The HTTP client that each SDK is given. It bounds whole attempts, and gives all three the same errors."""

import json
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import httpx2

from harness.api.errors import UsageError
from harness.models.api.alarms import Alarms
from harness.models.api.failures import RequestError, TransientError, error_of_response

_CONNECT_SECONDS = 30.0
_LAST_MOMENT = 0.001  # To a socket, a timeout of 0 means something else.

_deadline: ContextVar[float] = ContextVar("deadline")
_alarms = Alarms()


class HttpClient(httpx2.Client):
    """Its requests must be made within `attempt`. It follows no redirect, which could take the key elsewhere.

    Each thread sends through a client of its own, since a shared pool looks over all its connections for each request.
    """

    def __init__(self, *, use_proxies: bool) -> None:
        super().__init__(transport=httpx2.BaseTransport())
        self._use_proxies = use_proxies
        self._certificates = httpx2.create_ssl_context()
        self._of_thread = threading.local()

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if not hasattr(self._of_thread, "client"):
            self._of_thread.client = httpx2.Client(
                verify=self._certificates,
                cookies=self.cookies.jar,
                transport=None if self._use_proxies else httpx2.HTTPTransport(verify=self._certificates),
                event_hooks={"request": [_bound_request], "response": [_bound_response, _raise_for_status]},
            )
        response: httpx2.Response = self._of_thread.client.send(request, **options)
        return response


@contextmanager
def attempt(seconds: float) -> Iterator[None]:
    """All that this thread sends and reads in the block shares one deadline. Faults leave it as `RequestError`."""
    _deadline.set(time.monotonic() + seconds)
    try:
        yield
    except UsageError:
        raise
    except Exception as error:  # noqa: BLE001 (it fails this request, by name, and the run exits 1)
        raise _translate(error, seconds) from None


def _translate(error: Exception, seconds: float) -> RequestError:
    cause: BaseException | None = error
    while cause is not None:  # The SDKs wrap what the client raises.
        if isinstance(cause, RequestError):
            return cause
        if isinstance(cause, httpx2.TimeoutException) and not isinstance(cause, httpx2.ConnectTimeout):
            return TransientError(f"No whole reply within timeout={seconds:g} s.")
        if isinstance(cause, httpx2.RequestError):
            return TransientError(f"The connection failed ({type(cause).__name__}: {cause}).")
        if isinstance(cause, json.JSONDecodeError | UnicodeDecodeError):
            return TransientError("The reply is not whole JSON.")
        cause = cause.__cause__
    return RequestError(f"{type(error).__name__}: {error}")


class _TimeLeft(dict[str, float]):
    """A request's timeouts. Connecting, sending and waiting each get what the earlier ones have left."""

    def __init__(self, deadline: float) -> None:
        self._deadline = deadline
        super().__init__({phase: self.get(phase) for phase in ("connect", "read", "write", "pool")})

    def get(self, phase: str, default: object = None, /) -> float:
        left = max(self._deadline - time.monotonic(), _LAST_MOMENT)
        return min(left, _CONNECT_SECONDS) if phase == "connect" else left


def _bound_request(request: httpx2.Request) -> None:
    if _deadline.get() <= time.monotonic():
        raise httpx2.WriteTimeout("deadline")
    request.extensions["timeout"] = _TimeLeft(_deadline.get())


def _bound_response(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.SyncByteStream)
    response.stream = _BoundedBody(response.stream, response.extensions["network_stream"].get_extra_info("socket"))


def _raise_for_status(response: httpx2.Response) -> None:
    if not response.is_success:
        raise error_of_response(response.status_code, response.read().decode(errors="replace"), response.headers)


class _BoundedBody(httpx2.SyncByteStream):
    """Hangs up at the deadline. The client's own timeout starts anew with each read, so a drip would outlast it."""

    def __init__(self, body: httpx2.SyncByteStream, connection: socket.socket) -> None:
        self._body = body
        self._connection = connection
        self._is_late = False
        _alarms.set(self._hang_up, _deadline.get())

    def __iter__(self) -> Iterator[bytes]:
        try:
            yield from self._body
        except httpx2.TransportError:
            if not self._is_late:
                raise
        if self._is_late:
            raise httpx2.ReadTimeout("deadline")

    def close(self) -> None:
        # Closing hands the connection to the next request, which the alarm must not cut.
        _alarms.cancel(self._hang_up)
        self._body.close()

    def _hang_up(self) -> None:
        self._is_late = True
        with suppress(OSError):  # Below TLS, whose own shutdown would leave the reader with ciphertext.
            socket.socket.shutdown(self._connection, socket.SHUT_RDWR)
