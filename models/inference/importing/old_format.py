"""Checkpoints from before PyTorch 1.6, which it now loads only by running what is in them.

Most published generators are such files. One holds five pickles (a magic number, a version,
the machine, the content and the storages' keys), then each storage's length and bytes.
"""

import pickle
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any

import torch
from torch import Tensor
from torch.serialization import MAGIC_NUMBER

_DTYPES = {
    "Double": torch.float64, "Float": torch.float32, "Half": torch.float16,
    "BFloat16": torch.bfloat16, "Long": torch.int64, "Int": torch.int32, "Short": torch.int16,
    "Char": torch.int8, "Byte": torch.uint8, "Bool": torch.bool,
}  # fmt: skip
# What training scripts save beside the weights.
_BESIDE = (
    "argparse.Namespace", "numpy.dtype", "numpy.core.multiarray.scalar",
    "numpy._core.multiarray.scalar", "_codecs.encode", "__builtin__.set", "collections.Counter",
    "torch.device",
)  # fmt: skip


class _Skipped:
    def __init__(self, *_: object) -> None: ...
    def __setstate__(self, _: object) -> None: ...


def _view(storage: Tensor, offset: int, size: Any, stride: Any, *_: object) -> Tensor:
    return Tensor.as_strided(storage, size, stride, offset)


# All that a file can call. Only containers are the real thing.
_GLOBALS: dict[str, Any] = {
    "collections.OrderedDict": OrderedDict,
    "torch.Size": tuple,
    "torch._utils._rebuild_tensor": _view,
    "torch._utils._rebuild_tensor_v2": _view,
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
    **{
        f"torch{at}.{name}Storage": dtype for name, dtype in _DTYPES.items() for at in ("", ".cuda")
    },
    **dict.fromkeys(_BESIDE, _Skipped),
}


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], most_bytes: int = 0) -> None:
        super().__init__(file, encoding="latin1")  # Python 2 wrote some, and its text is bytes.
        self._left, self.storages = most_bytes, dict[str, Tensor]()

    def find_class(self, module: str, name: str) -> Any:
        if (known := _GLOBALS.get(f"{module}.{name}")) is None:
            raise pickle.UnpicklingError(f"GLOBAL {module}.{name}")
        return known

    def persistent_load(self, saved: Any) -> Tensor:
        """A storage, to be filled once the pickles have been read."""
        _, dtype, key, _, count, part = saved
        if key not in self.storages:
            self._left -= count * dtype.itemsize
            if self._left < 0:
                raise EOFError
            self.storages[key] = torch.zeros(count, dtype=dtype)
        return self.storages[key] if part is None else self.storages[key].narrow(0, *part[1:])


def load_old(path: Path) -> object:
    with path.open("rb") as file:
        if _Unpickler(file).load() != MAGIC_NUMBER:
            raise pickle.UnpicklingError("Not PyTorch's")
        for _ in ("version", "machine"):
            _Unpickler(file).load()
        content = (reader := _Unpickler(file, path.stat().st_size)).load()
        for key in _Unpickler(file).load():
            storage = reader.storages.pop(key)
            count = int.from_bytes(file.read(8), "little")
            read = file.readinto(storage.view(torch.uint8).numpy().data)
            if (count, read) != (len(storage), storage.nbytes):
                raise EOFError
        if reader.storages:
            raise EOFError
        return content
