"""Judges a map by labels that it never saw."""

import numpy as np
from sklearn.neighbors import KNeighborsClassifier


def neighbour_accuracy(places: np.ndarray, labels: np.ndarray) -> float:
    """How often a row's ten nearest others on the map vote for its label."""
    return float(np.mean(KNeighborsClassifier(10).fit(places, labels).predict(None) == labels))
