"""Builds each server, and knows the command that starts it."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

from . import BenchError

ROOT = Path(__file__).resolve().parents[2]
PEERS = ROOT / "bench/peers"
# The JavaScript and Python SDKs are the ones that the interop tests pin.
SDKS = ROOT / "target/interop"
LISTEN = "127.0.0.1:0"
BUILD_LIMIT_SECONDS = 3600


def mote_command(*arguments: str) -> list[str]:
    return [_mote(), "serve", *arguments, "--listen", LISTEN]


@cache
def peer_command(name: str, *, tls: bool = False) -> tuple[str, ...]:
    """Build or install the peer if need be, and return the command that starts it."""
    if name == "js-sdk":
        output_of(str(ROOT / "tests/interop/install"), "js")
        packages = f"NODE_PATH={SDKS}/js/node_modules"
        return ("env", packages, "NODE_ENV=production", "node", str(PEERS / "js-sdk.cjs"), LISTEN)
    if name == "python-sdk":
        output_of(str(ROOT / "tests/interop/install"), "python1")
        return (str(SDKS / "python1/bin/python"), str(PEERS / "python_sdk.py"), LISTEN)
    target = ROOT / "target/peers"
    flags = ["--manifest-path", str(PEERS / "Cargo.toml"), "--package", name]
    _cargo_build(target, *flags, *(["--features", "tls"] if tls else []))
    # Both builds of one package go to the same file.
    copy = shutil.copy(target / "release" / name, target / f"{name}{'-tls' if tls else ''}")
    return (str(copy), LISTEN)


@cache
def _mote() -> str:
    if binary := os.environ.get("MOTE"):
        return binary
    target = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
    _cargo_build(target)
    return str(target / "release/mote")


def _cargo_build(target: Path, *flags: str) -> None:
    output_of("cargo", "build", "--locked", "--release", "--target-dir", str(target), *flags)


def output_of(*command: str) -> str:
    try:
        return subprocess.check_output(command, cwd=ROOT, text=True, timeout=BUILD_LIMIT_SECONDS)
    except (OSError, subprocess.SubprocessError) as error:
        raise BenchError(f"cannot run {command[0]}: {error}") from error
