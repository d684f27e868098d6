import anyio
import pytest
from fastapi.testclient import TestClient

from app.api import create_app
from app.cli.console import console
from tests.servers import assert_problem
from worker.queues.local import LocalQueue
from worker.records.keys import digest, stored_digest
from worker.service import Service


def client(store, host="localhost:8000", key=None):
    app = create_app(Service(store, LocalQueue(store)), key and digest(key.encode()))
    return TestClient(app, headers={"Host": host})


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1:8000", "[::1]:8000"])
def test_loopback_needs_no_key(store, host):
    assert client(store, host).get("/models").status_code == 200


def test_other_sites_cannot_use_a_visitors_browser(store):
    assert_problem(client(store, "localhost.example").get("/models"), 403, "ZORSE_API_KEY")
    assert_problem(client(store).post("/jobs", headers={"Origin": "http://a.example"}), 403, "site")


def test_a_key_guards_everything_but_the_page_and_health(store):
    remote = client(store, "zorse.example", "secret")
    assert_problem(remote.get("/metrics"), 401)
    for wrong in ({}, {"Authorization": "Bearer guess"}, {"Authorization": "secret"}):
        assert_problem(remote.get("/models", headers=wrong), 401, "Bearer")
    assert remote.get("/models", headers={"Authorization": "Bearer secret"}).status_code == 200
    assert {remote.get(path).status_code for path in ("/", "/health", "/static/api.js")} == {200}


def test_a_made_key_is_shared_given_once_and_not_stored(store):
    known, key = stored_digest(store.engine)
    assert known == digest(key.encode()) and key not in known and len(key) > 40
    assert stored_digest(store.engine) == (known, None)


def test_the_key_is_checked_before_the_body_is_read(store):
    async def receive():
        pytest.fail("The body was read.")

    async def send(message):
        sent.append(message)

    app, sent = create_app(Service(store, LocalQueue(store)), digest(b"secret")), []
    scope = {"type": "http", "method": "POST", "path": "/datasets", "headers": []}
    anyio.run(app, scope, receive, send)
    assert sent[0]["status"] == 401


def test_a_files_name_cannot_drive_the_terminal(capsys):
    console.print("Left out a\x1b[2J\n[red]b.png")
    assert capsys.readouterr().err == "Left out a\\x1b[2J\\n[red]b.png\n"
