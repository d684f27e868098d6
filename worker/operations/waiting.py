"""Refuse at once what nobody should wait for on an open connection."""

import math
import os
from typing import IO, NamedTuple

from models.errors import Invalid, TooLarge
from models.imaging.decoding import PictureFile
from models.imaging.kinds import is_archive, video_suffix
from models.spec.card import Card
from models.spec.cost import seconds_to_run, working_shape
from models.spec.requests import TranslateRequest
from worker.settings import Settings

AS_A_JOB = "Send it with the header 'Prefer: respond-async', which makes it a job"
BATCHED_PIXELS, BATCHED_WORKING_PIXELS = 2**21, 2**18  # A batch is held in memory at once.


class Quick(NamedTuple):
    file_bytes: int
    batch: str | None  # the same for small stills that the network can take together


def check_quick(
    file: IO[bytes], card: Card, request: TranslateRequest | None, settings: Settings
) -> Quick:
    """From the file's header. A prediction has no `request`, and no job to turn to."""
    remedy, length = AS_A_JOB if request else "Shrink it", file.seek(0, os.SEEK_END)
    file.seek(0)
    if length > settings.max_image_bytes:
        raise TooLarge(
            f"The file is too large: over {settings.max_image_bytes:,} bytes. {remedy}, or raise "
            "ZORSE_MAX_IMAGE_BYTES."
        )
    if request and (is_archive(file) or video_suffix(file)):
        raise Invalid(f"An archive or a video takes too long to wait for. {AS_A_JOB}.")
    height, width, frames = PictureFile(file, settings.limits).header
    serving = request or TranslateRequest()
    scale, size = card.serving(serving.scale, serving.size)
    working = working_shape((height, width), card.architecture, scale, size)
    seconds = frames * seconds_to_run((height, width), working, card.architecture)
    if seconds > settings.max_wait_s:
        raise TooLarge(
            f"The picture is too large to wait for: about {seconds:,.0f} s on a small CPU. "
            f"{remedy}, or raise ZORSE_MAX_WAIT_S."
        )
    file.seek(0)
    small = height * width <= BATCHED_PIXELS and math.prod(working) <= BATCHED_WORKING_PIXELS
    return Quick(length, f"{card.id} {working}" if small and frames == 1 else None)
