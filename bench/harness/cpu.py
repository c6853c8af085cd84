"""The cpu suite: what each workload costs mote, the floor and the official SDKs."""

from collections.abc import Sequence
from pathlib import Path

from . import chart, report, rounds, workloads
from .report import Target
from .rounds import Plan, Result

# The most that mote may cost beside another server, by workload.
LIMITS = {"send": {"floor": 1.4, "rust-sdk": 0.25}, "send-1m": {"rust-sdk": 0.4}}
OTHER_LIMITS = {"rust-sdk": 0.5}

Results = dict[str, dict[str, Result]]


def run(names: Sequence[str], chosen: Sequence[str], plan: Plan, svg: Path | None) -> list[Target]:
    results: Results = {}
    for key in chosen:
        workload = workloads.ALL[key]
        if able := [name for name in names if name in workload.servers]:
            measured = rounds.measure([(name, workload) for name in able], plan)
            results[key] = dict(zip(able, measured, strict=True))
    _print_costs(names, results, plan)
    if "send" in results:
        _print_memory(results["send"])
    if svg:
        costs = {
            _label(key): {name: result.cost for name, result in row.items()}
            for key, row in results.items()
        }
        svg.write_text(chart.draw(costs))
    return [target for key, row in results.items() for target in _targets(key, row)]


def _label(key: str) -> str:
    workload = workloads.ALL[key]
    return workload.title + ("" if workload.unit == "request" else f", per {workload.unit}")


def _print_costs(names: Sequence[str], results: Results, plan: Plan) -> None:
    print(f"CPU µs per request. Medians of {plan.rounds} interleaved rounds of {plan.seconds} s.\n")
    rows = [
        [_label(key), *(report.figure(row[name].cost) if name in row else "-" for name in names)]
        for key, row in results.items()
    ]
    report.print_table(["Workload", *names], rows)


def _print_memory(row: dict[str, Result]) -> None:
    idle = ["Idle", *(report.mib(result.idle_rss) for result in row.values())]
    loaded = ["After the small sends", *(report.mib(result.rss) for result in row.values())]
    report.print_table(["RSS", *row], [idle, loaded])


def _targets(key: str, row: dict[str, Result]) -> list[Target]:
    if (mote := row.get("mote")) is None:
        return []
    limits = LIMITS.get(key, OTHER_LIMITS)
    targets = [
        report.ratio(f"{_label(key)}: mote's CPU over {name}'s", mote.cost / row[name].cost, limit)
        for name, limit in limits.items()
        if name in row
    ]
    if key == "send" and "rust-sdk" in row:
        ratio = mote.idle_rss / row["rust-sdk"].idle_rss
        targets.append(report.ratio("mote's idle RSS over rust-sdk's", ratio, 1))
    return targets
