"""The machine: what it is, and which core does what."""

import os
import platform
import re
from pathlib import Path

from . import BenchError


def describe() -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    # x86 names the processor; a Raspberry Pi names the board.
    model = re.search(r"^(?:model name|Model)\s*: (.+)$", cpuinfo, re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (
        f"{model[1] if model else 'unknown processor'}, {platform.machine()}, "
        f"{len(os.sched_getaffinity(0))} cores, {memory / 2**30:.1f} GiB, "
        f"Linux {platform.release()}"
    )


def on_server_core(command: list[str]) -> list[str]:
    return _pinned(command, 0)


def on_load_core(command: list[str]) -> list[str]:
    return _pinned(command, 1)


def _pinned(command: list[str], index: int) -> list[str]:
    cores = sorted(os.sched_getaffinity(0))
    if index >= len(cores):
        raise BenchError("two cores are needed: one for the server, one for the load")
    return ["taskset", "--cpu-list", str(cores[index]), *command]
