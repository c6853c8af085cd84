"""The official ACP SDK's client drives `mote acp` from a record to a2a-sdk agents, 1.0 and 0.3."""

import json
import os

import pytest

from harness.command import Commands
from harness.process import Process
from harness.sdks import SUITE

pytestmark = pytest.mark.mote_only

PYTHON = SUITE.parent.parent / "target/interop/acp/bin/python"


@pytest.fixture(scope="module", params=["python1", "python03"])
def url(request, sdk_url):
    return sdk_url(request.param)


@pytest.fixture(scope="module")
def prompt(url, tmp_path_factory):
    """Sends a prompt in the one session, and gives the answer's chunks and how it ended."""
    reference = tmp_path_factory.mktemp("adapter") / "record.json"
    reference.write_text(Commands(url).text("card", "get", "--oasf"), encoding="utf-8")
    adapter = [os.environ["MOTE"], "acp", "-a", reference]
    host = Process([PYTHON, SUITE / "clients/acp_host.py", *adapter])

    def prompt(text, *, cancel=False):
        host.write_line(json.dumps([text, cancel]))
        return json.loads(host.read_line())

    yield prompt
    host.stop()


def test_an_answer_streams(prompt):
    assert prompt("chunks") == [["one ", "two ", "three"], "end_turn"]


def test_a_bare_message_is_an_answer(prompt):
    assert prompt("reply") == [["Hello"], "end_turn"]


def test_a_second_turn_continues_the_task(prompt):
    assert prompt("ask") == [["Which city?"], "end_turn"]
    assert prompt("Oslo") == [["Sunny in Oslo"], "end_turn"]


def test_a_failure_is_an_error(prompt):
    assert prompt("fail") == [[], -32603]


def test_cancel_reaches_the_task(prompt, url, gate, scenario_folder):
    assert prompt(gate.prompt, cancel=True) == [["started "], "cancelled"]
    task_id = (scenario_folder / f"{gate.file.name}.task").read_text(encoding="utf-8")
    task = Commands(url).json("task", "get", task_id)
    assert task["status"]["state"] == "TASK_STATE_CANCELED"
    assert prompt("on") == [["on"], "end_turn"]
