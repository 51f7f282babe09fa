"""How the time and memory of a fit with default options grow with ten times the rows."""

import functools

import numpy as np

from speed.method import Bench, duration, row, seconds, table

INPUTS = 20
TARGETS = {
    **dict.fromkeys(("ols", "ridge", "lasso", "tree", "random_forest", "gradient_boosting"), "y"),
    "logistic": "label",
    **dict.fromkeys(("pca", "kmeans", "gmm", "hmm", "distribution"), ()),
    **dict.fromkeys(("tsne", "umap"), ()),
    "gp": "y",
}
# Their time grows as the square of the rows, so they get a tenth as many.
QUADRATIC = {"svm": "y", "kernel_perceptron": "label"}


def run(bench: Bench) -> None:
    sizes = (200, 2000) if bench.smoke else (30_000, 300_000)
    random = np.random.default_rng(0)
    names = [f"x{j}" for j in range(INPUTS)]
    fewer = (sizes[0] // 10, sizes[0])
    for rows in (*sizes, fewer[0]):
        centres = 2 * random.normal(size=(4, INPUTS))
        x = centres[random.integers(4, size=rows)] + random.normal(size=(rows, INPUTS))
        y = x[:, 0] + np.sin(x[:, 1]) + random.normal(size=rows)
        columns = dict(zip(names, x.T, strict=True), y=y, label=(y > np.median(y)).astype(float))
        bench.lab.upload(columns, f"rows-{rows}")
    table(
        "Ten times the rows",
        f"Default options, {INPUTS} inputs. Memory is the server's peak above its idle size, so it "
        f"counts the table ({8 * (INPUTS + 2) * sizes[1] / 2**20:.0f} MB) and the model.",
        *("Algorithm", f"{sizes[0]:,} rows", f"{sizes[1]:,} rows", "Growth", "Memory", "Model"),
    )
    for algorithm, target in (TARGETS | QUADRATIC).items():
        tried = fewer if algorithm in QUADRATIC else sizes
        bench.server.restart()
        idle = bench.server.peak_megabytes()
        fit = functools.partial(bench.lab.fit, algorithm, target=target, features=names, name="m")
        small, large = (
            seconds(functools.partial(fit, bench.lab.dataset(f"rows-{rows}"))) for rows in tried
        )
        memory = (bench.server.peak_megabytes() - idle, bench.lab.model("m").bytes / 2**20)
        times = (duration(small), duration(large), f"{large / small:.1f}x")
        label = algorithm if tried == sizes else f"{algorithm}, a tenth of the rows"
        row(label, *times, *(f"{megabytes:.0f} MB" for megabytes in memory))
