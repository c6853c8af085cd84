"""Writes shell/hot.ld: what mote runs to start, serve and join a broker, traced by valgrind."""

import re
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from . import BenchError, build, mosquitto, report, workloads
from .fleet import CALLER
from .server import running

SCRIPT = build.ROOT / "shell/hot.ld"
START_SECONDS = 1
WORKLOADS = ("send", "get", "list")
# More than the node holds, so that eviction runs too.
TASKS, REQUESTS = 100, 500
PAGE, MAPPED_AT_ONCE = 4096, 64 * 1024
# Another compiler or processor runs a few functions that the list lacks.
MAX_STRAYS = 8
HEAD = """/* Written by `bench/run layout`. A name that no longer exists is ignored. */
SECTIONS { .text.hot : {
"""
TAIL = "} } INSERT BEFORE .text;\n"
# What changes with every build or compiler: the hashes in Rust's two kinds of symbol, and the
# number that link-time optimisation gives to a namesake.
HASHES = {r"17h[0-9a-f]{16}E.*": "17h*", r"Cs[0-9A-Za-z]+_": "Cs*_", r"\.\d+$": ".[0-9]*"}


def run() -> list[report.Target]:
    binary = build.mote_with_symbols()
    listed = build.output_of("nm", "--defined-only", "--print-size", binary)
    sizes = {name: int(size, 16) for size, name in re.findall(r"(?m) (\w+) [tTW] (.+)$", listed)}
    caught: Counter[str] = Counter()
    for name, size in sizes.items():
        caught[_without_hashes(name)] += size
    stages = []
    for profile in _profiles(binary):
        ran = set(re.findall(r"(?m)^fn=(.+)$", profile)) & sizes.keys()
        idle = Counter(caught)
        for name in ran:
            idle[_without_hashes(name)] -= sizes[name]
        # A pattern also catches its function's other instances. Those that catch most go last.
        stages.append(sorted({*map(_without_hashes, ran)}, key=lambda it: (idle[it] // PAGE, it)))
    patterns = dict.fromkeys(pattern for stage in stages for pattern in stage)
    SCRIPT.write_text(HEAD + "".join(f"*(.text*.{name})\n" for name in patterns) + TAIL)
    print(f"{SCRIPT.relative_to(build.ROOT)} names {len(patterns)} functions.\n")
    return []


def check() -> list[report.Target]:
    """It needs no symbols: whatever runs in the ordinary `.text` is missing from the list."""
    binary = build.mote()
    sections = build.output_of("readelf", "--sections", "--wide", binary)
    if not (text := re.search(r" \.text +PROGBITS +(\w+)", sections)):
        raise BenchError(f"{binary} has no .text")
    own, strays = f"{Path(binary).resolve()}\n", set[int]()
    for profile in _profiles(binary):
        for costs in (it for it in profile.split("\nob=") if it.startswith(own)):
            addresses = (int(it, 16) for it in re.findall(r"(?m)^0x(\w+)", costs))
            strays.update(it // MAPPED_AT_ONCE for it in addresses if it >= int(text[1], 16))
    what = "The code that is mapped because hot.ld is stale (`bench/run layout` writes it)"
    return [report.at_most(what, len(strays) * MAPPED_AT_ONCE, MAX_STRAYS * MAPPED_AT_ONCE)]


def _profiles(binary: str) -> Iterator[str]:
    """What starts a node comes first, so that an idle one holds nothing else."""
    yield _profile(binary, serves=False)
    yield _profile(binary, serves=True)
    with mosquitto.running() as broker:
        yield _profile(binary, serves=False, account=mosquitto.table(broker, "bench", "layout"))


def _profile(binary: str, *, serves: bool, account: str = "") -> str:
    with tempfile.TemporaryDirectory(prefix="bench-layout-") as folder:
        config, profile = Path(folder, "mote.toml"), Path(folder, "profile")
        caller = CALLER if account else ""
        config.write_text(f"{caller}limits.tasks = {TASKS}\nagents.echo.echo = true\n{account}")
        trace = ["valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={profile}"]
        trace += ["--demangle=no", "--compress-strings=no", "--separate-recs=1"]
        trace += ["--dump-instr=yes", "--compress-pos=no"]
        serve = [binary, "serve", "--config", str(config), "--listen", build.LISTEN]
        with running("mote", [*trace, *serve]) as mote:
            if account:
                mosquitto.wait_for_agent(mote, "echo")
            time.sleep(START_SECONDS)
            for workload in (workloads.ALL[key] for key in WORKLOADS if serves):
                workload.runner(mote, workload.prepare(mote))(REQUESTS)
        return profile.read_text()


def _without_hashes(symbol: str) -> str:
    for pattern, wildcard in HASHES.items():
        symbol = re.sub(pattern, wildcard, symbol)
    return symbol
