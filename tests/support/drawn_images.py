"""Small images whose classes are known."""

import numpy as np

STAMPS = {
    "ring": np.pad(np.zeros((3, 3)), 1, constant_values=1),
    "cross": np.maximum(np.eye(5), np.eye(5)[::-1]),
    "bars": np.resize([[1.0] * 5, [0.0] * 5], (5, 5)),
}


def shapes(count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Noisy images of 12 x 12, each with one stamp somewhere, and the stamps' names."""
    random = np.random.default_rng(seed)
    kinds = random.choice(list(STAMPS), count)
    images = 0.1 * random.normal(size=(count, 12, 12))
    for image, kind in zip(images, kinds, strict=True):
        down, across = random.integers(1, 7, size=2)
        image[down : down + 5, across : across + 5] += STAMPS[kind]
    return images, kinds
