"""Drives a campaign against the simulated reactor, and then models its results.

Either this script or the server can be killed at any moment and started again: no experiment is
lost, run twice or counted twice. Reading the reactor's proto needs `pip install grpcio-tools`.

    python optimise_reactor.py LEADLINE_ADDRESS REACTOR_ADDRESS
"""

import sys
from pathlib import Path

import grpc

import leadline


def main(leadline_address: str, reactor_address: str) -> None:
    sys.path.append(str(Path(__file__).resolve().parents[2] / "cpp"))
    messages, services = grpc.protos_and_services("reactor.proto")
    reactor = services.ReactorStub(grpc.insecure_channel(reactor_address))

    lab = leadline.connect(leadline_address)
    campaign = lab.campaign(
        "reactor-python",
        maximize="yield",
        parameters={
            "celsius": leadline.Range(30, 150, step=1),
            "minutes": leadline.Range(1, 60, step=0.5),
            "solvent": ["toluene", "dioxane", "DMF"],
        },
        budget=20,
        client_id="reactor-1",  # After a crash, the unfinished trial comes back.
    )
    for trial in campaign.suggestions():
        run = messages.RunRequest(run_id=f"{campaign.name}/{trial.id}", **trial.parameters)
        measured = reactor.Run(run, wait_for_ready=True, timeout=60).yield_percent
        campaign.tell(trial, {"yield": measured})
        print(f"trial {trial.id}: {trial.parameters} gave {measured:.1f}%", flush=True)

    runs = [trial.actual | trial.results for trial in campaign.trials()]
    model = lab.fit("gp", runs, target="yield", name=campaign.name)
    best = campaign.best().parameters
    predicted, draws = model.predict(best)["prediction"], model.sample(3, at=best)["yield"]
    print(f"best: {best}, predicted {predicted[0]:.1f}, draws {draws.ravel().round(1)}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
