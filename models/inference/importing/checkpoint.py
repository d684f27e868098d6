"""Read the tensors out of a `.pth` file without running anything in it."""

import argparse
import pickle
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from models.errors import Invalid, TooLarge
from models.inference.importing.layers import StateDict
from models.inference.importing.old_format import load_old

_numpy_scalar = np.float64(0).__reduce__()[0]
# Plain data that training scripts often save beside the weights: their flags and a score.
_HARMLESS: list[Any] = [
    argparse.Namespace,
    np.dtype,
    _numpy_scalar,
    (_numpy_scalar, "numpy.core.multiarray.scalar"),  # its name before NumPy 2
    *(type(np.dtype(kind)) for kind in ("f4", "f8", "i4", "i8")),
]
_SIGNATURES = {
    b"\xff\xd8\xff": "a JPEG picture",
    b"\x89PNG": "a PNG picture",
    b"\x89HDF": "an HDF5 (Keras) file",
    b"\x1f\x8b": "a gzip archive, which needs unpacking first",
    b"version https://git-lfs": "a Git LFS pointer, so run `git lfs pull` to fetch the weights",
    b"<": "a web page, perhaps from a failed download",
    b"\x08": "an ONNX or other protobuf file",
}


def read_state_dicts(path: Path) -> dict[str, StateDict]:
    """Every dictionary of tensors in the file, by its place in the wrapping ones."""
    _check_container(path)
    try:
        content = _load(path) if zipfile.is_zipfile(path) else load_old(path)
    except Exception as error:  # A damaged pickle can raise nearly anything.
        needed = re.search(r"GLOBAL ([\w.]+)", str(error))
        if isinstance(error, pickle.UnpicklingError) and needed:
            raise Invalid(
                f"This appears to be a pickle of Python objects ({needed[1]}), which could run "
                "code when loaded. Save only the weights: torch.save(net.state_dict(), path)."
            ) from error
        raise Invalid(
            "This appears to be a PyTorch checkpoint that is damaged or cut short, or another "
            "kind of pickle. Copy it again."
        ) from error
    found = dict(_walk(content, (), set()))
    # A view can repeat one stored number any number of times. Tied weights repeat a few.
    most = 8 * path.stat().st_size + 2**24
    if any(sum(tensor.numel() for tensor in own.values()) > most for own in found.values()):
        raise TooLarge(
            "The checkpoint declares far more weights than it holds. Save it again with torch.save."
        )
    return found


def _load(path: Path) -> object:
    with torch.serialization.safe_globals(_HARMLESS), warnings.catch_warnings(action="ignore"):
        return torch.load(path, map_location="cpu", weights_only=True)


def _check_container(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(32)
    appearance = None
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            names = {name.rpartition("/")[2] for name in archive.namelist()}
        if "constants.pkl" in names:
            appearance = "a TorchScript program"
        elif "data.pkl" not in names:
            appearance = "a zip archive, which needs unpacking first"
    elif not start.startswith((b"PK", b"\x80")):
        known = (name for signature, name in _SIGNATURES.items() if start.startswith(signature))
        appearance = next(known, "a file of an unknown kind" if start else "an empty file")
    if appearance:
        raise Invalid(
            f"This is not a PyTorch checkpoint: it appears to be {appearance}. "
            "Import a generator's state_dict (.pth) or a Zorse .safetensors file."
        )


def _walk(
    content: object, place: tuple[str, ...], seen: set[int]
) -> Iterator[tuple[str, StateDict]]:
    identity = id(content)
    if isinstance(content, list | tuple):
        content = dict(enumerate(content))
    if not isinstance(content, Mapping) or len(place) > 4:
        return
    tensors = {str(key): value for key, value in content.items() if isinstance(value, Tensor)}
    if any(t.is_quantized or t.is_meta or t.layout != torch.strided for t in tensors.values()):
        raise Invalid(
            "This appears to hold quantised, sparse or empty tensors. "
            "Import the network's plain floating-point weights."
        )
    if tensors:
        yield ".".join(place), tensors
    if identity in seen:  # A pickle can hold one list a billion times over.
        return
    seen.add(identity)
    for key, value in content.items():
        yield from _walk(value, (*place, str(key)), seen)
