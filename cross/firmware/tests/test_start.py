"""What the board does around the server: its seed and its stack guard."""

import struct
from contextlib import closing
from pathlib import Path

from caller import connect, report
from emulator import booted, image, last_words, symbol

# Enough to start the board, and not enough to serve.
SHORT_STACK = 1024


def test_task_ids_differ_between_starts(tmp_path: Path) -> None:
    def first_id() -> object:
        with booted(tmp_path) as board, closing(connect(board)) as caller:
            return caller.send(report())["id"]

    assert first_id() != first_id()


def test_a_stack_overflow_faults(tmp_path: Path) -> None:
    # The vector table opens with the first stack pointer and the reset handler, a Thumb address.
    def vectors(stack_pointer: int) -> bytes:
        return struct.pack("<II", stack_pointer, symbol("Reset") | 1)

    whole, short = vectors(symbol("_stack_start")), vectors(symbol("_stack_end") + SHORT_STACK)
    firmware = image().read_bytes()
    assert firmware.count(whole) == 1
    (tmp_path / "short").write_bytes(firmware.replace(whole, short))
    assert last_words(tmp_path / "short") == "mote: stack overflow\n"
