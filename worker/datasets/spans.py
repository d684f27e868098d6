"""Part of a file as a file of its own, so that a picture in an archive can be read in windows."""

import io
import os
import struct
import zipfile
from typing import IO, Any


class _Span(io.RawIOBase):
    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self._file, self._start, self._size, self._at = file, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        room = memoryview(buffer).cast("B")[: max(0, self._size - self._at)]
        count = os.preadv(self._file.fileno(), [room], self._start + self._at)
        self._at += count
        return count


def span(file: IO[bytes], start: int, size: int) -> IO[bytes]:
    return io.BufferedReader(_Span(file, start, size))


def stored_member(file: IO[bytes], info: zipfile.ZipInfo) -> IO[bytes]:
    """Of an uncompressed zip. Its own reader seeks by reading all that lies between."""
    lengths = struct.unpack("<2H", os.pread(file.fileno(), 4, info.header_offset + 26))
    return span(file, info.header_offset + 30 + sum(lengths), info.file_size)
