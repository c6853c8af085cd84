"""Writes shell/hot.ld: the functions that mote runs to start and to serve, traced by valgrind."""

import re
import tempfile
import time
from pathlib import Path

from . import build, report, workloads
from .server import running

SCRIPT = build.ROOT / "shell/hot.ld"
START_SECONDS = 1
WORKLOADS = ("send", "get", "list")
# More than the node holds, so that eviction runs too.
TASKS, REQUESTS = 100, 500
HEAD = """/* Written by `bench/run layout`. A name that no longer exists is ignored. */
SECTIONS { .text.hot : {
"""
TAIL = "} } INSERT BEFORE .text;\n"
# The hashes in Rust's two kinds of symbol, which change with every build or compiler.
HASHES = {r"17h[0-9a-f]{16}E.*": "17h*", r"Cs[0-9A-Za-z]+_": "Cs*_"}


def run() -> list[report.Target]:
    binary = build.mote_with_symbols()
    own = set(build.output_of("nm", "--defined-only", "--just-symbols", binary).split())
    # What starts a node comes first, so that an idle one holds nothing else.
    traces = [_functions_run(binary, serves=serves) & own for serves in (False, True)]
    patterns = dict.fromkeys(_without_hashes(name) for trace in traces for name in sorted(trace))
    SCRIPT.write_text(HEAD + "".join(f"*(.text*.{name})\n" for name in patterns) + TAIL)
    print(f"{SCRIPT.relative_to(build.ROOT)} names {len(patterns)} functions.\n")
    return []


def _functions_run(binary: str, *, serves: bool) -> set[str]:
    with tempfile.TemporaryDirectory(prefix="bench-layout-") as folder:
        config, profile = Path(folder, "mote.toml"), Path(folder, "profile")
        config.write_text(f"limits.tasks = {TASKS}\n[agents.echo]\necho = true\n")
        trace = ["valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={profile}"]
        trace += ["--demangle=no", "--compress-strings=no", "--separate-recs=1"]
        serve = [binary, "serve", "--config", str(config), "--listen", build.LISTEN]
        with running("mote", [*trace, *serve]) as mote:
            time.sleep(START_SECONDS)
            for workload in (workloads.ALL[key] for key in WORKLOADS if serves):
                workload.runner(mote, workload.prepare(mote))(REQUESTS)
        return set(re.findall(r"^fn=(.+)$", profile.read_text(), re.MULTILINE))


def _without_hashes(symbol: str) -> str:
    for pattern, wildcard in HASHES.items():
        symbol = re.sub(pattern, wildcard, symbol)
    return symbol
