"""The servers that are compared, each set up for a workload."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import build, tls
from .server import Server, running

SERVERS = ("mote", "floor", "rust-sdk", "js-sdk", "python-sdk")
# The peers' agents have this text too.
CHUNK = "A few more words. "
# The Rust SDK is limited to this many. The others have no limit, and are given as many.
SDK_TASKS = 1000


@dataclass(frozen=True)
class Setup:
    # mote's agent, as TOML. The SDKs' agents take their orders from each message.
    agent: str = "echo = true"
    # How many lines the agent finds in the file `chunks`.
    chunks: int = 0
    tls: bool = False
    tasks: int = 10_000
    store: str = "30 MiB"

    @staticmethod
    def streaming(chunks: int, command: str = "cat chunks") -> "Setup":
        return Setup(f'exec = {json.dumps(command)}\nio = "json"', chunks)

    def capacity(self, name: str) -> int:
        return self.tasks if name == "mote" else SDK_TASKS


@contextmanager
def serving(name: str, setup: Setup, floor_reply: bytes = b"") -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="bench-") as folder_name:
        folder = Path(folder_name)
        keys = [str(path) for path in tls.certificate(folder)] if setup.tls else []
        if name == "mote":
            command = build.mote_command("--config", str(_configure(folder, setup)))
        elif name == "floor":
            (reply := folder / "reply").write_bytes(floor_reply)
            command = [*build.peer_command(name), str(reply)]
        else:
            command = [*build.peer_command(name, tls=setup.tls), *keys]
        with running(name, command) as server:
            yield server


def _configure(folder: Path, setup: Setup) -> Path:
    artifact = {"artifactId": "output", "parts": [{"text": CHUNK}]}
    line = json.dumps({"artifactUpdate": {"artifact": artifact, "append": True}})
    (folder / "chunks").write_text(f"{line}\n" * setup.chunks)
    lines = [
        tls.SERVER_KEY if setup.tls else "",
        f'limits = {{ tasks = {setup.tasks}, store = "{setup.store}" }}',
        f"[agents.bench]\n{setup.agent}\n",
    ]
    (config := folder / "mote.toml").write_text("\n".join(lines))
    return config
