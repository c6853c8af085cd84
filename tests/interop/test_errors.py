"""Each SDK turns the server's errors into its own typed ones."""

import pytest

from harness.client import CallError
from harness.messages import answer_to, message

UNKNOWN_TASK = "00000000-0000-4000-8000-000000000000"
GRPC_CODES = {
    "TaskNotFoundError": "NOT_FOUND",
    "TaskNotCancelableError": "FAILED_PRECONDITION",
    "UnsupportedOperationError": "FAILED_PRECONDITION",
}


@pytest.fixture(autouse=True)
def _typed_errors_only(sdk, binding):
    if (sdk, binding) == ("python03", "HTTP+JSON"):
        pytest.skip("this client reports only an HTTP status")


@pytest.fixture
def refused(sdk, binding):
    """Checks that a call fails with this error, or with its code where the SDK has only that."""

    def check(call, name):
        with pytest.raises(CallError) as caught:
            # A stream makes its request only when it is read.
            list(call())
        if (sdk, binding) == ("python03", "GRPC"):
            assert caught.value.status == GRPC_CODES[name]
        else:
            assert caught.value.type == name

    return check


@pytest.mark.parametrize("operation", ["get", "cancel", "subscribe"])
def test_an_unknown_task_is_not_found(client, refused, operation):
    refused(lambda: getattr(client, operation)(UNKNOWN_TASK), "TaskNotFoundError")


@pytest.mark.parametrize("operation", ["send", "stream"])
def test_a_message_to_an_unknown_task_is_not_found(client, refused, operation):
    sent = message("hello", taskId=UNKNOWN_TASK)
    refused(lambda: getattr(client, operation)(sent), "TaskNotFoundError")


def test_a_finished_task_cannot_be_canceled(client, refused):
    task = client.send(message("hello"))["task"]
    refused(lambda: client.cancel(task["id"]), "TaskNotCancelableError")


@pytest.mark.needs_1_0
def test_a_finished_task_takes_no_message_or_subscriber(client, refused):
    task = client.send(message("hello"))["task"]
    refused(lambda: client.send(answer_to(task, "more")), "UnsupportedOperationError")
    refused(lambda: client.subscribe(task["id"]), "UnsupportedOperationError")


@pytest.mark.mote_only
def test_a_working_task_takes_no_message(client, refused, gate):
    task = client.send(message(gate.prompt), returnImmediately=True)["task"]
    refused(lambda: client.send(answer_to(task, "more")), "UnsupportedOperationError")
