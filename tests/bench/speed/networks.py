"""Training steps and predictions of the same networks in Leadline and in eager PyTorch."""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from speed.method import Bench, row, table, take_turns

RATE = 2e-3
HELD_OUT = 2000


class Encoder(nn.Module):
    """A start token, sinusoids, pre-norm blocks, and the mean over tokens."""

    def __init__(self, steps: int, width: int, blocks: int) -> None:
        super().__init__()
        angles = torch.arange(steps + 1)[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
        self.positions = torch.stack([angles.sin(), angles.cos()], 2).flatten(1)
        self.embedding = nn.Embedding(11, width)
        self.blocks = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(
                    width, 4, 4 * width, 0, "gelu", batch_first=True, norm_first=True
                )
                for _ in range(blocks)
            ),
            nn.LayerNorm(width),
        )
        self.head = nn.Linear(width, 2)

    def forward(self, tokens: torch.Tensor) -> Any:
        started = nn.functional.pad(tokens.long(), (1, 0), value=10)
        return self.head(self.blocks(self.embedding(started) + self.positions).mean(1))


def perceptron(*widths: int) -> nn.Module:
    pairs = itertools.pairwise(widths)
    layers = [layer for pair in pairs for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def convolver(shape: tuple[int, int], colours: int, *channels: int) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in zip((colours, *channels), channels, strict=False):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()]
    features = math.prod(side >> len(channels) for side in shape) * channels[-1]
    network = nn.Sequential(*layers, nn.Flatten(), nn.Linear(features, 10))
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


@dataclass(frozen=True)
class Case:
    title: str
    algorithm: str
    options: dict[str, Any]
    peer: Callable[[], nn.Module]
    shape: tuple[int, ...]
    classes: int
    batch: int
    batches: int
    epochs: int

    def data(self, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Noise, with a faint pattern for each class."""
        random = np.random.default_rng(0)
        labels = random.integers(self.classes, size=rows)
        size = math.prod(self.shape)
        strength = 0.3 if self.algorithm == "cnn" else 3.5 / math.sqrt(size)
        x = strength * random.normal(size=(self.classes, *self.shape))[labels]
        x += random.normal(size=x.shape)
        return np.clip(np.floor(2 * x + 5), 0, 9) if self.algorithm == "transformer" else x, labels


PLAIN = {"augment": "none", "hidden": [0]}
CASES = [
    Case(
        *("MLP 20-64-64-2", "mlp", {"hidden": [64, 64]}),
        *(lambda: perceptron(20, 64, 64, 2), (20,), 2, 64, 500, 6),
    ),
    Case(
        *("MLP 784-512-512-10", "mlp", {"hidden": [512, 512]}),
        *(lambda: perceptron(784, 512, 512, 10), (784,), 10, 256, 20, 12),
    ),
    Case(
        *("CNN 16-32, 28 x 28", "cnn", {"channels": [16, 32], **PLAIN}),
        *(lambda: convolver((28, 28), 1, 16, 32), (28, 28), 10, 64, 60, 4),
    ),
    Case(
        *("CNN 32-64-64, 64 x 48 x 3", "cnn", {"channels": [32, 64, 64], **PLAIN}),
        *(lambda: convolver((64, 48), 3, 32, 64, 64), (64, 48, 3), 10, 32, 20, 3),
    ),
    Case(
        "Transformer, 4 blocks of 64, 50 tokens",
        *("transformer", {"blocks": 4, "feed_forward": 256, "tokens": "numbers"}),
        *(lambda: Encoder(49, 64, 4), (49,), 2, 64, 25, 2),
    ),
]


def as_tensor(x: np.ndarray, case: Case) -> torch.Tensor:
    values = torch.tensor(x, dtype=torch.float32)
    if case.algorithm != "cnn":
        return values
    return values.reshape(*values.shape[:3], -1).permute(0, 3, 1, 2)


def train(case: Case, x: torch.Tensor, labels: torch.Tensor, epochs: int) -> nn.Module:
    torch.manual_seed(0)
    network = case.peer()
    adam = torch.optim.Adam(network.parameters(), RATE, fused=True)
    for _ in range(epochs):
        for batch in torch.randperm(len(x)).split(case.batch):
            adam.zero_grad()
            nn.functional.cross_entropy(network(x[batch]), labels[batch]).backward()
            adam.step()
    return network.eval()


@torch.inference_mode()
def classify(network: nn.Module, x: torch.Tensor) -> np.ndarray:
    return torch.cat([network(part).argmax(1) for part in x.split(256)]).numpy()


def compare(bench: Bench, case: Case) -> None:
    batches, epochs, rounds = (2, 1, 1) if bench.smoke else (case.batches, case.epochs, 3)
    rows = batches * case.batch
    x, labels = case.data(rows + HELD_OUT)
    training = bench.lab.upload({"x": x[:rows], "y": labels[:rows]})
    held_out = bench.lab.upload({"x": x[rows:]})
    inputs, targets = as_tensor(x, case), torch.tensor(labels)
    same = {"members": 1, "dropout": 0, "validation": 0, "schedule": "constant", "weight_decay": 0}
    fit = functools.partial(
        *(bench.lab.fit, case.algorithm, training),
        **{"target": "y", "task": "classification", "learning_rate": RATE},
        **{"epochs": epochs, "batch_size": case.batch, **same, **case.options},
    )
    made: dict[str, Any] = {}
    fits = take_turns(
        {
            "ours": lambda: made.update(ours=fit()),
            "peer": lambda: made.update(peer=train(case, inputs[:rows], targets[:rows], epochs)),
        },
        rounds,
    )
    found: dict[str, np.ndarray] = {}
    predictions = take_turns(
        {
            "ours": lambda: found.update(ours=made["ours"].predict(held_out)["prediction"]),
            "peer": lambda: found.update(peer=classify(made["peer"], inputs[rows:])),
        },
        rounds,
    )
    row(
        f"{case.title}, batch {case.batch}",
        *(f"{1000 * taken / (batches * epochs):.3g} ms" for taken in fits.values()),
        f"{fits['peer'] / fits['ours']:.1f}x",
        *(f"{np.mean(guesses == labels[rows:]):.1%}" for guesses in found.values()),
        f"{predictions['peer'] / predictions['ours']:.1f}x",
    )


def run(bench: Bench) -> None:
    table(
        "Neural networks",
        "A whole fit's time, over its steps. Both sides use Adam at a constant rate, which in "
        f"PyTorch is fused. Accuracy and prediction are on {HELD_OUT:,} new rows.",
        *("Network", "Leadline", "PyTorch", "Ratio", "Accuracy", "PyTorch's", "Prediction"),
    )
    for case in CASES:
        compare(bench, case)
