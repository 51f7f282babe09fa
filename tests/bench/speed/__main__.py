"""Times Leadline against its peers, and prints Markdown tables.

Leadline is timed from the Python client over loopback, with durable writes; peers run in this
process. The two sides take turns, and each figure is a median. Public data is read from the folder
named by $LEADLINE_DATA, if there is one. $LEADLINE_BENCH_PYTHON names an interpreter that already
has the peers.
"""

import argparse
import importlib
import os
import platform
import tempfile
import warnings
from importlib import metadata
from pathlib import Path

import leadline
from server_process import BUILD, Server
from speed.method import Bench

# Each is a module here with a function `run(bench)`.
ROWS = ["suggest", "batch", "load", "history", "gp", "large_gp", "linear", "pca", "maps"]
ROWS += ["clusters", "distribution", "trees", "kernel_machines", "markov", "networks"]
ROWS += ["network_quality", "generative", "pinn", "analysis", "service", "interfaces"]
ROWS += ["csv_file", "scaling"]
# These take minutes each, and run only when named.
LONG_ROWS = ["generative_quality", "burgers"]
PEERS = ["optuna", "botorch", "gpytorch", "torch", "scikit-learn", "pandas"]
PEERS += ["xgboost-cpu", "lightgbm", "ydf", "shap", "hmmlearn"]
PEERS += ["opentsne", "umap-learn"]


def describe_machine() -> str:
    cpu = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    versions = ", ".join(f"{peer} {metadata.version(peer)}" for peer in PEERS)
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {cpu.partition(':')[2].strip() or platform.machine()}; {versions}."


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    known = ROWS + LONG_ROWS
    usual = f"by default, all but {', '.join(LONG_ROWS)}"
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(known)}; {usual}")
    parser.add_argument("--smoke", action="store_true", help="tiny sizes, to see that it runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(known):
        parser.error(f"unknown rows {sorted(unknown)}; choose from {', '.join(known)}")
    warnings.simplefilter("ignore")
    print(describe_machine())
    for row in arguments.rows or ROWS:
        # Under the checkout, because /tmp may be memory, where durable writes cost nothing.
        with (
            tempfile.TemporaryDirectory(dir=BUILD) as folder,
            Server(Path(folder)) as server,
            leadline.connect(server.address, progress=False) as lab,
        ):
            bench = Bench(lab, server, Path(folder), arguments.smoke)
            importlib.import_module(f"speed.{row}").run(bench)


main()
