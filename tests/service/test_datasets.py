import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from models.errors import Invalid, TooLarge
from models.spec.requests import DatasetRequest
from tests.samples import dataset_files, levels_apart, opened, saved, scene, written, zipped
from worker.datasets.archive import Archive
from worker.datasets.labels import mask_names
from worker.datasets.packing import pack
from worker.settings import Settings

FILES = dataset_files(2)


def packed(tmp_path, source, request=None, **limits):
    if isinstance(source, bytes):
        source = written({"upload": source}, tmp_path) / "upload"
    with (tmp_path / "stored").open("wb") as target:
        return pack(source, target, Settings(**limits), request or DatasetRequest())


def renamed(rename):
    return {rename(name): content for name, content in FILES.items()}


LAYOUTS = {
    "plain": FILES,
    "wrapped": renamed(lambda name: f"My Data/v2/{name}"),
    "upper case": renamed(str.upper),
    "underscore": renamed(lambda name: name.replace("train", "train_").lower()),
    "nested": renamed(lambda name: name.replace("train", "train/")),
    "backslashes": renamed(lambda name: name.replace("/", "\\")),
    "class folders": renamed(lambda name: name.replace("/", "/zèbre/")),
    "parent paths": renamed(lambda name: f"../../{name}"),
    "clutter": FILES
    | dict.fromkeys(["__MACOSX/trainA/._0.png", "trainA/.DS_Store", "trainB/Thumbs.db"], b"x"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_same_data_set_however_it_was_packed(tmp_path, layout):
    report = packed(tmp_path, zipped(LAYOUTS[layout]))
    assert (report.counts, report.skipped) == ({"trainA": 2, "trainB": 2}, [])
    second = Archive(tmp_path / "stored").pictures("trainB")[1]()
    assert levels_apart(second, opened(FILES["trainB/1.png"])).max() == 0


def test_a_folder_with_links(tmp_path):
    elsewhere, folder = written(FILES, tmp_path / "elsewhere"), tmp_path / "set"
    folder.mkdir()
    for name in ("trainA", "trainB"):
        (folder / name).symlink_to(elsewhere / name)
    (elsewhere / "trainA" / "loop").symlink_to(folder)
    assert packed(tmp_path, folder).counts == {"trainA": 2, "trainB": 2}


def test_unusable_files_are_named_and_masks_are_not_pictures(tmp_path):
    picture = FILES["trainA/0.png"]
    bad = {"README.txt": b"x", "trainA/cut.png": picture[:99], "trainB/z.png": saved(scene(99, 1))}
    report = packed(tmp_path, zipped(FILES | bad | {"trainA_masks/0.png": saved(MASKS["grey"])}))
    assert report.counts == {"trainA": 2, "trainA_masks": 1, "trainB": 2}
    assert [entry.file for entry in report.skipped] == list(bad)


def flipped_byte():
    content = bytearray(zipped(FILES, zipfile.ZIP_STORED))
    content[zipfile.ZipFile(io.BytesIO(content)).infolist()[0].header_offset + 100] ^= 1
    return bytes(content)


def test_one_damaged_member_costs_only_itself(tmp_path):
    assert packed(tmp_path, flipped_byte()).counts == {"trainA": 1, "trainB": 2}


REFUSED = {
    "no pictures in trainA or trainB.*cats, dogs": zipped({"cats/1.png": b"", "dogs/1.png": b""}),
    "several data sets, in one, two": zipped(renamed("one/{}".format) | renamed("two/{}".format)),
    "No file in trainB is usable": zipped(FILES | {"trainB/0.png": b"", "trainB/1.png": b""}),
    "cut short": zipped(FILES)[:-30],
    "compression": zipped(FILES, zipfile.ZIP_BZIP2),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals(tmp_path, cause):
    with pytest.raises(Invalid, match=cause):
        packed(tmp_path, REFUSED[cause])


@pytest.mark.parametrize("limit", [{"max_dataset_files": 3}, {"max_dataset_bytes": 1000}])
def test_limits(tmp_path, limit):
    with pytest.raises(TooLarge, match=next(iter(limit)).upper()):
        packed(tmp_path, zipped(FILES), **limit)


def test_classes_are_the_subfolders_below_any_that_wrap_them(tmp_path):
    picture = FILES["trainA/0.png"]
    names = ["trainA/v2/10/a.png", "trainA/v2/2/a.png", "trainA/v2/2/more/b.png", "testB/2/a.png"]
    report = packed(tmp_path, zipped(dict.fromkeys([*names, "trainB/a.png"], picture)))
    assert report.classes == {"trainA": {"2": 2, "10": 1}, "testB": {"2": 1}}
    assert Archive(tmp_path / "stored").classes("trainA", masks=False).names == ["2", "10"]


MASK = np.arange(48 * 40, dtype=np.uint8).reshape(40, 48) % 3


def palette_mask():
    image = Image.fromarray(MASK)
    image.putpalette([9, 9, 9, 255, 0, 0, 0, 0, 255])
    return image


MASKS = {
    "grey": Image.fromarray(MASK),
    "palette": palette_mask(),
    "rgb": Image.fromarray(MASK).convert("RGB"),
    "alpha": Image.fromarray(MASK).convert("LA"),
    "16-bit": Image.fromarray(MASK.astype(np.uint16)),
}


def with_mask(content):
    return zipped(FILES | {"trainA_masks/0.png": content})


@pytest.mark.parametrize("kind", MASKS)
def test_the_same_mask_however_it_was_saved(tmp_path, kind):
    request = DatasetRequest(classes="sky, road", ignore_index=2)
    report = packed(tmp_path, with_mask(saved(MASKS[kind])), request)
    assert report.classes == {"trainA_masks": {"road": 1, "sky": 1}}
    archive = Archive(tmp_path / "stored")
    _, labels = archive.labelled("trainA", archive.classes("trainA", masks=True))
    assert labels.classes == (["sky", "road"], [0, 1])
    assert np.array_equal(labels.truths[0](), np.where(MASK == 2, -1, MASK.astype(int)))


@pytest.mark.parametrize(
    ("values", "classes"), [((0, 255, 255), ["0", "255"]), ((0, 1, 255), ["0", "1"])]
)
def test_255_is_ignored_unless_the_masks_are_black_and_white(tmp_path, values, classes):
    report = packed(tmp_path, with_mask(saved(Image.fromarray(np.array(values, np.uint8)[MASK]))))
    assert list(report.classes["trainA_masks"]) == classes


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (saved(scene(48, 40)), "in colour"),
        (saved(MASKS["grey"], "JPEG"), "JPEG"),
        (saved(Image.fromarray(MASK.T)), "40x48, and its picture 48x40"),
    ],
    ids=["colour", "jpeg", "turned"],
)
def test_a_mask_that_would_mislead_is_left_out(tmp_path, content, cause):
    (skipped,) = packed(tmp_path, with_mask(content)).skipped
    assert cause in skipped.reason


def test_a_value_that_is_no_class_is_refused(tmp_path):
    with pytest.raises(Invalid, match=r"value 2.*ignore_index"):
        packed(tmp_path, with_mask(saved(MASKS["grey"])), DatasetRequest(classes="2"))


def test_masks_get_distinct_names_that_stay_in_their_folder():
    names = ["a.jpg", "x.jpg", "x.bmp", "same.png", "same.png", "../../up.jpg"]
    assert mask_names(names) == [
        "a.png", "x.jpg.png", "x.bmp.png", "same.png.png", "same.png_.png", "_/_/up.png",
    ]  # fmt: skip
