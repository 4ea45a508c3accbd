"""What keeps other sites out of a server on the user's own computer."""

import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

EVERY_ADDRESS = ("0.0.0.0", "::")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data: blob:; "
        "media-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Guards:
    """Refuses a foreign Host (DNS rebinding) or Origin (forged requests), and confines what a page may load."""

    def __init__(self, app: ASGIApp, host: str) -> None:
        self._app = app
        names = [*_LOOPBACK, host]
        if host in EVERY_ADDRESS:
            names += [socket.gethostname(), f"{socket.gethostname()}.local", socket.getfqdn()]
        self._names = {name.lower() for name in names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope)
        answer = PlainTextResponse(refusal, status_code=403) if refusal else self._app
        await answer(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        reached_at = scope["server"][0].removeprefix("::ffff:")
        # Any port will do, since a tunnel may change it.
        if _name_in(host) not in {*self._names, reached_at}:
            return "Refused: this server does not go by that name. Use the address that it printed, or see --host."
        if headers.get("origin", f"http://{host}").lower() != f"http://{host}".lower():
            return "Refused: the request came from another site."
        return None


def _name_in(host: str) -> str | None:
    try:
        parts = urlsplit(f"//{host}")
    except ValueError:
        return None
    return parts.hostname if parts.netloc == host and "@" not in host else None
