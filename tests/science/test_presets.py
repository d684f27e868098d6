"""Presets are the published set-ups, and options that cannot work together are caught."""

import re

import pytest
import torch
from pydantic import ValidationError

from models.errors import Invalid
from models.methods.objective import build_terms
from models.methods.stages import Stages
from models.networks import build_network
from models.networks.discriminators import build_discriminator
from models.spec.architecture import DcganSpec, DigitSpec, DigitTaskSpec
from models.spec.command import training_command
from models.spec.methods import METHODS
from models.spec.preset import Facts
from models.spec.training import TrainRequest
from models.training.plan import architecture

DIGITS, PHOTOS = Facts(16, True, ("classes",), True), Facts(900, False, ("masks",), False)


def request(method, variant=None, recipe="paper", **options):
    fields = {"method": method, "variant": variant, "recipe": recipe, "options": options}
    return TrainRequest(dataset="d", name="m", **fields)


def terms(method, variant=None, forward=True):
    options = request(method, variant, discriminator_width=4, replay=0).resolved_options()
    found = build_terms(options, "A", build_network(DigitSpec(width=4)), forward)
    return " ".join(
        f"{name}{'/' * bool(t.transform)}{t.transform or ''}={w:g}" for name, w, t in found
    )


@pytest.mark.parametrize(
    ("method", "variant", "expected"),
    [
        ("cyclegan", None, "adversarial=1 cycle=10 identity=5"),
        ("cyclegan", "forward-only", "adversarial=1 cycle=10"),
        ("cyclegan", "backward-only", "adversarial=1"),
        ("cyclegan", "gan-alone", "adversarial=1"),
        ("cyclegan", "cycle-alone", "cycle=10"),
        ("cyclegan", "two-cycle", "adversarial=1 cycle=10 two_cycle=5 identity=5"),
        ("gcgan", "vf", "adversarial=1 adversarial/vf=1 geometry/vf=20 identity=5 identity/vf=5"),
        ("gcgan", "no-geometry", "adversarial=1 adversarial/rot=1 identity=5 identity/rot=5"),
        ("gcgan", "no-geometry-critic", "adversarial=1 geometry/rot=20 identity=5 identity/rot=5"),
        ("gcgan", "mix-comb", "adversarial=1 adversarial/rot=0.5 adversarial/vf=0.5 "
         "geometry/rot=10 geometry/vf=10 identity=5 identity/rot=2.5 identity/vf=2.5"),
        ("gcgan", "plus-cycle", "adversarial=1 adversarial/rot=1 cycle=10 cycle/rot=10 "
         "geometry/rot=20 identity=5 identity/rot=5"),
        ("gcgan", "digits", "adversarial=1 adversarial/rot=1 geometry/rot=2"),
        ("discogan", None, "adversarial=0.05 feature_matching=0.45 cycle=0.125"),
        ("dualgan", None, "adversarial=1 cycle=500"),
        ("dualgan", "first-release", "adversarial=1 cycle=200"),
        ("distancegan", "self-distance", "adversarial=1 self_distance=1"),
        ("cut", None, "adversarial=1 contrastive=0.5 contrastive_identity=0.5"),
        ("cut", "fastcut", "adversarial=1 contrastive=10"),
        ("pix2pix", None, "adversarial=1 paired=100"),
    ],
)  # fmt: skip
def test_the_published_terms(method, variant, expected):
    assert terms(method, variant) == expected


def test_backward_only_keeps_the_other_generators_cycle():
    assert terms("cyclegan", "backward-only", forward=False) == "adversarial=1 cycle=10"
    assert terms("cyclegan", "forward-only", forward=False) == "adversarial=1"


def weights(network):
    return sum(weight.numel() for weight in network.parameters() if weight.dim() > 1)


@pytest.fixture
def shapes_only():
    with torch.device("meta"):
        yield


def test_the_published_networks(shapes_only):
    def generator(method):
        return build_network(architecture(request(method).resolved_options(), "A"))

    # The published count, less its batch norms' 9,856 weights and its last bias.
    assert weights(generator("pix2pix")) == 54_413_955 - 9_856 - 3
    taps = generator("cut").taps(torch.zeros(1, 3, 256, 256))
    assert [tuple(tap.shape[1:3]) for tap in taps] == [
        (3, 262), (128, 256), (256, 128), (256, 64), (256, 64),
    ]  # fmt: skip
    dcgan = build_network(DcganSpec(latent=128, width=128, side=128))
    assert [layer.out_channels for layer in dcgan.body[::3]] == [2048, 1024, 512, 256, 128]
    lenet = build_network(DigitTaskSpec(family="lenet", in_channels=1, classes=list("0123456789")))
    assert weights(lenet) == 20 * 25 + 50 * 20 * 25 + 800 * 500 + 500 * 10
    for method, side, logits in (("cut", 256, 30), ("dualgan", 256, 1), ("discogan", 64, 1)):
        critic = build_discriminator(request(method, crop=side).resolved_options(), 3)
        assert critic(torch.zeros(2, 3, side, side)).shape == (2, 1, logits, logits)


