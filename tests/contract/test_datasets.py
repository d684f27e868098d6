from tests.samples import (
    as_tiff,
    dataset_files,
    levels_apart,
    opened,
    public_data,
    saved,
    scene,
    sensed,
)
from tests.servers import assert_problem


def test_upload_list_and_delete(zorse):
    response = zorse.add_dataset("set.1", dataset_files() | {"trainA/broken.jpg": b"oops"})
    assert response.status_code == 201
    report = response.json()["report"]
    assert report["counts"] == {"trainA": 4, "trainB": 4}
    assert [entry["file"] for entry in report["skipped"]] == ["trainA/broken.jpg"]
    assert zorse.client.get("/datasets/set.1").json() == response.json()
    assert_problem(zorse.add_dataset("set.1"), 409, "set.1")

    first = zorse.client.get("/datasets?limit=1").json()
    assert ([d["name"] for d in first["data"]], first["has_more"]) == (["discs"], True)
    assert zorse.client.get("/datasets?after=discs").json()["data"] == [response.json()]

    assert zorse.client.delete("/datasets/set.1").status_code == 204
    assert_problem(zorse.client.get("/datasets/set.1"), 404, "set.1")


def test_samples_show_any_picture_in_a_browsers_format(zorse):
    files = {f"trainA/{n:02}.tif": as_tiff(sensed(5, n)) for n in range(16)}
    wide = scene(2000, 500)
    report = zorse.add_dataset("shown", files | {"trainB/wide.bmp": saved(wide)}).json()["report"]
    assert report["samples"]["trainA"] == [f"{n:02}.tif" for n in range(0, 16, 2)]
    small, large = (
        opened(zorse.client.get(f"/datasets/shown/samples/{place}").content)
        for place in ("trainA/7", "trainB/0")
    )
    assert (small.format, small.mode, small.size) == ("PNG", "RGB", (48, 40))
    assert large.format == "JPEG"
    assert levels_apart(large, wide.resize((1024, 256))).mean() < 2
    assert_problem(zorse.client.get("/datasets/shown/samples/trainB/1"), 404, "no such sample")
    zorse.client.delete("/datasets/shown")


def test_two_folders_of_loose_files(zorse):
    picture = saved(scene(16, 16))
    files = [("a", ("IMG_0001.png", picture))] * 1100 + [("b", ("../é.png", picture))]
    response = zorse.client.post("/datasets", files=files, data={"name": "loose"})
    assert response.json()["report"]["counts"] == {"trainA": 1100, "trainB": 1}
    zorse.client.delete("/datasets/loose")


def test_horse2zebra(zorse):
    with public_data("horse2zebra.zip").open("rb") as file:
        response = zorse.client.post("/datasets", files={"file": file}, data={"name": "h2z"})
    counts = {"trainA": 967, "trainB": 1334, "testA": 120, "testB": 140}
    assert response.json()["report"]["counts"] == counts
    zorse.client.delete("/datasets/h2z")


def test_refusals_leave_nothing_behind(zorse):
    before = zorse.stored()
    only_a = {name: content for name, content in dataset_files().items() if "trainA" in name}
    assert_problem(zorse.add_dataset("half", only_a), 422, "trainB", "Folders found: trainA")
    assert_problem(zorse.add_dataset("no/slash"), 422, "name")
    junk = zorse.client.post("/datasets", files={"file": b"junk"}, data={"name": "junk"})
    assert_problem(junk, 422, "not a zip or tar")
    assert_problem(zorse.client.post("/datasets", data={"name": "none"}), 422, "`file`")
    assert zorse.stored() == before
