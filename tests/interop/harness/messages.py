"""Builds and reads A2A 1.0 JSON."""

from uuid import uuid4


def message(content, **fields):
    """A user's message, from text or a list of parts."""
    parts = [{"text": content}] if isinstance(content, str) else content
    return {"messageId": str(uuid4()), "role": "ROLE_USER", "parts": parts} | fields


def answer_to(task, text):
    return message(text, taskId=task["id"], contextId=task["contextId"])


def state(task_or_update):
    return task_or_update["status"]["state"].removeprefix("TASK_STATE_")


def text(message_or_artifact):
    return "".join(part["text"] for part in message_or_artifact["parts"])


def output(task):
    return "".join(text(artifact) for artifact in task.get("artifacts", []))


def outline(events):
    """Each event as a pair: its kind, and its state or text."""
    return [_summary(*next(iter(event.items()))) for event in events]


def _summary(kind, body):
    if "status" in body:
        return kind, state(body)
    return kind, text(body.get("artifact", body))


def streamed_output(events):
    """All the artifact text that a stream showed, so that a repeat shows too."""
    return "".join(
        output(event["task"]) if "task" in event else text(event["artifactUpdate"]["artifact"])
        for event in events
        if "task" in event or "artifactUpdate" in event
    )
