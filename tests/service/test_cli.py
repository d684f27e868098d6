import json
import signal
import subprocess
import sys
import zipfile
from functools import partial

import numpy as np
import pytest

from tests import originals
from tests.samples import (
    TINY_OPTIONS,
    as_tiff,
    dataset_files,
    from_tiff,
    levels_apart,
    masked_files,
    opened,
    saved,
    scene,
    sensed,
    tarred,
    unzipped,
    written,
)
from tests.servers import ZORSE, environment
from tests.videos import frames_of, video

TINY = ["--method", "gcgan", "--recipe", "paper", "--size", "32", "--option", "transform=vf"]
TINY += [f"--option={key}={json.dumps(value)}" for key, value in TINY_OPTIONS.items()]


@pytest.fixture
def zorse(tmp_path):
    def run(*arguments, code=0):
        done = subprocess.run(
            [ZORSE, *arguments], env=environment(tmp_path), cwd=tmp_path, capture_output=True,
            text=True,
        )  # fmt: skip
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


def test_translate_a_folder(zorse, tmp_path):
    picture = scene(70, 50)
    files = {
        "a.JPG": saved(picture, "JPEG"),
        "[red]/b.png": saved(picture),
        "[red]/b.bmp": saved(picture, "BMP"),
        "[red]/broken.png": b"oops",
        "clip.mp4": video([np.asarray(picture)] * 3),
        "notes.txt": b"hello",
    }
    written(files, tmp_path / "in")
    log = zorse("translate", "in", "in/out", code=1).stderr
    assert "[red]/broken.png: The file is not an image" in log
    assert "100%" in log
    results = {p.name: p.read_bytes() for p in (tmp_path / "in/out").rglob("*.*")}
    assert results.pop("notes.txt") == b"hello" and len(frames_of(results.pop("clip.mp4"))) == 3
    formats = {name: opened(content).format for name, content in results.items()}
    assert formats == {"a.JPG": "JPEG", "b.png": "PNG", "b.bmp": "BMP"}
    assert {opened(content).size for content in results.values()} == {(70, 50)}
    assert "Keeping 5 files" in zorse("translate", "in", "in/out", code=1).stderr


def test_train_on_two_folders_of_16_bit_bands_and_translate_an_archive(zorse, tmp_path):
    files = {
        f"{d}/{n}.tif": as_tiff(sensed(bands, n))
        for d, bands in (("sar", 2), ("s2", 5))
        for n in range(3)
    }
    written({"set.tar.gz": tarred(files, "gz")}, tmp_path)
    log = zorse("train", "set.tar.gz", "--name", "m", "--steps", "2", *TINY).stderr
    assert "A is s2: 48x40 px, 5 bands of 16 bits" in log
    log = zorse("translate", "set.tar.gz", "out", "--model", "m", code=1).stderr
    assert "sar/0.tif: The picture has 2 bands, and the model reads 5" in log
    result = from_tiff(unzipped((tmp_path / "out/set.zip").read_bytes())["s2/0.tif"])
    ranges = json.loads(zorse("model", "show", "m").stdout)["target_bands"]["ranges"]
    assert (result.shape, result.dtype) == ((40, 48, 2), np.uint16)
    assert all(
        low < mean < high for (low, high), mean in zip(ranges, result.mean((0, 1)), strict=True)
    )


def test_import_export_and_translate_by_name_or_file(zorse, tmp_path):
    network, picture = originals.as_if_trained(originals.resnet()), scene(64, 64)
    written({"net.pth": originals.pth(network.state_dict()), "in.png": saved(picture)}, tmp_path)
    zorse("import", "net.pth", "--name", "mine", "--size", "64")
    zorse("export", "mine", "mine.safetensors")
    for model in ("mine", "mine.safetensors"):
        zorse("translate", "in.png", f"{model}.png", "--model", model)
        result = opened((tmp_path / f"{model}.png").read_bytes())
        assert levels_apart(result, originals.run(network, picture)).max() <= 1
    assert "mine\tresnet\tresize\t64" in zorse("model", "list").stdout


