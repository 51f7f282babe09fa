"""Tunes a model's options with a campaign, in which each experiment is a cross-validation.

The test rows are set aside first and scored once, at the end. The script can be stopped and run
again: the campaign carries on where it was.

    python tune_model.py LEADLINE_ADDRESS
"""

import sys

import numpy as np

import leadline


def main(address: str) -> None:
    lab = leadline.connect(address)
    rng = np.random.default_rng(0)
    a, b = rng.uniform(-2, 2, (2, 400))
    table = {"a": a, "b": b, "y": np.sin(2 * a) * np.cos(b) + rng.normal(0, 0.1, 400)}
    split = lab.split(table, validation=0, test=0.25)
    train = lab.upload({name: column[split.train] for name, column in table.items()})
    test = {name: column[split.test] for name, column in table.items()}

    campaign = lab.campaign(
        "tune-ridge",
        minimize="rmse",
        parameters={
            "radial_centers": range(5, 101),
            "radial_width": leadline.Range(0.1, 10, log=True),
            "penalty": leadline.Range(1e-6, 10, log=True),
        },
        budget=20,
        client_id="tuner",
    )
    for trial in campaign.suggestions():
        found = lab.cross_validate(
            leadline.Candidate("ridge", **trial.parameters), train, target="y"
        )
        campaign.tell(trial, {"rmse": found.score})
        print(f"trial {trial.id}: {trial.parameters} gave {found.score:.3f}", flush=True)

    default = lab.fit("ridge", train, target="y")
    tuned = lab.fit("ridge", train, target="y", name="tuned", **campaign.best().parameters)
    for label, model in [("default", default), ("tuned", tuned)]:
        print(f"test rmse, {label}: {model.evaluate(test).metrics['rmse']:.3f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
