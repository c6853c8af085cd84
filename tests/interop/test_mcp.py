"""The official MCP SDK's client delegates through `mote mcp`."""

import json
import os
from uuid import uuid4

import pytest

from harness.process import Process
from harness.sdks import SUITE
from harness.server import scenario_server

pytestmark = pytest.mark.mote_only

PYTHON = SUITE.parent.parent / "target/interop/mcp/bin/python"
TOKEN = "lab-secret"
# The SDK's ways to connect, and the revision of MCP that each should end up with.
MODES = {"auto": "2026-07-28", "legacy": "2025-11-25"}


class Host:
    def __init__(self, process):
        self.process = process
        self.connected = json.loads(process.read_line())

    def call(self, tool, *, fails=False, **arguments):
        self.process.write_line(json.dumps([tool, {"agent": "lab", **arguments}]))
        result = json.loads(self.process.read_line())
        assert result["failed"] == fails, result["text"]
        assert TOKEN not in result["text"]
        return result["text"]


def field(text, name):
    head = text.partition("\n\n")[0]
    return dict(line.split(": ", 1) for line in head.splitlines())[name]


@pytest.fixture(scope="module", params=["mote", "python1", "python03"])
def lab(request, tmp_path_factory):
    """The folder of a running agent, with a host.toml that names it as a peer."""
    folder = tmp_path_factory.mktemp("lab")
    with scenario_server(request.param, folder, TOKEN) as url:
        (folder / "host.toml").write_text(f'peers.lab = {{ url = "{url}", token = "{TOKEN}" }}')
        yield folder


@pytest.fixture(scope="module", params=MODES)
def mode(request):
    return request.param


@pytest.fixture(scope="module")
def host(lab, mode):
    command = [os.environ["MOTE"], "mcp", "--config", lab / "host.toml"]
    process = Process([PYTHON, SUITE / "clients/mcp_host.py", mode, *command])
    try:
        yield Host(process)
    finally:
        process.stop()


def test_the_host_sees_the_tools(host, mode):
    assert host.connected["version"] == MODES[mode]
    assert host.connected["read_only"] == {
        "list_peers": True,
        "discover_agent": True,
        "send_message": False,
        "get_task": True,
        "cancel_task": False,
    }


def test_delegation(host):
    assert field(host.call("discover_agent"), "name")
    assert host.call("send_message", text="chunks").endswith("one two three")
    assert host.call("send_message", text="reply").endswith("Hello")
    echoed = host.call("send_message", data={"city": "Oslo"})
    assert json.loads(echoed.splitlines()[-1]) == {"city": "Oslo"}


def test_a_question_is_answered(host):
    asked = host.call("send_message", text="ask")
    assert field(asked, "state") == "INPUT_REQUIRED"
    assert asked.endswith("Which city?")
    answered = host.call("send_message", text="Oslo", task_id=field(asked, "task_id"))
    assert answered.endswith("Sunny in Oslo")


def test_long_jobs_are_canceled_or_fetched(host, lab):
    gate = lab / str(uuid4())

    def start():
        return field(host.call("send_message", text=f"wait {gate.name}", wait_seconds=1), "task_id")

    assert field(host.call("cancel_task", task_id=start()), "state") == "CANCELED"
    task_id = start()
    gate.touch()
    assert host.call("get_task", task_id=task_id, wait_seconds=20).endswith("started finished")


def test_failures_are_tool_errors(host):
    assert field(host.call("send_message", text="fail", fails=True), "state") == "FAILED"
    assert "check task_id" in host.call("get_task", task_id="absent", fails=True)
