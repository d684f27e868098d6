import numpy as np
import pytest
import torch

from models.errors import Invalid, Unavailable
from models.evaluation.distances import frechet_distance, kernel_distance, margin
from models.evaluation.features import Dinov2
from models.evaluation.pixels import median_colour, pair_scores
from models.evaluation.structure import boundary_score, structure_score
from models.networks.backbones import DINOV2, WEIGHTS, Backbones
from tests.samples import scene
from tests.servers import free_port


@pytest.mark.parametrize("count", [5, 60])
def test_frechet_distance_is_the_textbook_formula(count):
    first, second = torch.randn(count, 8).double(), 2 * torch.randn(count + 3, 8).double() + 1
    one, two = np.cov(first.T), np.cov(second.T)
    root = np.sqrt(np.linalg.eigvals(one @ two).astype(complex)).real.sum()
    expected = (first.mean(0) - second.mean(0)).square().sum() + np.trace(one + two) - 2 * root
    assert frechet_distance(first, second) == pytest.approx(float(expected), rel=1e-6)
    assert frechet_distance(first, first) == pytest.approx(0, abs=1e-9)


def test_kernel_distance_by_hand():
    first, second = torch.tensor([[0.0], [1]]), torch.tensor([[1.0], [2]])
    assert kernel_distance(first, second) == 1 + 27 - 2 * (1 + 1 + 8 + 27) / 4


def test_the_interval_holds_the_true_distance_about_95_times_in_100():
    def draw(count):
        return torch.randn(count, 16), torch.randn(count, 16) + 0.5

    truth = np.mean([kernel_distance(*draw(1000)) for _ in range(5)])
    samples = [draw(60) for _ in range(100)]
    held = [abs(kernel_distance(*s) - truth) < margin(kernel_distance, *s) for s in samples]
    assert 86 <= sum(held) <= 99


def test_pair_scores_sum_channels_and_count_strictly_below():
    truth = np.full((1, 4, 3), 100, np.uint8)
    result = truth + np.array([[[0, 0, 4], [5, 0, 0], [9, 9, 9], [0, -10, 0]]])
    assert pair_scores(result.astype(np.uint8), truth) == pytest.approx(
        {"rmse": ((16 + 25 + 243 + 100) / 4) ** 0.5, "within_5": 0.25, "within_10": 0.75}
    )


def test_the_median_colour_counts_pixels_and_not_pictures():
    pictures = [np.full((n, 1, 3), colour, np.uint8) for n, colour in ((1, 0), (1, 9), (3, 250))]
    assert median_colour(pictures).tolist() == [250, 250, 250]


def test_boundaries_score_high_only_where_the_edges_are():
    mask = np.zeros((40, 40), np.uint8)
    mask[:, 20:] = 1
    x = np.dstack([mask] * 3)
    assert boundary_score(x * 200, mask) == boundary_score(20 - x * 10, mask) == 1
    assert boundary_score(np.roll(x, 8, axis=1) * 200, mask) < 0.5
    assert boundary_score(0 * x, mask) == 0.5
    assert boundary_score(x, 0 * mask) is None


def test_structure_survives_a_new_look_but_not_a_new_layout():
    network, picture = Dinov2(Backbones(), torch.device("cpu")), np.array(scene(224, 224))
    original, darker, moved = (
        network(pixels).patches for pixels in (picture, picture // 2, np.roll(picture, 100, (0, 1)))
    )
    assert structure_score(original, original) == pytest.approx(1)
    assert structure_score(original, darker) > 0.85 > 0.7 > structure_score(original, moved)


def test_backbones_come_from_a_folder_first(tmp_path):
    own = tmp_path / "us/net" / WEIGHTS
    own.parent.mkdir(parents=True)
    own.symlink_to(Backbones().locate("timm/resnet18.a1_in1k"))
    assert len(Backbones(tmp_path).encoder("us/net", 2)(torch.zeros(1, 3, 32, 32))) == 2
    with pytest.raises(Invalid, match="not those of a ResNet-18"):
        Backbones(tmp_path).encoder(DINOV2, 2)


def test_a_hub_that_is_down_is_reported_without_retrying(monkeypatch):
    address = f"http://127.0.0.1:{free_port()}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", address)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("waited to try again"))
    with pytest.raises(
        Unavailable, match=r"us/net/model\.safetensors .* ZORSE_BACKBONE_DIR"
    ) as found:
        Backbones().locate("us/net")
    assert "refused" in str(found.value.__cause__)
