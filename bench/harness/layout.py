"""Writes shell/hot.ld: the functions that mote runs to start and to serve, traced by valgrind."""

import re
import tempfile
from pathlib import Path

from . import build, load, report, workloads
from .server import running

SCRIPT = build.ROOT / "shell/hot.ld"
REQUESTS = 500
HEAD = """/* Written by `bench/run layout`. A name that no longer exists is ignored. */
SECTIONS { .text.hot : {
"""
TAIL = "} } INSERT BEFORE .text;\n"
# The hashes in Rust's two kinds of symbol, which change with every build or compiler.
HASHES = {r"17h[0-9a-f]{16}E.*": "17h*", r"Cs[0-9A-Za-z]+_": "Cs*_"}


def run() -> list[report.Target]:
    binary = build.mote_with_symbols()
    own = set(build.output_of("nm", "--defined-only", "--just-symbols", binary).split())
    patterns = sorted({_without_hashes(name) for name in _functions_run(binary) & own})
    SCRIPT.write_text(HEAD + "".join(f"*(.text*.{name})\n" for name in patterns) + TAIL)
    print(f"{SCRIPT.relative_to(build.ROOT)} names {len(patterns)} functions.\n")
    return []


def _functions_run(binary: str) -> set[str]:
    with tempfile.TemporaryDirectory(prefix="bench-layout-") as folder:
        config, profile = Path(folder, "mote.toml"), Path(folder, "profile")
        config.write_text("[agents.echo]\necho = true\n")
        trace = ["valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={profile}"]
        trace += ["--demangle=no", "--compress-strings=no", "--separate-recs=1"]
        serve = [binary, "serve", "--config", str(config), "--listen", build.LISTEN]
        with running("mote", [*trace, *serve]) as mote:
            load.run_count(mote, REQUESTS)
            for workload in (workloads.ALL[key] for key in ("get", "list")):
                workload.runner(mote, workload.prepare(mote))(REQUESTS)
        return set(re.findall(r"^fn=(.+)$", profile.read_text(), re.MULTILINE))


def _without_hashes(symbol: str) -> str:
    for pattern, wildcard in HASHES.items():
        symbol = re.sub(pattern, wildcard, symbol)
    return symbol
