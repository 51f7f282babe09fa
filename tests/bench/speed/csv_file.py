"""Reading a large CSV file, against pandas."""

import statistics
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from server_process import BUILD
from speed.method import Bench, against, row, table, take_turns


def write(path: Path, megabytes: int, text_columns: int) -> None:
    random = np.random.default_rng(0)
    rows = 5000
    frame = pd.DataFrame(random.normal(50, 20, (rows, 20 - text_columns)).round(5)).add_prefix("x")
    for i in range(text_columns):
        frame[f"label{i}"] = random.choice([f"batch-{k}" for k in range(10 * 3**i)], rows)
    header, _, body = frame.to_csv(index=False).partition("\n")
    path.write_text(header + "\n" + body * round(megabytes * 1e6 / len(body)))


def compare(bench: Bench, shape: str, path: Path) -> None:
    made: dict[str, Any] = {}
    alone: list[float] = []
    times = take_turns(
        {
            "reader": lambda: alone.extend(
                map(float, subprocess.check_output([BUILD / "read_csv", path]).split())
            ),
            "ours": lambda: made.update(ours=bench.lab.upload(path, "large")),
            "pandas": lambda: made.update(pandas=pd.read_csv(path)),
        },
        rounds=1 if bench.smoke else 5,
    )
    peers = bench.lab.upload(made["pandas"], "pandas").fingerprint
    row(
        f"{path.stat().st_size / 1e6:.0f} MB, {shape}",
        *against(statistics.median(alone), times["pandas"]),
        *against(times["ours"], times["pandas"])[::2],
        "yes" if made["ours"].fingerprint == peers else "no",
    )


def run(bench: Bench) -> None:
    table(
        "Reading a CSV file",
        "The reader alone runs in process, as pandas does. An upload also sends the file from "
        "Python, and stores the table durably.",
        *("File", "The reader", "pandas", "Ratio", "An upload", "Ratio", "Every cell equal"),
    )
    path = bench.folder / "large.csv"
    for shape, text_columns in [("20 numbers a row", 0), ("14 numbers and 6 labels a row", 6)]:
        write(path, 3 if bench.smoke else 100, text_columns)
        compare(bench, shape, path)
