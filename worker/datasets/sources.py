"""List the files of a folder or zip archive. Their names stay text, and never become paths."""

import contextlib
import io
import stat
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from models.errors import Invalid

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}
_ENCRYPTED = 0x1


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    open: Callable[[], IO[bytes]]


def _is_clutter(part: str) -> bool:
    return (part.startswith(".") and part != "..") or part.lower() in _CLUTTER


@contextlib.contextmanager
def open_source(path: Path) -> Iterator[list[Member]]:
    with contextlib.ExitStack() as stack:
        if path.is_dir():
            members = _folder_members(path)
        else:
            members = _zip_members(stack.enter_context(_open_zip(path)))
        yield sorted(members, key=lambda member: member.name)


def walk_folder(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Follows links, since people link trainA to pictures kept elsewhere, but not in circles."""
    above |= {folder.resolve()}
    for path in sorted(folder.iterdir()):
        if _is_clutter(path.name):
            continue
        if path.is_dir() and path.resolve() not in above:
            yield from walk_folder(path, above)
        elif path.is_file():
            yield path


def _folder_members(folder: Path) -> Iterator[Member]:
    for path in walk_folder(folder):
        # A file name need not be valid Unicode, and the report is JSON.
        name = path.relative_to(folder).as_posix().encode(errors="replace").decode()
        yield Member(name, path.stat().st_size, partial(io.FileIO, path))


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise Invalid(
            "The data set is not a zip archive, or it is damaged or cut short. "
            "Zip the folders trainA and trainB and send that."
        ) from error


def _zip_members(archive: zipfile.ZipFile) -> Iterator[Member]:
    for info in archive.infolist():
        name = info.filename.replace("\\", "/")  # Some Windows tools write backslashes.
        if name.endswith("/") or stat.S_ISLNK(info.external_attr >> 16):
            continue
        if info.flag_bits & _ENCRYPTED:
            raise Invalid("The archive is encrypted. Zip it again without a password.")
        # Other methods can allocate without bound in a single read.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Invalid("The archive uses an unusual compression. Zip it again with deflate.")
        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        if not any(map(_is_clutter, parts)):
            yield Member("/".join(parts), info.file_size, partial(archive.open, info))
