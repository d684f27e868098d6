import io
import random
import unicodedata
import zipfile
from functools import partial

import numpy as np
import pytest
from PIL import Image

from models.errors import Invalid, TooLarge
from models.spec.requests import DatasetRequest
from tests.samples import (
    as_tiff,
    dataset_files,
    levels_apart,
    opened,
    saved,
    scene,
    sensed,
    tarred,
    written,
    zipped,
)
from worker.datasets.archive import Archive, Windows
from worker.datasets.labels import mask_names
from worker.datasets.packing import pack
from worker.settings import Settings

FILES = dataset_files(2)


def packed(tmp_path, source, request=None, **limits):
    if isinstance(source, bytes):
        source = written({"upload": source}, tmp_path) / "upload"
    with (tmp_path / "stored").open("wb") as target:
        return pack(
            source, target, Settings(data_dir=tmp_path, **limits), request or DatasetRequest()
        )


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
    "any two names": renamed(lambda n: n.replace("trainA", "x/Äpfel").replace("trainB", "x/猫")),
    "before and after": renamed(lambda n: n.replace("trainA", "before").replace("trainB", "after")),
    "split above": renamed(lambda name: name.replace("train", "Training/kind ")),
    "split below": renamed(lambda name: name.replace("train", "").replace("/", "/train/")),
    "clutter": FILES
    | dict.fromkeys(["__MACOSX/trainA/._0.png", "trainA/.DS_Store", "trainB/Thumbs.db"], b"x"),
}


PACKERS = [zipped, tarred, *(partial(tarred, compression=c) for c in ("gz", "bz2", "xz", "zst"))]


@pytest.mark.parametrize("packer", PACKERS[:3])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_same_data_set_however_it_was_packed(tmp_path, layout, packer):
    report = packed(tmp_path, packer(LAYOUTS[layout]))
    assert (report.counts, report.skipped) == ({"trainA": 2, "trainB": 2}, [])
    second = Archive(tmp_path / "stored").pictures("trainB")[1]()
    assert levels_apart(second, opened(FILES["trainB/1.png"])).max() == 0


@pytest.mark.parametrize("seed", range(30))
def test_any_mix_of_wrapping_naming_formats_and_packing(tmp_path, seed):
    choose = random.Random(seed).choice
    root = choose(["", "./", "data/", "Données (2)/v1/"])
    folder = choose(["{s}{d}", "{s}_{d}", "{s}/{d}", "{d}/{s}", "{s}/set {d}", "set {d}/{s}"])
    case, test = choose([str, str.upper, str.lower, str.title]), choose(["test", "val"])
    counts = {(s, d): choose([1, 2, 3]) for s in ("train", test) for d in "AB"}
    files = {f"{root}README.md": b"x", "__MACOSX/._data": b"x"}
    for (split, domain), count in counts.items():
        for number in range(count):
            suffix, format = choose([(".JPG", "JPEG"), (".png", "PNG"), (".Tif", "TIFF")])
            name = f"{root}{case(folder.format(s=split, d=domain))}/é {number}{suffix}"
            files[name] = saved(scene(choose([20, 33]), 25, len(files)), format)
    report = packed(tmp_path, choose([*PACKERS, partial(written, folder=tmp_path / "in")])(files))
    assert report.counts == {s.replace("val", "test") + d: n for (s, d), n in counts.items()}
    assert [entry.file.rpartition("/")[2] for entry in report.skipped] == ["README.md"]


def test_the_report_says_which_folder_became_a(tmp_path):
    files = renamed(lambda name: name.replace("trainA", "zebras").replace("trainB", "Horses"))
    assert packed(tmp_path, zipped(files)).domains == {"A": "Horses", "B": "zebras"}


def test_a_macs_names_keep_their_accents_and_find_their_partners(tmp_path):
    picture, name = FILES["trainA/0.png"], unicodedata.normalize("NFD", "é")
    content = zipped({"trainA/XYZ.png": picture, "trainB/é.png": picture})
    report = packed(tmp_path, content.replace(b"XYZ", name.encode()))
    assert report.same_named["train"] == 1
    assert Archive(tmp_path / "stored").names("trainA") == [f"{name}.png"]


def test_side_by_side_pairs(tmp_path):
    left, right = np.asarray(scene(32, 32)), np.asarray(scene(32, 32, 1))
    pair = saved(Image.fromarray(np.hstack([left, right])))
    names = ["facades/train/1.png", "facades/train/2.png", "facades/val/1.png"]
    report = packed(tmp_path, tarred(dict.fromkeys(names, pair), "gz"))
    assert report.counts == {"trainA": 2, "trainB": 2, "testA": 1, "testB": 1}
    assert (report.domains["A"], report.same_named) == ("left halves", {"train": 2, "test": 1})
    archive = Archive(tmp_path / "stored")
    assert np.array_equal([read() for read in archive.pairs("testA", "testB")[0]], [left, right])
    assert np.array_equal(opened(archive.members("testB")[0].open().read()), right)
    wide = zipped({"1.png": saved(scene(120, 40))})
    assert packed(tmp_path, wide, DatasetRequest(paired=True)).sizes["trainB"].largest == (60, 40)


