"""Both clients, behind a relay that loses the first reply to every write."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

import leadline

WRITES = {"Create", "Suggest", "Tell", "Add", "Amend", "Update", "Delete", "Upload", "Fit"}


class LossyRelay(grpc.GenericRpcHandler):
    def __init__(self, channel):
        self.channel = channel
        self.lost = []

    def service(self, call):
        method = call.method.rpartition("/")[2]

        def relay(requests, context):
            try:
                replies = list(self.channel.stream_stream(call.method)(requests))
            except grpc.RpcError as failure:
                context.abort(failure.code(), failure.details())
            if method in WRITES:
                self.lost.append(method)
                if self.lost.count(method) % 2:
                    context.abort(grpc.StatusCode.UNAVAILABLE, "the cable was pulled")
            yield from replies

        return grpc.stream_stream_rpc_method_handler(relay)


@pytest.fixture
def lossy(lab):
    """The relay's address."""
    relay = LossyRelay(lab.channel)
    server = grpc.server(ThreadPoolExecutor(4), [relay], options=[("grpc.so_reuseport", 0)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield f"127.0.0.1:{port}"
    server.stop(None)
    assert relay.lost


def test_python_does_each_write_once(lossy, name):
    lab = leadline.connect(lossy)
    campaign = lab.campaign(name, maximize="y", parameters={"x": (0, 1)})
    campaign.amend(campaign.tell(campaign.suggest(), 1), 2)
    campaign.add([{"x": 0.1, "y": 3}], repeats_are_new=True)
    assert [(t.results["y"], len(t.history)) for t in campaign.trials()] == [(2, 1), (3, 0)]

    dataset = lab.upload({"x": np.arange(5), "y": np.arange(5)})
    lab.fit("gp", dataset, target="y", name=name)
    dataset.delete()
    assert [model.version for model in lab.models(name)] == [1]
    assert lab.upload({"x": np.arange(400_000)}).rows == 400_000


def test_the_command_line_does_each_write_once(lossy, lab, cli, name, tmp_path):
    (tmp_path / "old.csv").write_text("x,y\n0.1,1\n0.2,3\n0.3,2\n")
    cli("campaign", "create", name, "--maximize", "y", "-p", "x=0..1", "--server", lossy)
    cli("campaign", "suggest", name, "--server", lossy)
    cli("campaign", "add", name, "old.csv", "--repeats-are-new", "--server", lossy)
    cli("fit", "gp", "old.csv", "--target", "y", "--name", name, "--server", lossy)
    assert lab.campaign(name).status().trials == 4
    assert [model.version for model in lab.models(name)] == [1]
