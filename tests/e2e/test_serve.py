"""`leadline serve` as a process."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

import leadline
from server_process import BUILD


def refusal(*flags):
    done = subprocess.run([BUILD / "leadline", "serve", *flags], capture_output=True, text=True)
    assert done.returncode != 0
    assert done.stdout == ""
    return done.stderr


def test_health_and_reflection_are_on(lab):
    health = health_pb2_grpc.HealthStub(lab.channel).Check(health_pb2.HealthCheckRequest())
    assert health.status == health_pb2.HealthCheckResponse.SERVING
    services = ProtoReflectionDescriptorDatabase(lab.channel).get_services()
    assert {"leadline.v1.CampaignService", "leadline.v1.ModelService"} <= set(services)


def test_a_second_server_shares_neither_the_data_nor_the_port(server, tmp_path):
    assert "another Leadline" in refusal("--data-dir", server.data_dir, "--listen", "127.0.0.1:0")
    assert "cannot listen" in refusal("--data-dir", tmp_path, "--listen", server.address)


def test_bad_flags_are_named(tmp_path):
    (tmp_path / "file").touch()
    assert "--data-dir" in refusal("--data-dir", tmp_path / "file", "--listen", "127.0.0.1:0")
    assert "--memory" in refusal("--data-dir", tmp_path, "--memory", "lots")
    assert "--threads" in refusal("--data-dir", tmp_path, "--threads", "0")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly_and_names_stay_text_in_the_log(start_server, how):
    server = start_server("--log-level", "debug")
    with leadline.connect(server.address) as lab, pytest.raises(leadline.NotFound):
        lab.campaign("a\nforged line")
    assert server.stop(how) == 0
    assert "forged line" in server.log.read_text()
    assert "\nforged line" not in server.log.read_text()


def test_a_fit_beyond_the_memory_budget_is_refused_at_once(start_server):
    rows = list(map(float, range(3000)))
    with leadline.connect(start_server("--memory", "32MB").address) as lab:
        with pytest.raises(leadline.LeadlineError, match="budget is 32 MiB"):
            lab.start_fit("gp", {"x": rows, "y": rows}, target="y")
        assert lab.jobs() == []


def test_two_hundred_campaigns_at_once_get_no_errors(start_server):
    with leadline.connect(start_server().address, retry_seconds=0) as lab:

        def drive(index):
            campaign = lab.campaign(f"c{index}", minimize="y", parameters={"x": (0.0, 1.0)})
            for _ in range(5):
                trial = campaign.suggest()
                campaign.tell(trial, (trial.parameters["x"] - 0.3) ** 2)

        with ThreadPoolExecutor(200) as pool:
            list(pool.map(drive, range(200)))
        assert [status.measured for status in lab.campaigns()] == [5] * 200
