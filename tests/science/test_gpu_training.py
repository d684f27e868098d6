"""Training on a GPU. Without one, Triton's interpreter runs the kernels."""

import copy

import pytest
import torch
from torch.nn import functional as F

from models.networks import build_generator
from models.networks.discriminators import patch_discriminator
from tests.samples import TINY_OPTIONS
from tests.science.gpus import BEST, SPECS, needs_cuda, pictures
from tests.science.runs import TINY, Recorder, start

gpu, mirror, norm = map(
    pytest.importorskip,
    ("models.training.gpu", "models.kernels.cuda.mirror", "models.kernels.cuda.norm"),
)


@pytest.fixture(autouse=True)
def without_tf32():
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def assert_near(found, right, share=1e-3):
    assert (found - right).norm() <= share * right.norm() + 1e-4


def assert_same_function(ours, theirs, x):
    x = x.to(BEST).requires_grad_()
    found, right = ours(x), theirs(x.double())
    pull = torch.randn_like(right)
    assert_near(found, right)
    assert_near(*(torch.autograd.grad((y * pull).sum(), x)[0] for y in (found, right)))


@pytest.mark.parametrize("relu", [False, True])
@pytest.mark.parametrize("shape", [(2, 5, 19, 23), (1, 40, 3, 2)])
def test_a_norm_of_a_faint_picture(shape, relu):
    assert_same_function(
        lambda x: norm.NormFunction.apply(x, 1e-5, relu),
        lambda x: F.instance_norm(x).clamp(min=0 if relu else -torch.inf),
        3 + torch.randn(shape) / 100,
    )


def test_a_norm_hides_no_overflow():
    x = torch.randn(1, 1, 4, 4, device=BEST)
    x[0, 0, 1, 1] = torch.inf
    assert norm.NormFunction.apply(x, 1e-5, True).isnan().all()


@pytest.mark.parametrize(("shape", "pad"), [((2, 3, 4, 9), 3), ((1, 70, 2, 20), 1)])
def test_mirroring(shape, pad):
    assert_same_function(
        lambda x: mirror.MirrorFunction.apply(x, pad, shape[1] + 2, x.dtype),
        lambda x: F.pad(F.pad(x, [pad] * 4, "reflect"), (0, 0, 0, 0, 0, 2)),
        torch.randn(shape),
    )


def network_of(family):
    if family == "critic":
        return patch_discriminator(3, 8, 1).to(BEST)
    return build_generator(SPECS[family]).to(BEST).eval()


def assert_same_gradients(fast, plain):
    for ours, theirs in zip(fast.parameters(), plain.parameters(), strict=True):
        assert_near(0 if ours.grad is None else ours.grad, theirs.grad, 0.01)


@pytest.mark.parametrize("family", ["resnet", "mobile", "unet", "critic"])
def test_a_network_keeps_its_gradients(family):
    plain, x = network_of(family), pictures(1, side=16).to(BEST)
    gpu.swap_in_kernels(fast := copy.deepcopy(plain))
    for network in (plain, fast):
        network(x).square().mean().backward()
    assert_same_gradients(fast, plain)


@needs_cuda
@pytest.mark.parametrize("family", ["resnet", "cut", "unet"])
def test_replayed_passes_may_overlap_add_up_and_follow_the_weights(family):
    plain = network_of(family)
    gpu.speed_up(fast := copy.deepcopy(plain), critics=True)
    for step in range(3):
        for network in (plain, fast):
            network.zero_grad()
            for part in range(2):
                a, b = pictures(2, 4 * step + 2 * part).cuda().split(1)
                (network(network(a)).square().mean() + network(b).mean()).backward()
        assert_same_gradients(fast, plain)
        for ours, theirs in zip(fast.parameters(), plain.parameters(), strict=True):
            ours.detach().copy_(theirs.detach().add_(torch.randn_like(theirs) / 50))
    assert sum(map(len, fast.forward._recordings.values())) == 3


@needs_cuda
def test_replayed_dropout_changes_and_copies_have_their_own_weights():
    gpu.speed_up(fast := network_of("cut").train(), critics=True)
    x, other = pictures(1).cuda(), copy.deepcopy(fast)
    for weight in other.parameters():
        weight.detach().zero_()
    assert not torch.equal(fast(x).detach(), fast(x).detach())
    assert not other(x).any()


@needs_cuda
@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("cyclegan", {}),
        ("cyclegan", {"gan_loss": "wgan-gp", "order": "critics-first"}),
        ("cyclegan", {"discriminator_norm": "spectral", "contrastive": 1, "feature_matching": 1}),
        ("gcgan", {"batch_size": 2, "micro_batch": 1}),
    ],
)
def test_fast_steps_have_the_plain_losses(method, options, tmp_path):
    options = TINY_OPTIONS | options | {"dropout": False}
    fields = TINY | {"method": method, "options": options, "budget": {"steps": 4}}
    plain, fast = (start(tmp_path, fast_gpu=on, **fields) for on in (False, True))
    for _ in range(4):
        assert fast._train_step() == pytest.approx(plain._train_step(), rel=0.02, abs=1e-3)


@needs_cuda
def test_a_fast_job_resumes_on_the_plain_path(tmp_path):
    fields = TINY | {"budget": {"steps": 6}}
    first = start(tmp_path, Recorder(stop_after=3), fast_gpu=True, **fields)
    assert first.train() is None
    second = start(tmp_path, state=first.state(), **fields)
    assert second.step == 3 and second.train() and second.metrics()["skipped_steps"] == 0


@needs_cuda
def test_the_fast_recipe_trains_in_bfloat16(tmp_path):
    run = start(tmp_path, fast_gpu=True, budget={"steps": 20})
    assert run.train() and run.metrics()["skipped_steps"] == 0
    assert (run.method.dtype == torch.bfloat16) == torch.cuda.is_bf16_supported(False)
