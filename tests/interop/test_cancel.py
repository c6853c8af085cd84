"""Cancellation."""

from itertools import islice

import pytest

from harness.messages import message, outline, state


def test_a_working_task_can_be_canceled(client, gate):
    task = client.send(message(gate.prompt), returnImmediately=True)["task"]
    canceled = client.cancel(task["id"])
    assert (canceled["id"], state(canceled)) == (task["id"], "CANCELED")
    assert state(client.get(task["id"])) == "CANCELED"


def test_a_task_that_waits_for_input_can_be_canceled(client):
    task = client.send(message("ask"))["task"]
    assert state(client.cancel(task["id"])) == "CANCELED"


@pytest.mark.mote_only
def test_canceling_ends_the_tasks_stream(client, gate):
    events = client.stream(message(gate.prompt))
    opening, _working, _started = islice(events, 3)
    client.cancel(opening["task"]["id"])
    assert outline(events) == [("statusUpdate", "CANCELED")]
