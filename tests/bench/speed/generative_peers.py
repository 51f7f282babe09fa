"""Leadline's generative networks, layer for layer, in eager PyTorch, for standardised rows."""

import itertools
import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from speed.networks import perceptron

CONDITION = 32
TIMESTEPS = 1000


def blank(layer: Any) -> Any:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def per_pixel(layer: nn.Module, images: Tensor) -> Any:
    """Applies a layer that takes its channels first to images that have them last."""
    return layer(images.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class Block(nn.Module):
    def __init__(self, width: int, convolves: bool) -> None:
        super().__init__()
        self.norm, self.shift = nn.LayerNorm(width), nn.Linear(CONDITION, width)
        self.filter = nn.Conv2d(width, width, 3, 1, 1) if convolves else nn.Linear(width, width)
        self.mixer = nn.Linear(width, width)

    def forward(self, x: Tensor, condition: Tensor) -> Any:
        if x.ndim == 2:
            found = self.filter(self.norm(x) + self.shift(condition))
        else:
            found = per_pixel(self.filter, self.norm(x) + self.shift(condition)[:, None, None])
        return x + self.mixer(functional.silu(found))


class Diffusion(nn.Module):
    """With `channels`, a U-Net for square images of one colour and an even side."""

    def __init__(self, values: int, channels: list[int], blocks: int, scale: float) -> None:
        super().__init__()
        angles = (torch.arange(TIMESTEPS + 1).double() / TIMESTEPS + 0.008) / 1.008 * math.pi / 2
        kept = (angles.cos()[1:] / angles.cos()[:-1]).square().clamp(min=0.001).cumprod(0)
        self.ratios = functional.pad(scale * (1 / kept - 1).sqrt(), (1, 0)).float()
        self.values, self.side = values, math.isqrt(values)
        self.of_level, self.of_both = nn.Linear(16, CONDITION), nn.Linear(CONDITION, CONDITION)
        self.of_class = nn.Parameter(torch.zeros(CONDITION))
        features = values
        self.downs = nn.ModuleList(Block(width, True) for width in channels)
        if channels:
            self.patcher = nn.Conv2d(1, channels[0], 3, 2, 1)
            self.unpatcher = blank(nn.Linear(channels[0], 4))
            self.ups = nn.ModuleList(Block(width, True) for width in channels)
            self.enters = nn.ModuleList(nn.Linear(a, b) for a, b in itertools.pairwise(channels))
            self.leaves = nn.ModuleList(nn.Linear(b, a) for a, b in itertools.pairwise(channels))
            features = (self.side >> len(channels)) ** 2 * channels[-1]
        self.entry, self.exit = nn.Linear(features, 128), blank(nn.Linear(128, features))
        self.blocks = nn.ModuleList(Block(128, False) for _ in range(blocks))
        self.gain, self.gate = (blank(nn.Linear(CONDITION, values)) for _ in range(2))

    def perceived(self, x: Tensor, condition: Tensor) -> Any:
        x = self.entry(x)
        for block in self.blocks:
            x = block(x, condition)
        return self.exit(x)

    def convolved(self, noisy: Tensor, condition: Tensor) -> Any:
        x = per_pixel(self.patcher, noisy.reshape(-1, self.side, self.side, 1))
        skips = [self.downs[0](x, condition)]
        for enter, down in zip(self.enters, self.downs[1:], strict=True):  # type: ignore[arg-type]
            skips.append(down(enter(per_pixel(nn.AvgPool2d(2), skips[-1])), condition))
        x = self.perceived(skips[-1].flatten(1), condition).reshape(skips[-1].shape)
        for i in reversed(range(len(skips))):
            x = self.ups[i](skips[i] + x, condition)
            if i > 0:
                x = per_pixel(nn.Upsample(skips[i - 1].shape[1:3]), self.leaves[i - 1](x))
        return per_pixel(nn.PixelShuffle(2), self.unpatcher(x)).flatten(1)

    def forward(self, noisy: Tensor, ratios: Tensor) -> Any:
        angles = ratios.log() / 4 * torch.arange(1, 9)
        level = functional.silu(self.of_level(torch.cat([angles.cos(), angles.sin()], 1)))
        condition = functional.silu(self.of_both(level + self.of_class))
        made = (self.convolved if self.downs else self.perceived)(noisy, condition)
        return self.gain(condition).exp() * made + self.gate(condition) * noisy

    def loss(self, x: Tensor) -> Tensor:
        ratios = self.ratios[torch.randint(1, TIMESTEPS + 1, (len(x), 1))]
        signal, noise = (1 + ratios**2).rsqrt(), torch.randn_like(x)
        velocity = self(signal * (x + ratios * noise), ratios)
        return functional.mse_loss(velocity, signal * (noise - ratios * x))

    def sample(self, count: int, steps: int) -> Tensor:
        """Plain DDIM."""
        x = torch.randn(count, self.values)
        path = self.ratios[torch.linspace(TIMESTEPS, 0, steps + 1).long()]
        for now, then in itertools.pairwise(path.atan()):
            x = (now - then).cos() * x - (now - then).sin() * self(x, now.tan().reshape(1, 1))
        return x


class Vae(nn.Module):
    def __init__(self, values: int, hidden: list[int], components: int, noises: int) -> None:
        super().__init__()
        self.encoder = perceptron(values, *hidden, 2 * components)
        self.decoder = perceptron(components, *reversed(hidden), values)
        self.noises = nn.Parameter(torch.zeros(noises))
        self.components = components

    def loss(self, x: Tensor) -> Any:
        means, logs = self.encoder(x).chunk(2, 1)
        errors = self.decoder(means + (logs / 2).exp() * torch.randn_like(means)) - x
        noises = 9.2 * self.noises.tanh()
        misfit = (errors**2 * (-noises).exp() + noises).sum()
        return (misfit + (means**2 + logs.expm1() - logs).sum()) / (2 * len(x))

    def sample(self, count: int, _steps: int) -> Any:
        means = self.decoder(torch.randn(count, self.components))
        return means + (4.6 * self.noises.tanh()).exp() * torch.randn_like(means)
