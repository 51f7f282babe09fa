"""The same calls through gRPC, HTTP, the Open Inference Protocol and the command line."""

import http.client
import json
import statistics
import subprocess
from collections.abc import Callable
from typing import Any

import numpy as np
import tritonclient.grpc as triton

from server_process import BUILD
from speed.method import Bench, duration, row, seconds, table

INPUTS = 8


def median(work: Callable[[], object], count: int) -> str:
    return duration(statistics.median(seconds(work) for _ in range(count)))


def compare(bench: Bench, rows: int, count: int) -> None:
    x = np.random.default_rng(0).normal(size=(rows, INPUTS))
    model = bench.lab.model("line")
    web = http.client.HTTPConnection(bench.server.http)
    client = triton.InferenceServerClient(bench.server.address)
    names = [column.name for column in model.inputs]
    path = bench.folder / "rows.csv"
    np.savetxt(path, x, delimiter=",", header=",".join(names), comments="")
    command = [BUILD / "leadline", "--server", bench.server.address, "predict", "line", path]

    def by_http() -> Any:
        columns = [{"name": n, "numbers": c} for n, c in zip(names, x.T.tolist(), strict=True)]
        body = json.dumps({"model": "line", "data": {"table": {"columns": columns}}}).encode()
        headers = {"Content-Type": "application/json"}
        web.request("POST", "/leadline.v1.ModelService/Predict", body, headers)
        return json.load(web.getresponse())["outputs"]

    def by_triton() -> Any:
        given = triton.InferInput("input", list(x.shape), "FP64").set_data_from_numpy(x)
        return client.infer("line", [given]).as_numpy("prediction")

    def by_command() -> None:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    ways = (lambda: model.predict(x), by_triton, by_http, by_command)
    row(f"{rows:,}", *(median(way, count) for way in ways))


def run(bench: Bench) -> None:
    random = np.random.default_rng(0)
    bench.lab.fit("ridge", random.normal(size=(200, INPUTS)), random.normal(size=200), name="line")
    table(
        "Predict, by each interface",
        f"A ridge model of {INPUTS} inputs. The first three are timed from Python, with its "
        "encoding; the last is a whole process, which reads and writes CSV.",
        *("Rows", "gRPC", "Open Inference", "HTTP", "Command line"),
    )
    for rows, count in [(1, 3)] if bench.smoke else [(1, 100), (1000, 30), (100_000, 3)]:
        compare(bench, rows, count)
