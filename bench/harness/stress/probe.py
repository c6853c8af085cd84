"""A polite caller in a process of its own, so that the loads' threads do not slow its clock."""

import http.client
import multiprocessing
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from multiprocessing.connection import Connection

from .. import flood, rpc
from ..server import HOST
from .nuisances import POLITE, SMALL, path_of

SEND_PAUSE_SECONDS = 0.02
PULSE_PAUSE_SECONDS = 0.001


@dataclass
class Timings:
    seconds: list[float] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def millis(self, quantile: float) -> float:
        return sorted(self.seconds)[int(quantile * (len(self.seconds) - 1))] * 1000


def sends(port: int) -> Iterator[str | None]:
    """Each on a new connection: to an agent in the node, and to a command."""
    before, after = SMALL.halves
    while True:
        for agent in ("echo", "cat"):
            pieces = (before, str(uuid.uuid4()).encode(), after)
            reply = rpc.post(port, *pieces, path=path_of(agent), token=POLITE)
            outcome = flood.judge(reply, SMALL)
            yield None if outcome == flood.COMPLETED else f"{outcome}: {reply.body[:200]!r}"


def pulses(port: int) -> Iterator[str | None]:
    """The least that the serving thread can be asked. None takes less than a step that it meets."""
    connection = http.client.HTTPConnection(HOST, port, timeout=rpc.SILENCE_LIMIT_SECONDS)
    while True:
        connection.request("GET", "/healthz")
        reply = connection.getresponse()
        reply.read()
        yield None if reply.status == HTTPStatus.OK else str(reply.status)


Requests = Callable[[int], Iterator[str | None]]


def _time_all(requests: Requests, port: int, pause: float, parent: Connection) -> None:
    timings, each = Timings(), requests(port)
    parent.send("ready")
    while not parent.poll(pause):
        started = time.monotonic()
        try:
            failure = next(each)
        except rpc.FAILURES as error:
            failure, each = repr(error), requests(port)
        timings.seconds.append(time.monotonic() - started)
        timings.failures += [failure] if failure else []
    parent.send(timings)


@contextmanager
def timing(requests: Requests, port: int, pause: float) -> Iterator[Timings]:
    """The timings are filled in when the block ends."""
    context, timings = multiprocessing.get_context("spawn"), Timings()
    ours, theirs = context.Pipe()
    child = context.Process(target=_time_all, args=(requests, port, pause, theirs), daemon=True)
    child.start()
    ours.recv()
    try:
        yield timings
        ours.send("stop")
        vars(timings).update(vars(ours.recv()))
    finally:
        child.kill()
        child.join()
