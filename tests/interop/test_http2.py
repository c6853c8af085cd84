"""A node with gRPC on: curl speaks HTTP/2 to it, and the SDKs reach it over TLS."""

import gzip
import json
import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness.certificates import authority, server_identity
from harness.client import Client, Drivers
from harness.messages import message, outline, output, streamed_output
from harness.process import Process
from harness.sdks import SUITE, VERSIONS
from harness.server import GRPC, SCENARIO_AGENT, mote

pytestmark = pytest.mark.mote_only

CURL_WAIT_SECONDS = 30


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("http2")


@pytest.fixture(scope="module")
def tls_url(folder):
    server_identity(folder, authority(folder, "ca"))
    tls = 'tls = { cert = "server.pem", key = "server.key" }\n'
    with mote(folder, config=GRPC + tls + SCENARIO_AGENT) as url:
        yield url.replace("localhost", "127.0.0.1")


@pytest.fixture(params=["prior knowledge", "ALPN"])
def curl(request, folder):
    """Gives the body of a response, which must have come over HTTP/2."""
    if request.param == "ALPN":
        url, flags = request.getfixturevalue("tls_url"), ["--http2", "--cacert", folder / "ca.pem"]
    else:
        url, flags = request.getfixturevalue("scenario_url"), ["--http2-prior-knowledge"]
    flags += ["--silent", "--compressed", "--noproxy", "*", "--header", "A2A-Version: 1.0"]
    flags += ["--write-out", "%{stderr}%{http_version} %{response_code}"]

    def fetch(path, body=None):
        done = subprocess.run(
            ["curl", "--disable", *flags, *(["--json", "@-"] if body else []), url + path],
            input=json.dumps(body),
            capture_output=True,
            encoding="utf-8",
            timeout=CURL_WAIT_SECONDS,
            check=True,
        )
        assert done.stderr == "2 200"
        return done.stdout

    return fetch


def test_the_card_and_the_console_are_served(curl):
    assert json.loads(curl("/.well-known/agent-card.json"))["name"] == "scenario"
    files = re.findall(r'(?:href|src)="(console/[^"]+)"', curl("/console"))
    assert files
    for file in files:
        packed = SUITE.parent.parent / "shell/console/dist" / f"{Path(file).name}.gz"
        unchanged = curl(f"/{file}") == gzip.decompress(packed.read_bytes()).decode()
        assert unchanged, file


def test_json_rpc_and_rest_carry_more_than_a_window(curl):
    words = "0123456789" * 30_000
    call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage"}
    reply = curl("/a2a", call | {"params": {"message": message(words)}})
    task = json.loads(reply)["result"]["task"]
    unchanged = output(task) == words == output(json.loads(curl(f"/a2a/tasks/{task['id']}")))
    assert unchanged


def test_events_are_streamed(curl):
    lines = curl("/a2a/message:stream", {"message": message("chunks")}).splitlines()
    events = [json.loads(line.removeprefix("data:")) for line in lines if line.startswith("data:")]
    assert streamed_output(events) == "one two three"
    assert outline(events)[-1] == ("statusUpdate", "COMPLETED")


@pytest.mark.parametrize("sdk", VERSIONS)
def test_grpc_is_served_over_tls(sdk, tls_url, folder):
    trust = [f"{name}={folder / 'ca.pem'}" for name in ("DRIVER_CA", "NODE_EXTRA_CA_CERTS")]
    with closing(Drivers(sdk, lambda command: Process(["env", *trust, *command]))) as drivers:
        events = Client(drivers, tls_url, "GRPC").stream(message("chunks"))
        assert streamed_output(events) == "one two three"
