import pytest
from fastapi.testclient import TestClient

from app.api import create_app
from app.cli.servers import stored_key
from tests.servers import assert_problem
from worker.queues.local import LocalQueue
from worker.service import Service


def client(store, host="localhost:8000"):
    return TestClient(create_app(Service(store, LocalQueue(store))), headers={"Host": host})


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1:8000", "[::1]:8000"])
def test_loopback_needs_no_key(store, host):
    assert client(store, host).get("/models").status_code == 200


def test_other_sites_cannot_use_a_visitors_browser(store):
    assert_problem(client(store, "localhost.example").get("/models"), 403, "ZORSE_API_KEY")
    assert_problem(client(store).post("/jobs", headers={"Origin": "http://a.example"}), 403, "site")


def test_a_key_guards_everything_but_the_page_and_health(store):
    store.settings.api_key = "secret"
    remote = client(store, "zorse.example")
    for wrong in ({}, {"Authorization": "Bearer guess"}, {"Authorization": "secret"}):
        assert_problem(remote.get("/models", headers=wrong), 401, "Bearer")
    assert remote.get("/models", headers={"Authorization": "Bearer secret"}).status_code == 200
    assert {remote.get(path).status_code for path in ("/", "/health", "/static/api.js")} == {200}


def test_a_made_key_is_private_stable_and_printed_once(tmp_path, capsys):
    key = stored_key(tmp_path / "key")
    assert stored_key(tmp_path / "key") == key
    assert capsys.readouterr().err.count(key) == 1
    assert (tmp_path / "key").stat().st_mode & 0o077 == 0
