"""The instructions suite: what the core and whole requests take, counted by valgrind."""

import json
import re
import tempfile
from pathlib import Path

from . import BenchError, build, report, workloads
from .server import running

# A case runs twice, and the difference leaves out its setting up.
REPEATS = (10, 30)
REQUESTS = (1000, 3000)
WORKLOADS = ("send", "send-16k", "get")
# Fewer than the first run sends, so that every send which is counted evicts a task.
TASKS = 500


def run() -> list[report.Target]:
    binary = _build()
    rows = []
    for case in build.output_of(binary).splitlines():
        few, many = (_count(binary, case, repeats) for repeats in REPEATS)
        rows.append([case, f"{(many - few) // (REPEATS[1] - REPEATS[0]):,}"])
    report.print_table(["The core alone", "Instructions"], rows)
    rows = [[workloads.ALL[key].title, f"{_per_request(key):,}"] for key in WORKLOADS]
    report.print_table(["The whole process", "Instructions"], rows)
    return []


def _per_request(key: str) -> int:
    (few, spent), (many, more) = (_serve(workloads.ALL[key], count) for count in REQUESTS)
    return (more - spent) // (many - few)


def _serve(workload: workloads.Workload, count: int) -> tuple[int, int]:
    """Return how many requests a node answered, and its instructions from start to exit."""
    with tempfile.TemporaryDirectory(prefix="bench-callgrind-") as folder:
        config, profile = Path(folder, "mote.toml"), Path(folder, "profile")
        config.write_text(f"limits.tasks = {TASKS}\n[agents.echo]\necho = true\n")
        command = [*_callgrind(profile), *build.mote_command("--config", str(config))]
        with running("mote", command) as mote:
            answered = workload.runner(mote, workload.prepare(mote))(count)
        return answered, _total(profile)


def _build() -> str:
    command = "cargo build --locked --release --package a2a-mote-core --bench instructions"
    messages = build.output_of(*command.split(), "--message-format=json").splitlines()
    return str([path for line in messages if (path := json.loads(line).get("executable"))][-1])


def _count(binary: str, case: str, repeats: int) -> int:
    with tempfile.NamedTemporaryFile(prefix="bench-callgrind-") as profile:
        build.output_of(*_callgrind(Path(profile.name)), binary, case, str(repeats))
        return _total(Path(profile.name))


def _callgrind(profile: Path) -> list[str]:
    return ["valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={profile}"]


def _total(profile: Path) -> int:
    if total := re.search(r"^summary: (\d+)", profile.read_text(), re.MULTILINE):
        return int(total[1])
    raise BenchError("valgrind counted nothing")
