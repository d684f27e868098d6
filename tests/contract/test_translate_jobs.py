import numpy as np
from PIL import Image

from tests.samples import (
    as_tiff,
    from_tiff,
    masked_files,
    opened,
    saved,
    scene,
    tarred,
    unzipped,
    zipped,
)
from tests.servers import assert_problem
from tests.videos import frames_of, sound_of, video

JPEG = saved(scene(70, 50), "JPEG")


def result_of(zorse, response):
    assert response.status_code == 202, response.text
    job = zorse.finished(response.json()["id"])
    assert job["status"] == "succeeded", job["error"]
    return job["result"], zorse.client.get(f"{response.headers['location']}/result").content


def test_an_archive_comes_back_with_its_names_and_labels_and_one_bad_file_is_named(zorse):
    carried = {"set/masks/é.png": saved(Image.new("L", (70, 50), 3)), "set/labels.csv": b"a,1"}
    pictures = ["set/images/é.JPG", "set/with_mask/b.jpg", "../../up.jpg"]
    clip = video([np.asarray(scene())] * 4)
    files = dict.fromkeys(pictures, JPEG) | carried | {"set/cut.jpg": JPEG[:700], "c.mp4": clip}
    result, content = result_of(
        zorse, zorse.translate_later(tarred(files, "zst"), "../a;b.tar.zst")
    )
    (failed,) = result["metrics"].pop("failed")
    assert (failed["file"], "cut short" in failed["reason"]) == ("set/cut.jpg", True)
    assert (result["file"], result["metrics"]) == (
        "a_b-horse2zebra.zip",
        {"translated": 4, "copied": 2},
    )
    results = unzipped(content)
    assert np.array_equal(sound_of(results.pop("c.mp4"))[0], sound_of(clip)[0])
    expected = zorse.translate(JPEG).content
    assert results == dict.fromkeys([*pictures[:2], "_/_/up.jpg"], expected) | carried


def test_a_video(zorse):
    clip = video([np.asarray(scene(seed=seed)) for seed in range(5)], "webm")
    assert_problem(zorse.translate(clip), 422, "Prefer: respond-async")
    response = zorse.translate_later(clip, size=32)
    result, content = result_of(zorse, response)
    assert result["file"].endswith(".webm")
    assert [time for _, time in frames_of(content)] == [time for _, time in frames_of(clip)]
    assert any(kind == "progress" for _, kind, _ in zorse.events(response.json()["id"]))


def test_a_picture_too_large_to_wait_for(zorse):
    scan = np.asarray(scene(2500, 2100))
    content = as_tiff(scan, tile=(256, 256))
    assert_problem(zorse.translate(content), 413, "Prefer: respond-async")
    response = zorse.translate_later(content, strength=0)
    assert np.array_equal(from_tiff(result_of(zorse, response)[1]), scan)
    zorse.client.delete(response.headers["location"])
    assert not any(response.json()["id"] in key for key in zorse.stored())


def test_a_data_sets_split_comes_back_with_its_masks(zorse):
    files = masked_files()
    zorse.add_dataset("to-translate", files)
    request = {"kind": "translate", "dataset": "to-translate", "split": "train", "format": "jpeg"}
    results = unzipped(result_of(zorse, zorse.client.post("/jobs", json=request))[1])
    assert list(results) == [
        "trainA/0.jpg",
        "trainA/1.jpg",
        "trainA_masks/0.png",
        "trainA_masks/1.png",
    ]
    assert results["trainA_masks/1.png"] == files["trainA_masks/1.png"]
    assert opened(results["trainA/0.jpg"]).size == (48, 40)
    zorse.client.delete("/datasets/to-translate")


def test_refusals(zorse):
    assert_problem(zorse.translate_later(b"hello"), 422, "not an image")
    assert_problem(zorse.client.post("/jobs", json={"kind": "translate"}), 422, "'dataset'")
    job = zorse.finished(zorse.translate_later(zipped({"a.jpg": b"oops"})).json()["id"])
    assert job["status"] == "failed" and "a.jpg: The file is not an image" in job["error"]
