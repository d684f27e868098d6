"""Training on any number of bands, at 16 bits."""

import numpy as np
import pytest

from models.imaging.levels import levels_of
from models.imaging.picture import Picture
from models.inference.importing import import_model
from models.inference.translator import Translator
from models.networks.model_file import dump_model
from models.spec.bands import Bands
from models.spec.requests import ImportRequest
from tests.samples import as_tiff, from_tiff, levels_apart, sensed
from tests.science.runs import start
from tests.science.test_methods import job
from tests.science.translators import through


def domain(pictures):
    ranges = zip(
        np.min(pictures, (0, 1, 2)).tolist(), np.max(pictures, (0, 1, 2)).tolist(), strict=True
    )
    bands = Bands(bits=16, ranges=list(ranges))
    return bands, [lambda p=picture: levels_of(Picture(p), bands) for picture in pictures]


def trained(folder, first, second, **fields):
    """As another installation would have it: exported, and imported again."""
    (a, sources), (b, targets) = domain(first), domain(second)
    run = start(folder, sources={"A": sources, "B": targets}, bands={"A": a, "B": b}, **fields)
    model = run.train()["m"]
    (folder / "exported").write_bytes(model.content)
    (folder / "stored").write_bytes(dump_model(*import_model(folder / "exported", ImportRequest())))
    translator = Translator.load(folder / "stored")
    assert translator.card.model_copy(update={"id": model.card.id}) == model.card
    assert (model.card.source_bands, model.card.target_bands) == (a, b)
    return translator


@pytest.mark.parametrize(
    ("method", "recipe", "options", "counts"),
    [
        ("auto", "fast", {}, (1, 1)),
        ("auto", "fast", {"changes": "object"}, (5, 2)),
        ("auto", "fast", {"changes": "redrawn", "drawing": "auto"}, (3, 4)),
        ("cyclegan", "fast", {"changes": "redrawn", "drawing": "B"}, (4, 1)),
        ("cut", "fast", {}, (4, 4)),
        ("cyclegan", "paper", {}, (2, 5)),
        ("cycada", "fast", {"labels": "masks"}, (4, 4)),
        ("tbigan", "fast", {}, (2, 2)),
    ],
)
def test_any_method_takes_any_bands(tmp_path, method, recipe, options, counts):
    first, second = ([sensed(count, seed) for seed in range(3)] for count in counts)
    translator = trained(tmp_path, first, second, **job(method, recipe, None, options))
    result = np.atleast_3d(from_tiff(through(translator, as_tiff(first[0]))))
    assert (result.shape, result.dtype) == ((40, 48, counts[1]), np.uint16)


def test_a_model_learns_the_targets_values_and_they_are_not_black(tmp_path):
    first = [sensed(4, seed) for seed in range(9)]
    second = [30_000 + 8 * picture[..., [3, 1]] for picture in first]
    fields = job("pix2pix", "fast", None, {"warmup_steps": 0, "average": 0, "paired_features": 0})
    translator = trained(tmp_path, first[1:], second[1:], **fields | {"budget": {"steps": 80}})
    result = from_tiff(through(translator, as_tiff(first[0]), scale="native"))
    constant = levels_apart(np.mean(second, (0, 1, 2)), second[0]).mean()
    assert levels_apart(result, second[0]).mean() < constant / 2
