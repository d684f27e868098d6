"""List the files of a folder, zip or tar. Their names stay text, and never become paths."""

import contextlib
import io
import stat
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from models.errors import Invalid, TooLarge
from models.imaging.picture import reading
from worker.datasets.spans import span
from worker.settings import Settings

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_ENCRYPTED, _UTF8 = 0x1, 0x800
_IN_MEMORY_BYTES = 2**25
_HEADER_BYTES = 2**20
_LISTED_BYTES = 512  # for each file in a zip's directory
_DAMAGED = (
    "The file is not a zip or tar archive, or it is damaged or cut short. "
    "Pack the folders again and send that."
)


@dataclass(frozen=True, eq=False)
class Member:
    name: str
    size: int
    open: Callable[[], IO[bytes]]  # It can seek.


def scratch_file(settings: Settings, size: int | None = None) -> IO[bytes]:
    """In memory if it is known to be small. Never in /tmp, which may be memory too."""
    if size is not None and size <= _IN_MEMORY_BYTES:
        return io.BytesIO()
    settings.data_dir.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryFile(dir=settings.data_dir)


def _is_clutter(part: str) -> bool:
    return (part.startswith(".") and part != "..") or part.lower() in _CLUTTER


def _tidied(name: str) -> str:
    """Empty for clutter."""
    # Some Windows tools write backslashes. A name need not be Unicode, and the report is JSON.
    name = name.replace("\\", "/").encode(errors="replace").decode()
    parts = [part for part in name.split("/") if part not in ("", ".")]
    return "" if any(map(_is_clutter, parts)) else "/".join(parts)


class _Budget:
    """Each file is counted before it is unpacked."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._files, self._bytes = settings, 0, 0

    def too_many(self) -> TooLarge:
        return TooLarge(
            f"There are over {self._settings.max_dataset_files:,} files. "
            "Send fewer, or raise ZORSE_MAX_DATASET_FILES."
        )

    def spend(self, size: int) -> None:
        self._files, self._bytes = self._files + 1, self._bytes + size
        if self._files > self._settings.max_dataset_files:
            raise self.too_many()
        if self._bytes > self._settings.max_dataset_bytes:
            raise TooLarge(
                f"The files unpack to more than {self._settings.max_dataset_bytes:,} bytes. "
                "Send less, or raise ZORSE_MAX_DATASET_BYTES."
            )


@contextlib.contextmanager
def open_source(path: Path, settings: Settings) -> Iterator[list[Member]]:
    with contextlib.ExitStack() as stack:
        if path.is_dir():
            members = _folder_members(path, settings)
        elif (source := stack.enter_context(_ZipSource(path))).peek(4).startswith(_ZIP):
            members = _zip_members(source, settings)
        else:
            members = _tar_members(path, stack.enter_context(scratch_file(settings)), settings)
        yield sorted((member for member in members if member.name), key=lambda m: m.name)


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


def _folder_members(folder: Path, settings: Settings) -> Iterator[Member]:
    budget = _Budget(settings)
    for path in walk_folder(folder):
        budget.spend(size := path.stat().st_size)
        yield Member(_tidied(path.relative_to(folder).as_posix()), size, partial(_opened, path))


@reading("The file cannot be opened. Check its permissions.")
def _opened(path: Path) -> IO[bytes]:
    return path.open("rb")


class _ZipSource(io.BufferedReader):
    """ZipFile takes its directory in one read, whatever the size that the archive claims."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self.check: Callable[[int], None] = lambda size: None

    def read(self, size: int | None = -1, /) -> bytes:
        self.check(size or 0)
        return super().read(size)


def _zip_members(source: _ZipSource, settings: Settings) -> Iterator[Member]:
    budget = _Budget(settings)

    def check(size: int) -> None:
        if size > _HEADER_BYTES + _LISTED_BYTES * settings.max_dataset_files:
            raise budget.too_many()

    source.check = check
    with reading(_DAMAGED):
        archive = zipfile.ZipFile(source)
    for info in archive.infolist():
        name = info.filename
        if not info.flag_bits & _UTF8:
            with contextlib.suppress(UnicodeError):  # macOS writes UTF-8 without saying so.
                name = name.encode("cp437").decode()
        if (
            name.endswith(("/", "\\"))
            or stat.S_ISLNK(info.external_attr >> 16)
            or not _tidied(name)
        ):
            continue
        if info.flag_bits & _ENCRYPTED:
            raise Invalid("The archive is encrypted. Zip it again without a password.")
        # Other methods can allocate without bound in a single read.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Invalid("The archive uses an unusual compression. Zip it again with deflate.")
        budget.spend(info.file_size)  # Zip's reader never yields more than that.
        yield Member(_tidied(name), info.file_size, partial(_unzipped, archive, info, settings))


def _unzipped(archive: zipfile.ZipFile, info: zipfile.ZipInfo, settings: Settings) -> IO[bytes]:
    file, damaged = scratch_file(settings, info.file_size), "The file is damaged in the archive."
    with reading(damaged):
        packed = archive.open(info)
    with packed:
        _copy(packed, file, damaged)
    file.seek(0)
    return file


def _copy(source: IO[bytes], target: IO[bytes], damaged: str) -> None:
    """A full disk must not pass for a damaged archive."""
    while chunk := reading(damaged)(source.read)(2**20):
        target.write(chunk)


class _TarEntry(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        # Long names and other extensions are read into memory whole.
        if self.type not in tarfile.REGULAR_TYPES and self.size > _HEADER_BYTES:
            raise Invalid(_DAMAGED)
        return super()._proc_member(archive)  # type: ignore[misc]


def _tar_members(path: Path, unpacked: IO[bytes], settings: Settings) -> Iterator[Member]:
    """A compressed tar can only be read from its start, so its files go into `unpacked`."""
    budget, places = _Budget(settings), dict[str, tuple[int, int]]()
    with reading(_DAMAGED):
        archive = tarfile.open(path, tarinfo=_TarEntry)  # noqa: SIM115
    with archive:
        while entry := reading(_DAMAGED)(archive.next)():
            if entry.islnk() and entry.linkname in places:
                places[entry.name] = places[entry.linkname]
                budget.spend(places[entry.name][1])
                continue
            budget.spend(entry.size)
            if entry.isfile() and _tidied(entry.name) and (packed := archive.extractfile(entry)):
                places[entry.name] = unpacked.tell(), entry.size
                _copy(packed, unpacked, _DAMAGED)
        # A whole tar ends in two blocks of zeros, and tarfile stops at any that it cannot read.
        assert archive.fileobj
        if (rest := reading(_DAMAGED)(archive.fileobj.read)(_HEADER_BYTES)).strip(
            b"\0"
        ) or not rest:
            raise Invalid(_DAMAGED)
    unpacked.flush()
    for name, (start, size) in places.items():
        yield Member(_tidied(name), size, partial(span, unpacked, start, size))
