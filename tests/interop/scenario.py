"""The agent behind every server in the suite: one turn of an `io = "json"` command.

The first word of the message picks the scenario:

    chunks     streams one artifact: "one ", "two ", "three"
    ask        asks "Which city?"; the next turn answers "Sunny in CITY"
    reply      answers with a bare message, "Hello", and no task
    fail       exits with status 1
    wait GATE  streams "started ", then "finished" once the file GATE is in the working folder.
               It leaves its task's id there, in GATE.task

Anything else comes back as one artifact, with the message's parts and metadata.
"""

import json
import sys
import time
from pathlib import Path

GATE_WAIT_SECONDS = 60
GATE_POLL_SECONDS = 0.02


def emit(event):
    print(json.dumps(event), flush=True)


def emit_text(text, *, append=False, last=False):
    artifact = {"artifactId": "answer", "parts": [{"text": text}]}
    emit({"artifactUpdate": {"artifact": artifact, "append": append, "lastChunk": last}})


def text_of(message):
    return "".join(part.get("text", "") for part in message["parts"])


def wait_for(gate):
    deadline = time.monotonic() + GATE_WAIT_SECONDS
    while not gate.is_file():
        if time.monotonic() > deadline:
            sys.exit(f"the gate {gate} never opened")
        time.sleep(GATE_POLL_SECONDS)


def play(message, task):
    history = task["history"]
    if len(history) > 1 and text_of(history[0]) == "ask":
        emit_text(f"Sunny in {text_of(message)}", last=True)
        return
    word, _, rest = text_of(message).partition(" ")
    match word:
        case "chunks":
            emit_text("one ")
            emit_text("two ", append=True)
            emit_text("three", append=True, last=True)
        case "ask":
            question = {"parts": [{"text": "Which city?"}]}
            status = {"state": "TASK_STATE_INPUT_REQUIRED", "message": question}
            emit({"statusUpdate": {"status": status}})
        case "reply":
            emit({"message": {"parts": [{"text": "Hello"}]}})
        case "fail":
            sys.exit(1)
        case "wait":
            gate = Path(Path(rest).name)
            Path(f"{gate}.task").write_text(task["id"], encoding="utf-8")
            emit_text("started ")
            wait_for(gate)
            emit_text("finished", append=True, last=True)
        case _:
            artifact = {key: message[key] for key in ("parts", "metadata") if key in message}
            emit({"artifactUpdate": {"artifact": artifact}})


if __name__ == "__main__":
    turn = json.loads(sys.stdin.buffer.readline())
    play(turn["message"], turn["task"])
