"""The command line."""

import argparse
import signal
import sys
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from . import (
    BenchError,
    cpu,
    fleet,
    hops,
    hostile,
    instructions,
    layout,
    machine,
    memory,
    report,
    rounds,
    scale,
    state,
    stress,
)
from .contenders import SERVERS
from .workloads import ALL as WORKLOADS

SUITES = (
    *("cpu", "hops", "scale", "instructions", "memory"),
    *("state", "stress", "hostile", "fleet", "layout"),
)
EPILOG = """$MOTE names a mote binary to use instead of building one.
Exit status: 0 if every target is met, 1 if one is missed, 2 if the run failed."""


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return number


def some_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def read(text: str) -> list[str]:
        names = list(dict.fromkeys(text.split(",")))
        if not set(names) <= set(choices):
            raise argparse.ArgumentTypeError(f"choose from {','.join(choices)}")
        return names

    return read


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Measure mote.", epilog=EPILOG)
    add = parser.add_argument
    add("suite", nargs="?", choices=SUITES, default="cpu")
    add("--short", action="store_true", help="a brief run with the same targets")
    add("--report-only", action="store_true", help="exit 0 on a missed target")

    add = parser.add_argument_group("cpu (the default)").add_argument
    for flag, choices in (("--servers", SERVERS), ("--workloads", list(WORKLOADS))):
        add(flag, type=some_of(choices), default=choices, help=f"some of {', '.join(choices)}")
    add("--chart", type=Path, metavar="FILE", help="draw the results in this SVG file")

    add = parser.add_argument_group("cpu, hops and scale").add_argument
    add("--rounds", type=positive, help="rounds for each server")
    add("--seconds", type=positive, help="the length of a round")

    add = parser.add_argument_group("instructions").add_argument
    add("--aarch64", type=Path, metavar="FILE", help="count this Pi build's instead, under QEMU")

    add = parser.add_argument_group("layout").add_argument
    add("--check", action="store_true", help="only check that shell/hot.ld still does its job")

    add = parser.add_argument_group("memory").add_argument
    add("--tasks", type=positive, help="tasks to send once the store is full")
    add("--clients", type=positive, help="clients that send large requests at once")

    add = parser.add_argument_group("stress").add_argument
    add("--cgroup", type=Path, metavar="DIR", help="an empty memory cgroup, to cap at the ceiling")
    return parser.parse_args()


def run_suite(options: argparse.Namespace) -> list[report.Target]:
    plan = rounds.SHORT if options.short else rounds.FULL
    plan = rounds.Plan(options.rounds or plan.rounds, options.seconds or plan.seconds)
    match options.suite:
        case "hops":
            return hops.run(plan)
        case "scale":
            return scale.run(plan)
        case "instructions" if options.aarch64:
            return instructions.run_emulated(options.aarch64)
        case "instructions":
            return instructions.run(with_core=not options.short)
        case "layout":
            return layout.check() if options.check else layout.run()
        case "memory":
            usual = memory.SHORT if options.short else memory.FULL
            tasks, clients = options.tasks or usual.more_tasks, options.clients or usual.clients
            return memory.run(replace(usual, more_tasks=tasks, clients=clients))
        case "state":
            return state.run(state.SHORT if options.short else state.FULL)
        case "hostile":
            return hostile.run(hostile.SHORT if options.short else hostile.FULL)
        case "fleet":
            return fleet.run(fleet.SHORT if options.short else fleet.FULL)
        case "stress":
            seconds = stress.SHORT_SECONDS if options.short else stress.FULL_SECONDS
            return stress.run(seconds, options.cgroup)
        case _:
            return cpu.run(options.servers, options.workloads, plan, options.chart)


def main() -> int:
    options = parse_arguments()
    # Unwind on SIGTERM as on Ctrl-C, so that no server outlives the run.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        targets = run_suite(options)
    except BenchError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    print(f"Hardware: {machine.describe()}.\n")
    report.print_targets(targets)
    return 0 if options.report_only or all(target.met for target in targets) else 1
