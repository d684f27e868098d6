"""Mixed precision, where it pays."""

import torch


def fast_dtype(device: torch.device, fast_gpu: bool = False) -> torch.dtype:
    """bfloat16 where there are instructions for it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = fast_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32
