"""An HTTP client so plain that it adds next to nothing to the time."""

from http.client import HTTPConnection

import httpx

from benchmarks.speed.turns import Work


def request_to(port: int | None, picture: bytes, **fields: str) -> Work:
    """On a connection of its own, which stays open."""
    form = httpx.Request("POST", "http://localhost/", files={"image": picture}, data=fields)
    body, headers = form.read(), {"Content-Type": form.headers["content-type"]}
    connection = HTTPConnection("127.0.0.1", port)

    def post() -> bytes:
        connection.request("POST", "/translate", body, headers)
        response = connection.getresponse()
        content = response.read()
        assert response.status == 200, content
        return content

    def request() -> bytes:
        try:
            return post()
        except ConnectionError:  # The server closed it while it was idle.
            connection.close()
            return post()

    return request
