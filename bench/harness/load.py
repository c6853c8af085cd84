"""One request, repeated by wrk, with every reply checked by load.lua."""

import re
import subprocess
import tempfile
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from . import BenchError, machine, rpc
from .server import HOST, Server

FILLER = "A small node says back whatever it has been told. "
COMPLETED = "TASK_STATE_COMPLETED"
SCRIPT = Path(__file__).with_name("load.lua")
REPLY_LIMIT_SECONDS = 300
COUNTED_RUN_LIMIT_SECONDS = 1800
EXIT_LIMIT_SECONDS = 15
# load.lua ends each messageId with a counter of this many digits.
COUNTER_DIGITS = 12


@dataclass(frozen=True)
class Load:
    # With rpc.ID_SLOT where a new messageId goes.
    body: str
    # What each reply must hold, and how often. The SDKs order and space their JSON differently.
    expected: Mapping[str, int]
    connections: int = 32
    scheme: str = "http"

    def over(self, connections: int) -> "Load":
        return replace(self, connections=connections)


@dataclass(frozen=True)
class Tally:
    replies: int
    seconds: float


def text(size: int) -> str:
    return (FILLER * (size // len(FILLER) + 1))[:size]


def echo(size: int) -> Load:
    """The text comes back twice: in the history, and in the artifact."""
    expected = {f'"{text(size)}"': 2, '"artifactId"': 1, COMPLETED: 1}
    return Load(rpc.ID_SLOT.join(rpc.send_message(text(size))), expected)


SMALL_BYTES = 200
SMALL = echo(SMALL_BYTES)


def run_for(server: Server, seconds: int, load: Load = SMALL) -> Tally:
    return _run_wrk(server, load, seconds, stop_at=0)


def run_count(server: Server, count: int, load: Load = SMALL) -> Tally:
    """Get `count` replies. Each other connection may leave one more request in flight."""
    tally = _run_wrk(server, load, COUNTED_RUN_LIMIT_SECONDS, stop_at=count)
    if tally.replies < count:
        raise BenchError(f"{server.name} answered {tally.replies} of {count} in time")
    return tally


def _script_input(load: Load) -> str:
    before, slot, after = load.body.partition(rpc.ID_SLOT)
    # A new prefix for each run, or mote would take the sends for retries.
    id_prefix = str(uuid.uuid4())[:-COUNTER_DIGITS] if slot else ""
    expected = [f"{count} {text}" for text, count in load.expected.items()]
    return "\n".join([before + id_prefix, after, *expected])


def _run_wrk(server: Server, load: Load, seconds: int, stop_at: int) -> Tally:
    with tempfile.NamedTemporaryFile("w", prefix="bench-load-") as script_input:
        print(_script_input(load), file=script_input, flush=True)
        command = [
            "wrk",
            "--threads=1",
            f"--connections={load.connections}",
            f"--duration={seconds}s",
            f"--timeout={REPLY_LIMIT_SECONDS}s",
            f"--script={SCRIPT}",
            *(f"--header={name}: {value}" for name, value in rpc.HEADERS.items()),
            f"{load.scheme}://{HOST}:{server.port}{rpc.PATH}",
            *("--", str(stop_at), script_input.name),
        ]
        started = time.monotonic()
        try:
            output = subprocess.run(
                machine.on_load_core(command),
                check=False,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                timeout=seconds + EXIT_LIMIT_SECONDS,
            ).stdout
        except subprocess.TimeoutExpired as error:
            raise BenchError(f"wrk did not end against {server.name}") from error
    server.check_running()
    tally = re.search(r"^tally: ([1-9]\d*)$", output, re.MULTILINE)
    if not tally:
        raise BenchError(f"the load on {server.name} failed:\n{output.rstrip()}")
    return Tally(int(tally[1]), time.monotonic() - started)
