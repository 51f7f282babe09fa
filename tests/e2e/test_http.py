import base64
import http.client
import json
import socket
import subprocess
import time

import numpy as np
import pytest

from leadline import v1
from server_process import BUILD

JSON = {"Content-Type": "application/json"}
DEFINITION = {
    "parameters": [{"name": "temp", "low": 0, "high": 90}],
    "objectives": [{"name": "yield", "goal": "maximize"}],
}


def send(server, method, path, body=None, headers=JSON):
    connection = http.client.HTTPConnection(server.http, timeout=30)
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    content = response.read()
    connection.close()
    return response, content


def post(server, method, request, code=200, headers=JSON):
    body = request if isinstance(request, str | bytes) else json.dumps(request)
    response, content = send(server, "POST", f"/leadline.v1.{method}", body, headers)
    assert response.status == code, content
    return json.loads(content)


def test_a_campaign_is_the_same_by_either_protocol(server, lab, name):
    post(server, "CampaignService/Create", {"name": name, "definition": DEFINITION})
    (trial,) = post(server, "CampaignService/Suggest", {"campaign": name})["trials"]
    assert trial["parameters"][0]["number"] == lab.campaign(name).trials()[0].parameters["temp"]
    result = {"readings": [{"name": "yield", "value": 0}]}
    tell = {"campaign": name, "trialId": trial["id"], "result": result, "request_id": name}
    first, again = (post(server, "CampaignService/Tell", tell) for _ in range(2))
    assert (first["replay"], again["replay"]) == (False, True)
    assert first["trial"]["result"]["readings"][0]["value"] == 0
    assert lab.campaign(name).trials()[0].results == {"yield": 0}


def test_a_file_is_uploaded_fitted_and_predicted(server, lab, name):
    content = base64.b64encode(b"x,y\n1,3\n2,5\n3,7\n4,9\n").decode()
    post(server, "DatasetService/Upload", {"name": name, "content": content, "last": True})
    peeked = post(server, "DatasetService/Peek", {"name": name, "rows": 2})
    assert [column["numbers"] for column in peeked["columns"]] == [[1, 3], [3, 7]]
    spec = {"name": name, "data": {"dataset": name}, "targets": ["y"]}
    job = post(server, "LinearService/Fit", {"spec": spec, "ols": {}})["job"]
    assert job["state"] == "JOB_STATE_SUCCEEDED"
    table = {"columns": [{"name": "x", "numbers": [10]}]}
    reply = post(server, "ModelService/Predict", {"model": name, "data": {"table": table}})
    assert reply["outputs"]["columns"][0]["numbers"] == pytest.approx([21])


def test_every_method_but_a_stream_of_replies_reaches_its_handler(server):
    for file in v1.FILES:
        for service in file.services_by_name.values():
            for method in service.methods:
                path = f"/{service.full_name}/{method.name}"
                response, content = send(server, "POST", path, "{}")
                assert (response.status == 501) == method.server_streaming, (path, content)
                assert response.status != 500 and b"names no service" not in content, path


def test_the_catalog_agrees_with_the_descriptors(server, lab):
    listed = post(server, "CatalogService/List", "")["algorithms"]
    found = {one["name"]: (one["service"], [o["name"] for o in one["options"]]) for one in listed}
    assert found == {a.name: (a.service, list(a.options)) for a in lab.algorithms().values()}


@pytest.mark.parametrize(
    ("method", "body", "code", "message"),
    [
        ("CampaignService/Get", '{"name": "nobody"}', 404, '"nobody"'),
        ("CampaignService/Get", '{"nmae": "x"}', 400, "nmae"),
        ("CampaignService/Get", '{"name": ', 400, "not a valid GetCampaignRequest"),
        ("CampaignService/Get", b'{"name": "\xff"}', 400, "not a valid"),
        ("CampaignService/Get", '{"name": ' + "[" * 100_000, 400, "not a valid"),
        ("CampaignService/Suggest", '{"count": 1.5}', 400, "count"),
        ("CampaignService/Sugest", "{}", 404, 'did you mean "Suggest"'),
        ("Nothing/%FF", "{}", 404, "names no service"),
        ("CampaignService/Get", " " * (65 << 20), 429, "over 64 MiB"),
    ],
    ids=range(9),
)
def test_a_mistake_is_named(server, method, body, code, message):
    assert message in post(server, method, body, code)["message"]


