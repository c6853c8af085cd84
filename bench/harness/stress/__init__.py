"""The stress suite: every kind of bad client at once, beside polite callers."""

import itertools
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .. import BenchError, machine, report
from ..report import Target, at_most, mib
from ..server import Server
from . import brokered, leaks, multiplexed, nuisances, oauth, overloads, stage
from .nuisances import Nuisance, Scene

FULL_SECONDS = 600
SHORT_SECONDS = 20
PROGRESS_SECONDS = 30
# Together the overloads would leave each other no room to get in, so they take turns.
OVERLOADS_AT_ONCE = 2
# Not in the shared config, under which other suites measure an idle node.
SCHEDULE = '[triggers.often]\nagent = "echo"\nevery = "250ms"\ncaller = "greedy"\n'
POLITE_CALLERS = (nuisances.polite, *brokered.POLITE_CALLERS)
_overload_turns, _brokered_turns, _multiplexed_turns = (itertools.count() for _ in range(3))


def run(seconds: int, cgroup: Path | None) -> list[Target]:
    join = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', str(cgroup)] if cgroup else []
    with (
        oauth.issuer() as issuer,
        stage.set_up(multiplexed.CONFIG + SCHEDULE + issuer.config(), with_broker=True) as place,
        place.serving(join) as (mote, scene),
    ):
        if cgroup:
            _cap(cgroup, int(mote.ceiling()))
        return _stress(mote, scene, place.folder, issuer, seconds)


def any_overload(scene: Scene, turn: int) -> str:
    return _next_of(list(overloads.CAST), next(_overload_turns), scene, turn)


def any_brokered(scene: Scene, turn: int) -> str:
    return _next_of(list(brokered.CAST), next(_brokered_turns), scene, turn)


def any_multiplexed(scene: Scene, turn: int) -> str:
    return _next_of(list(multiplexed.CAST), next(_multiplexed_turns), scene, turn)


def _next_of(loads: list[Nuisance], number: int, scene: Scene, turn: int) -> str:
    overload = loads[number % len(loads)]
    return f"{overload.__name__}: {nuisances.attempt(overload, scene, turn)}"


def _cap(cgroup: Path, ceiling: int) -> None:
    limits = [cgroup / name for name in ("memory.max", "memory.limit_in_bytes")]
    if not (limit := next(filter(Path.exists, limits), None)):
        raise BenchError(f"{cgroup} is not a cgroup with the memory controller")
    limit.write_text(str(ceiling))
    print(f"mote and its children are capped at {mib(ceiling)}.\n")


def _stress(
    mote: Server, scene: Scene, folder: Path, issuer: oauth.Issuer, seconds: int
) -> list[Target]:
    polite_callers = (*POLITE_CALLERS, issuer.polite_subject, multiplexed.polite_by_grpc)
    for caller in polite_callers:
        caller(scene, 0)
    watch = leaks.Watch(mote, folder)
    cast = nuisances.CAST | dict.fromkeys(polite_callers, 1) | issuer.cast()
    cast |= dict.fromkeys((any_overload, any_brokered, any_multiplexed), OVERLOADS_AT_ONCE)
    outcomes = mix(mote, scene, cast, seconds)
    proofs = [
        _proof(mote, scene, nuisance, outcomes)
        for nuisance in nuisances.CAST
        if nuisance.__name__ in nuisances.MUST_MEET
    ]
    # An agent that a reload has added has a connection to the broker.
    nuisances.reloading(scene, 1)
    rows = [
        [name, outcome, f"{count:,}"]
        for name, counts in outcomes.items()
        for outcome, count in counts.most_common()
    ]
    report.print_table(["Client", "Outcome", "Times"], rows)
    return [
        *(always_served(caller, outcomes) for caller in polite_callers),
        *proofs,
        *issuer.targets(set(outcomes["forged_tokens"]), outcomes["reloading"].total() + 1),
        *watch.settle(scene),
        at_most("peak RSS", mote.peak_rss(), mote.ceiling()),
    ]


def _proof(
    mote: Server, scene: Scene, nuisance: Nuisance, outcomes: dict[str, Counter[str]]
) -> Target:
    """That it gets in. The others share its caller, so by chance they may have crowded it out."""
    name, how = nuisance.__name__, ""
    wanted = nuisances.MUST_MEET[name]
    if wanted not in outcomes[name]:
        scene.over.clear()
        outcomes, how = mix(mote, scene, {nuisance: 1}, SHORT_SECONDS), ", but only alone"
    times = outcomes[name][wanted]
    return Target(f"{name} met `{wanted}`", f"{times:,} times{how}", times > 0)


def always_served(caller: Nuisance, outcomes: dict[str, Counter[str]]) -> Target:
    own = outcomes[caller.__name__]
    served = own[nuisances.COMPLETED]
    failures = "".join(f"; {it}" for it, _ in own.most_common(3) if it != nuisances.COMPLETED)
    return Target(
        f"every request of `{caller.__name__}` succeeds",
        f"{served:,} of {own.total():,}{failures}",
        0 < served == own.total(),
    )


def mix(
    mote: Server, scene: Scene, counts: dict[Nuisance, int], seconds: int
) -> dict[str, Counter[str]]:
    """Run so many of each at once, and count their outcomes."""
    machine.allow_most_files()

    def repeat(nuisance: Nuisance) -> Counter[str]:
        turns = itertools.takewhile(lambda _: not scene.over.is_set(), itertools.count())
        return Counter(nuisances.attempt(nuisance, scene, turn) for turn in turns)

    cast = [nuisance for nuisance, count in counts.items() for _ in range(count)]
    outcomes = {nuisance.__name__: Counter[str]() for nuisance in cast}
    with ThreadPoolExecutor(len(cast)) as pool:
        results = pool.map(repeat, cast)
        try:
            deadline = time.monotonic() + seconds
            while (left := deadline - time.monotonic()) > 0:
                report.progress(f"{left:.0f} s left; RSS {mib(mote.rss())}")
                time.sleep(min(left, PROGRESS_SECONDS))
        finally:
            scene.over.set()
        for nuisance, result in zip(cast, results, strict=True):
            outcomes[nuisance.__name__] += result
    return outcomes
