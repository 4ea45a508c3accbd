"""The server that both pages run on."""

import errno
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles

from harness.api.errors import HarnessError, UsageError
from harness.web.guards import EVERY_ADDRESS, Guards

SHARED_FILES = Path(__file__).with_name("static")
LOOPBACK = "127.0.0.1"
_LAST_PORT = 65535
_SECONDS_TO_FINISH = 2


def make_app(own_files: Path) -> FastAPI:
    """An app that serves the shared files under /static, and the folder `own_files` under /page.

    A `HarnessError` in a route becomes status 400 with `{"detail": message}`, the form of FastAPI's own errors.
    """
    app = FastAPI(openapi_url=None)
    app.mount("/static", StaticFiles(directory=SHARED_FILES))
    app.mount("/page", StaticFiles(directory=own_files))
    app.add_exception_handler(HarnessError, _explain)
    return app


def _explain(_: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(error)}, status_code=400)


class Server:
    """Serves an app behind the guards, on a thread, for the length of a `with` block.

    Without a `port` it takes `usual_port`, or any free one if that is busy.
    """

    def __init__(self, app: FastAPI, host: str | None = None, port: int | None = None, usual_port: int = 0) -> None:
        self.host = host or LOOPBACK
        try:
            self._socket = _listen(self.host, usual_port if port is None else port)
        except UsageError:
            if port is not None:
                raise
            self._socket = _listen(self.host, 0)
        self.port: int = self._socket.getsockname()[1]
        config = uvicorn.Config(
            Guards(app, self.host),
            log_config=None,
            access_log=False,  # Addresses may hold tokens.
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), name="server", daemon=True)

    @property
    def url(self) -> str:
        """The address to open, with no slash at its end. It works from other computers if `host` allows that."""
        name = socket.gethostname() if self.host in EVERY_ADDRESS else self.host
        return f"http://[{name}]:{self.port}" if ":" in name else f"http://{name}:{self.port}"

    def __enter__(self) -> Self:
        self._thread.start()
        while self._thread.is_alive() and not self._server.started:
            time.sleep(0.01)
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = True
        self._thread.join()
        self._socket.close()

    def wait(self) -> None:
        """Return at Ctrl-C."""
        with suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                time.sleep(0.2)


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= _LAST_PORT:
        raise UsageError(f"--port is {port}, but must be from 0 to {_LAST_PORT}.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # TypeError: a name that can't be encoded.
        if isinstance(error, OSError) and error.errno in (errno.EADDRINUSE, errno.EACCES):
            raise UsageError(f"Port {port} is busy or reserved. Choose another with --port, or 0 for any.") from None
        raise UsageError(f"Can't listen on {host!r}. Give --host an address of this computer, or 0.0.0.0.") from None
    # Connections inherit this. Without it each small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
