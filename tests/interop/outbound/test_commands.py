"""mote's client commands against each SDK's server, on each binding."""

import json
from base64 import b64encode

import pytest

from harness.command import Commands
from harness.messages import outline, output, state, streamed_output, text
from harness.samples import METADATA, TEXT
from harness.sdks import SERVERS, TRANSPORTS, VERSIONS

every_server = pytest.mark.parametrize("server", SERVERS)
scenario_servers = pytest.mark.parametrize("server", VERSIONS)


@pytest.fixture(params=TRANSPORTS)
def transport(request):
    return request.param


@pytest.fixture
def mote(sdk_url, server, transport):
    return Commands.over(transport, sdk_url(server))


@every_server
def test_the_card_chooses_the_version_and_binding(mote, server, transport):
    assert mote.json("card", "get")["capabilities"]["streaming"] is True
    assert "Interface: HTTP+JSON" in mote.text("card", "get")
    done = mote.run("send", "hello", "--debug")
    assert f"using A2A {SERVERS[server]} over {TRANSPORTS[transport]}" in done.stderr
    assert "State: COMPLETED\n" in done.stdout
    assert "Text:\nhello\n" in done.stdout


@every_server
def test_text_and_data_come_back(mote, tmp_path):
    # An argument cannot hold NUL.
    words = TEXT.replace("\0", "")
    (tmp_path / "d.json").write_text(json.dumps(METADATA))
    task = mote.json("send", "--text", words, "--data", tmp_path / "d.json")["task"]
    [said, data] = task["artifacts"][0]["parts"]
    assert (said["text"], data["data"]) == (words, METADATA)


@every_server
def test_a_file_comes_back_and_can_be_saved(mote, server, transport, tmp_path):
    if transport != "jsonrpc" and server in ("python03", "python1-compat"):
        pytest.skip("against the proto, this server wants a file's bytes in base64 twice over")
    photo = bytes(range(256))
    (tmp_path / "a.png").write_bytes(photo)
    task = mote.json("send", "--file", tmp_path / "a.png")["task"]
    [file] = task["artifacts"][0]["parts"]
    assert (file["raw"], file["mediaType"]) == (b64encode(photo).decode(), "image/png")
    mote.text("task", "download", task["id"], "--dir", tmp_path / "saved")
    [saved] = (tmp_path / "saved").iterdir()
    assert saved.read_bytes() == photo
    # The JS SDK drops a file's name in 0.3's REST and gRPC.
    assert saved.name == "a.png" or (server == "js-compat" and transport != "jsonrpc")


@every_server
def test_a_stream_shows_the_answer_once_and_then_the_end(mote, server):
    events = mote.events("send", "one two three" if server == "rust" else "chunks")
    assert streamed_output(events) == "one two three"
    assert outline(events)[-1] == ("statusUpdate", "COMPLETED")


@every_server
def test_a_question_is_answered_with_and_without_a_stream(mote):
    asked = mote.json("send", "ask")["task"]
    assert state(asked) == "INPUT_REQUIRED"
    assert text(asked["status"]["message"]).endswith("?")
    answered = mote.json("send", "--task-id", asked["id"], "Lima")["task"]
    assert (answered["id"], state(answered)) == (asked["id"], "COMPLETED")
    assert output(answered).endswith("Lima")

    asked = mote.events("send", "ask", "--context-id", asked["contextId"])[-1]["statusUpdate"]
    assert (state(asked), asked["contextId"]) == ("INPUT_REQUIRED", answered["contextId"])
    events = mote.events("send", "--task-id", asked["taskId"], "Oslo")
    assert streamed_output(events).endswith("Oslo")
    assert outline(events)[-1] == ("statusUpdate", "COMPLETED")


@scenario_servers
def test_a_bare_message_and_a_failed_task_are_outcomes(mote):
    assert text(mote.json("send", "reply")["message"]) == "Hello"
    assert outline(mote.events("send", "reply")) == [("message", "Hello")]
    assert state(mote.json("send", "fail")["task"]) == "FAILED"


@scenario_servers
def test_a_task_sent_without_waiting_can_be_followed(mote, gate):
    task = mote.json("send", "--async", gate.prompt)["task"]
    assert state(task) in ("SUBMITTED", "WORKING")
    with mote.watching("task", "subscribe", task["id"]) as watched:
        events = [next(watched)]
        gate.open()
        events += watched
    assert streamed_output(events) == "started finished"
    assert outline(events)[-1] == ("statusUpdate", "COMPLETED")
    assert output(mote.json("task", "get", "--wait", task["id"])) == "started finished"
    assert output(mote.json("task", "subscribe", task["id"])) == "started finished"


@every_server
def test_canceling_ends_a_subscription(mote, server, gate):
    task = mote.json("send", "--async", "hang" if server == "rust" else gate.prompt)["task"]
    with mote.watching("task", "subscribe", task["id"]) as watched:
        assert state(next(watched)["task"]) in ("SUBMITTED", "WORKING")
        assert state(mote.json("task", "cancel", task["id"])) == "CANCELED"
        assert outline(watched)[-1] == ("statusUpdate", "CANCELED")
    assert state(mote.json("task", "get", task["id"])) == "CANCELED"


@pytest.mark.parametrize("server", ["python1", "js", "rust"])
def test_a_conversations_tasks_are_listed_in_pages(mote):
    first = mote.json("send", "one")["task"]
    second = mote.json("send", "two", "--context-id", first["contextId"])["task"]
    listing = ["task", "list", "--context-id", first["contextId"], "--status", "completed"]
    page = mote.json(*listing, "--page-size", "1")
    rest = mote.json(*listing, "--page-token", page["nextPageToken"])
    ids = [task["id"] for task in page["tasks"] + rest["tasks"]]
    assert sorted(ids) == sorted([first["id"], second["id"]])


@every_server
def test_errors_have_one_name_on_every_binding(mote):
    for command in ("get", "cancel", "subscribe"):
        assert mote.failure("task", command, "absent") == (1, "TaskNotFoundError")
    task = mote.json("send", "hello")["task"]
    assert mote.failure("task", "cancel", task["id"]) == (1, "TaskNotCancelableError")


def test_a_0_3_server_behind_a_1_0_card_is_found_out(sdk_url, tmp_path):
    interface = {"url": f"{sdk_url('python03')}/rpc", "protocolVersion": "1.0"}
    card = tmp_path / "card.json"
    card.write_text(json.dumps({"name": "boaster", "supportedInterfaces": [interface]}))
    done = Commands(card).run("send", "hello")
    assert "Text:\nhello\n" in done.stdout
    assert "using 0.3" in done.stderr
