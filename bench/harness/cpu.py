"""The cpu suite: what one small send costs each server."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median

from . import build, echo, report
from .server import Server, running

FLOOR_RATIO_LIMIT = 1.5
# Enough to fill every server's store, so that each measured send also evicts a task.
WARM_UP_TASKS = 20_000


@dataclass(frozen=True)
class Plan:
    rounds: int
    seconds: int


FULL = Plan(rounds=7, seconds=5)
SHORT = Plan(rounds=3, seconds=1)


@dataclass(frozen=True)
class Round:
    cpu_microseconds: float
    requests_per_second: float
    reply_bytes: float
    rss: int


def run(names: Sequence[str], plan: Plan) -> list[report.Target]:
    commands = {name: build.command_for(name) for name in names}
    with ExitStack() as stack:
        servers = [stack.enter_context(running(*each)) for each in commands.items()]
        results = _interleave(servers, plan)
    costs = {
        name: median(each.cpu_microseconds for each in rounds) for name, rounds in results.items()
    }
    _print_results(results, costs, plan)
    if "mote" not in costs or "floor" not in costs:
        return []
    ratio = costs["mote"] / costs["floor"]
    claim = f"mote's CPU per request is at most {FLOOR_RATIO_LIMIT} times the floor's"
    return [report.Target(claim, f"{ratio:.2f}", ratio <= FLOOR_RATIO_LIMIT)]


def _interleave(servers: list[Server], plan: Plan) -> dict[str, list[Round]]:
    """Take turns, so that a change in the machine's speed falls on every server."""
    for server in servers:
        echo.send_count(server, WARM_UP_TASKS)
    results: dict[str, list[Round]] = {server.name: [] for server in servers}
    for index in range(plan.rounds):
        first = index % len(servers)
        for server in servers[first:] + servers[:first]:
            result = _measure(server, plan.seconds)
            results[server.name].append(result)
            report.progress(
                f"round {index + 1}/{plan.rounds}: {server.name} {result.cpu_microseconds:.1f} µs"
            )
    return results


def _measure(server: Server, seconds: int) -> Round:
    cpu_before = server.cpu_seconds()
    tally = echo.send_for(server, seconds)
    cpu_used = server.cpu_seconds() - cpu_before
    return Round(
        cpu_microseconds=cpu_used * 1e6 / tally.replies,
        requests_per_second=tally.replies / tally.seconds,
        reply_bytes=tally.body_bytes / tally.replies,
        rss=server.rss(),
    )


def _print_results(results: dict[str, list[Round]], costs: dict[str, float], plan: Plan) -> None:
    print(
        f"Echo SendMessage, {len(echo.TEXT)} bytes of text, "
        f"{echo.CONNECTIONS} connections, every reply checked. "
        f"Medians of {plan.rounds} interleaved rounds of {plan.seconds} s.\n"
    )
    header = ["Server", "CPU µs per request", "Range", "Times the floor"]
    header += ["Requests a second", "RSS", "Reply bytes"]
    rows = [
        [
            name,
            f"{costs[name]:.1f}",
            _cost_range(rounds),
            f"{costs[name] / costs['floor']:.2f}" if "floor" in costs else "-",
            f"{median(each.requests_per_second for each in rounds):,.0f}",
            report.mib(median(each.rss for each in rounds)),
            f"{median(each.reply_bytes for each in rounds):.0f}",
        ]
        for name, rounds in results.items()
    ]
    report.print_table(header, rows)


def _cost_range(rounds: list[Round]) -> str:
    costs = [each.cpu_microseconds for each in rounds]
    return f"{min(costs):.1f} to {max(costs):.1f}"