def test_train_interrupt_and_resume(zorse, tmp_path):
    written(dataset_files(), tmp_path / "discs")
    command = [ZORSE, "train", "discs", "--name", "m", "--minutes", "0.15", *TINY]
    env = environment(tmp_path, checkpoint_every_s=0.2)
    # Tests that a script runs in the background would pass on an ignored Ctrl-C.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, env=env, cwd=tmp_path, stderr=subprocess.PIPE, text=True, preexec_fn=heed
    ) as run:
        next(line for line in run.stderr if "saved m@" in line)
        run.send_signal(signal.SIGINT)
        assert "zorse resume m" in run.stderr.read()
    assert "m\tcanceled" in zorse("job", "list").stdout
    assert "reserved" in zorse("train", "m", "--name", "m", code=1).stderr

    done = zorse("resume", "m")
    assert (done.stdout, "100%" in done.stderr) == ("m\n", True)
    card = json.loads(zorse("model", "show", "m").stdout)
    assert card["training"]["request"]["options"]["transform"] == "vf"

    zorse("resume", "m", "--steps", "1")
    assert f"m@{card['training']['steps']}\t" in zorse("model", "list").stdout


def test_evaluate_a_checkpoint_file_on_a_folder_and_keep_neither(zorse, tmp_path):
    weights = originals.pth(originals.resnet().state_dict())
    written(dataset_files() | {"net.pth": weights}, tmp_path / "discs")
    done = zorse("evaluate", "discs", "--model", "discs/net.pth", "--split", "train", "--paired")
    assert json.loads(done.stdout)["counts"] == {"sources": 4, "targets": 4, "pairs": 4}
    assert "evaluate-" not in zorse("dataset", "list").stdout + zorse("model", "list").stdout


def test_adapt_masks_and_predict_a_folder_and_a_data_set(zorse, tmp_path):
    written(masked_files(), tmp_path / "discs")
    quick = ["changes=look", "task_batch_size=2", 'backbones=["timm/resnet18.tv_in1k"]']
    flags = ["--method=cycada", "--steps=6", "--size=32", *(f"--option={o}" for o in quick)]
    done = zorse("train", "discs", "--name", "m", *flags)
    assert done.stdout == "m\nm-reverse\nm-task\n" and "pixel_feature: accuracy" in done.stderr
    zorse("predict", "discs/testB", "out", "--model", "m-task")
    scores = json.loads(zorse("predict", "m", "all.zip", "--model", "m-task").stdout)
    assert list(scores["iou"]) == ["0", "7"]
    with zipfile.ZipFile(tmp_path / "all.zip") as masks:
        assert masks.read("1.png") == (tmp_path / "out/1.png").read_bytes()
        assert opened(masks.read("1.png")).size == (48, 40)


def test_train_from_noise_and_generate(zorse, tmp_path):
    written(dataset_files(), tmp_path / "discs")
    flags = ["--method=deshufflegan", "--variant=rahinge", "--steps=1", "--option=width=4"]
    assert "zorse generate" in zorse("train", "discs", "--name", "m", *flags).stderr
    zorse("generate", "out", "--model", "m", "--count", "3")
    assert [opened(path.read_bytes()).size for path in (tmp_path / "out").iterdir()] == [
        (64, 64)
    ] * 3
    assert "mix-comb" in zorse("methods").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["translate", "in.png", "in.png"], "overwrite the input"),
        (["translate", "in.png", "out.xyz"], "Cannot write .xyz"),
        (["translate", "in.png", "out.png", "--model", "no"], "Unknown model 'no'"),
        (["train", "nothing", "--name", "m"], "Unknown data set 'nothing'"),
        (["train", ".", "--name", "m", "--option", "x=1"], "Unknown field 'options.x'"),
        (["import", "in.png", "--name", "a b"], "name: use letters"),
        (["worker"], "ZORSE_REDIS_URL"),
    ],
)
def test_mistakes_get_one_clear_line(zorse, tmp_path, arguments, cause):
    written({"in.png": saved(scene())}, tmp_path)
    (line,) = zorse(*arguments, code=1).stderr.splitlines()
    assert cause in line


def test_the_api_and_commands_load_no_torch():
    code = "import sys, app.api, app.cli, worker.queues.local; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
