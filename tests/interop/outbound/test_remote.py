"""A client of one version reaches a server of the other, through a `remote` agent."""

import time

import pytest

from harness.client import Client
from harness.command import Commands, grpc_address
from harness.messages import answer_to, message, outline, output, state, streamed_output, text
from harness.server import GRPC, mote

REMOTE_WAIT_SECONDS = 30
POLL_SECONDS = 0.05
# Each is a client, a server, and the transport between mote and that server.
PAIRS = ["python03 rust", "python1 python03", "js python03"]
GRPC_PAIRS = ["python03 python1", "python03 js", "js python03", "python1 js-compat"]
ROUTES = [f"{pair} {transport}" for pair in PAIRS for transport in ("jsonrpc", "rest")]
ROUTES += [f"{pair} grpc" for pair in GRPC_PAIRS]


@pytest.fixture(params=ROUTES)
def route(request):
    return request.param


@pytest.fixture
def server(route):
    return route.split()[1]


@pytest.fixture
def relayed(route, drivers, sdk_url, tmp_path):
    sdk, server, transport = route.split()
    config = f'[peers.far]\nurl = "{sdk_url(server)}"\ntransport = "{transport}"\n'
    config += '[agents.near]\nremote = "far"\n'
    if transport == "grpc":
        config += f'{GRPC}[outbound]\nallow = ["{grpc_address(sdk_url(server))}"]'
    with mote(tmp_path, config=config) as url:
        yield Client(drivers[sdk], url, "GRPC" if transport == "grpc" else "JSONRPC")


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
@pytest.mark.parametrize("route", ["python03 rust jsonrpc", "python03 rust rest", "js js grpc"])
@pytest.mark.parametrize("prompt", ["hang", "ask"])
def test_a_cancel_reaches_the_remote_task(relayed, sdk_url, server, prompt, gate):
    far = Commands(sdk_url(server))

    def canceled():
        return far.json("task", "list", "--status", "canceled").get("totalSize", 0)

    before = canceled()
    words = gate.prompt if (prompt, server) == ("hang", "js") else prompt
    task = relayed.send(message(words), returnImmediately=prompt == "hang")["task"]
    relayed.cancel(task["id"])
    deadline = time.monotonic() + REMOTE_WAIT_SECONDS
    while canceled() == before:
        assert time.monotonic() < deadline, "the remote task was never canceled"
        time.sleep(POLL_SECONDS)
