"""The HTTP client of every API model. It sets one deadline for a whole attempt, and raises our own errors."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import anyio
import httpx2

from harness.models.api.endpoint import Endpoint
from harness.models.api.errors import AccountError, RequestError, TransientError, error_of_response
from harness.utils import event_loop
from harness.utils.errors import UsageError

KEEP_ALIVE_SECONDS = 5.0

_DRAIN_SECONDS = 0.1
_TIMEOUTS = httpx2.Timeout(None, connect=30).as_dict()  # The others restart with every byte, and so limit nothing.

_borrowed: ContextVar[dict["HttpClient", httpx2.AsyncClient]] = ContextVar("borrowed")


class HttpClient(httpx2.AsyncClient):
    """A client for one endpoint, whose requests must be made within `attempt`.

    It sends the key to no other host, and follows no redirect. It adds the query of the base URL to every request to
    the endpoint, which not every SDK would.

    Each attempt borrows a client of its own, since a shared pool looks over all its connections for each request.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport())
        self._endpoint = endpoint
        self._origin = _origin(httpx2.URL(endpoint.root))
        self._certificates = httpx2.create_ssl_context()
        self._idle: dict[httpx2.AsyncClient, asyncio.TimerHandle] = {}
        """Each with the timer that will close it."""

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if _origin(request.url) != self._origin:  # An upload goes where the server says, and needs no key.
            if any(value.removeprefix("Bearer ") == self._endpoint.key for value in request.headers.values()):
                raise AccountError(f"Not sent, since the key would go to {request.url.host}.", "Check base_url=.")
        elif query := self._endpoint.query:
            request.url = httpx2.URL(f"{request.url}{'&' if request.url.query else '?'}{query}")
        request.extensions["timeout"] = _TIMEOUTS
        if self not in (borrowed := _borrowed.get()):
            borrowed[self] = self._borrow()
        return await borrowed[self].send(request, **options)

    def give_back(self, client: httpx2.AsyncClient) -> None:
        """Keep a client's connection for the next attempt, if one comes soon."""

        def close() -> None:
            del self._idle[client]
            event_loop.submit(client.aclose())

        self._idle[client] = asyncio.get_running_loop().call_later(KEEP_ALIVE_SECONDS, close)

    def _borrow(self) -> httpx2.AsyncClient:
        if self._idle:
            client, timer = self._idle.popitem()
            timer.cancel()
            return client
        return httpx2.AsyncClient(
            verify=self._certificates,
            cookies=self.cookies.jar,
            trust_env=not self._endpoint.is_loopback,  # For its proxies.
            event_hooks={"response": [_raise_for_status]},
        )


@contextmanager
def attempt(seconds: float) -> Iterator[None]:
    """Give all that is awaited in the block one deadline, and turn failures into `RequestError`."""
    _borrowed.set({})
    try:
        with anyio.move_on_after(seconds) as deadline:  # asyncio's own can get lost in httpcore's cancel scopes.
            yield
    except UsageError:
        raise
    except Exception as error:  # noqa: BLE001 (it fails this request, by name, and the run exits 1)
        raise _translate(error) from None
    finally:
        for owner, client in _borrowed.get().items():
            owner.give_back(client)
    if deadline.cancelled_caught:
        raise TransientError(f"No whole reply within timeout={seconds:g} s.")


async def json_events(response: httpx2.Response) -> AsyncIterator[object]:
    """The JSON of each server-sent event, up to the `[DONE]` that ends a stream of Chat Completions."""
    response.headers["content-type"] = "text/event-stream"  # Some servers call it something else.
    events = aiter(httpx2.EventSource(response, max_event_size=None))
    async for event in events:
        if event.data.startswith("[DONE]"):
            break
        if event.data:
            yield event.json()
    # A connection is reused only if it was read to the end. The reply is whole, whatever happens now.
    with anyio.move_on_after(_DRAIN_SECONDS), suppress(httpx2.RequestError):
        async for _ in events:
            pass


def _translate(error: Exception) -> RequestError:
    cause: BaseException | None = error
    while cause is not None:  # The SDKs wrap what the client raises.
        if isinstance(cause, RequestError):
            return cause
        if isinstance(cause, httpx2.ConnectError) and "CERTIFICATE_VERIFY_FAILED" in str(cause):
            hint = "Check base_url=. If a private authority signed it, set SSL_CERT_FILE to that authority's file."
            return AccountError(f"The server's certificate is not trusted ({cause}).", hint)
        if isinstance(cause, httpx2.RequestError):
            return TransientError(f"The connection failed ({type(cause).__name__}: {_system_reason(cause) or cause}).")
        if isinstance(cause, json.JSONDecodeError) and cause.doc.strip() and not cause.doc[: cause.pos].strip():
            return TransientError(f"The reply is not JSON: {cause.doc}")  # Such as a proxy's page, which says why.
        if isinstance(cause, json.JSONDecodeError | UnicodeDecodeError):
            return TransientError("The reply is not whole JSON.")
        cause = cause.__cause__
    return RequestError(f"{type(error).__name__}: {error}")


def _system_reason(error: BaseException | None) -> str | None:
    """Such as "Connection refused", which the libraries' own errors leave out."""
    while error is not None:
        if isinstance(error, OSError) and error.errno:
            return os.strerror(error.errno) if isinstance(error, ConnectionError) else str(error)
        error = error.exceptions[0] if isinstance(error, ExceptionGroup) else error.__cause__ or error.__context__
    return None


def _origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


async def _raise_for_status(response: httpx2.Response) -> None:
    if not response.is_success:
        content = await response.aread()
        raise error_of_response(response.status_code, content.decode(errors="replace"), response.headers)
