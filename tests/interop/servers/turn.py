"""Runs scenario.py for the Python servers as mote would, giving whole 1.0 events."""

import asyncio
import json
import sys
from asyncio.subprocess import PIPE
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

SCENARIO = Path(__file__).parent.parent / "scenario.py"
LINE_LIMIT_BYTES = 16 << 20


def status_update(state):
    return {"statusUpdate": {"status": {"state": state}}}


def agent_message(message, ids):
    return {"messageId": str(uuid4()), "role": "ROLE_AGENT"} | ids | message


def filled_in(event, ids):
    [(kind, body)] = event.items()
    if "artifact" in body:
        body["artifact"].setdefault("artifactId", str(uuid4()))
    if "status" in body:
        body["status"]["timestamp"] = datetime.now(UTC).isoformat()
    if "message" in body.get("status", {}):
        body["status"]["message"] = agent_message(body["status"]["message"], ids)
    return {kind: ids | body}


async def script_events(message, task):
    """The script's lines, then a status if it failed."""
    child = await asyncio.create_subprocess_exec(
        sys.executable, SCENARIO, stdin=PIPE, stdout=PIPE, limit=LINE_LIMIT_BYTES
    )
    try:
        child.stdin.write(json.dumps({"message": message, "task": task}).encode() + b"\n")
        async for line in child.stdout:
            yield json.loads(line)
        if await child.wait():
            yield status_update("TASK_STATE_FAILED")
    finally:
        with suppress(ProcessLookupError):
            child.kill()


async def play_turn(ids, message, stored_task):
    """The events of one turn. `stored_task` is None on a task's first."""
    task = stored_task or {
        "id": ids["taskId"],
        "contextId": ids["contextId"],
        "status": {"state": "TASK_STATE_SUBMITTED"},
        "history": [message],
    }
    opening = [] if stored_task else [{"task": task}]
    opening.append(filled_in(status_update("TASK_STATE_WORKING"), ids))
    async with aclosing(script_events(message, task)) as events:
        async for event in events:
            if "message" in event:
                yield {"message": agent_message(event["message"], {"contextId": ids["contextId"]})}
                return
            while opening:
                yield opening.pop(0)
            yield filled_in(event, ids)
            # Each status that the script reports ends its turn.
            if "statusUpdate" in event:
                return
    yield filled_in(status_update("TASK_STATE_COMPLETED"), ids)
