"""Each SDK's client sets webhooks on mote, and its types read what mote posts to them."""

from dataclasses import replace

import pytest

from harness.client import CallError
from harness.messages import answer_to, message, outline, output, state
from harness.receiver import SECRETS, TOKEN_HEADER

pytestmark = pytest.mark.mote_only

PROGRESS = ["SUBMITTED", "WORKING", "INPUT_REQUIRED", "COMPLETED"]


@pytest.fixture
def task(client):
    return client.send(message("ask"))["task"]


def notified(client, webhook):
    """The notifications as the SDK reads them, once their headers have been checked."""
    posts = webhook.until_completed()
    for post in posts:
        assert post.headers[TOKEN_HEADER] == "token-1"
        assert post.headers["Authorization"] == "Bearer secret-1"
        assert post.headers.get_content_type() in ("application/json", "application/a2a+json")
    return [client.drivers.result("notification", body=post.body) for post in posts]


def test_a_config_is_created_and_read_back(client, task, receiver):
    config = {"taskId": task["id"], "id": "first", "url": receiver.webhook().url}
    for copy in client.create_push(**config, **SECRETS), client.get_push(task["id"], "first"):
        assert copy.items() >= config.items()
        assert copy["authentication"]["scheme"] == "Bearer"


def test_a_config_without_an_id_is_given_one(client, task, receiver):
    created = client.create_push(taskId=task["id"], url=receiver.webhook().url)
    assert client.get_push(task["id"], created["id"]) == created


def test_configs_are_listed_and_a_deleted_one_hears_nothing(client, task, receiver):
    if client.version == "0.3":
        pytest.skip("this client can neither list nor delete configs")
    webhooks = {"kept": receiver.webhook(), "deleted": receiver.webhook()}
    for name, webhook in webhooks.items():
        client.create_push(taskId=task["id"], id=name, url=webhook.url)
    listed = {config["id"]: config["url"] for config in client.list_push(task["id"])}
    assert listed == {name: webhook.url for name, webhook in webhooks.items()}

    client.delete_push(task["id"], "deleted")
    assert [config["id"] for config in client.list_push(task["id"])] == ["kept"]
    with pytest.raises(CallError, match=r"^TaskNotFoundError"):
        client.get_push(task["id"], "deleted")
    client.send(answer_to(task, "Lima"))
    webhooks["kept"].until_completed()
    assert webhooks["deleted"].posts.empty()


@pytest.mark.parametrize("operation", ["send", "stream"])
def test_an_inline_config_hears_the_task_in_order(client, receiver, operation):
    webhook = receiver.webhook()
    inline = {"taskPushNotificationConfig": {"url": webhook.url} | SECRETS}
    list(getattr(client, operation)(message("chunks"), **inline))
    events = notified(client, webhook)
    if client.version == "0.3":
        tasks = [event["task"] for event in events]
        assert sorted(tasks, key=lambda task: PROGRESS.index(state(task))) == tasks
        assert output(tasks[-1]) == "one two three"
    else:
        assert outline(events)[-5:] == [
            ("statusUpdate", "WORKING"),
            ("artifactUpdate", "one "),
            ("artifactUpdate", "two "),
            ("artifactUpdate", "three"),
            ("statusUpdate", "COMPLETED"),
        ]


def test_a_config_keeps_its_version_when_the_other_moves_the_task(client, task, drivers, receiver):
    webhook = receiver.webhook()
    client.create_push(taskId=task["id"], url=webhook.url, **SECRETS)
    other = drivers["python1" if client.version == "0.3" else "python03"]
    replace(client, drivers=other).send(answer_to(task, "Lima"))
    events = notified(client, webhook)
    if client.version == "0.3":
        last = events[-1]["task"]
        assert (last["id"], output(last)) == (task["id"], "Sunny in Lima")
    else:
        assert outline(events)[-2] == ("artifactUpdate", "Sunny in Lima")
        assert events[-1]["statusUpdate"]["taskId"] == task["id"]
