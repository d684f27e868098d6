import io
import zipfile

import pytest

from models.errors import Invalid, TooLarge
from tests.samples import dataset_files, levels_apart, opened, saved, scene, written, zipped
from worker.datasets.archive import Archive, pack
from worker.settings import Settings

FILES = dataset_files(2)


def packed(tmp_path, source, **limits):
    if isinstance(source, bytes):
        source = written({"upload": source}, tmp_path) / "upload"
    with (tmp_path / "stored").open("wb") as target:
        return pack(source, target, Settings(**limits))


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
    report = packed(tmp_path, zipped(FILES | bad | {"trainA_masks/0.png": picture}))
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
