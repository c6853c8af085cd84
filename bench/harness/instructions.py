"""The instructions suite: what the core and whole requests take, counted by valgrind."""

import json
import re
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from . import BenchError, build, emulated, hops, report, workloads
from .server import running

# A case runs twice, and the difference leaves out its setting up.
REPEATS = (10, 30)
REQUESTS = (700, 1700)
# Fewer than the first run sends, so that every send which is counted evicts a task.
TASKS = 500
CONFIG = f"limits.tasks = {TASKS}\n{hops.ECHO}"
# A little above what each takes on x86-64. Lower one when it falls.
LIMITS = {
    "send": 67_000,
    "send-16k": 170_000,
    "get": 36_000,
    "remote": 257_000,
    "mqtt": 96_000,
    "grpc": 129_000,
}

# Makes about so many requests. Returns how many, and the instructions from start to exit.
Count = Callable[[int], tuple[int, int]]


def run(*, with_core: bool) -> list[report.Target]:
    if with_core:
        _print_core()
    counts = {key: _per_request(partial(_serve, key)) for key in LIMITS}
    _print("The whole process", counts)
    return [
        report.Target(f"{key} takes at most {most:,}", f"{counts[key]:,}", counts[key] <= most)
        for key, most in LIMITS.items()
    ]


def run_emulated(binary: Path) -> list[report.Target]:
    keys = [key for key in LIMITS if key in workloads.ALL]
    _print("On aarch64", {key: _per_request(partial(_emulate, binary, key)) for key in keys})
    return []


def _print(title: str, counts: dict[str, int]) -> None:
    report.print_table([title, "Instructions"], [[it, f"{counts[it]:,}"] for it in counts])


def _print_core() -> None:
    binary = _build()
    counts = {
        case: _per_request(partial(_count, binary, case), REPEATS)
        for case in build.output_of(binary).splitlines()
    }
    _print("The core alone", counts)


def _per_request(count: Count, sizes: tuple[int, int] = REQUESTS) -> int:
    (few, spent), (many, more) = map(count, sizes)
    return (more - spent) // (many - few)


def _serve(key: str, count: int) -> tuple[int, int]:
    with tempfile.TemporaryDirectory(prefix="bench-callgrind-") as folder:
        profile = Path(folder, "profile")
        with ExitStack() as stack:
            stage = hops.Stage(stack, Path(folder), tuple(_callgrind(profile)))
            if workload := workloads.ALL.get(key):
                mote = stage.node("mote", CONFIG)
                runner = workload.runner(mote, workload.prepare(mote))
            else:
                _, runner = hops.WAYS[key](stage)
            answered = runner(count)
        return answered, _total(profile)


def _emulate(binary: Path, key: str, count: int) -> tuple[int, int]:
    workload = workloads.ALL[key]
    with tempfile.TemporaryDirectory(prefix="bench-emulated-") as folder:
        (config := Path(folder, "mote.toml")).write_text(CONFIG)
        serve = [str(binary), "serve", "--config", str(config), "--listen", build.LISTEN]
        with (
            emulated.counting(Path(folder)) as (emulator, total),
            running("mote", [*emulator, *serve]) as mote,
        ):
            answered = workload.runner(mote, workload.prepare(mote))(count)
        return answered, total.result()


def _build() -> str:
    command = "cargo build --locked --release --package a2a-mote-core --bench instructions"
    messages = build.output_of(*command.split(), "--message-format=json").splitlines()
    return str([path for line in messages if (path := json.loads(line).get("executable"))][-1])


def _count(binary: str, case: str, repeats: int) -> tuple[int, int]:
    with tempfile.NamedTemporaryFile(prefix="bench-callgrind-") as profile:
        build.output_of(*_callgrind(Path(profile.name)), binary, case, str(repeats))
        return repeats, _total(Path(profile.name))


def _callgrind(profile: Path) -> list[str]:
    return ["valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={profile}"]


def _total(profile: Path) -> int:
    if total := re.search(r"^summary: (\d+)", profile.read_text(), re.MULTILINE):
        return int(total[1])
    raise BenchError("valgrind counted nothing")
