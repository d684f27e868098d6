"""Mixed precision, where it pays."""

import torch


def autocast(device: torch.device, wanted: bool = True) -> torch.autocast:
    """bfloat16 on CPUs with instructions for it. Emulated, it is slower than float32."""
    native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast("cpu", torch.bfloat16, enabled=wanted and bool(native))
