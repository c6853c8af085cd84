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
    return [mote(), "serve", *arguments, "--listen", LISTEN]


def client_command(config: Path, *arguments: str) -> list[str]:
    return [mote(), *arguments, "--config", str(config)]


@cache
def devices() -> str:
    target = ROOT / "target/devices"
    _cargo_build(target, "--manifest-path", str(ROOT / "bench/devices/Cargo.toml"))
    return str(target / "release/devices")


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
    return (_uncached(str(copy)), LISTEN)


def mote_with_symbols() -> str:
    target = ROOT / "target/symbols"
    _cargo_build(target, "--config", "profile.release.strip=false")
    return str(target / "release/mote")


@cache
def mote() -> str:
    if not (binary := os.environ.get("MOTE")):
        target = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
        _cargo_build(target)
        binary = str(target / "release/mote")
    return _uncached(binary)


def _uncached(binary: str) -> str:
    """As after a boot. A file just written is cached in large pieces, which count whole in RSS."""
    try:
        with Path(shutil.which(binary) or binary).open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    except OSError as error:
        raise BenchError(f"cannot read {binary}: {error}") from error
    return binary


def _cargo_build(target: Path, *flags: str) -> None:
    output_of("cargo", "build", "--locked", "--release", "--target-dir", str(target), *flags)


def output_of(*command: str) -> str:
    try:
        return subprocess.check_output(command, cwd=ROOT, text=True, timeout=BUILD_LIMIT_SECONDS)
    except (OSError, subprocess.SubprocessError) as error:
        raise BenchError(f"cannot run {command[0]}: {error}") from error
