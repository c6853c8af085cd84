"""Builds each server, and knows the command that starts it."""

import os
import subprocess
from pathlib import Path

from . import BenchError

SERVERS = ("mote", "floor", "rust-sdk")
ROOT = Path(__file__).resolve().parents[2]
LISTEN = "127.0.0.1:0"
BUILD_LIMIT_SECONDS = 3600


def command_for(name: str) -> list[str]:
    """Build the server if need be, and return the command that starts it."""
    if name == "mote":
        return mote_command("--echo")
    target = ROOT / "target/peers"
    _cargo_build(ROOT / "bench/peers", target, "--locked", "--package", name)
    return [str(target / "release" / name), LISTEN]


def mote_command(*arguments: str) -> list[str]:
    return [_mote(), "serve", *arguments, "--listen", LISTEN]


def _mote() -> str:
    if binary := os.environ.get("MOTE"):
        return binary
    target = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
    _cargo_build(ROOT, target)
    return str(target / "release/mote")


def _cargo_build(workspace: Path, target: Path, *flags: str) -> None:
    command = ["cargo", "build", "--release", "--target-dir", str(target), *flags]
    try:
        subprocess.run(command, cwd=workspace, check=True, timeout=BUILD_LIMIT_SECONDS)
    except (OSError, subprocess.SubprocessError) as error:
        raise BenchError(f"cannot build {workspace}: {error}") from error
