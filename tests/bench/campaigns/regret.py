"""Runs an optimiser on benchmark problems, and appends its regret curves to OUT/OPTIMIZER.jsonl.

Runs that are already there are skipped. report.py compares the files.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import optimizers
from problem import Outputs, Problem
from suites import PROBLEMS, SUITES


def optimizer_class(name: str) -> type[optimizers.Optimizer]:
    if name == "botorch":
        from botorch_peer import Botorch

        return Botorch
    return {
        "leadline": optimizers.Leadline,
        "leadline_fast": optimizers.LeadlineFast,
        "optuna": optimizers.Optuna,
        "ax": optimizers.Ax,
        "vizier": optimizers.Vizier,
        "baybe": optimizers.Baybe,
        "random": optimizers.Optimizer,
    }[name]


def campaign(problem: Problem, optimizer: optimizers.Optimizer) -> dict[str, object]:
    """log10 of the regret after each experiment, and of the point recommended at the end."""

    def log_regret(outputs: list[Outputs]) -> float:
        return round(float(np.log10(max(problem.regret(outputs), problem.floor))), 3)

    truths: list[Outputs] = []
    while len(truths) < problem.budget:
        for point in optimizer.ask(problem.batch):
            truths.append(problem.truth(point))
            optimizer.tell(point, problem.measure(point))
    # The experiments of a batch all end together.
    ends = range(problem.batch, problem.budget + 1, problem.batch)
    run: dict[str, object] = {"log_regret": [log_regret(truths[:end]) for end in ends]}
    if len(problem.objectives) == 1 and not problem.limits:
        run["recommended"] = log_regret([problem.truth(optimizer.recommend())])
    return run


def read_runs(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("optimizer")
    parser.add_argument("out", type=Path)
    parser.add_argument("problems", nargs="+", help=f"problems, or suites: {', '.join(SUITES)}")
    parser.add_argument("--seeds", type=int, default=40)
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    args.out.mkdir(parents=True, exist_ok=True)
    path = args.out / f"{args.optimizer}.jsonl"
    done = {(run["problem"], run["seed"]) for run in read_runs(path)}
    names = [name for word in args.problems for name in SUITES.get(word, [word])]
    for seed in range(args.seeds):
        for name in (name for name in names if (name, seed) not in done):
            problem, began = PROBLEMS[name](seed), time.perf_counter()
            run = campaign(problem, optimizer_class(args.optimizer)(problem, seed + 1000))
            run |= {"problem": name, "seed": seed, "seconds": round(time.perf_counter() - began, 2)}
            with path.open("a") as file:
                print(json.dumps(run), file=file)


if __name__ == "__main__":
    main()
