"""ResNet-9 in PyTorch behind LitServe: `python -m benchmarks.speed.litserve_peer PORT WORKERS`."""

import sys
from typing import Any

import litserve
import torch
from fastapi import Request, Response
from PIL import Image

from benchmarks.speed.networks import batch_of, original
from tests.samples import saved


class Api(litserve.LitAPI):  # type: ignore[misc]
    def setup(self, device: str) -> None:
        self.network = original("resnet9")

    def decode_request(self, request: Request) -> torch.Tensor:
        form: Any = request  # LitServe passes the form where this annotation stands.
        return batch_of(Image.open(form["image"].file).convert("RGB"))

    @torch.inference_mode()
    def predict(self, x: torch.Tensor) -> Any:
        return self.network(x)

    def encode_response(self, output: torch.Tensor) -> Response:
        pixels = ((output[0].permute(1, 2, 0) + 1) * 127.5).byte().numpy()
        return Response(saved(Image.fromarray(pixels), "JPEG", quality=95), media_type="image/jpeg")


if __name__ == "__main__":
    port, workers = map(int, sys.argv[1:])
    server = litserve.LitServer(
        Api(api_path="/translate"), "cpu", workers_per_device=workers, timeout=False
    )
    server.run("127.0.0.1", port, generate_client_file=False, log_level="error")
