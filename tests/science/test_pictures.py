import zipfile

import numpy as np
import pytest
import torch
from PIL import Image, ImageCms

from models.errors import Invalid, TooLarge
from models.imaging.codec import Picture, decode, encode
from models.inference.scaling import translate_pixels
from models.networks.base import Generator
from models.spec.architecture import PainterSpec
from models.training.scale import keeps_detail
from tests.samples import levels_apart, opened, public_data, saved, scene

LIMIT = 10**7
SCENE = scene(60, 40)
GREY = SCENE.convert("L")


def rotated():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(SCENE.transpose(Image.Transpose.ROTATE_90), exif=exif)


def profile(name):
    return ImageCms.ImageCmsProfile(ImageCms.createProfile(name)).tobytes()


DEEP = np.asarray(GREY).astype(np.uint16) * 257
SAME_PICTURE = {
    "exif rotation": (rotated(), SCENE),
    "cmyk": (saved(SCENE.convert("CMYK"), "TIFF"), SCENE),
    "opaque alpha": (saved(SCENE.convert("RGBA")), SCENE),
    "bmp": (saved(SCENE, "BMP"), SCENE),
    "webp": (saved(SCENE, "WEBP", lossless=True), SCENE),
    "srgb profile": (saved(SCENE, icc_profile=profile("sRGB")), SCENE),
    "broken profile": (saved(SCENE, icc_profile=b"nonsense"), SCENE),
    "grey": (saved(GREY), GREY),
    "palette": (saved(GREY.convert("P"), "GIF"), GREY),
    "16-bit": (saved(Image.fromarray(DEEP)), GREY),
    "16-bit big-endian": (saved(Image.fromarray(DEEP.astype(">u2")), "TIFF"), GREY),
}


@pytest.mark.parametrize("case", SAME_PICTURE)
def test_the_same_picture_however_it_was_saved(case):
    content, expected = SAME_PICTURE[case]
    assert levels_apart(decode(content, LIMIT).pixels, expected.convert("RGB")).max() <= 1


def test_alpha_is_kept_and_hidden_colours_are_not():
    rgba = np.array(SCENE.convert("RGBA"))
    rgba[:10, :, 3], rgba[10:20, :, 3] = 0, 128
    picture = decode(saved(Image.fromarray(rgba)), LIMIT)
    assert (picture.pixels[:10] == 255).all()
    result = np.asarray(opened(encode(picture)))
    assert (result[10:] == rgba[10:]).all()
    assert (result[..., 3] == rgba[..., 3]).all()


def test_real_files():
    with zipfile.ZipFile(public_data("formats.zip")) as archive:
        files = {name.rpartition("/")[2]: archive.read(name) for name in archive.namelist()}
    upright = decode(files["Landscape_1.jpg"], LIMIT).pixels
    for turned in (3, 6, 8):
        pixels = decode(files[f"Landscape_{turned}.jpg"], LIMIT).pixels
        assert levels_apart(pixels, upright).mean() < 5
    for name, content in files.items():
        if name.endswith((".png", ".jpg", ".webp", ".avif", ".tif", ".bmp", ".mpo")):
            picture = decode(content, LIMIT)
            assert opened(encode(picture)).size == picture.pixels.shape[1::-1], name


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF"])
def test_a_file_cut_anywhere_is_refused(format):
    content = saved(SCENE, format)
    for length in np.linspace(1, len(content) * 0.9, 12).astype(int):
        with pytest.raises(Invalid, match="damaged"):
            decode(content[:length], LIMIT)


def test_files_that_would_be_misread_are_refused():
    with pytest.raises(Invalid, match="several frames"):
        decode(saved(SCENE, "GIF", save_all=True, append_images=[GREY]), LIMIT)
    with pytest.raises(Invalid, match="range is unknown"):
        decode(saved(GREY.convert("F"), "TIFF"), LIMIT)
    with pytest.raises(TooLarge, match="60x40"):
        decode(saved(SCENE), 2399)
    with pytest.raises(Invalid, match="16,383"):
        encode(Picture(np.zeros((1, 20_000, 3), np.uint8), format="webp"))


class Brighten(Generator):
    def forward(self, x):
        assert x.shape[2] % self.multiple == x.shape[3] % self.multiple == 0
        return x + 20 / 127.5


def brightened(pixels, scale, strength=1):
    network = Brighten(PainterSpec(), multiple=16)
    return translate_pixels(network, pixels, torch.device("cpu"), scale, 32, strength)


def noise(*shape):
    return np.random.default_rng(0).integers(50, 200, (*shape, 3), dtype=np.uint8)


def test_fit_and_native_keep_detail_and_resize_redraws():
    pixels = noise(101, 150)
    assert (brightened(pixels, "fit") == pixels + 20).all()
    assert (brightened(pixels, "native") == pixels + 20).all()
    assert (brightened(pixels, "fit", strength=0.25) == pixels + 5).all()
    assert brightened(pixels, "resize").std() < pixels.std() / 2


@pytest.mark.parametrize("scale", ["fit", "resize", "native"])
def test_scales_agree_at_the_working_size(scale):
    assert (brightened(noise(32, 45), scale) == noise(32, 45) + 20).all()


def test_auto_scale_follows_what_the_generator_does_to_detail():
    pixels = noise(96, 96)
    assert keeps_detail([pixels], [pixels + 20])
    assert keeps_detail([pixels], [pixels // 4])
    assert not keeps_detail([pixels], [brightened(pixels, "resize")])
