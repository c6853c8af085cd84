"""Runs mote's client commands against one agent."""

import json
import os
import subprocess
from contextlib import contextmanager
from functools import cache
from urllib.parse import urlsplit

from harness.process import Process

COMMAND_WAIT_SECONDS = 30
EVENT_LIMIT = 100


@cache
def grpc_address(url, *flags):
    """An SDK serves gRPC on a port of its own, which mote calls only if it is told to."""
    card = Commands(url, *flags).json("card", "get")
    listed = card.get("supportedInterfaces") or card["additionalInterfaces"]
    return next(it["url"] for it in listed if "GRPC" in it.values())


class Commands:
    def __init__(self, url, *flags):
        self._flags = ["-a", url, "--poll-interval", "100ms", *flags]

    @classmethod
    def over(cls, transport, url, *flags):
        if transport == "grpc" and "--bearer" in flags:
            # Credentials go only to an address that was named.
            flags += ("--endpoint", f"{urlsplit(url).scheme}://{grpc_address(url, *flags)}")
        elif transport == "grpc":
            flags += ("--allow", grpc_address(url, *flags))
        return cls(url, "--transport", transport, *flags)

    def run(self, *arguments):
        return subprocess.run(
            self._line(arguments),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=COMMAND_WAIT_SECONDS,
            check=False,
        )

    def text(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "-o", "json"))

    def events(self, *arguments):
        lines = self.text(*arguments, "--stream", "-o", "json").split("\n")[:-1]
        return [json.loads(line) for line in lines]

    def failure(self, *arguments):
        """The exit status, and the code in the error envelope."""
        done = self.run(*arguments, "-o", "json")
        return done.returncode, json.loads(done.stdout)["error"]["code"]

    @contextmanager
    def watching(self, *arguments):
        """Gives the events as they come, up to the end of the output."""
        process = Process(self._line([*arguments, "--stream", "-o", "json"]))

        def events():
            for _ in range(EVENT_LIMIT):
                try:
                    yield json.loads(process.read_line())
                except EOFError:
                    return

        try:
            yield events()
        finally:
            process.stop()

    def _line(self, arguments):
        return [os.environ["MOTE"], *arguments, *self._flags]
