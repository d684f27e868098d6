"""Turn a user's checkpoint into a model, with no flags to describe it."""

from collections.abc import Iterable
from pathlib import Path

from models.errors import Invalid
from models.inference.importing.checkpoint import read_state_dicts
from models.inference.importing.classifiers import recognise_classifier
from models.inference.importing.families import NotAGenerator, recognise
from models.inference.importing.layers import StateDict
from models.networks.base import Generator, Network
from models.networks.model_file import load_model
from models.spec.card import Card, new_id
from models.spec.requests import ImportRequest


def import_model(path: Path, request: ImportRequest) -> tuple[Network, Card]:
    """Read a `.pth` or a Zorse model file. Unpickling is risky: run this in its own process."""
    with path.open("rb") as file:
        # Safetensors start with the 8-byte length of a JSON header.
        is_safetensors = file.read(10)[8:] == b'{"'
    network, card = load_model(path, Network) if is_safetensors else _read_checkpoint(path)
    return network, card.model_copy(update=request.model_dump(exclude_none=True) | {"id": new_id()})


def _read_checkpoint(path: Path) -> tuple[Network, Card]:
    state_dicts = read_state_dicts(path)
    classifiers = {p: c for p, t in state_dicts.items() if (c := recognise_classifier(t))}
    if len(classifiers) > 1:
        raise _several("classifiers", classifiers)
    if classifiers:
        (task,) = classifiers.values()
        assert task.side
        return task, Card(architecture=task.spec, target="labels", scale="resize", size=task.side)
    generator = _only_generator(state_dicts)
    size = 32 if generator.spec.family == "digit" else 256
    return generator, Card(architecture=generator.spec, scale="resize", size=size)


def _several(kind: str, places: Iterable[str]) -> Invalid:
    return Invalid(
        f"The checkpoint holds several {kind}: {', '.join(places)}. "
        "Save the one you want in a file of its own with torch.save."
    )


def _only_generator(state_dicts: dict[str, StateDict]) -> Generator:
    found: dict[str, Generator] = {}
    refusals = []
    for place, tensors in state_dicts.items():
        try:
            found[place] = recognise(tensors)
        except NotAGenerator as refusal:
            refusals.append((len(tensors), str(refusal)))
            found |= _generators_by_prefix(place, tensors)
    if len(found) > 1:
        raise _several("generators", found)
    if not found:
        appearance = max(refusals)[1] if refusals else "a PyTorch file with no weights in it"
        raise Invalid(
            f"This appears to be {appearance}. Import a generator, such as latest_net_G_A.pth: "
            "ResNet, U-Net, CUT, GcGAN and GAN Compression layouts are recognised, as are "
            "CyCADA's LeNet and DTN."
        )
    return found.popitem()[1]


def _generators_by_prefix(place: str, tensors: StateDict) -> dict[str, Generator]:
    """Trainers such as Lightning save all their networks in one flat dictionary."""
    groups: dict[str, StateDict] = {}
    for key, tensor in tensors.items():
        prefix, _, rest = key.removeprefix("module.").partition(".")
        groups.setdefault(prefix, {})[rest] = tensor
    found = {}
    for prefix, group in groups.items():
        try:
            found[f"{place}.{prefix}".lstrip(".")] = recognise(group)
        except NotAGenerator as refusal:
            # Any other unknown part may belong to the generator, so nothing here is safe to use.
            if not refusal.is_critic:
                return {}
    return found
