"""The instructions suite: what the core's operations take, counted by valgrind."""

import json
import re
import tempfile
from pathlib import Path

from . import BenchError, build, report

# A case runs twice, and the difference leaves out its setting up.
REPEATS = (10, 30)


def run() -> list[report.Target]:
    binary = _build()
    rows = []
    for case in build.output_of(binary).splitlines():
        few, many = (_count(binary, case, repeats) for repeats in REPEATS)
        rows.append([case, f"{(many - few) // (REPEATS[1] - REPEATS[0]):,}"])
    report.print_table(["The core alone", "Instructions"], rows)
    return []


def _build() -> str:
    command = "cargo build --locked --release --package a2a-mote-core --bench instructions"
    messages = build.output_of(*command.split(), "--message-format=json").splitlines()
    return str([path for line in messages if (path := json.loads(line).get("executable"))][-1])


def _count(binary: str, case: str, repeats: int) -> int:
    with tempfile.NamedTemporaryFile(prefix="bench-callgrind-") as profile:
        options = ["--quiet", "--tool=callgrind", f"--callgrind-out-file={profile.name}"]
        build.output_of("valgrind", *options, binary, case, str(repeats))
        total = re.search(r"^summary: (\d+)", Path(profile.name).read_text(), re.MULTILINE)
    if not total:
        raise BenchError(f"valgrind counted nothing for {case}")
    return int(total[1])
