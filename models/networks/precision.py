"""Mixed precision, where it pays."""

import torch


def fast_dtype(device: torch.device, wanted: bool = True) -> torch.dtype:
    """bfloat16 on CPUs with instructions for it. Emulated, it is slower than float32."""
    native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if wanted and native else torch.float32


def autocast(dtype: torch.dtype) -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=dtype == torch.bfloat16)
