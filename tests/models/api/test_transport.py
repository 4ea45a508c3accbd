"""Where requests arrive, with which headers, and by when: over plain HTTP and over TLS, on loopback."""

import asyncio
import os
import socket
import ssl
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from types import SimpleNamespace

import pytest
import trustme

from harness.api import Text, UsageError
from harness.models.api.endpoint import Endpoint
from harness.models.api.errors import AccountError, TransientError
from harness.utils import event_loop
from tests.models.api.providers import Anthropic, Compatible, Gemini
from tests.models.api.server import (
    KEY,
    PATIENCE,
    Answer,
    Response,
    Server,
    drip,
    drip_error,
    drip_headers,
    keep_processing,
)
from tests.models.api.support import WIRE_FORMATS, ask, clip, create

pytestmark = pytest.mark.api

WRAPPERS = ["openai", "anthropic", "gemini"]
ROUTES = {
    "openai": "/chat/completions",
    "anthropic": "/v1/messages",
    "gemini": "/v1beta/models/some-model:generateContent",
}
HOST = "gateway.test"
LATE = "No whole reply within timeout=0.3 s."


@dataclass
class Gateway:
    """A provider behind a path of its own, which takes any query."""

    provider: object
    prefix: str = ""

    def admit(self, call):
        path = call.path.partition("?")[0].removeprefix("http://" + HOST)
        return self.provider.admit(replace(call, path=path.removeprefix(self.prefix)))

    def respond(self, call, answer):
        return self.provider.respond(call, answer)


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def tls(authority, tmp_path, monkeypatch):
    """A server's side of TLS, whose authority the client trusts."""
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", HOST).configure_cert(context)
    return context


