import zipfile

import numpy as np
import pytest
import torch
from safetensors.torch import load

from models import pretrained
from models.networks import build_generator
from models.networks.backbones import Backbones
from models.networks.base import Generator
from models.networks.model_file import load_model
from models.spec.architecture import DigitSpec, ResNetSpec, UNetSpec
from models.spec.training import TrainRequest
from models.training.data import TrainingData
from models.training.outline import outline
from models.training.pictures import Pictures
from models.training.plan import survey
from models.training.regions import Patches, RegionFinder
from tests.samples import TINY_OPTIONS, levels_apart, opened, public_data, scene
from tests.science.runs import Recorder, discs, drawing, readers, served, start


def test_the_paper_recipe_learns_to_darken(tmp_path):
    fields = {"method": "gcgan", "recipe": "paper", "budget": {"steps": 200}}
    model = start(tmp_path, options=TINY_OPTIONS | {"learning_rate": 0.01}, **fields).train()["m"]
    pixels = np.array(scene(64, 64, seed=99))
    assert served(tmp_path, model, pixels).mean() < 0.65 * pixels.mean()


def test_the_fast_recipe_learns_a_texture(tmp_path):
    stripes = np.where(np.arange(70) // 3 % 2, 1.25, 0.5)[:, None]
    options = {"changes": "look", "structure": 0, "crop": 48}
    sources = {"A": discs(), "B": discs(stripes, seed=10)}
    run = start(tmp_path, sources=sources, size=50, options=options, budget={"steps": 300})
    pixels = np.array(scene(70, 50, seed=99))
    result = served(tmp_path, run.train()["m"], pixels).astype(float)
    down, across = (np.abs(np.diff(result, axis=axis)).mean() for axis in (0, 1))
    assert across > 2 * down > 0


def test_the_painter_starts_near_the_targets_colour(tmp_path):
    run = start(tmp_path, budget={"steps": 1}, options={"changes": "look"})
    result = served(tmp_path, run.train()["m"], discs()[0]())
    source, target = discs()[0]().mean(), discs(0.3, seed=10)[0]().mean()
    assert abs(result.mean() - target) < (source - target) / 3


def test_micro_batches_add_up_to_the_whole_batchs_gradient(tmp_path):
    def gradients(micro_batch):
        options = TINY_OPTIONS | {"batch_size": 3, "micro_batch": micro_batch}
        run = start(tmp_path, method="gcgan", recipe="paper", options=options, budget={"steps": 1})
        run.train()
        return torch.cat([weight.grad.flatten() for weight in run.method.parameters()])

    whole = gradients(None)
    assert (gradients(2) - whole).norm() < 1e-3 * whole.norm()


def test_pairs_teach_a_drawing_with_its_exact_colours(tmp_path):
    photos = [np.array(scene(64, 64, seed)) for seed in range(13)]
    sources = {"A": readers(photos[1:]), "B": readers(map(drawing, photos[1:]))}
    fields = {"method": "pix2pix", "size": 64, "options": {"changes": "redrawn"}}
    model = start(tmp_path, sources=sources, budget={"steps": 120}, **fields).train()["m"]
    assert (model.card.architecture.palette, model.card.scale) == (16, "resize")
    wrong = levels_apart(served(tmp_path, model, photos[0]), drawing(photos[0])).max(2) > 2
    assert wrong.mean() < 0.08


def test_init_starts_from_the_models_weights(tmp_path):
    path = pretrained.FOLDER / "horse2zebra.safetensors"
    fields = {"budget": {"steps": 1}, "options": {"changes": "look"}}
    run = start(tmp_path, init=load_model(path, Generator)[0], **fields)
    expected = load_model(path, Generator)[0].state_dict()
    torch.testing.assert_close(run.method.averages["A"].cpu().state_dict(), expected)


def test_init_changes_a_palette_only_for_drawings_in_other_colours(tmp_path):
    def palette(colour, folder):
        init, _ = load_model(pretrained.FOLDER / "aerial2map.safetensors", Generator)
        sources = {"A": discs(), "B": readers([np.full((50, 70, 3), colour)] * 3)}
        fields = {"method": "pix2pix", "budget": {"steps": 1}, "options": {"changes": "redrawn"}}
        folder.mkdir()
        return (
            start(folder, init=init, sources=sources, **fields).method.averages["A"].palette.cpu()
        )

    own = load_model(pretrained.FOLDER / "aerial2map.safetensors", Generator)[0].palette
    assert torch.equal(palette(((own[0] + 1) * 127.5).round().numpy(), tmp_path / "same"), own)
    assert palette([255, 0, 255], tmp_path / "other")[0].tolist() == [1, -1, 1]


@pytest.mark.parametrize(
    "spec",
    [
        ResNetSpec(stem=4, down=(8, 8), blocks=[8], up=(8, 4), separable=True, antialias_up=True),
        UNetSpec(widths=[4] * 6),
        DigitSpec(width=4),
    ],
    ids=lambda spec: spec.family,
)
def test_any_imported_generator_trains_on_and_resumes_without_its_file(tmp_path, spec):
    init, recorder = build_generator(spec), Recorder(stop_after=1)
    before = init.head.weight.clone()
    fields = {"budget": {"steps": 2}, "options": {"changes": "look"}}
    start(tmp_path, recorder, init, **fields).train()
    model = start(tmp_path, state=recorder.seen["checkpoint"][0][2], **fields).train()["m"]
    assert model.card.architecture == spec
    assert 0 < (load(model.content)["head.weight"] - before).abs().max() < 1e-3


def test_an_outline_is_pulled_in_to_the_silhouette():
    picture, score = torch.zeros(1, 3, 96, 96), torch.zeros(1, 1, 96, 96)
    picture[..., 40:56, 36:60], score[..., 33:63, 29:67] = -0.8, 0.9
    assert torch.equal(outline(score, picture) > 0.5, picture[:, :1] < 0)


@pytest.mark.parametrize(
    ("name", "kind", "drawing"),
    [("horse2zebra", "object", "neither"), ("maps", "redrawn", "B"), ("camvid", "look", "neither")],
)
def test_the_kind_of_task_is_read_from_the_data(tmp_path, name, kind, drawing):
    sources = {}
    with zipfile.ZipFile(public_data(f"{name}.zip")) as archive:
        for domain in "AB":
            names = [n for n in archive.namelist() if f"train{domain}/" in n and "." in n]
            chosen = names[:: len(names) // 16][:16]
            sources[domain] = readers(opened(archive.read(n)).convert("RGB") for n in chosen)
    request, patches = (
        TrainRequest(dataset="d", name="m"),
        Patches(Backbones(), torch.device("cpu")),
    )
    plan, parts = survey(request, Pictures(sources, request, tmp_path), patches, None)
    assert (plan.options.changes, plan.options.drawing) == (kind, drawing)
    if kind == "object":
        find = RegionFinder(patches, parts, {})
        regions = (
            np.mean([find("A", str(id(read)), read())[0] for read in sources["A"][::2]], axis=0)
            / 255
        )
        assert regions[96:160, 96:160].mean() > 0.3 > 3 * regions[:16].mean()


def test_pictures_whose_object_must_be_found_join_in_gradually_until_all_have(tmp_path):
    def finder(domain, name, pixels):
        found.add(name)
        return np.zeros((2, *pixels.shape[:2]), np.uint8)

    found, request = set(), TrainRequest(dataset="d", name="m", size=32, options={"held_out": 0})
    pictures = Pictures(dict.fromkeys("AB", discs(count=1) * 100), request, tmp_path)
    data = TrainingData(pictures, request.resolved_options(), 0, torch.device("cpu"), finder)
    counts = [data.draw("A", step) and len(found) for step in range(350)]
    assert 50 < counts[80] <= 74 and counts[-1] == 100
