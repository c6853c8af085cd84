"""A server under measurement: start it, read its costs from /proc, stop it."""

import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import BenchError, machine
from .report import MIB

HOST = "127.0.0.1"
START_LIMIT_SECONDS = 60
STOP_LIMIT_SECONDS = 10
# Also the resolution of a start-up time.
POLL_SECONDS = 0.002
LOG_TAIL_CHARACTERS = 2000


@dataclass
class Server:
    name: str
    process: subprocess.Popen[bytes]
    log: Path
    port: int = 0

    def announced(self, pattern: str) -> str:
        """Wait for an output line that matches, and return the pattern's group."""
        deadline = time.monotonic() + START_LIMIT_SECONDS
        while time.monotonic() < deadline:
            if line := re.search(f"^{pattern}.*\n", self._output(), re.MULTILINE):
                return line[1]
            self.check_running()
            time.sleep(POLL_SECONDS)
        raise self._error(f"printed no `{pattern}` in {START_LIMIT_SECONDS} s")

    def check_running(self) -> None:
        if (status := self.process.poll()) is not None:
            raise self._error(f"exited with status {status}")

    def cpu_seconds(self) -> float:
        """User and system time so far, over all threads."""
        self.check_running()
        # What clock_getcpuclockid(3) gives. Unlike /proc's figure, it is exact to the nanosecond.
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def rss(self) -> int:
        return self._status_bytes("VmRSS")

    def peak_rss(self) -> int:
        return self._status_bytes("VmHWM")

    def ceiling(self) -> float:
        return float(self.announced(r"memory ceiling: ([\d.]+) MiB")) * MIB

    def bytes_written(self) -> int:
        """What it has sent to storage so far, less the file system's own journal."""
        if line := re.search(r"^write_bytes: (\d+)$", self._proc("io"), re.MULTILINE):
            return int(line[1])
        raise self._error("has no write_bytes")

    def _status_bytes(self, field: str) -> int:
        if line := re.search(rf"{field}:\s*(\d+) kB", self._proc("status")):
            return int(line[1]) * 1024
        raise self._error(f"has no {field}")

    def _proc(self, file: str) -> str:
        self.check_running()
        return Path(f"/proc/{self.process.pid}/{file}").read_text()

    def _output(self) -> str:
        return self.log.read_text(errors="replace")

    def _error(self, problem: str) -> BenchError:
        tail = self._output()[-LOG_TAIL_CHARACTERS:]
        return BenchError(f"{self.name} {problem}\n{tail}".rstrip())


@contextmanager
def running(name: str, command: list[str]) -> Iterator[Server]:
    """Run a server on the server's core for the length of the block."""
    with started(name, machine.on_server_core(command)) as server:
        server.port = int(server.announced(r"(?:card|fleet|grpc): https?://[^:]+:(\d+)/"))
        yield server


@contextmanager
def started(name: str, command: list[str]) -> Iterator[Server]:
    """Run any program for the length of the block."""
    # A file, not a pipe, so that a talkative server never blocks on its output.
    with tempfile.NamedTemporaryFile(prefix=f"bench-{name}-") as log:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            yield Server(name, process, Path(log.name))
        finally:
            _stop(process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(STOP_LIMIT_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait(STOP_LIMIT_SECONDS)
