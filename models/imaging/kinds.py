"""Tell pictures, videos and archives apart, and name their results."""

import posixpath
from collections import Counter
from collections.abc import Callable, Sequence
from typing import IO

from models.spec.requests import Format

# The first suffix of each format is the one that is written.
SUFFIXES: dict[str, Format] = {
    ".jpg": "jpeg", ".jpeg": "jpeg", ".jpe": "jpeg", ".jfif": "jpeg", ".png": "png",
    ".apng": "png", ".webp": "webp", ".tif": "tiff", ".tiff": "tiff", ".avif": "avif",
    ".bmp": "bmp", ".gif": "gif",
}  # fmt: skip
_BECOME_JPEG = (".heic", ".heif", ".hif", ".mpo")
# Pictures that cannot be read, listed so that they are named and not passed over.
_UNREADABLE = (
    ".jxl", ".jp2", ".psd", ".ppm", ".pgm", ".tga", ".exr", ".dng", ".cr2", ".cr3", ".nef", ".arw",
)  # fmt: skip
# FFmpeg's names for them, by suffix.
VIDEO_CONTAINERS = {
    ".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm",
    ".avi": "avi", ".mts": "mpegts", ".m2ts": "mpegts",
}  # fmt: skip
_PICTURE_BRANDS = (b"avi", b"hei", b"hev", b"mif", b"msf", b"crx")
_ARCHIVES = (b"PK\x03\x04", b"PK\x05\x06", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"(\xb5/\xfd")


def suffix_of(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def is_picture_name(name: str) -> bool:
    return suffix_of(name) in (*SUFFIXES, *_BECOME_JPEG, *_UNREADABLE)


def _start(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(1024)
    file.seek(0)
    return start


def is_archive(file: IO[bytes]) -> bool:
    start = _start(file)
    return start.startswith(_ARCHIVES) or start[257:262] == b"ustar"


def video_suffix(file: IO[bytes]) -> str | None:
    """Of its container, if it is a video."""
    start = _start(file)
    if start[4:8] == b"ftyp" and start[8:11] not in _PICTURE_BRANDS:
        return ".mov" if start[8:10] == b"qt" else ".mp4"
    if start[4:8] in (b"moov", b"mdat", b"wide"):
        return ".mov"
    if start.startswith(b"\x1aE\xdf\xa3"):
        return ".webm" if b"webm" in start[:64] else ".mkv"
    if start[8:12] == b"AVI ":
        return ".avi"
    return ".mts" if b"GGGG" in (start[0:752:188], start[4:768:192]) else None


def usual_suffix(format: Format) -> str:
    return next(suffix for suffix, name in SUFFIXES.items() if name == format)


def result_suffix(name: str, format: Format | None) -> str:
    """The picture's own, wherever that fits."""
    suffix = posixpath.splitext(name)[1]
    own = SUFFIXES.get(suffix.lower())
    if own and format in (None, own):
        return suffix
    return usual_suffix(format or ("jpeg" if suffix.lower() in _BECOME_JPEG else "png"))


def result_names(names: Sequence[str], suffix_for: Callable[[str], str]) -> list[str]:
    """Distinct, and inside the folder that they are put in. x.bmp beside x.png gives x.bmp.png."""
    plain = ["/".join("_" if part in ("", "..") else part for part in n.split("/")) for n in names]
    plain = [name[0] + "_" + name[2:] if name[1:2] == ":" else name for name in plain]
    wanted = [posixpath.splitext(name)[0] + suffix_for(name) for name in plain]
    # Some file systems ignore case.
    uses, taken, results = Counter(name.lower() for name in wanted), Counter[str](), []
    for old, new in zip(plain, wanted, strict=True):
        if new != old and uses[new.lower()] > 1:
            new = old + suffix_for(old)
        first, (stem, suffix) = new.lower(), posixpath.splitext(new)
        while taken[new.lower()]:
            taken[first] += 1
            new = f"{stem}-{taken[first]}{suffix}"
        taken[new.lower()] += 1
        results.append(new)
    return results
