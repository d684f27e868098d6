"""Pretrained networks, from a folder or else from the Hugging Face hub and its cache."""

from dataclasses import dataclass
from pathlib import Path

import timm
import torch
from huggingface_hub import (
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from safetensors import SafetensorError
from safetensors.torch import load_file
from timm.layers.pos_embed import resample_abs_pos_embed
from timm.models import InceptionV3, VisionTransformer
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval
from torchvision.models import resnet18

from models.errors import Invalid, Unavailable
from models.networks.encoder import Encoder, imagenet_colours

DINOV2 = "timm/vit_small_patch14_dinov2.lvd142m"  # facebook/dinov2-small, in timm's layout
DINOV2_PATCH_PX = 14
INCEPTION = "timm/inception_v3.tv_in1k"
WEIGHTS = "model.safetensors"
HUB_TIMEOUT_S = 5


@dataclass(frozen=True)
class Backbones:
    folder: Path | None = None

    def locate(self, name: str) -> Path:
        if self.folder and (self.folder / name / WEIGHTS).is_file():
            return self.folder / name / WEIGHTS
        if isinstance(cached := try_to_load_from_cache(name, WEIGHTS), str):
            return Path(cached)
        try:
            # Asked first, because the download keeps retrying a hub that cannot be reached.
            get_hf_file_metadata(hf_hub_url(name, WEIGHTS), timeout=HUB_TIMEOUT_S)
            return Path(hf_hub_download(name, WEIGHTS))
        except Exception as error:  # The hub client passes on whatever its HTTP library raises.
            raise Unavailable(
                f"The pretrained network {name} could not be downloaded from huggingface.co. "
                f"Check its name and the connection, or save it as {name}/{WEIGHTS} in the "
                "folder that ZORSE_BACKBONE_DIR names."
            ) from error

    def encoder(self, name: str, stages: int) -> Encoder:
        with torch.device("meta"):
            source = resnet18().eval()
        self._load(source, name, "a ResNet-18")
        encoder = Encoder(stages)
        encoder.colours = imagenet_colours()
        # Both networks list their layers in the same order, and ours may stop early.
        convs = [module for module in source.modules() if isinstance(module, nn.Conv2d)]
        norms = [module for module in source.modules() if isinstance(module, nn.BatchNorm2d)]
        ours = [module for module in encoder.modules() if isinstance(module, nn.Conv2d)]
        for target, conv, norm in zip(ours, convs, norms, strict=False):
            target.load_state_dict(fuse_conv_bn_eval(conv, norm).state_dict())
        return encoder

    def dinov2(self, grid: int) -> VisionTransformer:
        """Fastest on pictures of `grid` patches a side, though it takes any."""
        network = _unfilled(DINOV2, dynamic_img_size=True)
        assert isinstance(network, VisionTransformer) and network.pos_embed is not None
        self._load(network, DINOV2, "DINOv2-small")
        # Without anti-aliasing, as in the authors' code.
        positions = resample_abs_pos_embed(network.pos_embed, [grid, grid], antialias=False)
        network.pos_embed = nn.Parameter(positions)
        network.patch_embed.set_input_size(grid * DINOV2_PATCH_PX)
        return network.eval().requires_grad_(False)

    def inception(self) -> nn.Module:
        """Gives the 2,048 pooled features."""
        network = _unfilled(INCEPTION)
        self._load(network, INCEPTION, "Inception v3")
        assert isinstance(network, InceptionV3)
        network.reset_classifier(0)
        return network.eval().requires_grad_(False)

    def _load(self, network: nn.Module, name: str, expected: str) -> None:
        try:
            network.load_state_dict(load_file(self.locate(name)), assign=True)
        except (SafetensorError, RuntimeError) as error:
            raise Invalid(
                f"The weights of {name} are damaged, or are not those of {expected}."
            ) from error


def _unfilled(name: str, **options: bool) -> nn.Module:
    with torch.device("meta"):  # Drawing random weights takes longer than loading the real ones.
        return timm.create_model(name.removeprefix("timm/"), **options)  # type: ignore[arg-type]
