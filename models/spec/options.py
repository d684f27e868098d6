"""The options that every method has, and those of the translation objective.

A preset is one full set of them.
"""

from typing import Annotated, Literal

from pydantic import Field

from models.spec.base import Channels, Spec

Weight = Annotated[float, Field(ge=0, le=10_000)]
Beta = Annotated[float, Field(ge=0, lt=1)]
Rate = Annotated[float, Field(gt=0, le=1)]
Side = Annotated[int, Field(ge=16, le=2048)]
Transform = Literal["rot", "vf"]
GanLoss = Literal[
    "vanilla", "lsgan", "hinge", "wgan", "wgan-gp", "rasgan", "ralsgan", "rahinge", "soft-hinge"
]
Norm = Literal["instance", "affine", "batch", "spectral", "none"]
Kind = Literal["object", "look", "redrawn"]
HubName = Annotated[str, Field(pattern=r"^\w[\w.-]*/\w[\w.-]*$", max_length=200)]


class Options(Spec):
    batch_size: int = Field(1, ge=1, le=256)
    crop: Side | tuple[Side, Side] = Field(
        256, description="The training windows in px: a side, or height and width."
    )
    zoom: float = Field(1, ge=1, le=2, description="Pictures are read at `size` times this.")
    shrink: float = Field(1, ge=1, le=4, description="Windows are shrunk by up to this factor.")
    stretch: bool = Field(False, description="Read pictures as squares, whatever their shape.")
    flip: bool = Field(True, description="Mirror half of the pictures.")
    turn: bool = Field(False, description="Rotate pictures too: for views from straight above.")
    channels: tuple[Channels, Channels] = Field(
        (3, 3), description="Of A and B; 1 is grey. By default the data's."
    )

    learning_rate: Rate = 2e-4
    betas: tuple[Beta, Beta] = (0.5, 0.999)
    discriminator_learning_rate: Rate = 2e-4
    discriminator_betas: tuple[Beta, Beta] = (0.5, 0.999)
    weight_decay: float = Field(0, ge=0, le=1)
    warmup_steps: int = Field(0, ge=0)
    decay_share: float = Field(
        0.5, ge=0, le=1, description="The last share of the budget, when the rate falls to 0."
    )
    decay: Literal["linear", "exponential"] = Field(
        "linear", description="`exponential` ends at 1% of the rate."
    )
    precision: Literal["auto", "float32"] = Field(
        "float32", description="`auto` uses bfloat16 on CPUs that have it, and with ZORSE_FAST_GPU."
    )

    @property
    def window(self) -> tuple[int, int]:
        return (self.crop, self.crop) if isinstance(self.crop, int) else self.crop

    def channels_of(self, domain: str) -> Channels:
        return self.channels[domain == "B"]


class GanOptions(Options):
    gan_loss: GanLoss = Field("lsgan", description="The discriminators' objective.")
    weight_clip: float = Field(0.01, gt=0, description="The bound on a `wgan` critic's weights.")
    gradient_penalty: Weight = Field(10, description="Its weight in `wgan-gp`.")
    deshuffle: Weight = Field(0, description="The discriminator can solve jigsaws of the output.")
    deshuffle_critic: Weight = Field(1, description="It learns that from real pictures.")


