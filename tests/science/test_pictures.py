"""Any ordinary picture goes in, and comes back as it was saved."""

import io

import imagecodecs
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps

from models.errors import Invalid, TooLarge
from models.imaging.decoding import PictureFile, decode
from models.imaging.encoding import encode
from models.imaging.levels import levels_of
from models.imaging.picture import Limits, Picture
from models.imaging.raster import whole
from models.inference import media
from models.spec.bands import Bands
from tests.samples import as_tiff, levels_apart, opened, public_data, saved, scene, unzipped
from tests.science.translators import brightener, through

SCENE = scene(60, 40)
GREY = SCENE.convert("L")
RGB = np.asarray(SCENE)
DEEP = RGB.astype(np.uint16) * 257
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
WIDE = imagecodecs.cms_profile("adobergb")


def seen(content):
    return levels_of(decode(content), Bands.plain())


def in_wide_gamut(values):
    return imagecodecs.cms_transform(values, SRGB, WIDE, colorspace="rgb", outcolorspace="rgb")


SAME_PICTURE = {
    "cmyk": (saved(SCENE.convert("CMYK"), "TIFF"), SCENE),
    "opaque alpha": (saved(SCENE.convert("RGBA")), SCENE),
    "bmp": (saved(SCENE, "BMP"), SCENE),
    "webp": (saved(SCENE, "WEBP", lossless=True), SCENE),
    "srgb profile": (saved(SCENE, icc_profile=SRGB), SCENE),
    "broken profile": (saved(SCENE, icc_profile=b"nonsense"), SCENE),
    "broken exif": (saved(SCENE, exif=b"Exif\0\0nonsense"), SCENE),
    "wide gamut": (saved(Image.fromarray(in_wide_gamut(RGB)), icc_profile=WIDE), SCENE),
    "16-bit wide gamut": (as_tiff(in_wide_gamut(DEEP), iccprofile=WIDE), SCENE),
    "grey": (saved(GREY), GREY),
    "grey under a colour profile": (saved(GREY, icc_profile=WIDE), GREY),
    "palette": (saved(GREY.convert("P"), "GIF"), GREY),
    "palette tiff": (saved(SCENE.quantize(), "TIFF"), SCENE.quantize()),
    "fax": (saved(GREY.convert("1"), "TIFF", compression="group4"), GREY.convert("1")),
    "white is zero": (as_tiff(255 - np.asarray(GREY), photometric="miniswhite"), GREY),
    "16-bit": (imagecodecs.png_encode(DEEP), SCENE),
    "16-bit big-endian": (as_tiff(DEEP, byteorder=">"), SCENE),
    "12 bits in 16": (as_tiff(np.rint(RGB / 255 * 4095).astype(np.uint16)), SCENE),
    "8 bits in 16": (as_tiff(RGB.astype(np.uint16)), SCENE),
    "dark, widened to 16": (as_tiff(RGB // 32 * np.uint16(257)), Image.fromarray(RGB // 32)),
    "10-bit avif": (imagecodecs.avif_encode(DEEP >> 6, 100, bitspersample=10), SCENE),
}


@pytest.mark.parametrize("case", SAME_PICTURE)
def test_the_same_picture_however_it_was_saved(case):
    content, expected = SAME_PICTURE[case]
    apart = levels_apart(seen(content), expected.convert("RGB"))
    assert apart.max() <= (4 if "wide gamut" in case else 1)


def test_a_lossy_colour_space_still_gives_the_picture():
    lab = ImageCms.profileToProfile(
        SCENE, io.BytesIO(SRGB), ImageCms.createProfile("LAB"), outputMode="LAB"
    )
    for content in (
        saved(SCENE.convert("CMYK"), "JPEG", quality=95),
        saved(lab, "TIFF"),
        saved(SCENE.convert("YCbCr"), "TIFF"),
        as_tiff(RGB, compression="jpeg", tile=(16, 16)),
    ):
        assert levels_apart(seen(content), SCENE).mean() < 4


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_results_are_upright_and_keep_their_date_but_not_their_place(format, orientation):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: orientation, ExifTags.Base.DateTime: "2020:01:02"})
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    content = saved(SCENE, format, exif=exif.tobytes())
    result = opened(through(brightener(), content, strength=0))
    assert levels_apart(result, ImageOps.exif_transpose(opened(content))).mean() < 3
    tags = result.getexif()
    assert tags.get(ExifTags.Base.Orientation, 1) == 1 and ExifTags.IFD.GPSInfo not in tags
    assert format == "TIFF" or tags[ExifTags.Base.DateTime] == "2020:01:02"


