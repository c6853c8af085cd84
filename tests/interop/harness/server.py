"""Starts mote, or a server on an official SDK."""

import json
import os
import re
import shlex
import sys
from contextlib import contextmanager

from harness.process import Process
from harness.sdks import COMPAT, SUITE, peer_command

CARD_LINE = re.compile(r"card: (https?://\S+)/\.well-known/agent-card\.json")
BANNER_LINE_LIMIT = 20
GRPC = "[server]\ngrpc = true\n"
# A JSON string is also a TOML one.
SCENARIO_AGENT = f"""
[agents.scenario]
description = "Plays the scenario that a message names"
exec = {json.dumps(shlex.join([sys.executable, str(SUITE / "scenario.py")]), ensure_ascii=False)}
io = "json"
concurrency = 8
"""
EXTENDED = 'extended = { description = "What callers with credentials see" }\n'


@contextmanager
def serving(command, folder):
    """Runs a server in `folder` and gives its base URL."""
    process = Process(command, cwd=folder)
    try:
        yield announced_url(process)
    finally:
        process.stop()


def announced_url(process):
    for _ in range(BANNER_LINE_LIMIT):
        if found := CARD_LINE.fullmatch(process.read_line()):
            return found[1]
    raise AssertionError(f"`{process.name}` printed no card line")


def mote(folder, *arguments, config=None):
    if config is not None:
        (folder / "mote.toml").write_text(config, encoding="utf-8")
        arguments += ("--config", folder / "mote.toml")
    return serving([os.environ["MOTE"], "serve", *arguments, "--listen", "127.0.0.1:0"], folder)


def scenario_server(name, folder, token=None, receiver=None, grpc=False):
    """Serves scenario.py from mote or from the SDK of that name."""
    if name == "mote":
        guard = f'{EXTENDED}[callers.tester]\ntoken = "{token}"\n' if token else ""
        allowed = ["--allow", receiver.address] if receiver else []
        return mote(folder, *allowed, config=(GRPC if grpc else "") + SCENARIO_AGENT + guard)
    flags = (["--token", token] if token else []) + (["--compat"] if name in COMPAT else [])
    flags += ["--grpc"] if grpc else []
    return serving(peer_command("server", COMPAT.get(name, name)) + flags, folder)


def rust_server(folder):
    """The Rust SDK's agent, which is not scenario.py: it echoes, and knows `ask` and `hang`."""
    return serving([os.environ["RUST_SDK"], "127.0.0.1:0", "--push"], folder)
