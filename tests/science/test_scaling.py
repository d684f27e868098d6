"""Pictures of any size: the three scales, and tiles."""

import sys

import numpy as np
import psutil
import pytest
import torch
from numba.core import event
from numba.core.dispatcher import Dispatcher

from models import pretrained
from models.imaging.picture import Picture
from models.imaging.raster import whole
from models.imaging.resize import resize, row_weights, shrunk
from models.inference import resnet_cut, tiling
from models.inference.importing import import_model
from models.inference.machine import Machine
from models.inference.spans import spans
from models.inference.translator import Translator
from models.spec.requests import ImportRequest, Serving, TranslateRequest
from models.training.scale import keeps_detail
from tests import originals
from tests.samples import levels_apart, public_data, scene
from tests.science.translators import brightener, imported

NATIVE = Serving(scale="native")


def brightened(pixels, scale, strength=1):
    return brightener().translate_pixels(pixels, Serving(scale=scale, strength=strength))


def noise(*shape):
    return np.random.default_rng(0).integers(50, 200, (*shape, 3), dtype=np.uint8)


def test_fit_and_native_keep_detail_and_resize_redraws():
    pixels = noise(1001, 750)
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


@pytest.mark.parametrize(("old", "new"), [(1, 9), (32, 1001), (700, 33), (40, 40)])
def test_resizing_in_strips_equals_resizing_at_once(old, new):
    pixels = noise(old, 900)
    assert np.array_equal(shrunk(pixels, (new, 50)), resize(pixels, (new, 50)))
    plane, rows = pixels[..., 0].astype(np.float32), slice(new // 3, new)
    behind, weights = row_weights(old, new, rows)
    assert levels_apart(weights @ plane[behind], resize(plane, (new, 900))[rows]).max() < 1e-3


def uneven(width=610, height=450):
    """Its corners have nothing in common, so a tile's own statistics would show."""
    pixels = np.array(scene(width, height))
    pixels[: height // 2, : width // 3] = 245
    pixels[height // 2 :, width // 2 :] = noise(height - height // 2, width - width // 2) // 3
    return pixels


def decibels(first, second):
    return 10 * np.log10(255**2 / (np.square(levels_apart(first, second)).mean() + 1e-9))


@pytest.mark.parametrize("family", ["unet", "digits"])
def test_small_tiles_give_what_one_pass_gives(family):
    network = originals.as_if_trained(getattr(originals, family)())
    one, tiled = (imported(network, px).translate_pixels(uneven(), NATIVE) for px in (None, 128))
    assert one.std() > 5 and decibels(one, tiled) > 50


RESNETS = {
    "plain": lambda: originals.resnet(blocks=9),
    "cut": lambda: originals.resnet(blur_down=True, blur_up=True),
    "mobile": lambda: originals.resnet(mobile=True),
}


@pytest.mark.parametrize("most_values", [0, resnet_cut.MOST_VALUES])
@pytest.mark.parametrize("family", RESNETS)
def test_a_resnets_tiles_hand_each_other_their_margins(family, most_values, monkeypatch):
    """These networks are narrow, so only a lower limit makes them run layers again."""
    monkeypatch.setattr(resnet_cut, "MOST_VALUES", most_values)
    network = originals.as_if_trained(RESNETS[family]())
    at_once = imported(network)
    for size, tile_px in (((301, 227), 96), ((9, 130), 16), ((97, 66), 16)):
        one = at_once.translate_pixels(pixels := uneven(*size), NATIVE)
        tiled = imported(network, tile_px).translate_pixels(pixels, NATIVE)
        assert one.std() > 5 and levels_apart(one, tiled).max() <= 1
        assert decibels(one, tiled) > 65


def test_a_resnets_tiles_go_through_each_block_once_and_leave_no_file_open():
    translator, calls = imported(originals.resnet(), 64), []
    translator.batcher.network.body[3].last.conv.register_forward_hook(lambda *_: calls.append(1))
    before = psutil.Process().num_fds()
    translator.translate_pixels(noise(160, 224), NATIVE)
    assert len(calls) == 2 * 3 and psutil.Process().num_fds() <= before


@pytest.mark.parametrize(
    ("depth", "size"), [(8, (1800, 520)), (8, (40, 1024)), (7, (700, 900)), (5, (300, 200))]
)
def test_a_unets_coarse_levels_see_beyond_its_tiles(depth, size):
    network, pixels = originals.as_if_trained(originals.unet(depth=depth)), uneven(*size)
    one, tiled = (imported(network, px).translate_pixels(pixels, NATIVE) for px in (None, 128))
    assert one.std() > 5 and levels_apart(one, tiled).max() <= 1


@pytest.mark.parametrize("name", ["map2aerial", "gan_compression_horse2zebra.pth"])
def test_trained_models_tile_without_seams(name):
    path = public_data(name) if "." in name else pretrained.FOLDER / f"{name}.safetensors"
    translators = (
        Translator(*import_model(path, ImportRequest()), Machine(px)) for px in (None, 256)
    )
    assert decibels(*(t.translate_pixels(uneven(801, 603), NATIVE) for t in translators)) > 50


def test_a_huge_picture_is_measured_on_typical_tiles_however_rare(monkeypatch):
    pixels = np.full((900, 1200, 3), 240, np.uint8)
    pixels[400:480, 700:780] = noise(80, 80)
    network = originals.as_if_trained(originals.resnet())
    one = imported(network).translate_pixels(pixels, NATIVE)
    monkeypatch.setattr(tiling, "MEASURED_PIXELS", 900 * 1200 // 6)
    assert decibels(one, imported(network, 128).translate_pixels(pixels, NATIVE)) > 40


def test_a_unet_measured_on_typical_tiles_still_reads_the_others(monkeypatch):
    network, pixels = originals.as_if_trained(originals.unet()), noise(1024, 1024)
    one = imported(network).translate_pixels(pixels, NATIVE)
    monkeypatch.setattr(tiling, "MEASURED_PIXELS", 1024**2 // 4)
    assert decibels(one, imported(network, 128).translate_pixels(pixels, NATIVE)) > 40


@pytest.mark.parametrize("family", ["resnet", "unet"])
def test_a_new_size_compiles_nothing(family):
    def loaded():
        modules = [module for name, module in sys.modules.items() if "models.kernels" in name]
        kernels = (value for module in modules for value in vars(module).values())
        return {(k, s) for k in kernels if isinstance(k, Dispatcher) for s in k.signatures}

    translator = imported(getattr(originals, family)(width=16), tile_px=128)
    translator.translate_pixels(noise(32, 32), NATIVE)
    before = loaded()
    with event.install_recorder("numba:compile") as compiles:
        for shape in [(1, 1), (17, 200), (300, 140)]:
            translator.translate_pixels(noise(*shape), NATIVE)
    assert not compiles.buffer
    assert {kernel.__name__ for kernel, _ in loaded() - before} <= {"moments_within", "normalise_"}


@pytest.mark.parametrize("seed", range(20))
def test_tiles_cover_a_side_once_and_start_on_the_networks_grid(seed):
    length, tile_px = np.random.default_rng(seed).integers((1, 16), (3000, 600))
    tiles = spans(length, tile_px, margin=32, period=8)
    covered = torch.cat([torch.arange(length)[span.read][span.inside] for span in tiles])
    assert torch.equal(covered, torch.arange(length))
    assert not any(span.read.start % 8 for span in tiles)


def test_pictures_that_wait_together_share_a_pass_and_keep_their_results():
    translator, request = imported(originals.resnet()), TranslateRequest(size=32)
    pictures = [Picture(np.array(scene(*size))) for size in ((64, 48), (48, 64), (128, 96))]
    alone = [whole(translator.translate(picture, request).pixels) for picture in pictures]
    batches = []
    translator.batcher.network.register_forward_pre_hook(lambda _, x: batches.append(len(x[0])))
    translator.translate(pictures[0], request)  # as for a request that fails before its pass
    together = [translator.translate(picture, request) for picture in pictures]
    for result, right in zip(together, alone, strict=True):
        assert np.abs(whole(result.pixels).astype(int) - right).max() <= 1
    assert batches == [2, 1]