@pytest.mark.parametrize(
    ("method", "options", "asked", "notice"),
    [
        ("gcgan", {"crop": [128, 256]}, {"transform": "rot"}, 'square crop, so transform is "vf"'),
        ("cyclegan", {"channels": [1, 3]}, {"identity": 5}, "equal channels.*so identity is 0"),
        ("cyclegan", {"distance": 1}, {"batch_size": 1}, "so batch_size is 2"),
        ("pix2pix", {"gan_loss": "wgan-gp"}, {"discriminator_norm": "batch"}, "per picture"),
    ],
)
def test_a_default_gives_way_with_a_message_and_a_request_is_refused(
    method, options, asked, notice
):
    (message,) = request(method, **options).notices()
    assert re.search(notice, message)
    with pytest.raises(ValidationError, match=message.partition(", so")[0]):
        request(method, **options, **asked)


@pytest.mark.parametrize(
    ("method", "variant", "options", "cause"),
    [
        ("gcgan", "rot", {"crop": [128, 256]}, "square crop"),
        ("gcgan", "spin", {}, "no variant 'spin'. It has rot, vf"),
        ("cyclegan", None, {"semantic": 1}, "Choose cycada"),
        ("cyclegan", "gan-alone", {"adversarial": 0}, "Nothing would be learned"),
        ("cyclegan", None, {"early_factors": {"cycel": 1}}, "not a term"),
        ("cogan", None, {"cycle": 1}, "Unknown field 'options.cycle'"),
    ],
)
def test_refusals(method, variant, options, cause):
    with pytest.raises(ValidationError, match=cause):
        request(method, variant, **options)


@pytest.mark.parametrize(
    ("method", "facts", "options", "cause"),
    [
        ("cycada", DIGITS._replace(labels=()), {}, "needs labels of two or more classes"),
        ("cycada", PHOTOS, {"task_network": "lenet"}, "Masks need backbone"),
        ("cycada", DIGITS, {"stages": {"task": 1}}, "must include source and pixel"),
        ("cogan", PHOTOS, {"labels": "masks"}, "classes or none"),
        ("deshufflegan", PHOTOS, {"crop": 48}, "power of two"),
    ],
)
def test_refusals_that_depend_on_the_data(method, facts, options, cause):
    with pytest.raises(Invalid, match=cause):
        request(method, **options).settled(facts)


@pytest.mark.parametrize(
    ("facts", "size", "network"),
    [(DIGITS, 32, "lenet"), (DIGITS._replace(grey=False), 32, "dtn"), (PHOTOS, 256, "backbone")],
)
def test_cycada_fits_itself_to_the_data(facts, size, network):
    settled = request("cycada", recipe="fast").settled(facts)
    assert (settled.size, settled.resolved_options().task_network) == (size, network)
    assert list(settled.outputs()) == ["m", "m-reverse", "m-task"]


def test_a_published_size_is_only_a_default():
    assert (request("discogan").size, request("gcgan", "digits").size) == (64, 32)
    larger = TrainRequest(dataset="d", name="m", method="discogan", recipe="paper", size=256)
    assert training_command(larger, []).endswith("--size 256")


def test_the_fast_recipe_takes_every_variant_but_the_digit_set_up():
    for method, entry in METHODS.items():
        for variant in entry.variants.keys() - {"digits"}:
            assert not request(method, variant, "fast").settled(DIGITS).notices()


def test_stages_share_what_preparation_left_and_none_is_passed_over():
    def names(moments):
        stages = Stages("abc", {"c": 1, "a": 1, "b": 2})
        return "".join(
            [stages.advance(n, spent), stages.name][1] for n, spent in enumerate(moments)
        )

    assert names(step / 8 for step in range(8)) == "aabbbbcc"
    assert names(0.6 + step / 20 for step in range(8)) == "aabbbbcc"
    assert names([1] * 4) == "abcc"
