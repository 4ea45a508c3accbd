import socket
from http.client import HTTPConnection

import pytest
from fastapi.responses import HTMLResponse

from harness.api import UsageError
from harness.web.server import Server, make_app

PAGE = """<!doctype html><link rel="icon" href="/static/icon.svg"><link rel="stylesheet" href="/static/base.css">
<script type="module" src="/page/main.js"></script>"""
SCRIPT = """import { el } from "../static/dom.js";
const answer = await fetch("/move", { method: "POST" });
document.body.append(el("p.card", { style: { width: "50px" }, hidden: false }, ["<b>", answer.status], null));"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    (folder / "main.js").write_text(SCRIPT)
    app = make_app(folder)
    app.get("/")(lambda: HTMLResponse(PAGE))
    app.post("/move")(lambda: "moved")

    @app.get("/wrong")
    def wrong():
        raise UsageError("Not so.")

    return app


@pytest.fixture(scope="module")
def server(app):
    with Server(app) as running:
        yield running


def ask(server, path="/", method="GET", address="127.0.0.1", **headers):
    connection = HTTPConnection(address, server.port)
    connection.request(method, path, headers=headers)
    answer = connection.getresponse()
    answer.body = answer.read()
    connection.close()
    return answer


def test_it_listens_on_loopback_and_confines_its_pages(server):
    assert server.url == f"http://127.0.0.1:{server.port}"
    answer = ask(server)
    assert answer.status == 200
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    assert (answer.headers["X-Content-Type-Options"], answer.headers["Referrer-Policy"]) == ("nosniff", "no-referrer")
    assert {ask(server, path).status for path in ("/docs", "/redoc", "/openapi.json", "/static/../server.py")} == {404}


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "other.example@localhost", "[", ""])
def test_a_foreign_host_is_refused(server, host):
    assert ask(server, Host=host).status == 403


@pytest.mark.parametrize("origin", ["http://other.example", "null", "http://127.0.0.1:1"])
def test_a_foreign_origin_is_refused(server, origin):
    assert ask(server, "/move", "POST", Origin=origin).status == 403


def test_a_tunnel_may_change_the_port(server):
    assert ask(server, "/move", "POST", Host="localhost:9", Origin="http://localhost:9").status == 200


def test_on_every_address_it_answers_to_the_computers_own_names(app):
    with Server(app, "0.0.0.0") as server:
        assert ask(server, Host=f"{socket.gethostname()}:{server.port}").status == 200
        assert ask(server, address="127.0.0.2").status == 200
        assert ask(server, Host="other.example").status == 403


def test_a_busy_port_is_an_error_only_if_it_was_asked_for(app, server):
    with pytest.raises(UsageError, match=f"Port {server.port} is busy.*--port"):
        Server(app, port=server.port)
    with pytest.raises(UsageError, match="from 0 to 65535"):
        Server(app, port=70000)
    with Server(app, usual_port=server.port) as second:
        assert second.port != server.port


def test_a_users_error_reaches_the_page(server):
    answer = ask(server, "/wrong")
    assert (answer.status, answer.body) == (400, b'{"detail":"Not so."}')


@pytest.mark.browser
def test_a_page_builds_its_elements_from_text(server, open_page):
    card = open_page(server.url).locator("p.card")
    assert card.inner_text() == "<b>200"
    assert card.bounding_box()["width"] == 50
