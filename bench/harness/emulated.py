"""Counting an aarch64 build's instructions, from QEMU's log of the blocks that it runs."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

EMULATOR = ("qemu-aarch64", "-cpu", "cortex-a53", "-L", "/usr/aarch64-linux-gnu")
# Without `nochain`, a block that another jumps to is not logged.
LOGGED = "in_asm,exec,nochain"
INSTRUCTION = re.compile(rb"0x([0-9a-f]+):")


@contextmanager
def counting(folder: Path) -> Iterator[tuple[list[str], Future[int]]]:
    """Give the words to put before a command, and its count, which is known once it has ended."""
    # The log is gigabytes long.
    os.mkfifo(log := folder / "log")
    # Held open, so that the reader waits for no writer, and ends even if none comes.
    held = os.open(log, os.O_RDWR)
    with log.open("rb") as lines, ThreadPoolExecutor(1) as reader:
        try:
            yield [*EMULATOR, "-d", LOGGED, "-D", str(log)], reader.submit(_total, lines)
        finally:
            os.close(held)


def _total(lines: Iterator[bytes]) -> int:
    lengths: dict[int, int] = {}
    runs: Counter[bytes] = Counter()
    block = None
    for line in lines:
        if line.startswith(b"Trace"):
            runs[line.split(b"/", 2)[1]] += 1
        elif line.startswith(b"IN:"):
            block = None
        elif instruction := INSTRUCTION.match(line):
            if block is None:
                lengths[block := int(instruction[1], 16)] = 0
            lengths[block] += 1
    return sum(lengths[int(start, 16)] * times for start, times in runs.items())
