"""The fast recipe: one preset for each kind of task."""

from models.spec.preset import Preset, Task

STRONG_RESNET = "timm/resnet18.a1_in1k"  # knows objects better
PLAIN_RESNET = "timm/resnet18.tv_in1k"  # sees fine detail better


def _window(size: int, share: float) -> int:
    return max(32, int(size * share) // 16 * 16)


def fast(task: Task) -> Preset:
    preset: Preset = {
        "adversarial": 0,
        "feature_adversarial": 0.4,
        "statistics": 2.5,
        "mask": 2,
        "gan_loss": "soft-hinge",
        "generator": "painter",
        "changes": "auto",
        "drawing": "auto",
        # Two, because a generator learns to fool one alone with patterns that no eye accepts.
        "backbones": [STRONG_RESNET, PLAIN_RESNET],
        "geometry_views": False,
        "discriminator_width": 24,
        "discriminator_layers": 2,
        "replay": 0,
        "init_weights": "default",
        "batch_size": 2,
        "crop": _window(task.size, 5 / 8),
        "held_out": 32,
        "learning_rate": 1e-3,
        "betas": (0.5, 0.99),
        "muon_rate": 0.01,
        "discriminator_learning_rate": 1e-3,
        "discriminator_betas": (0, 0.99),
        "warmup_steps": 50,
        "decay_share": 0.4,
        "clip_norm": 5,
        "average": 0.997,
        "precision": "auto",
    }
    if task.kind == "object":
        preset |= {"direction": 1.2, "mask": 3, "background": 20, "shrink": 1.4}
    elif task.kind == "look":
        # A judge's last stage asks for the target's things as well as its look, and gets them.
        preset |= {"structure": 5, "feature_adversarial": 0.2, "judge_stages": 3}
    elif task.kind == "redrawn":
        preset |= {
            "colour": 1,
            "back_translation": 4,
            "self_training": 2,
            "backbones": [PLAIN_RESNET],
            "judge_stages": 3,
            "crop": _window(task.size, 1 / 2),
            "detail": 0.8,
            "discriminator_learning_rate": 2e-3,
        }
    if task.given.get("paired") or task.given.get("paired_features"):
        guesses = ("structure", "colour", "back_translation", "self_training")
        preset |= dict.fromkeys(guesses, 0) | {"paired": 5, "paired_features": 2}
        if task.only_draws:  # With no critic to keep up with, it can learn faster.
            preset |= {
                "batch_size": 4,
                "learning_rate": 2e-3,
                "betas": (0.9, 0.99),
                "muon_rate": 0.02,
                "encoder_learning_rate": 2e-4,
            }
    if task.imported:  # Gently, and only once the critics know something.
        preset |= {"learning_rate": 2e-4, "warmup_steps": 200}
    return preset
