"""Many streams that follow one task, whose chunks come one at a time."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

from . import BenchError, load, rpc
from .contenders import CHUNK, Setup
from .server import Server

COUNT = 100
CHUNKS = 100
# Time for every subscriber to join before the first chunk.
LEAD_MILLISECONDS = 1500
PAUSE_MILLISECONDS = 10
SETUP = Setup.streaming(
    CHUNKS,
    """echo '{"statusUpdate":{"status":{"state":"TASK_STATE_WORKING"}}}'; """
    f"sleep {LEAD_MILLISECONDS / 1000}; "
    f'while read -r line; do echo "$line"; sleep {PAUSE_MILLISECONDS / 1000}; done <chunks',
)


def run(server: Server, _count: int) -> int:
    """Follow one task to its end, which takes a fixed time. Returns the chunks delivered."""
    parts = [{"text": f"chunks {CHUNKS} {LEAD_MILLISECONDS} {PAUSE_MILLISECONDS}"}]
    message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": parts}
    params = {"message": message, "configuration": {"returnImmediately": True}}
    try:
        sent = rpc.post(server.port, rpc.request("SendMessage", params).encode())
        task = json.loads(sent.body)["result"]["task"]["id"]
        subscribe = rpc.request("SubscribeToTask", {"id": task}).encode()
        with ThreadPoolExecutor(COUNT) as pool:
            streams = list(pool.map(rpc.post, [server.port] * COUNT, [subscribe] * COUNT))
    except rpc.FAILURES as error:
        raise BenchError(f"subscribing to {server.name} failed: {error!r}") from error
    for text in (stream.body.decode() for stream in streams):
        if text.count(CHUNK) != CHUNKS or load.COMPLETED not in text:
            raise BenchError(f"a subscriber to {server.name} got {text.count(CHUNK)} chunks")
    return COUNT * CHUNKS
