"""The published generators with their original key layouts, sharing no code with the product.

They are the reference that imports must reproduce, and the benchmark's eager PyTorch.
"""

import io
from collections import OrderedDict

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

NORMS = {
    "instance": nn.InstanceNorm2d,
    "affine": lambda n: nn.InstanceNorm2d(n, affine=True),
    "stale": lambda n: nn.InstanceNorm2d(n, track_running_stats=True),
    "batch": nn.BatchNorm2d,
}


class Wrapper(nn.Module):
    def __init__(self, name, layers, combine=lambda x, y: y):
        super().__init__()
        self.add_module(name, nn.Sequential(*layers))
        self.combine = combine

    def forward(self, x):
        return self.combine(x, next(self.children())(x))


class Blur(nn.Module):
    def __init__(self, channels, up):
        super().__init__()
        row = torch.tensor([1.0, 3, 3, 1] if up else [1.0, 2, 1])
        self.register_buffer("filt", (row[:, None] * row / 16).repeat(channels, 1, 1, 1))
        self.up = up

    def forward(self, x):
        groups = x.shape[1]
        if not self.up:
            return F.conv2d(F.pad(x, [1] * 4, "reflect"), self.filt, stride=2, groups=groups)
        x = F.pad(x, [1] * 4, "replicate")
        return F.conv_transpose2d(x, self.filt, None, 2, 2, groups=groups)[..., 1:-1, 1:-1]


def resnet(
    width=16, blocks=3, norm="instance", dropout=False, channels=(3, 3),
    blur_down=False, blur_up=False, mobile=False,
):  # fmt: skip
    make_norm, bias, wide = NORMS[norm], norm != "batch", 4 * width

    def block_conv(a, b):
        if not mobile:
            return nn.Conv2d(a, b, 3, bias=bias)
        depthwise = nn.Conv2d(a, a, 3, groups=a, bias=bias)
        return Wrapper("conv", [depthwise, make_norm(a), nn.Conv2d(a, b, 1, bias=bias)])

    layers = [nn.ReflectionPad2d(3), nn.Conv2d(channels[0], width, 7, bias=bias)]
    layers += [make_norm(width), nn.ReLU(True)]
    for n in (width, 2 * width):
        layers += [nn.Conv2d(n, 2 * n, 3, 1 if blur_down else 2, 1, bias=bias)]
        layers += [make_norm(2 * n), nn.ReLU(True)] + [Blur(2 * n, up=False)] * blur_down
    for index in range(blocks):
        inner = wide - 8 * (index % 3) if mobile else wide
        block = [nn.ReflectionPad2d(1), block_conv(wide, inner), make_norm(inner), nn.ReLU(True)]
        block += [nn.Dropout(0.5)] * (dropout or mobile)
        block += [nn.ReflectionPad2d(1), block_conv(inner, wide), make_norm(wide)]
        layers.append(Wrapper("conv_block", block, torch.add))
    for n in (2 * width, width):
        if blur_up:
            layers += [Blur(2 * n, up=True), nn.Conv2d(2 * n, n, 3, 1, 1, bias=bias)]
        else:
            layers += [nn.ConvTranspose2d(2 * n, n, 3, 2, 1, 1, bias=bias)]
        layers += [make_norm(n), nn.ReLU(True)]
    layers += [nn.ReflectionPad2d(3), nn.Conv2d(width, channels[1], 7), nn.Tanh()]
    return Wrapper("model", layers)


def unet(width=4, depth=6, norm="batch", dropout=False, channels=(3, 3)):
    make_norm, bias = NORMS[norm], norm != "batch"
    widths = [width * min(2**level, 8) for level in range(depth)]
    below = None
    for level in reversed(range(1, depth)):
        outer, inner = widths[level - 1], widths[level]
        layers = [nn.LeakyReLU(0.2, True), nn.Conv2d(outer, inner, 4, 2, 1, bias=bias)]
        layers += [make_norm(inner), below] if below else []
        up = nn.ConvTranspose2d(inner * (2 if below else 1), outer, 4, 2, 1, bias=bias)
        layers += [nn.ReLU(True), up, make_norm(outer)]
        layers += [nn.Dropout(0.5)] * (dropout and 4 <= level < depth - 1)
        below = Wrapper("model", layers, lambda x, y: torch.cat([x, y], 1))
    first = nn.Conv2d(channels[0], width, 4, 2, 1, bias=bias)
    last = nn.ConvTranspose2d(2 * width, channels[1], 4, 2, 1)
    outermost = Wrapper("model", [first, below, nn.ReLU(True), last, nn.Tanh()])
    return nn.Sequential(OrderedDict(model=outermost))


