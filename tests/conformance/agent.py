"""The agent that the conformance kits expect: `agent.py 1.0` or `agent.py 0.3`.

The start of a message's id chooses what it does.
"""

import base64
import json
import sys
import time

# Twice the kits' streaming timeout, so that they can subscribe to a task that still runs.
SLOW_SECONDS = 4
FILE = {"filename": "output.txt", "mediaType": "text/plain"}
RAW_FILE = FILE | {"raw": base64.b64encode(b"A file").decode()}

ARTIFACTS = {
    "tck-artifact-text": {"text": "Generated text content"},
    # Before the next one, which is its prefix.
    "tck-artifact-file-url": FILE | {"url": "https://example.com/output.txt"},
    "tck-artifact-file": RAW_FILE,
    "tck-artifact-data": {"data": {"key": "value", "count": 42}},
    "tck-stream-001": {"text": "Stream hello from TCK"},
    "tck-stream-003": {"text": "Stream task lifecycle"},
    "tck-stream-ordering-001": {"text": "Ordered output"},
    "tck-stream-artifact-text": {"text": "Streamed text content"},
    "tck-stream-artifact-file": RAW_FILE,
}


def emit(**event):
    print(json.dumps(event), flush=True)


def status(state, text=None):
    message = {"message": {"parts": [{"text": text}]}} if text else {}
    emit(statusUpdate={"status": {"state": f"TASK_STATE_{state}", **message}})


def artifact(part, **flags):
    emit(artifactUpdate={"artifact": {"parts": [part]}, **flags})


def act(message_id, version):
    named = message_id.startswith
    part = next((part for prefix, part in ARTIFACTS.items() if named(prefix)), None)
    if named("test-resubscribe-message-id"):
        status("WORKING")
        time.sleep(SLOW_SECONDS)
        status("COMPLETED")
    # The 0.3 kit cancels and continues the tasks that it creates.
    elif version == "0.3" or named("tck-input-required"):
        status("INPUT_REQUIRED", "Go on")
    elif named("tck-message-response"):
        emit(message={"parts": [{"text": "Direct message response"}]})
    elif named("tck-reject-task"):
        status("REJECTED", "rejected")
    elif named("tck-stream-artifact-chunked"):
        status("WORKING")
        artifact({"text": "chunk-1 "})
        artifact({"text": "chunk-2"}, append=True, lastChunk=True)
        status("COMPLETED")
    elif part:
        status("WORKING")
        artifact(part)
        status("COMPLETED")
    else:
        status("COMPLETED", "Hello from TCK")


act(json.loads(sys.stdin.readline())["message"]["messageId"], sys.argv[1])
