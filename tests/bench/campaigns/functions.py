"""Test functions of the unit cube."""

import numpy as np

HARTMANN_WIDTHS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def rotated(offset: np.ndarray) -> np.ndarray:
    """The same arbitrary rotation for every vector of one length."""
    square = np.random.default_rng(len(offset)).normal(size=(len(offset), len(offset)))
    return np.linalg.qr(square)[0] @ offset


def from_optimum(u: np.ndarray, first: float, last: float) -> np.ndarray:
    return u - np.linspace(first, last, len(u))


def branin(u: np.ndarray) -> float:
    x, y = 15 * u[0] - 5, 15 * u[1]
    valley = y - 5.1 / (4 * np.pi**2) * x**2 + 5 / np.pi * x - 6
    return valley**2 + (10 - 10 / (8 * np.pi)) * np.cos(x) + 10


def hartmann(u: np.ndarray) -> float:
    wells = np.exp(-(HARTMANN_WIDTHS * (u - HARTMANN_CENTRES) ** 2).sum(axis=1))
    return -wells @ [1, 1.2, 3, 3.2]


def rosenbrock(u: np.ndarray) -> float:
    x = 5 * u - 3
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1) ** 2).sum()


def ackley(u: np.ndarray) -> float:
    x = 20 * from_optimum(u, 0.15, 0.4)
    funnel = 20 * (1 - np.exp(-0.2 * np.sqrt((x**2).mean())))
    return funnel + np.e - np.exp(np.cos(2 * np.pi * x).mean())


def levy(u: np.ndarray) -> float:
    z = 4 * from_optimum(u, 0.1, 0.45)
    ripples = np.append(10 * np.sin(np.pi * z[:-1] + 1) ** 2, np.sin(2 * np.pi * z[-1]) ** 2)
    return np.sin(np.pi * z[0]) ** 2 + (z**2 * (1 + ripples)).sum()


def intermediate(forming: float, decaying: float, time: float) -> float:
    """The yield of B in A -> B -> C, from the two rate constants."""
    return forming * (np.exp(-forming * time) - np.exp(-decaying * time)) / (decaying - forming)


def reaction(u: np.ndarray) -> float:
    """Over temperature, time and catalyst. The best lies on two bounds."""
    warmth = 1 / 350 - 1 / (300 + 120 * u[0])
    forming = 0.05 * (0.2 + 1.8 * u[2]) * np.exp(6000 * warmth)
    return -intermediate(forming, 0.0137 * np.exp(11000 * warmth), 1 + 59 * u[1])


def rotated_ellipsoid(u: np.ndarray) -> float:
    return (np.geomspace(1, 30, len(u)) * rotated(from_optimum(u, 0.2, 0.85)) ** 2).sum()


def rotated_ridge(u: np.ndarray) -> float:
    """A single oblique peak, with flat surroundings."""
    return 1 - 1 / (
        1 + (np.geomspace(2, 40, len(u)) * rotated(from_optimum(u, 0.7, 0.15)) ** 2).sum()
    )


def styblinski_tang(u: np.ndarray) -> float:
    x = 10 * u - 5
    return (x**4 - 16 * x**2 + 5 * x).mean() / 2 + 39.166166


def six_peaks(u: np.ndarray) -> float:
    rng = np.random.default_rng(6)
    centres, widths = rng.uniform(0.05, 0.95, (6, len(u))), rng.uniform(0.18, 0.45, (6, len(u)))
    heights = np.array([1, 0.8, 0.7, 0.6, 0.55, 0.5])
    return 1 - (heights * np.exp(-(((u - centres) / widths) ** 2).sum(axis=1))).max()


def dead_zone(u: np.ndarray) -> float:
    """A yield that is exactly 0 over most of the space."""
    return min(1.0, 3.5 * (np.linspace(0.5, 2, len(u)) * from_optimum(u, 0.25, 0.8) ** 2).sum())


def terraces(u: np.ndarray) -> float:
    """A bowl cut into plateaus."""
    return np.floor(
        12 * np.linalg.norm(rotated(from_optimum(u, 0.75, 0.3)) * np.linspace(0.5, 1.5, len(u)))
    )


def corner(u: np.ndarray) -> float:
    """Saturating gains that are best on a bound, times a window in the last two inputs."""
    gains = np.prod((0.15 + u[:-2]) / (0.5 + u[:-2]) * 1.5 / 1.15)
    return 1 - gains * np.exp(-5 * (u[-1] - 0.3) ** 2 - 3 * (u[-2] - 0.4 - u[-1]) ** 2)


def edge(u: np.ndarray) -> float:
    """A coupled bowl whose lowest point lies on two faces."""
    x = u - np.array([0, 1, *np.linspace(0.3, 0.7, len(u) - 2)])
    return (x**2).sum() + 0.8 * (x[1:] * x[:-1]).sum() + 0.4 * (x[0] - x[1])


def growth(u: np.ndarray) -> float:
    """A culture's growth: each factor rises slowly to its optimum and falls fast beyond it."""
    x = from_optimum(u, 0.45, 0.8) * np.linspace(4.5, 2, len(u))
    return 1 - np.exp((1 + x - np.exp(x)).sum())