def test_the_report_names_blank_repeated_and_leaked_pictures(tmp_path):
    large = scene(300, 200, 7)
    extra = {
        "trainA/black.jpg": saved(Image.new("RGB", (20, 10)), "JPEG"),
        "trainA/copy.bmp": saved(opened(FILES["trainA/1.png"]), "BMP"),
        "trainB/large.png": saved(large),
        "testA/new.png": saved(scene(48, 40, 9)),
        "testA/same.png": FILES["trainA/0.png"],
        "testB/smaller.jpg": saved(large.resize((225, 150)), "JPEG"),
    }
    report = packed(tmp_path, zipped(FILES | extra)).model_dump()
    assert report["blank"] == ["trainA/black.jpg"]
    assert report["duplicates"] == [{"file": "trainA/copy.bmp", "same_as": "trainA/1.png"}]
    assert report["test_in_train"] == [
        {"file": "testA/same.png", "same_as": "trainA/0.png"},
        {"file": "testB/smaller.jpg", "same_as": "trainB/large.png"},
    ]
    assert report["sizes"]["trainA"] == {"smallest": (20, 10), "largest": (48, 40)}


def test_each_domain_has_its_own_bands_and_ranges(tmp_path):
    five, one = [sensed(5, seed) for seed in range(3)], sensed(1, top=1000)
    five[0][0] = 65_535  # no data
    files = {
        f"trainA/{n}.tif": as_tiff(values, extratags=[(42113, 2, None, "65535", True)])
        for n, values in enumerate(five)
    }
    files |= {"trainA/rgb.png": FILES["trainA/0.png"], "trainB/0.tif": as_tiff(one)}
    report = packed(tmp_path, zipped(files | {"testB/0.tif": as_tiff(one * 50)}))
    real = np.concatenate([five[0][1:], *five[1:]])
    assert report.bands["A"].ranges == list(zip(real.min((0, 1)), real.max((0, 1)), strict=True))
    assert (report.bands["B"].bits, report.bands["B"].ranges) == (16, [(one.min(), one.max())])
    assert [(s.file, "3 bands" in s.reason) for s in report.skipped] == [("trainA/rgb.png", True)]
    levels = Archive(tmp_path / "stored").pictures("trainB")[0]()
    assert (levels.min(), round(levels.max())) == (0, 255)
    assert len(np.unique(levels)) == len(np.unique(one))


@pytest.mark.parametrize("options", [{"tile": (256, 256)}, {"rowsperstrip": 8}])
def test_scans_are_read_in_windows_without_the_blank_ones(tmp_path, options):
    scan, mask = np.full((2048, 2560, 3), 250, np.uint8), np.zeros((2048, 2560), np.uint8)
    scan[512:1024, 1024:2048] = np.random.default_rng(0).integers(0, 255, (512, 1024, 3))
    mask[:, 1536:] = 1
    files = {f"train{domain}/s.tif": as_tiff(scan, **options) for domain in "AB"}
    assert packed(
        tmp_path, zipped(files | {"trainA_masks/s.png": saved(Image.fromarray(mask))})
    ).scans
    archive = Archive(tmp_path / "stored", windows=Windows(256, False, tmp_path))
    pictures, labels = archive.labelled("trainA", archive.classes("trainA", masks=True))
    assert np.array_equal(np.hstack([read() for read in pictures]), scan[512:1024, 1024:2048])
    assert np.array_equal(np.hstack([read() for read in labels.truths]), mask[512:1024, 1024:2048])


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
    "not clear which.*ants, cats, dogs": zipped(
        {f"{n}/1.png": b"" for n in ("cats", "dogs", "ants")}
    ),
    "one folder of pictures.*Folders found: cats": zipped({"cats/1.png": FILES["trainA/0.png"]}),
    "no pictures in trainA or trainB": zipped({"notes.txt": b""}),
    "tar archive, or it is damaged": tarred(FILES, "gz")[:-30],
    "damaged or cut": tarred({name: bytes(512) for name in FILES})[:2048],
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
@pytest.mark.parametrize("packer", PACKERS[:3])
def test_limits(tmp_path, limit, packer):
    with pytest.raises(TooLarge, match=next(iter(limit)).upper()):
        packed(tmp_path, packer(FILES), **limit)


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
        "a.png", "x.jpg.png", "x.bmp.png", "same.png", "same-2.png", "_/_/up.png",
    ]  # fmt: skip
