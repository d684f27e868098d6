"""The API key that Zorse makes when it is given none. Every API process accepts the same one."""

import hashlib
import secrets

from sqlalchemy import Engine, insert, select

from worker.records.database import exclusively
from worker.records.tables import api_keys


def digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def stored_digest(engine: Engine) -> tuple[str, str | None]:
    """With the key itself if this call made it. Only the digest is kept."""
    with exclusively(engine) as connection:
        if known := connection.scalar(select(api_keys.c.digest)):
            return known, None
        key = secrets.token_urlsafe(32)
        connection.execute(insert(api_keys).values(digest=digest(key.encode())))
    return digest(key.encode()), key
