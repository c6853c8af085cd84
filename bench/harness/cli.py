"""The command line."""

import argparse
import signal
import sys

from . import BenchError, build, cpu, machine, memory, report, state

EPILOG = """$MOTE names a mote binary to use instead of building one.
Exit status: 0 if every target is met, 1 if one is missed, 2 if the run failed."""


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return number


def server_names(text: str) -> list[str]:
    names = list(dict.fromkeys(text.split(",")))
    if not set(names) <= set(build.SERVERS):
        raise argparse.ArgumentTypeError(f"choose from {','.join(build.SERVERS)}")
    return names


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Measure mote.", epilog=EPILOG)
    add = parser.add_argument
    add("suite", nargs="?", choices=["cpu", "memory", "state"], default="cpu")
    add("--short", action="store_true", help="a brief run with the same targets")
    add("--report-only", action="store_true", help="exit 0 on a missed target")

    add = parser.add_argument_group("cpu (the default)").add_argument
    add(
        "--servers",
        type=server_names,
        default=list(build.SERVERS),
        help=f"some of {','.join(build.SERVERS)}",
    )
    add("--rounds", type=positive, help="rounds for each server")
    add("--seconds", type=positive, help="the length of a round")

    add = parser.add_argument_group("memory").add_argument
    add("--tasks", type=positive, help="tasks to send once the store is full")
    add("--clients", type=positive, help="clients that send large requests at once")
    return parser.parse_args()


def run_suite(options: argparse.Namespace) -> list[report.Target]:
    if options.suite == "state":
        return state.run(state.SHORT if options.short else state.FULL)
    if options.suite == "memory":
        load = memory.SHORT if options.short else memory.FULL
        return memory.run(
            memory.Plan(
                more_tasks=options.tasks or load.more_tasks,
                clients=options.clients or load.clients,
                sends_per_client=load.sends_per_client,
            )
        )
    plan = cpu.SHORT if options.short else cpu.FULL
    return cpu.run(
        options.servers,
        cpu.Plan(options.rounds or plan.rounds, options.seconds or plan.seconds),
    )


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
