import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from tests.samples import levels_apart, opened, public_data, saved, scene, zipped
from tests.servers import assert_problem

JPEG = saved(scene(300, 200), "JPEG")


@pytest.mark.parametrize("size", [(256, 256), (1, 1), (355, 32), (5000, 2), (1001, 753)])
@pytest.mark.parametrize("scale", ["auto", "resize", "native"])
def test_result_has_the_inputs_size_and_format(zorse, size, scale):
    response = zorse.translate(saved(scene(*size), "JPEG"), scale=scale)
    assert response.headers["content-type"] == "image/jpeg"
    assert opened(response.content).size == size


@pytest.mark.parametrize("format", ["png", "jpeg", "webp", "tiff", "avif", "bmp", "gif"])
def test_format(zorse, format):
    response = zorse.translate(JPEG, format=format)
    assert response.headers["content-type"] == f"image/{format}"
    assert opened(response.content).format == format.upper()


def test_horses_get_stripes_and_the_rest_stays(zorse):
    def contrast(image):
        return np.abs(np.diff(np.asarray(image.convert("L"), float), axis=1))

    with zipfile.ZipFile(public_data("horse2zebra.zip")) as archive:
        names = sorted(name for name in archive.namelist() if "testA/" in name and "." in name)
        horses = [opened(archive.read(name)).convert("RGB") for name in names[:10]]
    before, after, changes = [], [], []
    for horse in horses:
        zebra = opened(zorse.translate(saved(horse)).content)
        changes.append(levels_apart(horse, zebra).mean(axis=2)[:, 1:])
        before.extend(contrast(horse)[changes[-1] > 20])
        after.extend(contrast(zebra)[changes[-1] > 20])
    assert np.mean(np.array(changes) > 20) > 0.05
    assert np.median(changes) <= 1
    assert np.mean(after) > 1.5 * np.mean(before)


def test_concurrent_callers_each_get_their_own_result(zorse):
    pictures = [scene(40 + seed, 40, seed) for seed in range(16)]
    with ThreadPoolExecutor(16) as pool:
        results = pool.map(lambda p: zorse.translate(saved(p), strength=0, size=32), pictures)
    for picture, result in zip(pictures, results, strict=True):
        assert levels_apart(picture, opened(result.content)).max() == 0


BAD = {
    "not an image": (b"hello", {}, 422, "not an image"),
    "empty": (b"", {}, 422, "not an image"),
    "cut short": (JPEG[: len(JPEG) // 2], {}, 422, "cut short"),
    "many pixels": (saved(Image.new("1", (3000, 3000))), {}, 413, "5,000,000 pixels"),
    "many bytes": (JPEG + bytes(3_000_000), {}, 413, "Prefer: respond-async"),
    "just too many bytes": (JPEG + bytes(2_000_000), {}, 413, "ZORSE_MAX_IMAGE_BYTES"),
    "too slow": (saved(scene(90, 60)), {"size": "2048"}, 413, "Prefer: respond-async"),
    "archive": (zipped({"a.jpg": JPEG}), {}, 422, "Prefer: respond-async"),
    "model": (JPEG, {"model": "unicorn"}, 404, "Unknown model 'unicorn'"),
    "option": (JPEG, {"strenght": "1"}, 422, "Unknown field 'strenght'"),
    "scale": (JPEG, {"scale": "huge"}, 422, "scale"),
    "strength": (JPEG, {"strength": "nan"}, 422, "strength"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_named_and_the_service_carries_on(zorse, case):
    image, fields, status, cause = BAD[case]
    assert_problem(zorse.translate(image, **fields), status, cause)
    assert zorse.translate(JPEG).status_code == 200


def test_a_large_body_of_undeclared_length_is_refused(zorse):
    start = b'--x\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    chunks = iter([start, bytes(3_000_000)])
    assert_problem(zorse.client.post("/translate", content=chunks, headers=headers), 413, "large")


def test_misdirected_requests(zorse):
    assert_problem(zorse.client.post("/translate", data={"model": "x"}), 422, "'image' is required")
    assert_problem(zorse.client.post("/translate?model=x", files={"image": JPEG}), 422, "'model'")
    assert_problem(zorse.client.post("/translate", files=[("image", JPEG)] * 2), 422, "2 times")
    assert_problem(zorse.client.post("/translate", data={"image": "horse.jpg"}), 422, "put @")
    assert_problem(zorse.client.get("/translate"), 405, "/docs")
    assert_problem(zorse.client.get("/nowhere"), 404, "/docs")
