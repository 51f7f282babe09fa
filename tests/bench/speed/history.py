"""A suggestion from a very long history."""

from speed.loops import Task
from speed.method import Bench, duration, row, seconds, table


def measure(bench: Bench, task: Task) -> None:
    campaign = task.campaign(bench.lab)
    bench.server.restart()
    bench.lab.campaigns()  # Waits for the connection, so that the timing does not.
    times = []
    for _ in range(4):
        times.append(seconds(lambda: campaign.suggest(client_id="bench")))
        trial = campaign.suggest(client_id="bench")
        campaign.tell(trial, task.value(trial.parameters.values()))
    peak = f"{bench.server.peak_megabytes():.0f} MB"
    best = min(trial.results["y"] for trial in campaign.trials()[len(task.y) :])
    sizes = (len(task.names), len(task.y))
    row(
        *sizes,
        duration(times[0]),
        duration(max(times[1:])),
        peak,
        f"{task.y.min():.3f}",
        f"{best:.3f}",
    )


def run(bench: Bench) -> None:
    table(
        "A long history",
        "The first suggestion follows a restart, so it loads the campaign and fits from cold.",
        *("Inputs", "Results", "First Suggest", "Slowest of the next 3", "Server's peak memory"),
        *("Best before", "Best of the 4"),
    )
    for inputs in (6, 20):
        measure(bench, Task(inputs, 100 if bench.smoke else 10_000, seed=0))
