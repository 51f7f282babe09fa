"""t-SNE and UMAP, against openTSNE and umap-learn with their defaults on every core."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import openTSNE
import umap
from sklearn.manifold import trustworthiness

from map_quality import neighbour_accuracy
from speed.fits import Uploaded, digits, fits_table
from speed.method import Bench, against, duration, row, seconds, table

PEERS = {
    "tsne": lambda x: np.asarray(openTSNE.TSNE(n_jobs=-1, random_state=0).fit(x)),
    # A seed would keep it to one core.
    "umap": lambda x: umap.UMAP().fit_transform(x),
}


def sheets(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Ten curved, noisy sheets of 6 dimensions in 50, and which each row is on."""
    rng = np.random.default_rng(0)
    labels = rng.integers(10, size=rows)
    x = rng.normal(0, 0.3, (rows, 50))
    for label in range(10):
        hidden = rng.normal(size=((labels == label).sum(), 6))
        x[labels == label] += np.tanh(hidden @ rng.normal(0, 0.4, (6, 50))) + rng.normal(0, 0.3, 50)
    return x, labels


def datasets(smoke: bool) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for rows in [200] if smoke else [1000, 10_000]:
        yield "Sheets", *sheets(rows)
    if not smoke and (images := digits()) is not None:
        yield "MNIST", np.ascontiguousarray(images[:, :-1]), images[:, -1]


def compare(data: Uploaded, labels: np.ndarray, algorithm: str) -> None:
    lab, x = data.bench.lab, data.rows
    maps = []
    ours = seconds(
        lambda: maps.append(lab.fit(algorithm, data.dataset).predict(data.dataset)["embedding"])
    )
    peer = seconds(lambda: maps.append(PEERS[algorithm](x)))
    scores = (
        f"{trustworthiness(x, found, n_neighbors=10):.4f}, {neighbour_accuracy(found, labels):.4f}"
        for found in maps
    )
    row(algorithm, data.name, *against(ours, peer), duration(ours + data.seconds), *scores)


def large(bench: Bench) -> None:
    x, labels = sheets(500 if bench.smoke else 100_000)
    bench.lab.upload(x, "sheets")
    table(
        f"Maps of {len(x):,} x 50",
        "Memory is the server's peak. The search's recall and the trustworthiness are reported.",
        *("Algorithm", "Fit", "Memory", "Recall", "Trustworthiness", "Neighbour accuracy"),
    )
    for algorithm in PEERS:
        bench.server.restart()
        data = bench.lab.dataset("sheets")
        taken = seconds(partial(bench.lab.fit, algorithm, data, name="map"))
        memory = f"{bench.server.peak_megabytes():.0f} MB"
        model = bench.lab.model("map")
        scores = [model.report.metrics[name] for name in ("search_recall", "trustworthiness")]
        scores.append(neighbour_accuracy(model.predict(data)["embedding"], labels))
        row(algorithm, duration(taken), memory, *(f"{score:.4f}" for score in scores))


def run(bench: Bench) -> None:
    # umap-learn compiles itself on first use, and its approximate search past 4,096 rows.
    umap.UMAP(n_epochs=11).fit(sheets(200 if bench.smoke else 4200)[0])
    fits_table(
        "Neighbour embeddings",
        "One run each, to the fitted coordinates. Quality is the trustworthiness, and then how "
        "often a row's 10 neighbours on the map vote for its label.",
    )
    for name, x, labels in datasets(bench.smoke):
        data = Uploaded(bench, f"{name}, {len(x):,} x {x.shape[1]}", x)
        for algorithm in PEERS:
            compare(data, labels, algorithm)
    large(bench)
