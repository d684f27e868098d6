"""The loop looks after itself."""

import shlex

import numpy as np
import pytest
import torch
from safetensors.torch import load

from models.errors import ZorseError
from models.spec.command import training_command
from models.spec.options import TranslationOptions
from models.spec.training import Budget, TrainRequest
from models.training.health import faults
from models.training.pictures import Pictures
from models.training.schedule import rate_factor
from models.training.selection import Best
from tests.samples import TINY_OPTIONS, levels_apart, opened, scene
from tests.science.runs import TINY, Recorder, discs, drawing, readers, served, start


def test_the_rate_warms_up_holds_and_decays():
    options = TranslationOptions(warmup_steps=9, decay_share=0.4)
    factors = [rate_factor(options, step, step / 100) for step in (0, 9, 60, 80, 100)]
    assert factors == pytest.approx([0.1, 1, 1, 0.5, 0])


def test_a_time_budget_ends_and_reports_everything_spent(tmp_path):
    recorder = Recorder()
    run = start(tmp_path, recorder, budget={"minutes": 0.01}, **TINY)
    run.train()
    assert run.metrics()["seconds"] >= 0.6
    assert recorder.seen["progress"][-1][:2] == (run.step, 1)


def test_a_finished_job_trains_further_from_its_state(tmp_path):
    first = start(tmp_path, budget={"steps": 3}, **TINY)
    before, recorder = first.train()["m"], Recorder()
    more = [Budget(steps=2), Budget(minutes=1e-6)]
    run = start(tmp_path, recorder, state=first.state(), more=more, budget={"steps": 3}, **TINY)
    torch.testing.assert_close(run.method.averages["A"].cpu().state_dict(), load(before.content))
    training = run.train()["m"].card.training
    assert training.steps == 3 + 2 + 1
    assert recorder.seen["progress"][0][:2] == (4, 0.25)
    assert training.command.endswith(
        "&& zorse resume m --steps 2 && zorse resume m --minutes 1e-06"
    )


def test_the_command_keeps_text_as_text():
    request = TrainRequest(dataset="d", name="m", init="a b; c", options={"betas": [0, 0.9]})
    assert shlex.split(training_command(request, [])) == [
        *["zorse", "train", "d", "--name", "m", "--minutes", "30"],
        *["--init", "a b; c", "--option", "betas=[0, 0.9]"],
    ]


@pytest.mark.parametrize("fields", [TINY, {"options": {"changes": "look"}}], ids=["paper", "fast"])
def test_a_step_that_is_not_finite_is_skipped_and_leaves_no_trace(tmp_path, fields):
    def spoil(step):
        nonlocal poison
        poison = torch.nan if step == 1 else 1

    poison, recorder = 1, Recorder(before_step=spoil)
    run = start(tmp_path, recorder, budget={"steps": 4}, **fields)
    run.method.generators["A"].head.register_forward_hook(
        lambda _, x, y: y * (poison if y.requires_grad else 1)
    )
    run.train()
    assert run.method.is_finite()
    assert (run.metrics()["skipped_steps"], run.metrics()["rollbacks"]) == (1, 0)
    assert recorder.warnings()[0] == "skipped"


@pytest.mark.parametrize("checkpoint_every_s", [0, 1e9])
def test_weights_that_are_not_finite_are_rolled_back_and_never_saved(tmp_path, checkpoint_every_s):
    def spoil(step):
        if step == 2:
            run.method.generators["A"].head.bias.data[:] = torch.nan

    recorder = Recorder(before_step=spoil)
    recorder.checkpoint_every_s = checkpoint_every_s
    run = start(tmp_path, recorder, budget={"steps": 10}, **TINY)
    saved = [run.train()["m"], *(model for _, model, _ in recorder.seen["checkpoint"])]
    assert all(w.isfinite().all() for model in saved for w in load(model.content).values())
    assert recorder.warnings().count("rollback") == run.metrics()["rollbacks"] == 1
    group = run.method.optimisers[0].param_groups[0]
    assert group["lr"] == pytest.approx(2e-4 * 0.2 / 2)


