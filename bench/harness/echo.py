"""The echo load: small sends from wrk, with every reply checked by echo.lua."""

import re
import subprocess
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

from . import BenchError, machine, rpc
from .server import HOST, Server

# The floor's constant reply holds this text too.
TEXT = "A small node says back whatever it has been told. " * 4
CONNECTIONS = 32
SCRIPT = Path(__file__).with_name("echo.lua")
REPLY_LIMIT_SECONDS = 10
COUNTED_RUN_LIMIT_SECONDS = 1800
EXIT_LIMIT_SECONDS = 15
# echo.lua ends each messageId with a counter of this many digits.
COUNTER_DIGITS = 12


@dataclass(frozen=True)
class Tally:
    replies: int
    body_bytes: int
    seconds: float


def send_for(server: Server, seconds: int) -> Tally:
    return _run_wrk(server, seconds, stop_at=0)


def send_count(server: Server, count: int) -> None:
    """Complete `count` tasks. Each other connection may leave one more in flight."""
    tally = _run_wrk(server, COUNTED_RUN_LIMIT_SECONDS, stop_at=count)
    if tally.replies < count:
        raise BenchError(f"{server.name} answered {tally.replies} of {count} in time")


def _run_wrk(server: Server, seconds: int, stop_at: int) -> Tally:
    before_id, after_id = rpc.send_message(TEXT)
    # A new prefix for each run, or mote would take the sends for retries.
    id_prefix = str(uuid.uuid4())[:-COUNTER_DIGITS]
    command = [
        "wrk",
        "--threads=1",
        f"--connections={CONNECTIONS}",
        f"--duration={seconds}s",
        f"--timeout={REPLY_LIMIT_SECONDS}s",
        f"--script={SCRIPT}",
        *(f"--header={name}: {value}" for name, value in rpc.HEADERS.items()),
        f"http://{HOST}:{server.port}{rpc.PATH}",
        *("--", before_id + id_prefix, after_id, TEXT, str(stop_at)),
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
    tally = re.search(r"^tally: ([1-9]\d*) (\d+)$", output, re.MULTILINE)
    if not tally:
        raise BenchError(f"the load on {server.name} failed:\n{output.rstrip()}")
    return Tally(int(tally[1]), int(tally[2]), time.monotonic() - started)
