"""A client of one version reaches a server of the other, through a `remote` agent."""

import time

import pytest

from harness.client import Client
from harness.command import Commands
from harness.messages import answer_to, message, outline, output, state, streamed_output, text
from harness.server import mote

REMOTE_WAIT_SECONDS = 30
POLL_SECONDS = 0.05


@pytest.fixture(params=["python03-rust", "python1-python03", "js-python03"])
def pair(request):
    return request.param.split("-")


@pytest.fixture
def server(pair):
    return pair[1]


@pytest.fixture(params=["jsonrpc", "rest"])
def relayed(request, pair, drivers, sdk_url, tmp_path):
    sdk, server = pair
    peer = f'[peers.far]\nurl = "{sdk_url(server)}"\ntransport = "{request.param}"\n'
    with mote(tmp_path, config=f'{peer}[agents.near]\nremote = "far"') as url:
        yield Client(drivers[sdk], url, "JSONRPC")


def test_a_send_and_a_stream_carry_the_answer(relayed, server):
    task = relayed.send(message("hello"))["task"]
    assert (state(task), output(task)) == ("COMPLETED", "hello")
    events = list(relayed.stream(message("one two three" if server == "rust" else "chunks")))
    assert streamed_output(events) == "one two three"
    assert outline(events)[-1] == ("statusUpdate", "COMPLETED")


def test_a_question_and_its_answer_cross(relayed):
    asked = relayed.send(message("ask"))["task"]
    assert state(asked) == "INPUT_REQUIRED"
    assert text(asked["status"]["message"]).endswith("?")
    events = list(relayed.stream(answer_to(asked, "Lima")))
    assert outline(events)[-1] == ("statusUpdate", "COMPLETED")
    assert output(relayed.get(asked["id"])) in ("Lima", "Sunny in Lima")


def test_a_working_task_can_be_canceled(relayed, server, gate):
    events = relayed.stream(message("hang" if server == "rust" else gate.prompt))
    assert state(relayed.cancel(next(events)["task"]["id"])) == "CANCELED"
    assert outline(events)[-1] == ("statusUpdate", "CANCELED")


# Only a 1.0 server can list its tasks, to show what became of them.
@pytest.mark.parametrize("pair", [("python03", "rust")], ids="-".join)
@pytest.mark.parametrize("prompt", ["hang", "ask"])
def test_a_cancel_reaches_the_remote_task(relayed, sdk_url, prompt):
    far = Commands(sdk_url("rust"))

    def canceled():
        return far.json("task", "list", "--status", "canceled")["totalSize"]

    before = canceled()
    task = relayed.send(message(prompt), returnImmediately=prompt == "hang")["task"]
    relayed.cancel(task["id"])
    deadline = time.monotonic() + REMOTE_WAIT_SECONDS
    while canceled() == before:
        assert time.monotonic() < deadline, "the remote task was never canceled"
        time.sleep(POLL_SECONDS)
