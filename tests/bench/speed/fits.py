"""One row of a table that times a fit beside a peer's."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import leadline
from speed.method import Bench, against, duration, row, seconds, table, take_turns


def fits_table(title: str, note: str) -> None:
    times = ("Leadline", "Peer's time", "Ratio", "With the upload")
    table(title, note, "Work", "Data", *times, "Leadline's quality", "Peer's quality")


def digits() -> np.ndarray | None:
    """5,000 rows of 784 pixels and a label, shuffled, if there is public data."""
    if "LEADLINE_DATA" not in os.environ:
        return None
    path = Path(os.environ["LEADLINE_DATA"], "images", "mnist_5k.csv.gz")
    return np.random.default_rng(0).permutation(np.loadtxt(path, delimiter=","))


@dataclass
class Uploaded:
    """A table on the server, and how long it took to get there."""

    bench: Bench
    name: str
    rows: np.ndarray

    def __post_init__(self) -> None:
        made: list[leadline.Dataset] = []
        self.seconds = seconds(lambda: made.append(self.bench.lab.upload(self.rows)))
        self.dataset = made[0]

    def compare(
        self,
        work: str,
        algorithm: str,
        options: dict[str, Any],
        peer: Callable[[], Any],
        quality: Callable[[leadline.Model, Any], tuple[float, float]],
        rounds: int = 5,
    ) -> None:
        """`quality` is given Leadline's model and what `peer` returned."""
        made: dict[str, Any] = {}
        fit = self.bench.lab.fit
        times = take_turns(
            {
                "ours": lambda: made.update(ours=fit(algorithm, self.dataset, **options)),
                "peer": lambda: made.update(peer=peer()),
            },
            rounds=1 if self.bench.smoke else rounds,
        )
        row(
            work,
            self.name,
            *against(times["ours"], times["peer"]),
            duration(times["ours"] + self.seconds),
            *(f"{score:.6g}" for score in quality(made["ours"], made["peer"])),
        )