def test_a_null_reading_is_not_taken_for_zero(server, lab, name):
    post(server, "CampaignService/Create", {"name": name, "definition": DEFINITION})
    post(server, "CampaignService/Suggest", {"campaign": name})
    labels = [{"name": "note", "text": 'it\'s a "null" run \\'}]
    result = {"labels": labels, "readings": [{"name": "yield", "value": None}]}
    request = {"campaign": name, "trial_id": 1, "result": result}
    assert '"value": `' in post(server, "CampaignService/Tell", request, 400)["message"]
    assert lab.campaign(name).trials()[0].state == "pending"
    result["readings"][0]["value"] = 0
    assert post(server, "CampaignService/Tell", request)["trial"]["result"]["labels"] == labels


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Content-Type": "text/plain"}, 400),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 400),
        ({}, 400),
        (JSON | {"Origin": "http://elsewhere.example"}, 403),
        (JSON | {"Origin": "http://127.0.0.1:1"}, 403),
        (JSON | {"Origin": "null"}, 403),
        (JSON | {"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        (JSON | {"Host": "127.0.0.1.example:80"}, 403),
    ],
)
def test_another_sites_page_changes_nothing(server, lab, name, headers, code):
    post(server, "CampaignService/Create", {"name": name, "definition": DEFINITION}, code, headers)
    assert name not in [campaign.name for campaign in lab.campaigns()]


def test_another_sites_page_is_given_no_leave_to_read(server):
    asked = {"Origin": "http://elsewhere.example", "Access-Control-Request-Method": "POST"}
    response, _ = send(server, "OPTIONS", "/leadline.v1.CampaignService/List", headers=asked)
    assert (response.status, response.getheader("Access-Control-Allow-Origin")) == (403, None)
    assert send(server, "GET", "/leadline.v1.CampaignService/List")[0].status == 404
    assert send(server, "GET", "/", headers={"Host": "rebound.example"})[0].status == 403
    assert "frame-ancestors 'none'" in send(server, "GET", "/")[0].getheader(
        "Content-Security-Policy"
    )


def test_it_answers_to_the_names_that_it_is_given(start_server):
    server = start_server("--http-name", "Bench.Lab")
    for host in ("bench.lab:8000", "localhost", "[::1]:80", "[::1]", "10.0.0.7"):
        headers = {"Content-Type": "Application/JSON; charset=utf-8", "Origin": f"http://{host}"}
        post(server, "CampaignService/List", {}, headers=headers | {"Host": host})


def test_a_waiting_call_does_not_keep_the_server_from_stopping(start_server):
    server = start_server()
    x = np.random.default_rng(0).normal(size=500).tolist()
    table = {"columns": [{"name": "x", "numbers": x}, {"name": "y", "numbers": x}]}
    endless = {"training": {"epochs": 100_000, "patience": 0}}
    request = {"spec": {"data": {"table": table}, "targets": ["y"]}, "mlp": endless}
    connection = http.client.HTTPConnection(server.http)
    connection.request("POST", "/leadline.v1.NeuralService/Fit", json.dumps(request), JSON)
    while not post(server, "JobService/List", {})["jobs"]:
        time.sleep(0.01)
    assert server.stop() == 0
    connection.close()
    server.start()
    assert post(server, "JobService/List", {})["jobs"][0]["state"] != "JOB_STATE_FAILED"


@pytest.mark.parametrize(
    ("address", "message"),
    [("0.0.0.0:0", "--allow-remote-without-auth"), ("taken", "choose another with --http")],
)
def test_an_unsafe_or_taken_address_is_refused(tmp_path, address, message):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = address.replace("taken", f"127.0.0.1:{taken.getsockname()[1]}")
        flags = ["--data-dir", tmp_path, "--listen", "127.0.0.1:0", "--http", address]
        done = subprocess.run([BUILD / "leadline", "serve", *flags], capture_output=True, text=True)
    assert done.returncode == 1
    assert message in done.stderr


def test_the_command_line_prints_the_same_json(cli, server, tmp_path, name):
    cli("campaign", "create", name, "--maximize", "yield", "-p", "temp=0..90")
    (trial,) = json.loads(cli("campaign", "suggest", name, "--json").stdout)["trials"]
    listed = post(server, "CampaignService/ListTrials", {"campaign": name})
    assert json.loads(cli("--json", "campaign", "trials", name).stdout) == listed
    assert listed["trials"] == [trial]
    cli("campaign", "tell", name, "1", "yield=3")
    assert json.loads(cli("--json", "campaign", "show", name).stdout)["campaign"]["measured"] == 1
    (tmp_path / "runs.csv").write_text("x,y\n1,3\n2,5\n3,7.1\n4,9\n")
    fit = cli("fit", "ols", "runs.csv", "--target", "y", "--name", name, "--json")
    assert json.loads(fit.stdout)["model"]["name"] == name
    predicted = json.loads(cli("predict", name, "runs.csv", "--json").stdout)
    assert predicted["outputs"]["columns"][0]["numbers"] == pytest.approx([3, 5, 7, 9], abs=0.1)
    exported = json.loads(cli("--json", "models", "export", name, "out.model").stdout)
    assert base64.b64decode(exported["content"]) == (tmp_path / "out.model").read_bytes()
    missing = json.loads(cli("predict", "nobody", "runs.csv", "--json", code=3).stdout)
    assert missing["code"] == "NOT_FOUND"
    assert "random_forest" in cli("algorithms").stdout
