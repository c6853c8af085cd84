"""mote's commands set webhooks on each SDK's server, on each binding."""

import pytest

from harness.command import Commands
from harness.receiver import TOKEN_HEADER
from harness.sdks import SERVERS, TRANSPORTS

pytestmark = [
    pytest.mark.parametrize("server", SERVERS),
    pytest.mark.parametrize("transport", TRANSPORTS),
]
PUSH_CONFIG = ("task", "push-config")


@pytest.fixture
def mote(sdk_url, server, transport):
    return Commands.over(transport, sdk_url(server))


@pytest.fixture
def task_id(mote):
    return mote.json("send", "ask")["task"]["id"]


def test_a_config_is_created_read_back_and_used(mote, server, task_id, receiver):
    webhook = receiver.webhook()
    settings = ["--id", "first", "--url", webhook.url, "--auth-credentials", "secret-1"]
    created = mote.json(*PUSH_CONFIG, "create", task_id, *settings)
    for copy in created, mote.json(*PUSH_CONFIG, "get", task_id, "first"):
        assert (copy["taskId"], copy["id"], copy["url"]) == (task_id, "first", webhook.url)
        assert copy["authentication"]["scheme"] == "Bearer"
    mote.text("send", "--task-id", task_id, "Lima")
    last = webhook.until_completed()[-1]
    # The 0.3 SDK stores credentials, and never sends them.
    if server != "python03":
        assert last.headers["Authorization"] == "Bearer secret-1"


def test_configs_are_listed_and_deleted(mote, server, transport, task_id, receiver):
    if server == "python03" and transport != "jsonrpc":
        pytest.skip("this server lists and deletes configs only over JSON-RPC")

    def listed():
        configs = mote.json(*PUSH_CONFIG, "list", task_id)["configs"]
        return sorted(config["id"] for config in configs)

    for name in ("first", "second"):
        mote.text(*PUSH_CONFIG, "create", task_id, "--id", name, "--url", receiver.webhook().url)
    assert listed() == ["first", "second"]
    mote.text(*PUSH_CONFIG, "delete", task_id, "first")
    assert listed() == ["second"]


@pytest.mark.parametrize("flags", [[], ["--stream"]], ids=["send", "stream"])
def test_a_send_carries_a_webhook(mote, server, receiver, flags):
    webhook = receiver.webhook()
    mote.text("send", "hello", "--push-url", webhook.url, "--push-token", "token-1", *flags)
    header = "A2A-Notification-Token" if server == "rust" else TOKEN_HEADER
    assert {post.headers[header] for post in webhook.until_completed()} == {"token-1"}
