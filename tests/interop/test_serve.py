"""The other ways to start mote, and what only a node of two versions can do."""

import pytest

from harness.client import CallError, Client
from harness.messages import message, outline, output, state
from harness.samples import METADATA, PARTS
from harness.sdks import VERSIONS
from harness.server import GRPC, mote

pytestmark = pytest.mark.mote_only

TWO_AGENTS = """
[agents.mirror]
echo = true

[agents.shout]
exec = "tr a-z A-Z"
"""


@pytest.fixture
def config(binding):
    """No flag turns gRPC on."""
    return GRPC if binding == "GRPC" else None


def test_the_echo_agent_returns_the_parts(connect, config, tmp_path):
    with mote(tmp_path, "--echo", config=config) as url:
        task = connect(url).send(message(PARTS))["task"]
    assert state(task) == "COMPLETED"
    assert [artifact["parts"] for artifact in task["artifacts"]] == [PARTS]


def test_any_command_is_an_agent(connect, config, tmp_path):
    with mote(tmp_path, "--exec", "tr a-z A-Z", config=config) as url:
        task = connect(url).send(message("hello, 世界"))["task"]
        events = outline(connect(url).stream(message("again")))
    assert (state(task), output(task).rstrip("\n")) == ("COMPLETED", "HELLO, 世界")
    assert "".join(text for kind, text in events if kind == "artifactUpdate").strip() == "AGAIN"
    assert events[-1] == ("statusUpdate", "COMPLETED")


def test_each_agent_has_its_own_address_and_tasks(connect, sdk, binding, tmp_path):
    if (sdk, binding) == ("python03", "GRPC"):
        pytest.skip("0.3 has no tenant, so its gRPC reaches only the root agent")
    with mote(tmp_path, config=GRPC + TWO_AGENTS) as url:
        base = url.removesuffix("/agents/mirror")
        mirror, shout = connect(f"{base}/agents/mirror"), connect(f"{base}/agents/shout")
        task = mirror.send(message("hello"))["task"]
        assert output(task) == "hello"
        assert output(shout.send(message("hello"))["task"]).strip() == "HELLO"
        with pytest.raises(CallError) as caught:
            shout.get(task["id"])
    # Over REST, the 0.3 client reports only an HTTP status.
    assert caught.value.type == "TaskNotFoundError" or caught.value.status == 404


@pytest.mark.parametrize("reader", VERSIONS)
def test_any_client_reads_a_task_that_another_wrote(client, drivers, reader):
    if client.binding != "JSONRPC" and (client.version == "0.3") != (reader == "python03"):
        pytest.skip("against the proto, the 0.3 client puts a file's bytes in base64 twice over")
    written = client.send(message(PARTS, metadata=METADATA))["task"]
    read = Client(drivers[reader], client.url, client.binding).get(written["id"])
    assert read["artifacts"] == written["artifacts"]
    assert read["history"] == written["history"]
