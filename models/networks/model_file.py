"""A model on disk: one safetensors file whose metadata holds its card."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from models.errors import Invalid
from models.networks import build_network
from models.networks.base import Network, all_finite
from models.spec.card import METADATA_KEY, Card, read_card


def _compact(tensor: Tensor) -> Tensor:
    """Half precision, but only where that loses nothing."""
    tensor = tensor.detach().cpu().contiguous()
    if tensor.dtype == torch.float32 and torch.equal(tensor.half().float(), tensor):
        return tensor.half()
    return tensor


def dump_model(network: Network, card: Card) -> bytes:
    tensors = {key: _compact(value) for key, value in network.state_dict().items()}
    if not all_finite(tensors.values()):
        raise Invalid(
            "The weights hold NaN or infinite values, so training had diverged. "
            "Use an earlier checkpoint."
        )
    return save(tensors, {METADATA_KEY: card.model_dump_json()})


def load_model[Kind: Network](path: Path, kind: type[Kind]) -> tuple[Kind, Card]:
    card = read_card(path)
    try:
        network = build_network(card.architecture)
        network.load_state_dict(load_file(path))
    except RuntimeError as error:
        raise Invalid("The model's weights do not match its card. Export it again.") from error
    assert isinstance(network, kind)  # Callers have checked what the card says it is for.
    return network.eval(), card
