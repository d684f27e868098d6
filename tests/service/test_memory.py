"""What is held for later stays within its budget."""

import io
import os
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch

from models.errors import NotFound, Outage, Unavailable
from models.inference.importing import import_model
from models.inference.shelf import Shelf
from models.inference.translator import Translator
from models.spec.requests import ImportRequest, Serving
from tests import originals
from tests.backends import S3
from tests.science.translators import imported
from worker.bucket import IN_USE_S, Bucket
from worker.operations.room import WaitingRoom
from worker.operations.warm import Warm, weight_bytes
from worker.settings import Settings


def test_warm_models_make_room_by_their_size(tmp_path):
    network = originals.resnet(width=16, blocks=2)
    (tmp_path / "net.pth").write_bytes(originals.pth(network.state_dict()))
    loaded = []

    def get(warm, key):
        def load():
            loaded.append(key)
            return Translator(*import_model(tmp_path / "net.pth", ImportRequest()))

        return warm.get("translate", key, load)

    size = weight_bytes(vars(get(tight := Warm(1), "a")))
    assert size > 3 * weight_bytes(network)  # Winograd's weights are far larger.
    get(tight, "a")
    roomy = Warm(2 * size)
    for key in "bcbdbc":
        get(roomy, key)
    assert "".join(loaded) == "abcdc"


def test_a_large_picture_leaves_no_memory_held():
    translator, process = imported(originals.unet(width=16, depth=3)), psutil.Process()
    translator.translate_pixels(np.zeros((32, 32, 3), np.uint8), Serving())
    before = process.memory_info().rss
    translator.translate_pixels(np.zeros((1600, 1600, 3), np.uint8), Serving(scale="native"))
    assert process.memory_info().rss - before < 100e6


def test_the_shelf_reuses_its_file(tmp_path):
    shelf, large, small = Shelf(tmp_path), torch.randn(1, 8, 300, 200), torch.randn(1, 3, 250, 99)

    def file_bytes():
        (file,) = (f for f in Path("/proc/self/fd").iterdir() if tmp_path in f.resolve().parents)
        return file.stat().st_size

    shelf.put("a", large)
    assert torch.equal(shelf.get("a"), large) and file_bytes() == large.nbytes
    shelf.put("a", small)
    shelf.put("b", -small)
    assert torch.equal(shelf.get("a"), small) and torch.equal(shelf.get("b"), -small)
    assert file_bytes() == large.nbytes


def test_the_waiting_room_is_bounded_in_bytes_and_in_time():
    room = WaitingRoom(Settings(max_image_bytes=10, max_wait_s=0.01))
    with room.seat(75), pytest.raises(Unavailable), room.seat(10):
        pass
    with room.seat(), room.seat(), room.seat(quick=False):
        time.sleep(0.02)
        room.check_space()
    with room.seat(), room.seat(), room.seat(), pytest.raises(Unavailable):
        time.sleep(0.02)
        room.check_space()
    assert len(room) == 0


def test_copies_from_s3_are_bounded_and_its_loss_is_named(tmp_path, monkeypatch):
    with S3() as s3:
        for name, value in s3.variables.items():
            monkeypatch.setenv(name, value)
        bucket = Bucket(s3.url, tmp_path, cache_bytes=250, patience_s=0)
        for age, key in enumerate(("models/a", "models/b", "models/c")):
            bucket.copy(key, io.BytesIO(key[-1].encode() * 100))
            os.utime(bucket.local_path(key), (0, time.time() - 2 * IN_USE_S + age))
        assert sorted(path.name for path in (tmp_path / "models").iterdir()) == ["b", "c"]
        assert bucket.local_path("models/a").read_bytes() == b"a" * 100
        bucket.delete("models/c")
        with pytest.raises(NotFound):
            bucket.local_path("models/c")
    with pytest.raises(Outage, match="ZORSE_STORAGE_URL"):
        bucket.write("models/d", b"")
    assert bucket.local_path("models/a").exists()
