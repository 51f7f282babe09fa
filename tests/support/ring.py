"""Eight narrow Gaussians in a ring, and how well some points match them."""

from dataclasses import dataclass

import numpy as np

DEVIATION = 0.1
CENTRES = 2 * np.exp(2j * np.pi * np.arange(8) / 8).view(float).reshape(8, 2)


def ring(rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Points, and the mode of each."""
    random = np.random.default_rng(seed)
    modes = random.integers(8, size=rows)
    return CENTRES[modes] + DEVIATION * random.normal(size=(rows, 2)), modes


@dataclass(frozen=True)
class Fidelity:
    modes: np.ndarray
    """Each point's nearest."""
    shares: np.ndarray
    """Of all the points, within three deviations of each centre. Each should be 0.124."""
    spread: float
    """The median distance to the nearest centre, as a multiple of the true one."""


def fidelity(points: np.ndarray) -> Fidelity:
    distances = np.linalg.norm(points[:, None] - CENTRES, axis=2) / DEVIATION
    spread = np.median(distances.min(1)) / np.sqrt(np.log(4))
    return Fidelity(distances.argmin(1), (distances < 3).mean(0), float(spread))
