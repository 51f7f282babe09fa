"""Many campaigns at once. Each level of concurrency does the same work."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import leadline
from speed.loops import LeadlineLoop, Task
from speed.method import Bench, duration, row, seconds, table


def drive(
    bench: Bench, campaigns: int, rounds: int, at_once: int
) -> tuple[float, list[float], int]:
    """The rounds done in a second, how long each took, and how many failed."""
    # Without retries, so that no error is hidden.
    lab = leadline.connect(bench.server.address, retry_seconds=0)
    loops = [LeadlineLoop(lab, Task(6, 20, seed)) for seed in range(campaigns)]
    taken: list[float] = []

    def run_rounds(loop: LeadlineLoop) -> None:
        for _ in range(rounds):
            taken.append(seconds(loop))

    start = time.perf_counter()
    with ThreadPoolExecutor(at_once) as pool:
        runs = [pool.submit(run_rounds, loop) for loop in loops]
    elapsed = time.perf_counter() - start
    return len(taken) / elapsed, taken, sum(run.exception() is not None for run in runs)


def run(bench: Bench) -> None:
    campaigns, rounds, levels = (8, 2, [1, 8]) if bench.smoke else (200, 5, [1, 2, 8, 32, 200])
    table(
        f"{campaigns} campaigns",
        f"{rounds} rounds of Tell + Suggest each, from 20 results, at the default effort.",
        *("At once", "Rounds a second", "Share of the best", "Median", "p99", "Errors"),
    )
    outcomes = {level: drive(bench, campaigns, rounds, level) for level in levels}
    best = max(rate for rate, _, _ in outcomes.values())
    for level, (rate, taken, errors) in outcomes.items():
        latencies = (duration(statistics.median(taken)), duration(np.percentile(taken, 99)))
        row(level, f"{rate:.0f}", f"{rate / best:.0%}", *latencies, errors)