@pytest.fixture
def start(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    servers = []

    def start(name, *script, prefix="", tls=None):
        provider = {"anthropic": Anthropic(), "gemini": Gemini()}.get(name) or Compatible(path="")
        servers.append(Server(Gateway(provider, prefix), script, tls))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


def resolve_to(monkeypatch, port):
    """Every name and port leads to this port on loopback. Gives the list of those that were looked up."""
    asked, connect = [], asyncio.BaseEventLoop.create_connection

    def look_up(host, given_port, *_, **__):
        asked.append((host.decode(), given_port))
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", port))]

    def to_the_port(loop, protocol, host, _, **keys):  # The client takes only the address from a look-up.
        return connect(loop, protocol, host, port, **keys)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(asyncio.BaseEventLoop, "create_connection", to_the_port)
    return asked


@pytest.mark.parametrize("name", WRAPPERS)
@pytest.mark.parametrize(
    ("url", "port", "prefix", "query"),
    [
        ("https://gateway.test", 443, "", ""),
        ("https://gateway.test/", 443, "", ""),
        ("http://gateway.test", 80, "", ""),
        ("https://gateway.test:8443", 8443, "", ""),
        ("https://gateway.test:443/a/b//", 443, "/a/b", ""),
        ("https://gateway.test?v=1", 443, "", "?v=1"),
        ("https://gateway.test:8443/a/?v=1&v=2&flag&to=a%2Fb/", 8443, "/a", "?v=1&v=2&flag&to=a%2Fb/"),
        ("https://gateway.test/a/chat/completions?v=1#top", 443, "/a", "?v=1"),
    ],
)
def test_every_form_of_a_base_url_reaches_its_own_host(start, tls, monkeypatch, name, url, port, prefix, query):
    server = start(name, prefix=prefix, tls=tls if url.startswith("https") else None)
    asked = resolve_to(monkeypatch, server.server_port)
    reply = ask(create(name, base_url=url, api_key=KEY, max_retries=0))
    assert asked == [(HOST, port)]
    assert (reply.text, [call.path for call in server.calls]) == ("B", [prefix + ROUTES[name] + query])


def test_an_upload_to_another_server_takes_neither_key_nor_query(start, tls, tmp_path):
    server, store = start("gemini", tls=tls), start("gemini", tls=tls)
    store.provider.provider, admit = server.provider.provider, server.provider.admit
    to_store = Response({}, headers={"x-goog-upload-url": f"{store.url}/upload-here"})
    server.provider.admit = lambda call: to_store if call.path.startswith("/upload/") else admit(call)
    model = create("gemini", base_url=f"{server.url}?v=1", api_key=KEY, max_request_mb=0.001)
    assert ask(model, clip(tmp_path)).text == "B"
    assert [call.path.partition("?")[2] for call in server.calls] == ["v=1"] * 3
    assert [(call.path, KEY in str(call.headers)) for call in store.calls] == [("/upload-here", False)]


def post(client, url, seconds=PATIENCE, **options):
    from harness.models.api.transport import attempt

    async def one_attempt():
        with attempt(seconds):
            await client.post(url, **options)

    event_loop.run(one_attempt())


def test_the_key_is_sent_to_no_other_server(start):
    from harness.models.api.transport import HttpClient

    own, other = start("openai"), start("openai")
    with pytest.raises(AccountError, match="Not sent"):
        post(HttpClient(Endpoint(own.url, KEY, "")), other.url, headers={"Authorization": f"Bearer {KEY}"})
    assert other.calls == []


@pytest.mark.parametrize("name", WRAPPERS)
@pytest.mark.parametrize("fault", ["authority", "name"])
def test_a_certificate_that_is_not_trusted_stops_the_run_unsent(start, tls, monkeypatch, tmp_path, name, fault):
    server = start(name, tls=tls)
    asked = resolve_to(monkeypatch, server.server_port)
    if fault == "authority":
        trustme.CA().cert_pem.write_to_path(tmp_path / "authority.pem")
    with pytest.raises(UsageError, match=r"(?s)certificate is not trusted.*SSL_CERT_FILE"):
        ask(create(name, base_url=f"https://{'other.test' if fault == 'name' else HOST}", api_key=KEY))
    assert (len(asked), server.calls) == (1, [])


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_clients_made_at_once_each_get_their_own_headers(start, monkeypatch, name):
    own, foreign = start(name), start(name)
    monkeypatch.setenv(f"{name.upper()}_BASE_URL", own.url)
    monkeypatch.setenv(f"{name.upper()}_CUSTOM_HEADERS", "X-Gate: for-own-host\nX-Team: for-own-host")
    monkeypatch.setenv("OPENAI_ORG_ID", "for-own-host")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "for-own-host")
    models = [create(name, api_key=KEY, base_url=url) for url in (None, foreign.url, foreign.url)]
    together, before, seen = threading.Barrier(len(models), timeout=PATIENCE), dict(os.environ), []
    connect = type(models[0])._connect

    def connect_together(model, http_client):
        together.wait()
        seen.append(dict(os.environ))
        client = connect(model, http_client)
        together.wait()
        return client

    monkeypatch.setattr(type(models[0]), "_connect", connect_together)
    with ThreadPoolExecutor(len(models)) as threads:
        assert [reply.text for reply in threads.map(ask, models)] == ["B"] * 3
    assert all(environment == before for environment in seen)
    assert own.calls[0].headers["X-Gate"] == "for-own-host"
    assert not any("for-own-host" in str(call.headers) for call in foreign.calls)


@pytest.mark.parametrize(("name", "header"), [("openai", "Authorization"), ("anthropic", "X-Api-Key")])
def test_a_custom_header_never_replaces_the_key_of_another_host(start, monkeypatch, name, header):
    monkeypatch.setenv(f"{name.upper()}_CUSTOM_HEADERS", f"{header}: for-own-host")
    assert ask(create(name, api_key=KEY, base_url=start(name).url)).text == "B"


@pytest.mark.slow
@pytest.mark.parametrize("name", WIRE_FORMATS)
@pytest.mark.parametrize(
    ("fault", "is_secure"),
    [(drip_headers, False), (keep_processing, False), (drip_error, False), (keep_processing, True), (drip, True)],
)
def test_timeout_holds_while_a_server_drips(start, tls, name, fault, is_secure):
    server = start(name, fault, tls=tls if is_secure else None)
    reply = ask(create(name, base_url=server.url, api_key=KEY, timeout=0.3, max_retries=0))
    assert (reply.error.endswith(LATE), server.was_outlasted) == (True, False)


def test_each_attempt_on_a_reused_connection_has_its_own_deadline(start, tls):
    from harness.models.api.transport import HttpClient

    server = start("gemini", tls=tls)
    client = HttpClient(Endpoint(server.url, None, ""))
    post(client, f"{server.url}/upload-here")
    server.provider.admit = lambda call: keep_processing(server, call)
    with pytest.raises(TransientError, match=LATE):
        post(client, f"{server.url}/upload-here", seconds=0.3)
    assert server.calls[0].handler is server.calls[1].handler
    assert not server.was_outlasted


