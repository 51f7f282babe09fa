"""Compares the regret curves in a folder that regret.py wrote, as Markdown tables and a plot."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from regret import read_runs
from suites import SUITES

# For each problem, a row for each seed.
Runs = dict[str, np.ndarray]


def load(path: Path, key: str) -> Runs:
    found = defaultdict(list)
    for run in read_runs(path):
        if key in run:
            found[run["problem"]].append(run[key])
    return {problem: np.array(rows) for problem, rows in found.items()}


def experiments_needed(curve: np.ndarray, level: float) -> float:
    """A level that is never reached costs one and a half budgets."""
    reached = np.flatnonzero(curve <= level)
    return reached[0] + 1 if reached.size else 1.5 * curve.size


def log_efficiency(ours: np.ndarray, peer: np.ndarray) -> float:
    """Of the peer's experiments over ours, to the same mean log regret.

    It is averaged over levels in the second half of the way to the better final result.
    """
    curves = ours.mean(axis=0), peer.mean(axis=0)
    first, last = np.minimum(*curves)[[0, -1]]
    levels = np.linspace((first + last) / 2, last, 20, endpoint=False)
    needed = np.log([[experiments_needed(curve, level) for level in levels] for curve in curves])
    return float((needed[1] - needed[0]).mean())


def efficiency(ours: Runs, peer: Runs, problems: list[str]) -> str:
    """The geometric mean over the problems, with a 90% bootstrap interval over seeds."""
    rng = np.random.default_rng(0)
    pairs = [(ours[problem], peer[problem]) for problem in problems if problem in peer]
    if not pairs:
        return ""
    resampled = [
        np.mean([log_efficiency(*(rng.choice(runs, len(runs)) for runs in pair)) for pair in pairs])
        for _ in range(300)
    ]
    low, high = np.exp(np.percentile(resampled, [5, 95]))
    middle = np.exp(np.mean([log_efficiency(*pair) for pair in pairs]))
    return f"{middle:.2f} [{low:.2f}, {high:.2f}]"


def print_table(title: str, columns: list[str], rows: dict[str, list[str]]) -> None:
    print(f"\n| {title} | " + " | ".join(columns) + " |\n|" + "---|" * (len(columns) + 1))
    for name, cells in rows.items():
        print(f"| {name} | " + " | ".join(cells) + " |")


def plot(curves: dict[str, Runs], problems: list[str], path: Path) -> None:
    from matplotlib.figure import Figure

    columns = 3 if len(problems) <= 12 else 4
    rows = -(-len(problems) // columns)
    figure = Figure(figsize=(3.3 * columns, 2.3 * rows + 0.7), layout="constrained")
    lines = {}
    for place, problem in enumerate(problems, 1):
        axes = figure.add_subplot(rows, columns, place, title=problem, yscale="log")
        for colour, (name, runs) in enumerate(curves.items()):
            if problem in runs:
                mean = runs[problem].mean(axis=0)
                error = runs[problem].std(axis=0) / np.sqrt(len(runs[problem]))
                steps = np.arange(1, mean.size + 1)
                (lines[name],) = axes.plot(steps, 10**mean, color=f"C{colour}")
                band = 10 ** (mean - error), 10 ** (mean + error)
                axes.fill_between(steps, *band, color=f"C{colour}", alpha=0.15, linewidth=0)
        axes.tick_params(axis="y", which="minor", labelleft=False)
    figure.supxlabel("experiments, or batches")
    figure.supylabel("regret (geometric mean over seeds, with its standard error)")
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=len(lines))
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--ours", default="leadline")
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()

    files = sorted(args.out.glob("*.jsonl"), key=lambda file: (file.stem != args.ours, file.stem))
    curves = {file.stem: load(file, "log_regret") for file in files}
    ours = curves[args.ours]
    problems = [name for suite in args.suites for name in SUITES[suite] if name in ours]
    curves = {name: runs for name, runs in curves.items() if runs.keys() & set(problems)}
    peers = {name: runs for name, runs in curves.items() if name != args.ours}

    groups = {problem: [problem] for problem in problems} | {"**all**": problems}
    rows = {
        name: [efficiency(ours, peer, group) for peer in peers.values()]
        for name, group in groups.items()
    }
    seeds = [{len(runs[name]) for name in problems if name in runs} for runs in peers.values()]
    rows["seeds"] = [" to ".join(map(str, sorted({min(each), max(each)}))) for each in seeds]
    print_table("Peer's experiments / ours", list(peers), rows)

    chosen = {name: load(args.out / f"{name}.jsonl", "recommended") for name in curves}
    rows = {
        name: [f"{10 ** runs[name].mean():.2g}" if name in runs else "" for runs in chosen.values()]
        for name in problems
        if name in chosen[args.ours]
    }
    print_table("Regret of the recommended point", list(chosen), rows)
    if args.plot:
        plot(curves, problems, args.plot)


if __name__ == "__main__":
    main()
