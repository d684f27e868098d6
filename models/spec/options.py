"""The options of the translation objective. A preset is one full set of them."""

from typing import Annotated, Literal

from pydantic import Field

from models.spec.base import Spec

Weight = Annotated[float, Field(ge=0, le=10_000)]
Beta = Annotated[float, Field(ge=0, lt=1)]
Transform = Literal["rot", "vf"]
GanLoss = Literal["lsgan", "vanilla", "hinge"]
Kind = Literal["object", "look", "redrawn"]
HubName = Annotated[str, Field(pattern=r"^\w[\w.-]*/\w[\w.-]*$", max_length=200)]


class TranslationOptions(Spec):
    """Any term can join any method: give it a weight above 0."""

    adversarial: Weight = Field(1, description="Fool a discriminator that sees pixels.")
    cycle: Weight = Field(0, description="Translating there and back restores the picture.")
    geometry: Weight = Field(0, description="Translation commutes with `transform`.")
    identity: Weight = Field(0, description="A picture of the target domain stays as it is.")
    paired: Weight = Field(0, description="The output matches the same-named target picture.")
    paired_features: Weight = Field(0, description="The same, in pretrained features.")
    feature_adversarial: Weight = Field(
        0, description="Fool discriminators that see pretrained features."
    )
    statistics: Weight = Field(0, description="Match the target's colour and feature moments.")
    direction: Weight = Field(0, description="Each picture goes the whole way to the target.")
    mask: Weight = Field(0, description="Teach the generator where to paint (fast recipe).")
    background: Weight = Field(0, description="Forbid change outside the object.")
    structure: Weight = Field(0, description="Edges stay where they are.")
    colour: Weight = Field(0, description="Areas keep their relative colour, early in training.")
    back_translation: Weight = Field(
        0, description="Learn from pairs that the opposite direction makes."
    )
    self_training: Weight = Field(
        0, description="A drawing stays the same when its input is disturbed."
    )

    gan_loss: GanLoss = Field("lsgan", description="The pixel discriminators' objective.")
    transform: Transform = Field("rot", description="A quarter turn, or a vertical flip.")
    geometry_views: bool = Field(
        True, description="Repeat the adversarial and identity terms on transformed pictures."
    )
    changes: Kind | Literal["auto"] | None = Field(
        None, description="What differs between the domains; `auto` asks the data."
    )
    drawing: Literal["auto", "A", "B", "neither"] = Field(
        "neither", description="The domain that is made of flat colours; `auto` asks the data."
    )
    both_directions: bool = Field(
        False, description="Also train NAME-reverse. A cycle term always does."
    )

    backbones: list[HubName] = Field(
        ["timm/resnet18.a1_in1k"],
        min_length=1,
        max_length=4,
        description="ResNet-18s on the Hugging Face hub. They judge in turn; the first encodes.",
    )
    judge_stages: int = Field(4, ge=1, le=4, description="Backbone stages that the terms see.")
    width: int = Field(64, ge=4, le=256, description="Generator width (paper recipe).")
    blocks: int = Field(9, ge=1, le=32, description="Generator blocks (paper recipe).")
    discriminator_width: int = Field(64, ge=4, le=256)
    discriminator_layers: int = Field(3, ge=1, le=5, description="How many halve the picture.")
    replay: int = Field(50, ge=0, le=500, description="Past fakes kept per discriminator.")
    init_weights: Literal["normal", "xavier", "default"] = "normal"

    batch_size: int = Field(1, ge=1, le=256)
    micro_batch: int | None = Field(
        None, ge=1, description="Run a batch this many pictures at a time, to save memory."
    )
    crop: int = Field(256, ge=16, le=2048, description="Side of the training windows, in px.")
    zoom: float = Field(1, ge=1, le=2, description="Pictures are read at `size` times this.")
    shrink: float = Field(1, ge=1, le=4, description="Windows are shrunk by up to this factor.")
    held_out: int = Field(
        0, ge=0, le=1000, description="Pictures that choose the best weights; at most a tenth."
    )
    flip: bool = Field(True, description="Mirror half of the pictures.")
    turn: bool = Field(False, description="Rotate pictures too: for views from straight above.")

    learning_rate: float = Field(2e-4, gt=0, le=1)
    betas: tuple[Beta, Beta] = (0.5, 0.999)
    muon_rate: float = Field(0, ge=0, le=1, description="Train a painter's blocks with Muon.")
    encoder_learning_rate: float = Field(
        0, ge=0, le=1, description="0 freezes a painter's encoder."
    )
    detail: Beta = Field(0, description="The share of a painter's coarse gradient to leave out.")
    discriminator_learning_rate: float = Field(2e-4, gt=0, le=1)
    discriminator_betas: tuple[Beta, Beta] = (0.5, 0.999)
    warmup_steps: int = Field(0, ge=0)
    decay_share: float = Field(
        0.5, ge=0, le=1, description="The last share of the budget, when the rate falls to 0."
    )
    clip_norm: float | None = Field(None, gt=0, description="Limit on the gradient's norm.")
    average: Beta = Field(0, description="Decay of the weight average that is served.")
    precision: Literal["auto", "float32"] = Field(
        "float32", description="`auto` uses bfloat16 on CPUs that have it."
    )