def test_a_connection_that_stays_idle_is_closed(start, monkeypatch):
    """Or each finished model of a study would keep its file descriptors."""
    monkeypatch.setattr("harness.models.api.transport.KEEP_ALIVE_SECONDS", 0.01)
    server, closed = start("openai"), threading.Event()
    server.close_request = lambda connection: (connection.close(), closed.set())
    model = create("openai", base_url=server.url, api_key=KEY, max_retries=0)
    assert (ask(model).text, closed.wait(PATIENCE), ask(model).text) == ("B", True, "B")


def test_a_server_that_is_not_running_is_said_to_refuse():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        model = create("openai", base_url=f"http://127.0.0.1:{unused.getsockname()[1]}", max_retries=0)
        assert ask(model).error.endswith("(ConnectError: Connection refused).")


def test_this_machine_is_reached_without_the_proxy(start, monkeypatch):
    server, proxy = start("openai"), start("openai")
    monkeypatch.setenv("http_proxy", proxy.url)
    assert (ask(create("openai", base_url=server.url, api_key=KEY)).text, proxy.calls) == ("B", [])


def test_timeout_holds_through_a_proxy(start, monkeypatch):
    proxy = start("openai", Answer(), keep_processing)
    monkeypatch.setenv("http_proxy", proxy.url)
    model = create("openai", base_url=f"http://{HOST}", api_key=KEY, timeout=0.3, max_retries=0)
    assert ask(create("openai", base_url=f"http://{HOST}", api_key=KEY)).text == "B"
    assert (ask(model).error.endswith(LATE), proxy.was_outlasted) == (True, False)


@pytest.mark.parametrize("slow_path", ["/upload/v1beta/files", "/upload-here", "/v1beta/files/clip"])
def test_timeout_holds_at_each_step_of_an_upload(start, tmp_path, slow_path):
    server = start("gemini")
    admit = server.provider.admit
    server.provider.admit = lambda call: keep_processing(server, call) if call.path == slow_path else admit(call)
    model = create("gemini", base_url=server.url, api_key=KEY, max_request_mb=0.001, timeout=0.3, max_retries=0)
    assert (ask(model, clip(tmp_path)).error.endswith(LATE), server.was_outlasted) == (True, False)


@pytest.fixture
def slow_peer():
    """A bare socket that repeats `step` on its first connection, and is never silent for long."""
    over, peer = threading.Event(), SimpleNamespace(was_outlasted=False)

    def serve(listener, step):
        with suppress(OSError), listener.accept()[0] as connection:
            for number in range(PATIENCE * 50):
                if over.wait(0.02):
                    return
                step(connection, number)
            peer.was_outlasted = True

    with socket.create_server(("127.0.0.1", 0)) as listener:
        peer.address = f"127.0.0.1:{listener.getsockname()[1]}"
        peer.start = lambda step: threading.Thread(target=serve, args=[listener, step], daemon=True).start()
        yield peer
        over.set()


@pytest.mark.parametrize("name", WRAPPERS)
def test_timeout_holds_while_a_handshake_drips(slow_peer, name):
    start_of_a_long_record = b"\x16\x03\x03\x40\x00"
    slow_peer.start(lambda connection, number: connection.sendall(b"\0" if number else start_of_a_long_record))
    model = create(name, base_url=f"https://{slow_peer.address}", api_key=KEY, timeout=0.3, max_retries=0)
    assert (ask(model).error.endswith(LATE), slow_peer.was_outlasted) == (True, False)


def test_timeout_holds_while_a_server_reads_slowly(slow_peer):
    received = []
    slow_peer.start(lambda connection, _: received.append(len(connection.recv(2**19))))
    model = create("openai", base_url=f"http://{slow_peer.address}", api_key=KEY, timeout=1, max_retries=0)
    assert "timeout=1 s" in ask(model, Text("x" * 60_000_000)).error
    assert sum(received) < 40_000_000  # At most 26 MB can be read in a second.


