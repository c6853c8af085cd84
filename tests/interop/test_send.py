"""Sending without a stream, and getting the task afterwards."""

import pytest

from harness.messages import answer_to, message, output, state, text


def test_a_blocking_send_returns_the_finished_task(client):
    sent = message("hello")
    task = client.send(sent)["task"]
    assert (state(task), output(task)) == ("COMPLETED", "hello")
    assert task["contextId"]
    assert task["history"][0]["messageId"] == sent["messageId"]


def test_a_non_blocking_send_returns_while_the_agent_works(client, gate):
    task = client.send(message(gate.prompt), returnImmediately=True)["task"]
    assert state(task) in {"SUBMITTED", "WORKING"}
    assert state(client.get(task["id"])) in {"SUBMITTED", "WORKING"}


def test_a_failing_agent_fails_its_task(client):
    assert state(client.send(message("fail"))["task"]) == "FAILED"


def test_an_agent_may_reply_with_a_bare_message(client):
    reply = client.send(message("reply"))["message"]
    assert (reply["role"], text(reply)) == ("ROLE_AGENT", "Hello")
    assert reply["messageId"]


def test_a_context_holds_several_tasks(client):
    first = client.send(message("one"))["task"]
    second = client.send(message("two", contextId=first["contextId"]))["task"]
    assert second["contextId"] == first["contextId"]
    assert second["id"] != first["id"]


def test_an_input_request_can_be_answered(client):
    asked = client.send(message("ask"))["task"]
    assert state(asked) == "INPUT_REQUIRED"
    assert text(asked["status"]["message"]) == "Which city?"

    done = client.send(answer_to(asked, "Zürich"))["task"]
    assert (done["id"], state(done), output(done)) == (asked["id"], "COMPLETED", "Sunny in Zürich")


def test_get_returns_what_send_did(client):
    task = client.send(message("hello"))["task"]
    assert client.get(task["id"]) == task


def test_history_length_keeps_the_latest_messages(client):
    asked = client.send(message("ask"))["task"]
    client.send(answer_to(asked, "Oslo"))

    def history(**params):
        return [text(turn) for turn in client.get(asked["id"], **params).get("history", [])]

    assert history() == ["ask", "Which city?", "Oslo"]
    assert history(historyLength=2) == ["Which city?", "Oslo"]
    assert history(historyLength=1) == ["Oslo"]


@pytest.mark.needs_1_0
def test_a_history_length_of_zero_leaves_the_history_out(client):
    task = client.send(message("hello"))["task"]
    assert not client.get(task["id"], historyLength=0).get("history")


@pytest.mark.mote_only
def test_a_repeated_send_joins_the_first_task(client):
    sent = message("hello")
    assert client.send(sent)["task"]["id"] == client.send(sent)["task"]["id"]
