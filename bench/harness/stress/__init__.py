"""The stress suite: every kind of bad client at once, beside one polite caller."""

import itertools
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .. import BenchError, build, report
from ..report import Target, at_most, mib
from ..server import Server, running
from . import leaks, nuisances
from .nuisances import Nuisance, Scene

FULL_SECONDS = 600
SHORT_SECONDS = 20
PROGRESS_SECONDS = 30
CONFIG = Path(__file__).with_name("mote.toml")


def run(seconds: int, cgroup: Path | None) -> list[Target]:
    with tempfile.TemporaryDirectory(prefix="bench-stress-") as name:
        folder = Path(name)
        with nuisances.dead_webhooks() as webhooks:
            (config := folder / CONFIG.name).write_text(CONFIG.read_text())
            allowed = [word for address in webhooks for word in ("--allow", address)]
            command = build.mote_command("--config", str(config), *allowed)
            if cgroup:
                command = [
                    "sh",
                    "-c",
                    'echo $$ >"$0/cgroup.procs" && exec "$@"',
                    str(cgroup),
                    *command,
                ]
            with running("mote", command) as mote:
                if cgroup:
                    _cap(cgroup, int(mote.ceiling()))
                return _stress(mote, Scene(mote.port, webhooks, threading.Event()), folder, seconds)


def _cap(cgroup: Path, ceiling: int) -> None:
    limits = [cgroup / name for name in ("memory.max", "memory.limit_in_bytes")]
    if not (limit := next(filter(Path.exists, limits), None)):
        raise BenchError(f"{cgroup} is not a cgroup with the memory controller")
    limit.write_text(str(ceiling))
    print(f"mote and its children are capped at {mib(ceiling)}.\n")


def _stress(mote: Server, scene: Scene, folder: Path, seconds: int) -> list[Target]:
    nuisances.polite(scene, 0)
    watch = leaks.Watch(mote, folder)
    outcomes = _mix(mote, scene, seconds)
    rows = [
        [name, outcome, f"{count:,}"]
        for name, counts in outcomes.items()
        for outcome, count in counts.most_common()
    ]
    report.print_table(["Client", "Outcome", "Times"], rows)
    polite = outcomes[nuisances.polite.__name__]
    served = polite[nuisances.COMPLETED]
    return [
        Target(
            "every request of the polite caller succeeds",
            f"{served:,} of {polite.total():,}",
            0 < served == polite.total(),
        ),
        *(
            Target(
                f"{name} met `{outcome}`",
                f"{outcomes[name][outcome]:,} times",
                outcome in outcomes[name],
            )
            for name, outcome in nuisances.MUST_MEET.items()
        ),
        *watch.settle(scene),
        at_most("peak RSS", mote.peak_rss(), mote.ceiling()),
    ]


def _mix(mote: Server, scene: Scene, seconds: int) -> dict[str, Counter[str]]:
    def repeat(nuisance: Nuisance) -> Counter[str]:
        turns = itertools.takewhile(lambda _: not scene.over.is_set(), itertools.count())
        return Counter(nuisances.attempt(nuisance, scene, turn) for turn in turns)

    cast = [nuisance for nuisance, count in nuisances.CAST.items() for _ in range(count)]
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
        for nuisance, counts in zip(cast, results, strict=True):
            outcomes[nuisance.__name__] += counts
    return outcomes
