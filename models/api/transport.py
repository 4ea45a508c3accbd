"""The HTTP client that each SDK is given. It bounds whole attempts, and gives all three the same errors."""

import json
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

import httpx2

from harness.api.errors import UsageError
from harness.models.api.failures import RequestError, TransientError, error_of_response

_CONNECT_SECONDS = 30.0
_LAST_MOMENT = 0.001  # To a socket, a timeout of 0 means something else.

_deadline: ContextVar[float] = ContextVar("deadline")


def http_client(*, use_proxies: bool) -> httpx2.Client:
    """Its requests must be made within `attempt`. It follows no redirect, which could take the key elsewhere."""
    # The gate is the limit on connections.
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
    return httpx2.Client(
        limits=limits,
        transport=None if use_proxies else httpx2.HTTPTransport(limits=limits),
        event_hooks={"request": [_bound_request], "response": [_bound_response, _raise_for_status]},
    )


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


def _seconds_left() -> float:
    return _deadline.get() - time.monotonic()


def _bound_request(request: httpx2.Request) -> None:
    timeouts: dict[str, float | None] = {}

    def before_each_phase(*_: object) -> None:
        """Connecting, sending and waiting each get what the earlier ones have left."""
        left = max(_seconds_left(), _LAST_MOMENT)
        timeouts.update(httpx2.Timeout(left, connect=min(left, _CONNECT_SECONDS)).as_dict())

    if _seconds_left() <= 0:
        raise httpx2.WriteTimeout("deadline")
    before_each_phase()
    request.extensions.update(timeout=timeouts, trace=before_each_phase)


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
        self._timer = threading.Timer(_seconds_left(), self._hang_up)
        self._timer.daemon = True
        self._timer.start()

    def __iter__(self) -> Iterator[bytes]:
        try:
            yield from self._body
        except httpx2.TransportError:
            if not self._is_late:
                raise
        if self._is_late:
            raise httpx2.ReadTimeout("deadline")

    def close(self) -> None:
        # Closing hands the connection to the next request, which the timer must not cut.
        self._timer.cancel()
        self._timer.join()
        self._body.close()

    def _hang_up(self) -> None:
        self._is_late = True
        with suppress(OSError):  # Below TLS, whose own shutdown would leave the reader with ciphertext.
            socket.socket.shutdown(self._connection, socket.SHUT_RDWR)
