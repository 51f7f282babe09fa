"""Training steps and samples of the same generative networks in Leadline and in eager PyTorch."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from speed.generative_peers import Diffusion, Vae
from speed.method import Bench, against, row, table, take_turns

RATE = 2e-3
STEPS = 20


@dataclass(frozen=True)
class Case:
    title: str
    algorithm: str
    options: dict[str, Any]
    peer: Callable[[], Diffusion | Vae]
    shape: tuple[int, ...]
    batch: int
    batches: int
    epochs: int
    samples: int

    def data(self) -> np.ndarray:
        """Standardised rows from ten clusters."""
        random = np.random.default_rng(0)
        centres = random.normal(size=(10, math.prod(self.shape)))
        x = centres[random.integers(10, size=self.batch * self.batches)]
        x += 0.3 * random.normal(size=x.shape)
        axis = 0 if len(self.shape) == 1 else None
        return np.asarray((x - x.mean(axis)) / x.std(axis)).reshape(-1, *self.shape)


PLAIN = {"warm_up": 0, "prior": "normal"}
CASES = [
    Case(
        *("`vae` 20-128-128-16", "vae", PLAIN, lambda: Vae(20, [128, 128], 16, 20)),
        *((20,), 64, 100, 10, 50_000),
    ),
    Case(
        *("`vae` 784-256-128-16", "vae", PLAIN, lambda: Vae(784, [256, 128], 16, 1)),
        *((28, 28), 64, 30, 10, 2000),
    ),
    Case(
        *("`diffusion`, 20 columns", "diffusion", {"noise_scale": 1}),
        *(lambda: Diffusion(20, [], 3, 1), (20,), 128, 50, 8, 5000),
    ),
    Case(
        *("`diffusion`, U-Net 32-64-64, 28 x 28", "diffusion", {"noise_scale": 1}),
        *(lambda: Diffusion(784, [32, 64, 64], 1, 1), (28, 28), 32, 15, 4, 100),
    ),
]


def train(case: Case, x: torch.Tensor, epochs: int) -> tuple[Diffusion | Vae, float]:
    """The network, and its mean loss over the last epoch."""
    torch.manual_seed(0)
    network = case.peer()
    adam = torch.optim.Adam(network.parameters(), RATE, fused=True)
    losses = []
    for _ in range(epochs):
        for batch in torch.randperm(len(x)).split(case.batch):
            adam.zero_grad()
            loss = network.loss(x[batch])
            loss.backward()  # type: ignore[no-untyped-call]
            adam.step()
            losses.append(loss.item())
    return network, float(np.mean(losses[-case.batches :]))


def compare(bench: Bench, case: Case) -> None:
    epochs, samples, rounds = (1, 2, 1) if bench.smoke else (case.epochs, case.samples, 3)
    x = case.data()
    uploaded, rows = bench.lab.upload(x), torch.tensor(x, dtype=torch.float32).flatten(1)
    same = {"validation": 0, "schedule": "constant", "weight_decay": 0, "learning_rate": RATE}
    fit = functools.partial(
        *(bench.lab.fit, case.algorithm, uploaded),
        **{"epochs": epochs, "batch_size": case.batch, **same, **case.options},
    )
    made: dict[str, Any] = {}
    fits = take_turns(
        {
            "ours": lambda: made.update(ours=fit()),
            "peer": lambda: made.update(peer=train(case, rows, epochs)),
        },
        rounds,
    )
    model, (network, loss) = made["ours"], made["peer"]
    assert model.report.metrics["parameters"] == sum(p.numel() for p in network.parameters())
    query = {"steps": STEPS} if case.algorithm == "diffusion" else {"temperature": 1}
    draws = take_turns(
        {
            "ours": lambda: model.sample(samples, **query),
            "peer": torch.inference_mode()(lambda: network.sample(samples, STEPS)),
        },
        rounds,
    )
    row(
        f"{case.title}, batch {case.batch}",
        *(f"{1000 * taken / (case.batches * epochs):.3g} ms" for taken in fits.values()),
        f"{fits['peer'] / fits['ours']:.1f}x",
        *(f"{last:.3g}" for last in (model.report.metrics["training_loss"], loss)),
        f"{samples:,}",
        *against(draws["ours"], draws["peer"]),
    )


def run(bench: Bench) -> None:
    table(
        "Generative models",
        "A whole fit's time, over its steps. Both sides use Adam at a constant rate, which in "
        f"PyTorch is fused. The loss is the last epoch's. Diffusion samples in {STEPS} DDIM steps.",
        *("Network", "Step", "PyTorch's", "Ratio", "Loss", "PyTorch's"),
        *("Samples", "Time", "PyTorch's", "Ratio"),
    )
    for case in CASES:
        compare(bench, case)
