import io

import numpy as np
import pytest
import tifffile

from models.errors import Invalid, TooLarge
from models.imaging.decoding import decode
from models.imaging.picture import Limits
from models.imaging.raster import whole
from models.spec.bands import Bands
from tests.samples import as_tiff, from_tiff, levels_apart, scene, sensed
from tests.science.translators import brightener, through

RGB = np.asarray(scene(60, 40))
GEO = [
    (33550, 12, 3, (0.5, 0.5, 0.0), True),
    (33922, 12, 6, (0.0, 0.0, 0.0, 440720.0, 3751320.0, 0.0), True),
    (34735, 3, 8, (1, 1, 0, 1, 3072, 0, 1, 26711), True),
    (34737, 2, None, "NAD27 / UTM zone 11N|", True),
]


@pytest.mark.parametrize("seed", range(40))
def test_any_window_of_any_layout(seed):
    random = np.random.default_rng(seed)
    shape, dtype = (*random.integers(2, 120, 2), random.integers(1, 7)), random.choice(["u1", "u2"])
    values = random.integers(0, np.iinfo(dtype).max, shape).astype(dtype)
    options = random.choice([{}, {"tile": (16, 32)}, {"rowsperstrip": 7}])
    options |= random.choice(
        [{}, {"compression": "lzw", "predictor": True}, {"compression": "zstd"}]
    )
    options |= {"byteorder": random.choice(["<", ">"]), "bigtiff": seed % 2}
    if shape[2] > 1:
        options["planarconfig"] = random.choice(["contig", "separate"])
    picture = decode(as_tiff(values, **options))
    assert picture.alpha is None and np.array_equal(whole(picture.pixels), values)
    top, left = random.integers(0, shape[:2])
    window = np.s_[top : top + 33, left : left + 21]
    assert np.array_equal(picture.pixels[window], values[window])


def test_a_window_reads_only_its_own_tiles():
    class Counting(io.BytesIO):
        count = 0

        def read(self, size=-1):
            self.count += len(content := super().read(size))
            return content

    file = Counting(as_tiff(np.zeros((2000, 2000, 3), np.uint8), tile=(128, 128)))
    decode(file, Limits(pixels=200**2)).pixels[500:600, 500:600]
    assert file.count < len(file.getvalue()) / 40
    with pytest.raises(TooLarge, match="ZORSE_MAX_TIFF_PIXELS"):
        decode(file, Limits(pixels=200**2, tiff_pixels=10**6))


def test_a_geotiff_keeps_its_place_its_holes_and_its_resolution():
    values = RGB.copy()
    values[:9, :20], values[30:, 30:] = 0, 10
    tags = [*GEO, (42113, 2, None, "0", True)]
    content = as_tiff(values, extratags=tags, resolution=(300, 300), resolutionunit="inch")
    result = through(brightener(-20), content, scale="native")
    old, new = (tifffile.TiffFile(io.BytesIO(file)).pages[0] for file in (content, result))
    assert new.is_tiled and new.geotiff_tags == old.geotiff_tags
    assert (new.tags[42113].value, new.get_resolution("INCH")) == ("0", (300, 300))
    # The dark corner would have become 0 too.
    assert np.array_equal(from_tiff(result) == 0, values == 0)


def test_only_a_band_tagged_as_alpha_is_alpha():
    four = np.dstack([RGB, np.full((40, 60), 128, np.uint8)])
    infrared = as_tiff(four, photometric="rgb", extrasamples=["unspecified"])
    assert (decode(infrared).pixels.shape[2], decode(infrared).alpha) == (4, None)
    with pytest.raises(Invalid, match=r"4 bands, and the model reads 3.*tagged as alpha"):
        through(brightener(), infrared)
    four[..., :3] //= 2
    premultiplied = decode(as_tiff(four, photometric="rgb", extrasamples=["assocalpha"]))
    assert levels_apart(whole(premultiplied.pixels), RGB).max() <= 2
    assert (whole(premultiplied.alpha) == 128).all()


def test_pages_are_bands_only_if_the_file_says_so_and_overviews_are_passed_over():
    values = sensed(5)
    for flavour in ("imagej", "ome"):
        buffer = io.BytesIO()
        tifffile.imwrite(
            buffer, values.transpose(2, 0, 1), metadata={"axes": "CYX"}, **{flavour: True}
        )
        assert np.array_equal(whole(decode(buffer).pixels), values)
    with tifffile.TiffWriter(pyramid := io.BytesIO()) as writer:
        writer.write(RGB)
        writer.write(RGB[::2, ::2], subfiletype=1)
    assert np.array_equal(whole(decode(pyramid).pixels), RGB)
    tifffile.imwrite(stack := io.BytesIO(), values.transpose(2, 0, 1))
    with pytest.raises(Invalid, match="several pages"):
        decode(stack)


def test_each_band_goes_from_its_own_range_into_the_targets():
    source = Bands(bits=16, ranges=[(100, 1100), (0, 4000)])
    target = Bands(bits=16, ranges=[(0, 255), (10_000, 35_500)])
    values = np.full((40, 60, 2), (600, 1000), np.uint16)
    translator = brightener(0, source, target)
    assert (from_tiff(through(translator, as_tiff(values))) == (128, 16_375)).all()
    assert (from_tiff(through(translator, as_tiff(values), strength=0)) == values).all()
    with pytest.raises(Invalid, match="only format tiff"):
        through(translator, as_tiff(values), format="png")
