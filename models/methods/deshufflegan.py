"""DeshuffleGAN (Baykal and Unal, 2020): a GAN whose discriminator also solves jigsaws."""

import torch
from torch import Tensor

from models.losses.deshuffle import Jigsaw
from models.losses.gan import Gan, Seen
from models.methods.base import Losses, Method, Setup
from models.methods.optimisers import descend, numbers, optimiser_for, trainable
from models.networks.base import Network
from models.networks.dcgan import Dcgan, level_widths
from models.networks.discriminators import halving_discriminator
from models.networks.layers import initialise
from models.spec.architecture import DcganSpec
from models.spec.noise import DeshuffleOptions
from models.spec.preset import Output


class DeshuffleGan(Method):
    options: DeshuffleOptions

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        options = self.options
        channels, side = options.channels_of(self.target), options.window[0]
        spec = DcganSpec.model_validate(
            {
                "out_channels": channels,
                "side": side,
                "latent": options.latent,
                "width": options.width,
            }
        )
        self.generator = Dcgan(spec)
        self.critic = halving_discriminator(
            [channels, *level_widths(spec)], side, "spectral" if options.spectral_norm else "batch"
        )
        self.jigsaw, self.gan = Jigsaw(self.critic), Gan(options)
        initialise(self, "normal")
        self.place()
        self.optimisers = [
            optimiser_for(trainable([self.generator]), options),
            optimiser_for(trainable([self.critic, self.jigsaw]), options, critic=True),
        ]

    def step(self, number: int, spent: float) -> Losses:
        options, (of_generator, of_critic) = self.options, self.optimisers
        with self.autocast():
            with torch.no_grad():
                real, fake = self._seen(2 * number)
            losses = {"adversarial_critic": self.gan.critic_loss(self.critic, real, fake)}
            if options.deshuffle:
                losses["deshuffle_critic"] = options.deshuffle_critic * self.jigsaw(real.inputs)
        if not descend({of_critic: torch.stack(list(losses.values())).sum()}):
            return None
        self.gan.constrain(self.critic)
        if number % options.generator_every:
            return numbers(losses)

        with self.autocast():
            real, fake = self._seen(2 * number + 1)
            total = losses["adversarial"] = self.gan.generator_loss(self.critic, real, fake)
            if options.deshuffle:
                losses["deshuffle"] = self.jigsaw(fake.inputs)
                total = total + options.deshuffle * losses["deshuffle"]
        return numbers(losses) if descend({of_generator: total}) else None

    def _seen(self, draw: int) -> tuple[Seen, Seen]:
        real: Tensor = self.data.draw(self.target, draw).pictures
        (fake,) = self.generator.sample(self.generator.noise(len(real)).to(real.device))
        return Seen(real), Seen(fake)

    def served(self, output: Output) -> Network:
        return self.generator
