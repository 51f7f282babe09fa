"""Hidden Markov models, against hmmlearn with its quicker, scaled, passes."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
from hmmlearn.hmm import CategoricalHMM, GaussianHMM

from speed.fits import fits_table
from speed.method import Bench, against, duration, row, seconds, take_turns

PASSES = 10
SYMBOLS = 16


@dataclass
class Problem:
    """Sequences from a chain that stays put nine times in ten. With no `width`, of symbols."""

    bench: Bench
    sequences: int
    length: int
    states: int
    width: int
    covariance: str = "diagonal"

    def __post_init__(self) -> None:
        lab = self.bench.lab
        self.random = np.random.default_rng(0)
        drawn = lab.fit("hmm", **self.parameters(0.9)).sample(self.sequences, steps=self.length)
        del drawn["step"], drawn["state"]
        made = []
        self.upload_seconds = seconds(lambda: made.append(lab.upload(drawn)))
        self.dataset = made[0]
        self.x = np.column_stack([drawn[f"x{j}"] for j in range(max(self.width, 1))])
        self.x = self.x if self.width else self.x.astype(int)
        self.lengths = [self.length] * self.sequences

    def parameters(self, stay: float) -> dict[str, Any]:
        states = self.states
        chain = {
            "initial": np.full(states, 1 / states),
            "transitions": stay * np.eye(states) + (1 - stay) / states,
        }
        if not self.width:
            return chain | {"emissions": self.random.dirichlet(np.ones(SYMBOLS), states)}
        spread = np.eye(self.width) if self.covariance == "full" else np.ones(self.width)
        return chain | {
            "means": self.random.normal(0, 3, (states, self.width)),
            "variances": np.array([spread] * states),
            "covariance": self.covariance,
        }

    def peer(self, **options: Any) -> Any:
        options |= {"n_components": self.states, "implementation": "scaling", "random_state": 0}
        if self.width:
            return GaussianHMM(covariance_type=self.covariance[:4], **options)
        return CategoricalHMM(**options)

    def peer_from(self, start: dict[str, Any]) -> Any:
        peer = self.peer(n_iter=PASSES, tol=-np.inf, init_params="")
        peer.startprob_, peer.transmat_ = start["initial"], start["transitions"]
        if self.width:
            peer.means_, peer.covars_ = start["means"], start["variances"]
        else:
            peer.emissionprob_ = start["emissions"]
        return peer

    def race(self, work: str, ours: Any, peer: Any) -> tuple[list[str], Any, Any]:
        """The row's cells up to the qualities, and what each side made."""
        made: dict[str, Any] = {}
        times = take_turns(
            {"ours": lambda: made.update(ours=ours()), "peer": lambda: made.update(peer=peer())},
            rounds=1 if self.bench.smoke else 3,
        )
        kind = f"{self.width} {self.covariance}" if self.width else f"{SYMBOLS} symbols"
        cells = [f"{self.states} states, {work}", f"{self.sequences:,} x {self.length:,}, {kind}"]
        cells += against(times["ours"], times["peer"])
        return [*cells, duration(times["ours"] + self.upload_seconds)], made["ours"], made["peer"]

    def fit(self, work: str, options: dict[str, Any], make_peer: Any) -> None:
        cells, ours, peer = self.race(
            work,
            lambda: self.bench.lab.fit("hmm", self.dataset, **options),
            lambda: make_peer().fit(self.x, self.lengths),
        )
        scores = (
            ours.report.metrics["log_likelihood"],
            peer.score(self.x, self.lengths) / len(self.x),
        )
        row(*cells, *(f"{score:.6g}" for score in scores))

    def passes(self) -> None:
        start = self.parameters(0.5)
        options = start | {"max_iterations": PASSES, "tolerance": 0}
        self.fit(f"{PASSES} passes", options, lambda: self.peer_from(start))

    def converge(self) -> None:
        tolerance = 1e-6 * len(self.x)
        self.fit(
            "to the end", {"states": self.states}, lambda: self.peer(n_iter=500, tol=tolerance)
        )

    def predict(self) -> None:
        given = self.parameters(0.9)
        model, peer = self.bench.lab.fit("hmm", **given), self.peer_from(given)
        cells, ours, theirs = self.race(
            "path, smoothing and likelihood",
            lambda: model.predict(self.dataset),
            lambda: (peer.predict(self.x, self.lengths), peer.score_samples(self.x, self.lengths)),
        )
        assert np.mean(ours["prediction"] == theirs[0]) > 0.999
        row(*cells, f"{ours['log_density'].mean():.6g}", f"{theirs[1][0] / len(self.x):.6g}")


def run(bench: Bench) -> None:
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    note = (
        "Data is sequences x steps, and the readings. Quality is the mean log-likelihood. Passes "
        "run from one given start; to the end, Leadline makes five starts, and the peer one."
    )
    fits_table("Hidden Markov models", note)
    Problem(bench, 1, 1000, 3, 1).converge()
    if bench.smoke:
        return
    long = Problem(bench, 1, 200_000, 8, 1)
    long.passes()
    long.predict()
    Problem(bench, 1, 200_000, 8, 0).passes()
    Problem(bench, 4000, 50, 8, 1).passes()
    Problem(bench, 4000, 50, 8, 0).passes()
    Problem(bench, 1, 50_000, 8, 5, "full").passes()
    Problem(bench, 1, 20_000, 32, 3).passes()
    Problem(bench, 20, 1000, 5, 2).converge()