class TranslationOptions(GanOptions):
    """Any term can join any method: give it a weight above 0."""

    adversarial: Weight = Field(1, description="Fool a discriminator that sees pixels.")
    feature_matching: Weight = Field(0, description="Match that discriminator's mean features.")
    joint: Weight = Field(
        0, description="Fool a discriminator that tells (a, G(a)) from (F(b), b), as in BiGAN."
    )
    cycle: Weight = Field(0, description="Translating there and back restores the picture.")
    two_cycle: Weight = Field(0, description="So does going there and back twice.")
    geometry: Weight = Field(0, description="Translation commutes with `transform`.")
    distance: Weight = Field(0, description="Two pictures stay as far apart as they were.")
    self_distance: Weight = Field(0, description="So do the two halves of one picture.")
    contrastive: Weight = Field(0, description="Each patch stays recognisable (PatchNCE).")
    contrastive_identity: Weight = Field(0, description="The same, on target pictures.")
    identity: Weight = Field(0, description="A picture of the target domain stays as it is.")
    semantic: Weight = Field(0, description="The task network's answer stays (`cycada` only).")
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
    early_factors: dict[str, Weight] = Field(
        {}, description="Multiplies terms' weights at first, for at most a fifth of the budget."
    )
    early_steps: int = Field(10_000, ge=0, description="How long `early_factors` apply.")

    cycles: Literal["both", "forward", "backward"] = Field(
        "both", description="`forward` starts from the job's source domain."
    )
    cycle_error: Literal["absolute", "squared"] = "absolute"
    transform: Transform | Literal["mix", "mix-comb"] = Field(
        "rot", description="A quarter turn, a vertical flip, one of them per step, or both."
    )
    geometry_views: bool | None = Field(
        None,
        description="Repeat the adversarial, identity, cycle and distance terms on transformed "
        "pictures. By default, if there is a geometry term.",
    )
    geometry_critic: bool = Field(True, description="False leaves the adversarial one out of that.")
    separate: bool = Field(False, description="A second generator takes transformed pictures.")
    contrastive_mirror: bool = Field(False, description="Half of the time, compare mirrored.")
    conditional: bool = Field(False, description="The discriminator sees the input too (pairs).")
    changes: Kind | Literal["auto"] | None = Field(
        None, description="What differs between the domains; `auto` asks the data."
    )
    drawing: Literal["auto", "A", "B", "neither"] = Field(
        "neither", description="The domain that is made of flat colours; `auto` asks the data."
    )
    both_directions: bool = Field(
        False, description="Also train NAME-reverse. A cycle or joint term always does."
    )

    generator: Literal["painter", "resnet", "antialiased", "unet", "dual", "disco", "digit"] = (
        "resnet"
    )
    width: int = Field(64, ge=4, le=256, description="Of any generator but the painter.")
    blocks: int = Field(9, ge=1, le=32, description="Of a ResNet generator.")
    dropout: bool = Field(False, description="In a ResNet or U-Net generator, while it trains.")
    noise: float = Field(
        0, ge=0, le=10, description="In the forward digit generator, while it trains: for variety."
    )
    backbones: list[HubName] = Field(
        ["timm/resnet18.a1_in1k"],
        min_length=1,
        max_length=4,
        description="ResNet-18s on the Hugging Face hub. They judge in turn; the first encodes.",
    )
    judge_stages: int = Field(4, ge=1, le=4, description="Backbone stages that the terms see.")
    discriminator: Literal["patch", "antialiased", "dual", "dual-patch", "disco", "digit"] = "patch"
    discriminator_width: int = Field(64, ge=4, le=256)
    discriminator_layers: int = Field(3, ge=1, le=5, description="How many halve the picture.")
    discriminator_norm: Norm = Field("instance", description="`affine` is an affine instance norm.")
    discriminator_weight: Weight = Field(0.5, description="Multiplies its loss.")
    replay: int = Field(50, ge=0, le=500, description="Past fakes kept per discriminator.")
    init_weights: Literal["normal", "xavier", "default"] = "normal"

    micro_batch: int | None = Field(
        None, ge=1, description="Run a batch this many pictures at a time, to save memory."
    )
    held_out: int = Field(
        0, ge=0, le=1000, description="Pictures that choose the best weights; at most a tenth."
    )
    finish_whole: bool = Field(False, description="While the rate decays, undo `zoom`.")

    optimiser: Literal["adam", "rmsprop"] = "adam"
    order: Literal["together", "critics-first", "alternate"] = Field(
        "together", description="`alternate` gives every third step to the discriminators alone."
    )
    generator_every: int = Field(1, ge=1, le=100, description="Generators learn every nth step.")
    muon_rate: float = Field(0, ge=0, le=1, description="Train a painter's blocks with Muon.")
    encoder_learning_rate: float = Field(
        0, ge=0, le=1, description="0 freezes a painter's encoder."
    )
    detail: Beta = Field(0, description="The share of a painter's coarse gradient to leave out.")
    clip_norm: float | None = Field(None, gt=0, description="Limit on the gradient's norm.")
    average: Beta = Field(0, description="Decay of the weight average that is served.")

    @property
    def has_views(self) -> bool:
        return bool(self.geometry) if self.geometry_views is None else self.geometry_views

    @property
    def transforms(self) -> list[Transform]:
        """Those that some term uses."""
        if not (self.geometry or self.has_views):
            return []
        return [self.transform] if self.transform in ("rot", "vf") else ["rot", "vf"]

    @property
    def two_way(self) -> bool:
        return bool(self.cycle or self.two_cycle or self.joint or self.both_directions)

    @property
    def uses_pairs(self) -> bool:
        return bool(self.paired or self.paired_features or self.conditional)


# The options that are terms' weights, in the order in which they are documented.
TERMS = (
    "adversarial", "feature_matching", "deshuffle", "joint", "cycle", "two_cycle", "geometry",
    "distance", "self_distance", "contrastive", "contrastive_identity", "identity", "semantic",
    "paired", "paired_features", "feature_adversarial", "statistics", "direction", "mask",
    "background", "structure", "colour", "back_translation", "self_training",
)  # fmt: skip
