"""Listing tasks. Each test has a context of its own, because the server is shared."""

from uuid import uuid4

import pytest

from harness.messages import message, output

pytestmark = pytest.mark.needs_1_0


@pytest.fixture
def context():
    return str(uuid4())


def start(client, context, prompt):
    return client.send(message(prompt, contextId=context))["task"]["id"]


def ids(page):
    return [task["id"] for task in page.get("tasks", [])]


def test_pages_run_from_the_newest_task_to_the_oldest(client, context):
    oldest, middle, newest = (start(client, context, "hello") for _ in range(3))

    first = client.list(contextId=context, pageSize=2)
    assert (ids(first), first["totalSize"]) == ([newest, middle], 3)

    last = client.list(contextId=context, pageSize=2, pageToken=first["nextPageToken"])
    assert ids(last) == [oldest]
    assert not last.get("nextPageToken")


def test_a_list_can_be_filtered_by_state(client, context):
    waiting = start(client, context, "ask")
    start(client, context, "hello")
    assert ids(client.list(contextId=context, status="TASK_STATE_INPUT_REQUIRED")) == [waiting]


def test_artifacts_are_listed_only_on_request(client, context):
    start(client, context, "hello")
    [bare] = client.list(contextId=context)["tasks"]
    [full] = client.list(contextId=context, includeArtifacts=True)["tasks"]
    assert (output(bare), output(full)) == ("", "hello")


def test_an_unused_context_has_no_tasks(client, context):
    assert ids(client.list(contextId=context)) == []