def test_colours_under_full_transparency_do_not_matter():
    rgba = np.array(SCENE.convert("RGBA"))
    rgba[:10, :, 3], rgba[10:20, :, 3] = 0, 128
    other = rgba.copy()
    other[:10, :, :3] = 0
    first, second = (through(brightener(), saved(Image.fromarray(v))) for v in (rgba, other))
    assert first == second
    assert (np.asarray(opened(first))[..., 3] == rgba[..., 3]).all()
    flat = opened(through(brightener(), saved(Image.fromarray(other)), format="jpeg"))
    assert np.asarray(flat)[:8].min() > 250


def lossless_file(values, format):
    if format == "tiff":
        extra = {"extrasamples": ["unassalpha"]} if values.shape[2] in (2, 4) else {}
        colour = {"photometric": "rgb"} if values.shape[2] > 2 else {}
        return as_tiff(values if values.shape[2] > 1 else values[..., 0], **extra, **colour)
    if format == "png":
        return imagecodecs.png_encode(values)
    return saved(Image.fromarray(values), format, lossless=True)


@pytest.mark.parametrize("seed", range(60))
def test_any_size_mode_and_depth_comes_back_whole(seed, monkeypatch):
    if seed % 3 == 0:
        monkeypatch.setattr(media, "IN_MEMORY_PIXELS", 0)
    random = np.random.default_rng(seed)
    shape = [(1, 1), (32, 355), (2, 700), (129, 3), *random.integers(2, 150, (4, 2))][seed % 8]
    format = random.choice(["png", "png", "tiff", "tiff", "webp", "bmp"])
    deep = format in ("png", "tiff") and random.random() < 0.5
    bands = random.choice({"webp": [3, 4], "bmp": [3]}.get(format, [1, 2, 3, 4]))
    unit, colours = 257 if deep else 1, 1 if bands < 3 else 3
    values = random.integers(40 * unit, 200 * unit, (*shape, bands)).astype("u2" if deep else "u1")
    if format == "tiff" and 1 in shape:
        values = np.tile(values, (2, 2, 1))
    scale, strength = random.choice(["fit", "native"]), random.choice([0, 0.25, 1])
    translator = brightener(tile_px=random.choice([None, 16]))
    result = decode(
        through(translator, lossless_file(values, format), scale=scale, strength=strength)
    )
    assert (result.format, result.pixels.dtype) == (format, values.dtype)
    expected = np.broadcast_to(values[..., :colours] + 20 * strength * unit, result.pixels.shape)
    assert levels_apart(whole(result.pixels), expected).max() <= deep
    assert (result.alpha is not None) == (bands in (2, 4))
    assert result.alpha is None or (whole(result.alpha) == values[..., -1:]).all()


def test_12_bit_data_stays_in_its_units_and_is_not_black_as_a_jpeg():
    content = as_tiff(np.rint(RGB / 255 * 4095).astype(np.uint16))
    result = whole(decode(through(brightener(), content)).pixels)
    assert levels_apart(result / 4095 * 255, RGB + 20).max() < 0.1
    assert levels_apart(opened(through(brightener(), content, format="jpeg")), RGB + 20).mean() < 2


def test_real_files():
    files = unzipped(public_data("formats.zip").read_bytes())
    for turned in (3, 6, 8):
        pair = (seen(files[f"exif/Landscape_{number}.jpg"]) for number in (1, turned))
        assert levels_apart(*pair).mean() < 5
    assert seen(files["pillow/16bit.cropped.tif"]).mean() > 50
    for name, content in files.items():
        if "basi" in name:  # interlaced
            assert np.array_equal(seen(content), seen(files[name.replace("basi", "basn")])), name
        if "LICENSE" not in name and PictureFile(content).header.frames == 1:
            before, after = decode(content), decode(through(brightener(), content, strength=0))
            own = {"HEIF": "JPEG", "MPO": "JPEG"}.get(
                opened(content).format, opened(content).format
            )
            assert (after.format.upper(), after.deep) == (own, before.deep), name
            assert (after.alpha is None) == (before.alpha is None), name
            levels = (levels_of(picture, Bands.plain()) for picture in (before, after))
            assert levels_apart(*levels).mean() < 3, name


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "16"])
def test_a_file_cut_anywhere_is_refused(format):
    content = imagecodecs.png_encode(DEEP) if format == "16" else saved(SCENE, format)
    for length in np.linspace(1, len(content) * 0.9, 12).astype(int):
        with pytest.raises(Invalid, match="damaged"):
            seen(content[:length])


def test_files_that_would_be_misread_are_refused():
    with pytest.raises(Invalid, match="several frames"):
        decode(saved(SCENE, "GIF", save_all=True, append_images=[GREY]))
    with pytest.raises(Invalid, match="range is unknown"):
        decode(saved(GREY.convert("F"), "TIFF"))
    with pytest.raises(TooLarge, match="60x40"):
        decode(saved(SCENE), Limits(pixels=2399))
    with pytest.raises(Invalid, match="16,383"):
        encode(Picture(np.zeros((1, 20_000, 3), np.uint8), format="webp"))
