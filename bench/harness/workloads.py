"""What the servers are asked to do."""

import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from . import load, rpc, subscribers
from .contenders import CHUNK, SERVERS, Setup
from .load import Load
from .server import Server

PAGE_SIZE = 50
# Enough that the requests which a round leaves in flight are a small part of it.
LEAST_REQUESTS_PER_CONNECTION = 10

# Makes about so many requests, and returns how many units of work that was.
Runner = Callable[[int], int]


@dataclass(frozen=True)
class Workload:
    title: str
    # Makes what the requests need, such as a task to get.
    prepare: Callable[[Server], Load | Runner]
    setup: Setup = field(default_factory=Setup)
    unit: str = "request"
    units_per_request: int = 1
    fills_store: bool = False
    servers: tuple[str, ...] = SERVERS

    def runner(self, server: Server, prepared: Load | Runner) -> Runner:
        if not isinstance(prepared, Load):
            return prepared
        least = max(1, LEAST_REQUESTS_PER_CONNECTION * (prepared.connections - 1))
        return lambda count: (
            load.run_count(server, max(count, least), prepared).replies * self.units_per_request
        )


def send(title: str, size: int, connections: int) -> Workload:
    # Larger tasks fill the store while the run warms up.
    small = size == load.SMALL_BYTES
    return Workload(title, lambda _: load.echo(size).over(connections), fills_store=small)


def stream(chunks: int) -> Workload:
    body = rpc.send_message(f"chunks {chunks} 0 0", method="SendStreamingMessage")
    requests = Load(rpc.ID_SLOT.join(body), {CHUNK: chunks, load.COMPLETED: 1}, connections=1)
    title = f"Stream of {chunks:,} chunks"
    return Workload(title, lambda _: requests, Setup.streaming(chunks), "chunk", chunks)


def _get(server: Server) -> Load:
    sent = load.SMALL.body.replace(rpc.ID_SLOT, str(uuid.uuid4()))
    task = json.loads(rpc.post(server.port, sent.encode()).body)["result"]["task"]["id"]
    return Load(rpc.request("GetTask", {"id": task}), load.SMALL.expected)


def _list(_: Server) -> Load:
    body = rpc.request("ListTasks", {"pageSize": PAGE_SIZE})
    return Load(body, {load.COMPLETED: PAGE_SIZE, load.text(load.SMALL_BYTES): PAGE_SIZE}, 4)


def _exec(_: Server) -> Load:
    return load.SMALL.over(4)


A2A_SERVERS = tuple(name for name in SERVERS if name != "floor")
ALL = {
    "send": send("Send 200 B", load.SMALL_BYTES, 32),
    "send-16k": send("Send 16 KB", 16_000, 32),
    "send-1m": send("Send 1 MB", 1_000_000, 4),
    "get": Workload("Get", _get, fills_store=True),
    "list": Workload(f"List {PAGE_SIZE} of a full store", _list, fills_store=True),
    "stream": stream(1000),
    "subscribers": Workload(
        f"{subscribers.COUNT} subscribers",
        lambda server: partial(subscribers.run, server),
        subscribers.SETUP,
        unit="event",
        servers=A2A_SERVERS,
    ),
    "tls": Workload(
        "Send 200 B over TLS",
        lambda _: replace(load.SMALL, scheme="https"),
        Setup(tls=True),
        servers=A2A_SERVERS,
    ),
    # The SDKs have no way to serve a command.
    "exec": Workload("Send 200 B to `cat`", _exec, Setup('exec = "cat"'), servers=("mote",)),
}
