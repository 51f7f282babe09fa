"""The server itself: small calls, small calls beside fits, and starting up."""

import subprocess
import time
from collections.abc import Callable

import numpy as np

from server_process import BUILD
from speed.loops import LeadlineLoop, Task
from speed.method import Bench, duration, row, seconds, table


def regression(rows: int, inputs: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    x = random.random((rows, inputs))
    return x, np.sin(6 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.1 * random.normal(size=rows)


def one_row(bench: Bench) -> None:
    table(
        "One-row Predict, from C++",
        "Medians of 5,000 calls, in turns with gRPC's own health check.",
        *("Model", "Inputs", "Predict", "Empty call", "Predict / empty"),
    )
    for algorithm in ("ridge", "gradient_boosting", "random_forest"):
        for inputs in (8, 50):
            bench.lab.fit(algorithm, *regression(2000, inputs), name="one-row")
            command = [str(BUILD / "one_row"), bench.server.address, "one-row", str(inputs)]
            ours, empty = map(float, subprocess.check_output(command).split())
            row(
                algorithm,
                inputs,
                *(f"{1e6 * t:.0f} µs" for t in (ours, empty)),
                f"{ours / empty:.2f}",
            )


def beside_fits(bench: Bench) -> None:
    lab = bench.lab
    x, y = regression(500 if bench.smoke else 4000, 8)
    model = lab.fit("ridge", x, y)

    def p99(call: Callable[[], object], count: int) -> float:
        return float(np.percentile([seconds(call) for _ in range(count)], 99))

    def measure() -> list[float]:
        loops = [LeadlineLoop(lab, Task(6, 50, seed)) for seed in range(2 if bench.smoke else 20)]
        rounds = [seconds(loop) for _ in range(10) for loop in loops]
        return [float(np.percentile(rounds, 99)), p99(lambda: model.predict(x[:1]), 1000)]

    idle = measure()
    jobs = [lab.start_fit("gp", x, y, seed=seed) for seed in range(16)]
    time.sleep(0.5)
    busy = measure()
    still_fitting = not jobs[-1].refresh().done
    for job in reversed(jobs):
        job.cancel()
    table(
        "Small calls while fits fill every core",
        "99th percentiles, from Python."
        + ("" if still_fitting else " The fits ended early, so these figures do not count."),
        *("Call", "Idle", "Beside fits"),
    )
    for name, *times in zip(("Tell + Suggest", "One-row Predict"), idle, busy, strict=True):
        row(name, *map(duration, times))


def start(bench: Bench) -> None:
    count = 10 if bench.smoke else 1000
    for i in range(count):
        bench.lab.fit("ridge", *regression(50, 8), name=f"stored-{i}")
    bench.server.stop()
    taken = seconds(bench.server.start)
    table(f"Starting with {count:,} stored models", "", "Until it listens", "Memory")
    row(duration(taken), f"{bench.server.peak_megabytes():.0f} MB")


def run(bench: Bench) -> None:
    one_row(bench)
    beside_fits(bench)
    start(bench)