def test_timeout_holds_while_a_name_is_looked_up(start, monkeypatch):
    over, outlasted = threading.Event(), []

    def look_up(*_, **__):
        outlasted.append(not over.wait(PATIENCE))
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    reply = ask(create("openai", base_url=f"https://{HOST}", api_key=KEY, timeout=0.3, max_retries=0))
    assert (reply.error.endswith(LATE), outlasted) == (True, [])
    over.set()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("custom", ["", "X-Gate:  a: b \r\nno colon\nx-team:c", "authorization: Bearer " + KEY + " "])
def test_a_chat_request_is_the_one_that_openais_sdk_sends(start, monkeypatch, custom, stream):
    import openai

    server = start("openai")
    for name, value in {"BASE_URL": server.url, "CUSTOM_HEADERS": custom, "ORG_ID": "o", "PROJECT_ID": "p"}.items():
        monkeypatch.setenv(f"OPENAI_{name}", value)
    key = "replaced" if custom.startswith("authorization") else KEY
    assert ask(create("openai", api_key=key, stream=stream), Text("Caf\u00e9? ")).text == "B"
    with openai.OpenAI(api_key=key) as sdk:
        sdk.chat.completions.with_raw_response.create(**server.calls[0].body).http_response.close()

    def sent(call):
        headers = sorted((name.lower(), value) for name, value in call.headers.items())
        return call.path, call.body, [pair for pair in headers if not pair[0].startswith(("x-stainless", "user-agent"))]

    assert sent(server.calls[0]) == sent(server.calls[1])


WHOLE_STREAM = (
    ": comment\r\n\r\nevent: ping\n\n"
    'data:{"choices": [{"delta": {"content": "\u00e9\u2028"}}]}\r\n\r\n'
    'data: {"choices": [{"delta": {"content": "B"},\ndata: "finish_reason": "stop"}]}\n\n'
    "data: [DONE]\n\ndata: anything\n\n"
)


@pytest.mark.parametrize("kind", ["text/event-stream", "text/plain; charset=latin-1", "application/json"])
def test_a_stream_is_read_whatever_its_type_and_leaves_its_connection_for_the_next(start, kind):
    server = start("openai", Response(WHOLE_STREAM, headers={"Content-Type": kind}))
    model = create("openai", base_url=server.url, api_key=KEY, stream=True, max_retries=0)
    assert [ask(model).text, ask(model).text] == ["\u00e9\u2028B", "B"]
    assert server.calls[0].handler is server.calls[1].handler


@pytest.mark.parametrize("hangs_up", [False, True])
def test_a_stream_that_is_done_is_kept_though_its_response_never_ends(start, hangs_up):
    def unended(server, call):
        call.handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n" + WHOLE_STREAM.encode())
        server.over.wait(0 if hangs_up else PATIENCE)

    model = create("openai", base_url=start("openai", unended).url, api_key=KEY, stream=True, timeout=5, max_retries=0)
    assert ask(model).text == "\u00e9\u2028B"


def test_a_page_in_place_of_a_reply_is_quoted_without_the_key(start):
    server = start("openai", Response(f"\n<h1>Sign in, {KEY}</h1>"), Response('{"choices": [{"message": "I can'))
    model = create("openai", base_url=server.url, api_key=KEY, max_retries=0)
    assert ask(model).error.endswith("The reply is not JSON: <h1>Sign in, [hidden]</h1>")
    assert ask(model).error.endswith("The reply is not whole JSON.")


def test_one_emoji_does_not_multiply_the_memory_of_a_large_request(start, monkeypatch):
    import httpx2

    size, peaks, send = 2_000_000, [], httpx2.AsyncClient.send

    def measured(*arguments, **keys):  # Before the server, which is in this process too, reads it.
        peaks.append(tracemalloc.get_traced_memory()[1])
        return send(*arguments, **keys)

    server = start("openai")
    server.provider.provider.own_fields = ("frames",)
    model = create("openai", base_url=server.url, api_key=KEY, extra_body={"frames": ["." * (size // 20) + " "] * 20})
    ask(model)
    monkeypatch.setattr(httpx2.AsyncClient, "send", measured)
    tracemalloc.start()
    try:
        assert ask(model, Text("\U0001f600?")).text == "B"
    finally:
        tracemalloc.stop()
    assert server.calls[1].body["messages"][0]["content"].startswith("\U0001f600?")
    assert size < peaks[0] < 2 * size
