"""The board in QEMU, and a view of its hardware through QEMU's monitor."""

import json
import os
import re
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

RUN = Path(__file__).resolve().parent.parent / "run"
WAIT_SECONDS = 60
RETRY_SECONDS = 0.05
LED_REGISTER = 0x4002_5004

T = TypeVar("T")


def eventually(what: str, attempt: Callable[[], T | None]) -> T:
    """The first true result of `attempt`."""
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        if result := attempt():
            return result
        time.sleep(RETRY_SECONDS)
    raise TimeoutError(f"waited {WAIT_SECONDS} s for {what}")


def image() -> Path:
    return Path(os.environ["FIRMWARE"])


def symbol(name: str) -> int:
    command = ["nm", "--demangle", str(image())]
    table = subprocess.check_output(command, text=True, timeout=WAIT_SECONDS)
    [address] = re.findall(rf"^(\w+) \w {re.escape(name)}(?:\W.*)?$", table, re.MULTILINE)
    return int(address, 16)


def last_words(firmware: Path, *arguments: str) -> str:
    """The console of a run that is expected to end by itself."""
    return subprocess.check_output(
        [str(RUN), "0", *arguments],
        env=os.environ | {"FIRMWARE": str(firmware)},
        stdin=subprocess.DEVNULL,
        text=True,
        timeout=WAIT_SECONDS,
    )


class Board:
    def __init__(self, monitor: socket.socket) -> None:
        monitor.settimeout(WAIT_SECONDS)
        self._monitor = monitor
        self._replies = map(json.loads, monitor.makefile())
        self._execute("qmp_capabilities")
        # QEMU chose the port, so nothing else can have taken it meanwhile.
        [port] = re.findall(r"HOST_FORWARD.*127\.0\.0\.1 +(\d+)", self._ask("info usernet"))
        self.port = int(port)
        self.url = f"http://127.0.0.1:{port}"

    def assert_running(self) -> None:
        assert self._execute("query-status")["running"]

    def led(self) -> bool:
        return bool(self._word(LED_REGISTER))

    @contextmanager
    def unplugged(self) -> Iterator[None]:
        """Drops every frame, both ways."""
        self._execute("set_link", name="wire", up=False)
        try:
            yield
        finally:
            self._execute("set_link", name="wire", up=True)

    def let_pass(self, seconds: int) -> None:
        """Waits by the device's own clock, which runs slow on a busy host."""
        ticks = symbol("mote_firmware::board::clock::TICKS")
        end = self._word(ticks) + seconds * 1000
        eventually("the device's clock", lambda: self._word(ticks) >= end)

    def _word(self, address: int) -> int:
        return int(self._ask(f"xp /1wx {address:#x}").split()[-1], 16)

    def _ask(self, line: str) -> str:
        return str(self._execute("human-monitor-command", **{"command-line": line}))

    def _execute(self, command: str, **arguments: object) -> Any:
        self._monitor.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())
        reply = next(reply for reply in self._replies if reply.keys() & {"return", "error"})
        assert "error" not in reply, reply
        return reply["return"]


@contextmanager
def booted(folder: Path) -> Iterator[Board]:
    """A serving board. It is an error if it says anything more, as it does on a fault."""
    console = folder / "console"
    ours, theirs = socket.socketpair()
    monitor = ["-chardev", f"socket,id=qmp,fd={theirs.fileno()}", "-mon", "qmp,mode=control"]
    with theirs, console.open("w") as output:
        qemu = subprocess.Popen(
            [str(RUN), "0", *monitor],
            stdin=subprocess.DEVNULL,
            stdout=output,
            pass_fds=[theirs.fileno()],
        )
    try:
        eventually("the banner", lambda: "\n" in console.read_text() or qemu.poll() is not None)
        yield Board(ours)
    finally:
        qemu.kill()
        qemu.wait(WAIT_SECONDS)
        ours.close()
        assert console.read_text() == "mote: serving on port 80\n", console.read_text()
