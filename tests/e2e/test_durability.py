"""SIGKILL at random moments loses and doubles nothing, and changes no suggestion."""

import math
import random
import resource
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import leadline

CAMPAIGNS = 4
ROUNDS = 14
FITTERS = 2
FITS = 6


def measure(trial):
    settings = trial.parameters
    return math.sin(3 * settings["x"]) + settings["n"] / 7 + (settings["kind"] == "b")


def drive(lab, index, acknowledge):
    """Runs a campaign, and returns what its instrument was given and told, in order."""
    campaign = lab.campaign(
        f"campaign-{index}",
        maximize="y",
        parameters={"x": (0.0, 2.0), "n": range(1, 8), "kind": ["a", "b", "c"]},
        seed=index,
        # Half are retried by request id alone.
        client_id="rig" if index % 2 else "",
    )
    seen = []
    for round_ in range(ROUNDS):
        if round_ == 5:
            campaign.add([{"x": 1.0, "n": 3, "kind": "a", "y": 0.5}], repeats_are_new=True)
        for trial in campaign.suggest_batch(2 if round_ % 4 == 3 else 1):
            acknowledge()
            campaign.tell(trial, measure(trial))
            seen.append((trial.id, trial.parameters, {"y": measure(trial)}))
    return seen


def table(seed, rows=120):
    x = np.random.default_rng(seed).uniform(size=(rows, 3))
    return {"a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "y": np.sin(5 * x[:, 0]) + x[:, 1]}


def fit_many(lab, index, acknowledge):
    """Returns each acknowledged version's predictions."""
    predictions = {}
    for seed in range(FITS):
        data = lab.upload(table(seed)) if index else table(seed)
        job = lab.start_fit("gp", data, target="y", name=f"model-{index}", seed=seed)
        acknowledge()
        try:
            model = job.result()
        except leadline.LeadlineError as error:
            assert "died 3 times" in str(error)
        else:
            predictions[model.version] = model.predict(table(99, 5))["prediction"]
    return predictions


@pytest.mark.parametrize("seed", [0, 1])
def test_kills_lose_nothing_and_change_nothing(start_server, seed):
    with leadline.connect(start_server().address) as calm:
        unbroken = [drive(calm, index, lambda: None) for index in range(CAMPAIGNS)]

    server = start_server()
    chance = random.Random(seed)
    progress = threading.Semaphore(0)
    with leadline.connect(server.address) as lab, ThreadPoolExecutor(CAMPAIGNS + FITTERS) as pool:
        drivers = [pool.submit(drive, lab, i, progress.release) for i in range(CAMPAIGNS)]
        fitters = [pool.submit(fit_many, lab, i, progress.release) for i in range(FITTERS)]
        kills = 0
        while not all(worker.done() for worker in drivers + fitters):
            # Kills are paced by progress, so that a slow machine still gets through.
            if all(progress.acquire(timeout=0.5) for _ in range(chance.randint(1, 5))):
                time.sleep(chance.uniform(0, 0.02))
                server.restart()
                kills += 1
                while progress.acquire(blocking=False):
                    pass
        server.restart()
        assert kills >= 3

        for index, driver in enumerate(drivers):
            assert driver.result() == unbroken[index]
            trials = lab.campaign(f"campaign-{index}").trials()
            suggested = [(t.id, t.parameters, t.results) for t in trials if t.strategy != "added"]
            assert suggested == unbroken[index]
            assert len(trials) == len(suggested) + 1
            assert not any(trial.history for trial in trials)

        assert len(lab.jobs()) == FITTERS * FITS
        assert len(lab.datasets()) == FITS
        for index, fitter in enumerate(fitters):
            stored = lab.models(f"model-{index}")
            assert [model.version for model in stored] == list(fitter.result())
            for model in stored:
                predicted = model.predict(table(99, 5))["prediction"]
                np.testing.assert_allclose(predicted, fitter.result()[model.version], atol=1e-9)


def start_long_fit(lab):
    return lab.start_fit("gp", table(0, 2500), target="y", name="long")


def await_attempt(job, attempt):
    for news in job.watch():
        if news.state == "running" and news.attempts == attempt:
            return
    pytest.fail(f"the job ended as {job.state} before attempt {attempt}")


def test_a_job_runs_again_twice_at_most_and_a_graceful_stop_does_not_count(start_server):
    server = start_server()
    with leadline.connect(server.address) as lab:
        job = start_long_fit(lab)
        await_attempt(job, 1)
        assert server.stop() == 0
        server.start()
        for attempt in (1, 2, 3):
            await_attempt(job, attempt)
            server.restart()
        with pytest.raises(leadline.LeadlineError, match="died 3 times"):
            job.result()
        assert lab.models() == []


def test_a_cancellation_survives_a_kill(start_server):
    server = start_server()
    with leadline.connect(server.address) as lab:
        job = start_long_fit(lab)
        await_attempt(job, 1)
        job.cancel()
        server.restart()
        assert (job.refresh().state, job.attempts) == ("cancelled", 1)


def test_a_write_that_the_disk_refuses_changes_nothing_and_can_be_sent_again(start_server):
    server = start_server()
    with leadline.connect(server.address) as lab:
        campaign = lab.campaign("c", maximize="y", parameters={"x": (0.0, 1.0)})
        trial = campaign.suggest()
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
        with pytest.raises(leadline.LeadlineError, match="check the server's disk"):
            campaign.tell(trial, 1)
        assert campaign.trials()[0].state == "pending"
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        campaign.tell(trial, 2)
        server.restart()
        assert [t.results for t in campaign.trials()] == [{"y": 2}]
