"""The scale suite: mote's cost for each unit, when there are ten times as many."""

from dataclasses import replace

from . import report, rounds, workloads
from .contenders import Setup
from .workloads import Workload

GROWTH_LIMIT = 1.5
TEN_TIMES_THE_TASKS = Setup(tasks=100_000, store="300 MiB")


def _per_kilobyte(kilobytes: int) -> Workload:
    workload = workloads.send(f"Send {kilobytes} KB", kilobytes * 1000, connections=4)
    return replace(workload, units_per_request=kilobytes)


def run(plan: rounds.Plan) -> list[report.Target]:
    pairs = {
        f"{workload.title}, 10,000 to 100,000 tasks": (
            workload,
            replace(workload, setup=TEN_TIMES_THE_TASKS),
        )
        for workload in (workloads.ALL[key] for key in ("send", "get", "list"))
    }
    pairs["Send, 10 to 100 KB, per KB"] = (_per_kilobyte(10), _per_kilobyte(100))
    pairs["Send, 100 KB to 1 MB, per KB"] = (_per_kilobyte(100), _per_kilobyte(1000))
    pairs["Stream, 1,000 to 10,000 chunks, per chunk"] = (
        workloads.stream(1000),
        workloads.stream(10_000),
    )
    rows, targets = [], []
    for title, pair in pairs.items():
        few, many = (each.cost for each in rounds.measure([("mote", one) for one in pair], plan))
        rows.append([title, report.figure(few), report.figure(many), f"{many / few:.2f}"])
        targets.append(report.ratio(f"{title}: growth", many / few, GROWTH_LIMIT))
    report.print_table(["CPU µs", "Before", "At ten times", "Ratio"], rows)
    return targets