def test_losses_that_explode_are_rolled_back(tmp_path):
    def spoil(step):
        if step == 2:
            run.method.terms[0].term.critic[-1].bias.data[:] = 1e4

    recorder = Recorder(before_step=spoil)
    run = start(tmp_path, recorder, budget={"steps": 6}, **TINY)
    run.train()
    assert "exploded" in recorder.seen["warning"][0][2]
    assert max(run.losses.values()) < 1e9 and run.method.terms[0].term.critic[-1].bias < 1


def test_a_job_that_keeps_diverging_fails_with_its_cause(tmp_path):
    run = start(tmp_path, **TINY)
    run.method.generators["A"].head.register_forward_hook(
        lambda _, x, y: y * torch.nan if y.requires_grad else y
    )
    with pytest.raises(ZorseError, match=r"diverged at step 25.*not finite"):
        run.train()


def test_each_fault_is_recognised_and_a_good_translation_is_not():
    before, targets = ([read() for read in discs(seed=seed, count=6)] for seed in (0, 10))

    def found(change):
        return list(faults(before, [change(pixels) for pixels in before], targets))

    assert found(lambda pixels: pixels) == ["copy"]
    assert found(lambda pixels: 255 - pixels) == ["invert"]
    assert found(lambda pixels: targets[0]) == ["collapse"]
    assert found(lambda pixels: pixels // 2) == []


def test_a_model_that_only_copies_is_warned_about_once(tmp_path):
    recorder = Recorder()
    sources = {"A": discs(), "B": discs()}
    options = {"changes": "look", "statistics": 0, "feature_adversarial": 0, "paired": 5}
    options |= {"paired_features": 0}
    start(tmp_path, recorder, sources=sources, options=options, budget={"steps": 150}).train()
    assert recorder.warnings() == ["copy"]


def test_held_out_pictures_are_never_trained_on(tmp_path):
    sources = {"A": discs(count=50), "B": discs(count=50)}
    pictures = Pictures(sources, TrainRequest(dataset="d", name="m"), tmp_path)
    assert (len(pictures.held_out["A"]), pictures.held_out["B"]) == (5, [])
    assert sorted(pictures.held_out["A"] + pictures.training["A"]) == list(range(50))
    paired = Pictures(sources, TrainRequest(dataset="d", name="m", method="pix2pix"), tmp_path)
    assert paired.training["A"] == paired.training["B"] == pictures.training["A"]


def test_the_best_needs_realism_and_structure_and_near_ties_go_to_the_later():
    best = Best()
    trials = [(0.5, 0.8), (0, 1), (1, 0.1), (0.49, 0.8), (0.48, 0.8)]
    chosen = [
        best.consider(step, {"realism": realism, "structure": structure}, {}, 100)
        for step, (realism, structure) in enumerate(trials)
    ]
    assert (chosen, best.step) == ([True, False, False, True, False], 3)


def test_the_job_ends_with_its_best_weights_and_not_its_last(tmp_path):
    def wreck(step):
        if step == 119:
            run.method.averages["A"].head.bias.data[:4] = 50

    recorder = Recorder(before_step=wreck)
    sources = {"A": discs(count=40), "B": readers(drawing(read()) for read in discs(count=40))}
    fields = {"method": "pix2pix", "size": 48, "options": {"changes": "redrawn"}}
    run = start(tmp_path, recorder, sources=sources, budget={"steps": 120}, **fields)
    model, reviews = run.train()["m"], recorder.seen["scores"]
    assert [(step, best) for step, _, _, best in reviews] == [(100, True), (120, False)]
    assert (model.card.training.best_step, model.card.scores) == (100, reviews[0][2])
    assert load(model.content)["head.bias"].max() < 10


def test_a_preview_shows_what_the_model_serves(tmp_path):
    recorder, picture = Recorder(), np.array(scene(32, 32))
    sources = {"A": [lambda: picture], "B": discs(0.3)}
    options = TINY_OPTIONS | {"init_weights": "default", "zoom": 1}
    run = start(
        tmp_path, recorder, sources=sources, budget={"steps": 2}, **TINY | {"options": options}
    )
    expected = served(tmp_path, run.train()["m"], picture)
    shown = np.array(opened(recorder.seen["preview"][-1][1]))[32:]
    assert levels_apart(shown, expected).mean() < 5 < levels_apart(shown, picture).mean()
