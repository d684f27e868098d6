"""Each runtime's forward pass in float32, set up as its documentation advises for latency."""

import os
import subprocess
from pathlib import Path

import numpy as np
import torch

from benchmarks.speed.networks import batch_of, original, photo_like
from benchmarks.speed.turns import Work
from models.inference.engine import optimise
from models.inference.importing.families import recognise

Size = tuple[int, int]
READ_FILES = ("ONNX Runtime", "OpenVINO", "ncnn")
PEERS = ("eager", "torch.compile", *READ_FILES)


def forward_pass(runtime: str, name: str, size: Size, folder: Path) -> Work:
    """It returns an array of 3 x height x width."""
    network, x, threads = original(name), batch_of(photo_like(*size)), torch.get_num_threads()
    torch.set_grad_enabled(False)
    if runtime in READ_FILES:
        inputs, stem = x.numpy(), folder / f"{name}_{size[0]}x{size[1]}"
        del network
    if runtime == "ONNX Runtime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(f"{stem}.onnx", options)
        return lambda: session.run(None, {"x": inputs})[0][0]
    if runtime == "OpenVINO":
        os.environ["CI"] = "true"  # It then sends no telemetry.
        import openvino

        hints = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
        model = openvino.Core().compile_model(f"{stem}.onnx", "CPU", hints)
        request = model.create_infer_request()
        return lambda: request.infer([inputs], share_inputs=True, share_outputs=True)[0][0]
    if runtime == "ncnn":
        return _ncnn(stem, inputs, threads)
    if runtime != "eager":
        x = x.contiguous(memory_format=torch.channels_last)
    if runtime == "torch.compile":
        network = network.to(memory_format=torch.channels_last)
        network = torch.compile(network, options={"freezing": True})  # type: ignore[assignment]
    elif runtime == "Zorse":
        network = optimise(recognise(network.state_dict()), x.device)
    return lambda: network(x)[0].numpy()


def _ncnn(stem: Path, inputs: np.ndarray, threads: int) -> Work:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = threads
    for lower in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{lower}", False)
    net.load_param(f"{stem}.ncnn.param")
    net.load_model(f"{stem}.ncnn.bin")

    def run() -> np.ndarray:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(inputs[0]).clone())
            return np.array(extractor.extract("out0")[1])

    return run


def export(name: str, size: Size, folder: Path) -> Work:
    """Write the files that the other runtimes read, unless they are there."""
    import pnnx

    def run() -> None:
        stem, x = folder / f"{name}_{size[0]}x{size[1]}", batch_of(photo_like(*size))
        if not Path(f"{stem}.ncnn.bin").exists():
            torch.onnx.export(
                original(name), (x,), f"{stem}.onnx",
                input_names=["x"], external_data=False, verbose=False,
            )  # fmt: skip
            convert = [pnnx.EXEC_PATH, f"{stem}.onnx", "fp16=0"]
            subprocess.run(convert, check=True, capture_output=True)

    return run
