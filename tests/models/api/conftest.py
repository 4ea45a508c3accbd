import asyncio
import os
import re
import socket

import pytest

from harness.models.api import retries, uploads
from tests.models.api.providers import PROVIDERS
from tests.models.api.server import KEY, Server
from tests.models.api.support import create


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    """No real key, no real host, and no real waiting."""
    for name in list(os.environ):
        if re.search("_API_KEY$|_BASE_URL$", name):
            monkeypatch.delenv(name)
    look_up, connect = socket.getaddrinfo, asyncio.BaseEventLoop.create_connection

    def loopback_only(host, *arguments, **keys):
        assert host == "127.0.0.1"
        return look_up(host, *arguments, **keys)

    def to_loopback_only(loop, protocol, host, *arguments, **keys):  # An address in numbers is never looked up.
        assert host == "127.0.0.1"
        return connect(loop, protocol, host, *arguments, **keys)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setattr(asyncio.BaseEventLoop, "create_connection", to_loopback_only)
    monkeypatch.setattr(retries, "FIRST_BACKOFF", 0.001)
    monkeypatch.setattr(uploads, "POLL_SECONDS", 0.001)


@pytest.fixture
def serve(monkeypatch):
    """Start the provider that a `--model` name points at, and export its key."""
    servers = []

    def start(name, *script):
        provider = PROVIDERS[create(name).identity()["base_url"]]()
        monkeypatch.setenv(provider.key_variable, KEY)
        servers.append(server := Server(provider, script))
        server.base_url = server.url + provider.path
        return server

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def connect(serve):
    """A model, and the server that it talks to."""

    def start(name, *script, **arguments):
        server = serve(name, *script)
        return create(name, **{"base_url": server.base_url, **arguments}), server

    return start
