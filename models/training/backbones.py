"""Pretrained networks, fetched from the Hugging Face hub once and then read from its cache."""

import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.torch import load_file
from timm.models import VisionTransformer
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval
from torchvision.models import resnet18

from models.errors import Unavailable
from models.networks.encoder import Encoder, Standardise

ENCODER = "timm/resnet18.a1_in1k"
REGION_FINDER = "timm/vit_small_patch14_dinov2.lvd142m"
ENCODER_CREDIT = f"Encoder: {ENCODER} (Wightman, Touvron, Jégou), Apache-2.0."


def _weights(repository: str) -> dict[str, Tensor]:
    cached = try_to_load_from_cache(repository, "model.safetensors")
    if isinstance(cached, str):
        return load_file(cached)
    try:
        return load_file(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # The hub client passes on whatever its HTTP library raises.
        raise Unavailable(
            f"The pretrained network {repository} could not be downloaded from huggingface.co. "
            "Connect once, or point HF_HOME at a cache that holds it, or use recipe 'paper'."
        ) from error


def imagenet_colours() -> Standardise:
    """Maps [-1, 1] to the colour statistics that both backbones were trained with."""
    colours = Standardise(3)
    colours.mean[:, 0, 0] = torch.tensor([0.485, 0.456, 0.406]) * 2 - 1
    colours.std[:, 0, 0] = torch.tensor([0.229, 0.224, 0.225]) * 2
    return colours


def pretrained_encoder() -> Encoder:
    source = resnet18().eval()
    source.load_state_dict(_weights(ENCODER))
    encoder = Encoder()
    encoder.colours = imagenet_colours()
    # Both networks list their layers in the same order; ours stops after the third stage.
    convs = [module for module in source.modules() if isinstance(module, nn.Conv2d)]
    norms = [module for module in source.modules() if isinstance(module, nn.BatchNorm2d)]
    ours = [module for module in encoder.modules() if isinstance(module, nn.Conv2d)]
    for target, conv, norm in zip(ours, convs, norms, strict=False):
        # Rounded now, so that model files can hold it in half precision without loss.
        target.load_state_dict(fuse_conv_bn_eval(conv, norm).half().state_dict())
    return encoder


@torch.no_grad()
def calibrate(encoder: Encoder, pictures: Tensor) -> None:
    """Give each output channel mean 0 and a spread near 1 on these pictures."""
    batches = [encoder(batch) for batch in pictures.split(16)]
    for standardise, levels in zip(encoder.outputs, zip(*batches, strict=True), strict=True):
        assert isinstance(standardise, Standardise)
        std, mean = torch.std_mean(torch.cat(levels), dim=(0, 2, 3))
        standardise.mean[:, 0, 0] = mean
        # The floor keeps a channel that is silent on this sample from being amplified.
        standardise.std[:, 0, 0] = std.clamp(min=0.2 * std.mean().item() + 1e-3)


def pretrained_region_finder() -> VisionTransformer:
    network = timm.create_model(REGION_FINDER.removeprefix("timm/"), dynamic_img_size=True)
    assert isinstance(network, VisionTransformer)
    network.load_state_dict(_weights(REGION_FINDER))
    return network.eval().requires_grad_(False)
