"""The 1.x SDKs' clients speak 0.3 too, through a layer of their own."""

from dataclasses import replace

import pytest

from harness.client import CallError, Client
from harness.messages import answer_to, message, outline, output, state, streamed_output
from harness.receiver import SECRETS, TOKEN_HEADER
from harness.samples import PARTS
from harness.sdks import ALL_BINDINGS, COMPAT
from harness.server import SCENARIO_AGENT, mote, scenario_server

pytestmark = [
    pytest.mark.mote_only,
    pytest.mark.parametrize("sdk", COMPAT.values()),
    pytest.mark.parametrize("binding", ALL_BINDINGS),
]
TOKEN = "interop-token-0123456789abcdef0123456789"
ONLY_0_3 = '[server]\ngrpc = true\nversions = ["0.3"]\n'


@pytest.fixture
def client(drivers, sdk, binding, scenario_url):
    return Client(drivers[sdk], scenario_url, binding, compat=True)


def test_a_node_without_1_0_is_discovered(client, tmp_path):
    with mote(tmp_path, config=ONLY_0_3 + SCENARIO_AGENT) as url:
        assert output(replace(client, url=url).send(message("hello"))["task"]) == "hello"


def test_a_token_admits_a_send_and_opens_the_extended_card(client, tmp_path):
    with scenario_server("mote", tmp_path, TOKEN, grpc=True) as url:
        known = replace(client, url=url, token=TOKEN)
        assert output(known.send(message("hello"))["task"]) == "hello"
        assert known.extended_card()["description"] == "What callers with credentials see"


def test_errors_keep_their_types(client, sdk, binding):
    if (sdk, binding) == ("python1", "HTTP+JSON"):
        pytest.skip("this client reads an error's kind from `type`, which 0.3 does not define")
    with pytest.raises(CallError, match=r"^TaskNotFoundError"):
        client.get("absent")
    with pytest.raises(CallError, match=r"^TaskNotCancelableError"):
        client.cancel(client.send(message("hello"))["task"]["id"])


def test_a_question_is_asked_and_answered_in_a_stream(client):
    asked = client.send(message("ask"))["task"]
    assert state(asked) == "INPUT_REQUIRED"
    events = list(client.stream(answer_to(asked, "Lima")))
    assert streamed_output(events) == "Sunny in Lima"
    assert outline(events)[-1] == ("statusUpdate", "COMPLETED")
    assert output(client.get(asked["id"])) == "Sunny in Lima"


def test_every_kind_of_part_comes_back_unchanged(client, sdk, binding):
    if sdk == "js" and binding != "JSONRPC":
        pytest.skip("this client drops file names and the metadata of parts")
    assert client.send(message(PARTS))["task"]["artifacts"][0]["parts"] == PARTS


def test_canceling_ends_a_subscription(client, gate):
    task = client.send(message(gate.prompt), returnImmediately=True)["task"]
    events = client.subscribe(task["id"])
    assert next(events)["task"]["id"] == task["id"]
    assert state(client.cancel(task["id"])) == "CANCELED"
    assert outline(events)[-1] == ("statusUpdate", "CANCELED")


def test_a_config_is_created_and_read_back(client, receiver):
    task_id = client.send(message("ask"))["task"]["id"]
    config = {"taskId": task_id, "id": "first", "url": receiver.webhook().url}
    for copy in client.create_push(**config), client.get_push(task_id, "first"):
        assert copy.items() >= config.items()


def test_configs_are_listed_and_deleted(client, receiver):
    task_id = client.send(message("ask"))["task"]["id"]
    for name in ("first", "second"):
        client.create_push(taskId=task_id, id=name, url=receiver.webhook().url)
    client.delete_push(task_id, "first")
    assert [config["id"] for config in client.list_push(task_id)] == ["second"]


def test_an_inline_config_hears_a_0_3_task(client, drivers, receiver):
    webhook = receiver.webhook()
    client.send(message("chunks"), taskPushNotificationConfig={"url": webhook.url} | SECRETS)
    last = webhook.until_completed()[-1]
    assert last.headers[TOKEN_HEADER] == "token-1"
    assert last.headers["Authorization"] == "Bearer secret-1"
    read = drivers["python03"].result("notification", body=last.body)
    assert output(read["task"]) == "one two three"
