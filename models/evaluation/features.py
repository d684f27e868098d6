"""What Inception and DINOv2 see in a picture."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from models.imaging.levels import as_rgb
from models.imaging.picture import Pixels
from models.networks.backbones import DINOV2_PATCH_PX, Backbones
from models.networks.batches import to_batch
from models.networks.encoder import imagenet_colours

GRID = 16  # patches a side, at 224 px


def _square(pixels: Pixels, side: int, device: torch.device) -> Tensor:
    batch = to_batch(as_rgb(pixels)[None], device)
    # Near the network's own size, plain bilinear is the convention. Far above, it would alias.
    shrinking = min(pixels.shape[:2]) > 299
    return F.interpolate(batch, (side, side), mode="bilinear", antialias=shrinking)


class Inception:
    def __init__(self, backbones: Backbones, device: torch.device) -> None:
        self._network, self._device = backbones.inception().to(device), device
        torch.nn.utils.convert_conv2d_weight_memory_format(self._network, torch.channels_last)

    @torch.no_grad()
    def __call__(self, pixels: Pixels) -> Tensor:
        features: Tensor = self._network(_square(pixels, 299, self._device))[0]
        return features.cpu()


class View(NamedTuple):
    pooled: Tensor
    patches: Tensor  # GRID² x channels


class Dinov2:
    def __init__(
        self, backbones: Backbones, device: torch.device, dtype: torch.dtype = torch.float32
    ) -> None:
        self._network = backbones.dinov2(GRID).to(device, dtype)
        self._colours, self._device, self._dtype = imagenet_colours().to(device), device, dtype

    @torch.no_grad()
    def __call__(self, pixels: Pixels) -> View:
        batch = self._colours(_square(pixels, GRID * DINOV2_PATCH_PX, self._device))
        tokens = self._network.forward_features(batch.to(self._dtype))[0].float().cpu()
        return View(tokens[0].clone(), tokens[1:])
