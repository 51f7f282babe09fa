"""What every row shares: taking turns, and printing."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import leadline
from server_process import Server


@dataclass(frozen=True)
class Bench:
    lab: leadline.Lab
    server: Server
    folder: Path
    smoke: bool


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def settle() -> None:
    """Waits while the peers' idle threads spin, as they would slow whoever came next."""
    for _ in range(20):
        used = time.process_time()
        time.sleep(0.05)
        if time.process_time() - used < 0.002:
            return


def take_turns(sides: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each side's median seconds."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, work in sides.items():
            settle()
            times[name].append(seconds(work))
    return {name: statistics.median(taken) for name, taken in times.items()}


def duration(taken: float) -> str:
    return f"{taken:.2f} s" if taken >= 1 else f"{1000 * taken:.1f} ms"


def against(ours: float, peer: float) -> list[str]:
    """The cells for Leadline's time, the peer's, and their ratio."""
    return [duration(ours), duration(peer), f"{peer / ours:.1f}x"]


def table(title: str, note: str, *columns: str) -> None:
    print(f"\n### {title}\n\n{note}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
