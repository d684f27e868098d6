"""Send a file without holding it in memory."""

import mimetypes
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import FileResponse, StreamingResponse

CHUNK_BYTES = 2**20
ANY_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"*/*": {}}}}


def download(file: Path | IO[bytes], name: str) -> Response:
    """One on this machine's disk also answers requests for a range."""
    media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
    # Quoted only where it must be, since `curl -OJ` reads only the plain form.
    plain = re.fullmatch(r"[\w. @-]+", name, re.ASCII)
    offered = f'filename="{name}"' if plain else f"filename*=utf-8''{quote(name)}"
    headers = {"Content-Disposition": f"attachment; {offered}"}
    if isinstance(file, Path):
        return FileResponse(file, headers=headers, media_type=media_type)
    headers["Content-Length"] = str(file.seek(0, os.SEEK_END))
    file.seek(0)

    def chunks() -> Iterator[bytes]:
        with file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    return StreamingResponse(chunks(), headers=headers, media_type=media_type)
