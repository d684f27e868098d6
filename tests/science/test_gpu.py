"""The GPU path. What needs no CUDA device runs on the CPU, or on PyTorch's `meta` device."""

import copy

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

from models.inference import gpu
from models.inference.batching import Batcher
from models.inference.engine import inferring, optimise
from models.inference.norms import ServedNorm, moments, steered, swap_norms
from models.networks import build_generator
from models.networks.batches import to_batch
from models.networks.discriminators import patch_discriminator
from models.spec.architecture import PainterSpec, ResNetSpec, UNetSpec
from models.training.compiling import compile_networks
from tests.samples import TINY_OPTIONS, scene
from tests.science.runs import TINY, start

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]
SMALL = {"stem": 8, "down": (16, 16), "blocks": [16], "up": (16, 8)}
SPECS = {
    "resnet": ResNetSpec(**SMALL, affine=True),
    "cut": ResNetSpec(**SMALL, antialias_down=True, antialias_up=True, dropout=True),
    "unet": UNetSpec(widths=(8, 16, 16)),
    "painter": PainterSpec(in_channels=3, out_channels=1),
}
each_family = pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)


def pictures(count, seed=0):
    pixels = np.stack([scene(48, 32, seed + number) for number in range(count)])
    return to_batch(pixels, torch.device("cpu"))


def with_gpu_layers(network, device):
    network = copy.deepcopy(network).eval().requires_grad_(False)
    swap_norms(network, ServedNorm)
    return network.to(device)


def levels_apart(first, second):
    return 127.5 * (first.cpu() - second.cpu()).abs().max()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("family", ["resnet", "unet"])
def test_its_norms_agree_with_the_plain_ones_steered_or_not(family, device):
    plain, x = build_generator(SPECS[family]).eval(), pictures(2)
    served = with_gpu_layers(plain, device)
    with inferring():
        assert levels_apart(served(x.to(device)), plain(x)) < 0.05
        with steered(served, lambda _, seen: moments(seen)):
            assert levels_apart(served(x[:1].to(device)), plain(x[:1])) < 0.05


@each_family
def test_a_pass_can_be_recorded_since_it_never_touches_the_host(spec):
    class OnlyOnTheDevice(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            assert function.__name__ not in ("tensor", "new_tensor")
            result = function(*args, **kwargs or {})  # Reading a meta tensor's values raises.
            assert not any(isinstance(t, torch.Tensor) and t.is_cpu for t in (*args, result))
            return result

    network, x = optimise(build_generator(spec), torch.device("meta")), pictures(2).to("meta")
    with OnlyOnTheDevice():
        assert network(x).shape == (2, spec.out_channels, 32, 48)


@pytest.mark.parametrize("device", DEVICES)
def test_half_precision_is_kept_only_within_its_tolerance(device, monkeypatch):
    plain, x = build_generator(SPECS["resnet"]).eval(), pictures(2)
    fast = gpu.FastPass(with_gpu_layers(plain, device), torch.device(device))
    monkeypatch.setattr(gpu, "HALF_TOLERANCE", 0.001)
    exact = gpu.FastPass(with_gpu_layers(plain, device), torch.device(device))
    assert fast.half and not exact.half
    with inferring():
        assert levels_apart(exact(x.to(device)), plain(x)) < 0.01
        assert 0.01 < levels_apart(fast(x.to(device)), plain(x)) < 1


@pytest.mark.parametrize("device", DEVICES)
def test_a_pass_that_overflows_half_precision_is_done_again(device):
    plain, x = build_generator(SPECS["unet"]).eval(), 1e7 * pictures(1)
    fast = gpu.FastPass(with_gpu_layers(plain, device), torch.device(device))
    with inferring():
        assert fast.half and levels_apart(fast(x.to(device)), plain(x)) < 1


@needs_cuda
@each_family
def test_graphs_follow_their_inputs_through_changing_shapes(spec):
    plain = build_generator(spec).eval()
    batcher = Batcher(copy.deepcopy(plain), torch.device("cuda"), fast_gpu=True)
    counts = [count for count in [*range(1, gpu.GRAPHS + 2), 1] for _ in range(3)]
    for seed, count in enumerate(counts):
        x = pictures(count, seed)
        right = (plain(x).detach().permute(0, 2, 3, 1).numpy() + 1) * 127.5
        assert np.abs(batcher.run(x.cuda()) - right).max() < 1


def test_training_networks_compile_whole_and_their_copies_stay_plain():
    graphs = []

    def backend(graph, _):
        graphs.append(graph)
        return graph

    networks = torch.nn.Sequential(build_generator(SPECS["cut"]), patch_discriminator(3, 8, 1))
    compile_networks(networks.to("meta"), critics=True, backend=backend)
    copy.deepcopy(networks)(x := pictures(1).to("meta"))
    assert not graphs
    networks(x)
    assert len(graphs) == 2


@needs_cuda
@pytest.mark.timeout(1200)
@pytest.mark.parametrize(
    ("method", "options"), [("cyclegan", {}), ("gcgan", {"batch_size": 2, "micro_batch": 1})]
)
def test_compiled_steps_have_the_plain_losses(method, options, tmp_path):
    fields = TINY | {
        "method": method,
        "options": TINY_OPTIONS | options | {"dropout": False, "replay": 0},
    }
    plain, fast = (start(tmp_path, fast_gpu=on, **fields).method for on in (False, True))
    for number in range(4):  # Graphs are warmed, recorded and then replayed.
        assert fast.step(number, 0) == pytest.approx(plain.step(number, 0), rel=0.05)


@needs_cuda
def test_the_fast_recipe_trains_in_bfloat16(tmp_path):
    run = start(tmp_path, fast_gpu=True, budget={"steps": 20})
    assert run.train() and run.metrics()["skipped_steps"] == 0
    assert (run.method.dtype == torch.bfloat16) == torch.cuda.is_bf16_supported(False)