def digits(channels=(3, 1)):
    def unit(conv):
        return nn.Sequential(conv, nn.BatchNorm2d(conv.out_channels), nn.LeakyReLU(0.05))

    network = nn.Sequential()
    network.conv1 = unit(nn.Conv2d(channels[0], 64, 4, 2, 1, bias=False))
    network.conv2 = unit(nn.Conv2d(64, 128, 4, 2, 1, bias=False))
    network.conv3 = unit(nn.Conv2d(128, 128, 3, 1, 1, bias=False))
    network.conv4 = unit(nn.Conv2d(128, 128, 3, 1, 1, bias=False))
    network.deconv1 = unit(nn.ConvTranspose2d(128, 64, 4, 2, 1, bias=False))
    last = nn.ConvTranspose2d(64, channels[1], 4, 2, 1, bias=False)
    network.deconv2 = nn.Sequential(last, nn.Tanh())
    return network.eval()


def patchgan(width=8):
    layers = [nn.Conv2d(3, width, 4, 2, 1), nn.LeakyReLU(0.2)]
    for n, stride in ((width, 2), (2 * width, 2), (4 * width, 1)):
        layers += [nn.Conv2d(n, 2 * n, 4, stride, 1), nn.InstanceNorm2d(2 * n), nn.LeakyReLU(0.2)]
    return Wrapper("model", [*layers, nn.Conv2d(8 * width, 1, 4, 1, 1)])


@torch.no_grad()
def as_if_trained(network):
    """Move every norm off its initial values, where mistakes would not show. Dropout goes off."""
    for name, tensor in network.state_dict().items():
        if tensor.dim() == 1:
            positive = name.endswith(("weight", "var"))
            tensor.copy_(torch.rand_like(tensor) + (0.5 if positive else -0.5))
    for module in network.modules():
        if isinstance(module, nn.Dropout):
            module.eval()
    return network


@torch.no_grad()
def run(network, image):
    """As the authors' test script does: training mode, and a truncated result."""
    channels = next(network.parameters()).shape[1]
    pixels = np.atleast_3d(np.array(image.convert("RGB" if channels == 3 else "L")))
    x = (torch.from_numpy(pixels).permute(2, 0, 1)[None].contiguous() / 255 - 0.5) / 0.5
    y = network(x)[0].expand(3, -1, -1).permute(1, 2, 0)
    return ((y + 1) / 2 * 255).numpy().astype(np.uint8)


def pth(content, **options):
    buffer = io.BytesIO()
    torch.save(content, buffer, **options)
    return buffer.getvalue()


class DigitClassifier(nn.Module):
    """LeNet or DTN, with the names that CyCADA's checkpoints have."""

    def __init__(self, kind):
        super().__init__()
        if kind == "LeNet":
            self.conv_params = nn.Sequential(
                nn.Conv2d(1, 20, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Conv2d(20, 50, 5),
                nn.Dropout2d(), nn.MaxPool2d(2), nn.ReLU(),
            )  # fmt: skip
            self.fc_params, features = nn.Linear(800, 500), 500
        else:
            self.conv_params = nn.Sequential()
            for a, b in ((3, 64), (64, 128), (128, 256)):
                layers = nn.Conv2d(a, b, 5, 2, 2), nn.BatchNorm2d(b), nn.Dropout2d(), nn.ReLU()
                self.conv_params.extend(layers)
            self.fc_params, features = nn.Sequential(nn.Linear(4096, 512), nn.BatchNorm1d(512)), 512
        self.classifier = nn.Sequential(nn.ReLU(), nn.Dropout(), nn.Linear(features, 10))

    @torch.no_grad()
    def odds(self, image):
        side, mode = (28, "L") if self.conv_params[0].in_channels == 1 else (32, "RGB")
        pixels = np.atleast_3d(np.array(image.resize((side, side), 2).convert(mode)))
        x = torch.from_numpy(pixels).permute(2, 0, 1)[None] / 127.5 - 1
        features = self.eval().conv_params(x).flatten(1)
        return self.classifier(self.fc_params(features))[0].softmax(0).tolist()
