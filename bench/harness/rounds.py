"""Measuring servers in turn, so that a change in the machine's speed falls on all of them."""

import time
import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median

from . import contenders, load, report, rpc
from .load import Load
from .server import Server
from .workloads import Runner, Workload

# Lets what a round left in flight end, so that its cost stays in that round.
SETTLE_SECONDS = 0.1


@dataclass(frozen=True)
class Plan:
    rounds: int
    seconds: int


FULL = Plan(rounds=7, seconds=2)
SHORT = Plan(rounds=3, seconds=1)


@dataclass(frozen=True)
class Result:
    # For each unit of the workload, in each round.
    cpu_microseconds: list[float]
    idle_rss: int
    rss: int

    @property
    def cost(self) -> float:
        return median(self.cpu_microseconds)


@dataclass
class Entrant:
    server: Server
    idle_rss: int
    run: Runner
    requests_per_round: int = 1

    def warm_up(self, seconds: int) -> None:
        """Also finds how many requests make a round."""
        while True:
            started = time.monotonic()
            self.run(self.requests_per_round)
            elapsed = time.monotonic() - started
            if elapsed > seconds / 2:
                self.requests_per_round = max(1, int(self.requests_per_round * seconds / elapsed))
                return
            self.requests_per_round *= 4

    def round(self) -> float:
        before = self.server.cpu_seconds()
        units = self.run(self.requests_per_round)
        time.sleep(SETTLE_SECONDS)
        return (self.server.cpu_seconds() - before) * 1e6 / units


def measure(entries: Sequence[tuple[str, Workload]], plan: Plan) -> list[Result]:
    """Each entry is a server's name, and what it is to do."""
    with ExitStack() as stack:
        entrants = [_enter(stack, name, workload) for name, workload in entries]
        return take_turns(entries[0][1].title, entrants, plan)


def take_turns(title: str, entrants: Sequence[Entrant], plan: Plan) -> list[Result]:
    for entrant in entrants:
        entrant.warm_up(plan.seconds)
    costs: list[list[float]] = [[] for _ in entrants]
    for number in range(plan.rounds):
        for turn in range(len(entrants)):
            index = (number + turn) % len(entrants)
            costs[index].append(entrants[index].round())
        shown = ", ".join(
            f"{entrant.server.name} {own[-1]:.2f}"
            for entrant, own in zip(entrants, costs, strict=True)
        )
        report.progress(f"{title}, {number + 1}/{plan.rounds}: {shown} µs")
    return [
        Result(own, entrant.idle_rss, entrant.server.rss())
        for own, entrant in zip(costs, entrants, strict=True)
    ]


def _enter(stack: ExitStack, name: str, workload: Workload) -> Entrant:
    if name == "floor":
        prepared, reply = _motes_exchange(workload)
        server = stack.enter_context(contenders.serving(name, workload.setup, reply))
        return Entrant(server, server.rss(), workload.runner(server, prepared))
    server = stack.enter_context(contenders.serving(name, workload.setup))
    time.sleep(SETTLE_SECONDS)
    idle_rss = server.rss()
    return Entrant(server, idle_rss, workload.runner(server, _prepare(server, workload)))


def _prepare(server: Server, workload: Workload) -> Load | Runner:
    if workload.fills_store:
        load.run_count(server, workload.setup.capacity(server.name))
        time.sleep(SETTLE_SECONDS)
    return workload.prepare(server)


def _motes_exchange(workload: Workload) -> tuple[Load, bytes]:
    """The workload's request, and what mote answers, for the floor to repeat."""
    with contenders.serving("mote", workload.setup) as mote:
        prepared = _prepare(mote, workload)
        assert isinstance(prepared, Load), "the floor can only repeat one reply"
        request = prepared.body.replace(rpc.ID_SLOT, str(uuid.uuid4()))
        return prepared, rpc.post(mote.port, request.encode()).body
