"""The hops suite: a small send through another node, a broker or gRPC, beside a direct one."""

import re
import subprocess
import tempfile
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage

from . import BenchError, build, http2, load, machine, mosquitto, mqtt, report, rounds, rpc, tls
from .fleet import CALLER, ORG, TOKEN
from .rounds import Entrant, Plan
from .server import HOST, Server, running, started
from .workloads import Runner

AT_ONCE = 32
TEXT = load.text(load.SMALL_BYTES)
ECHO = "agents.echo.echo = true\n"
UNIT = "hop"
# The state's field in a `TaskStatus`, when it is `completed`.
PROTOBUF_COMPLETED = b"\x08\x03"
# What may cost how many times what.
LIMITS = (
    ("remote", "direct", 2.5),
    ("remote-tls", "direct", 3),
    ("mqtt", "direct", 2),
    ("grpc", "rust-sdk-grpc", 0.5),
)


@dataclass(frozen=True)
class Stage:
    """Starts the servers of a run, which last as long as its stack."""

    stack: ExitStack
    folder: Path
    # What each node that is measured runs under.
    prefix: tuple[str, ...] = ()

    def command(self, config: str) -> list[str]:
        (file := self.folder / f"{uuid.uuid4().hex}.toml").write_text(config)
        return build.mote_command("--config", str(file))

    def node(self, name: str, config: str) -> Server:
        return self.stack.enter_context(running(name, [*self.prefix, *self.command(config)]))


Way = Callable[[Stage], tuple[Server, Runner]]


def run(plan: Plan) -> list[report.Target]:
    with ExitStack() as stack:
        stage = Stage(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        ways = [way(stage) for way in WAYS.values()]
        entrants = [Entrant(server, server.rss(), runner) for server, runner in ways]
        results = rounds.take_turns("Send 200 B", entrants, plan)
        own = _bench_over_node(ways[0][0], plan.seconds)
    costs = {name: result.cost for name, result in zip(WAYS, results, strict=True)}
    report.print_table(["Send 200 B", "CPU, µs"], [[it, report.figure(costs[it])] for it in costs])
    return [
        *(report.ratio(f"{it} over {to}", costs[it] / costs[to], most) for it, to, most in LIMITS),
        report.ratio("`mote bench`'s CPU over that of the node that it loads", own, 1),
    ]


def _by_http(server: Server) -> tuple[Server, Runner]:
    return server, lambda count: load.run_count(server, max(count, 10 * AT_ONCE)).replies


def _direct(stage: Stage) -> tuple[Server, Runner]:
    return _by_http(stage.node("direct", ECHO))


def _remote(stage: Stage, *, is_secure: bool) -> tuple[Server, Runner]:
    """The far node shares the load's core, and is not counted."""
    key, scheme, trust = "", "http", ""
    if is_secure:
        tls.certificate(stage.folder)
        key, scheme, trust = tls.SERVER_KEY, "https", ', ca = "cert.pem"'
    command = machine.on_load_core(stage.command(f"{key}\n{ECHO}"))
    port = stage.stack.enter_context(started("far", command)).announced(r"card: \S+:(\d+)/")
    config = (
        f'peers.far = {{ url = "{scheme}://{HOST}:{port}"{trust} }}\n'
        f'agents.relay = {{ remote = "far", concurrency = {AT_ONCE} }}\n'
    )
    return _by_http(stage.node("remote-tls" if is_secure else "remote", config))


def _in_batches(server: Server, batch: Callable[[], list[bytes]], state: bytes) -> Runner:
    def repeat(count: int) -> int:
        batches = -(-count // AT_ONCE)
        for _ in range(batches):
            for reply in batch():
                if reply.count(TEXT.encode()) != len(("history", "artifact")) or state not in reply:
                    raise BenchError(f"{server.name} answered {reply!r}")
        return batches * AT_ONCE

    return repeat


def _mqtt(stage: Stage) -> tuple[Server, Runner]:
    broker = stage.stack.enter_context(mosquitto.running())
    server = stage.node("mqtt", CALLER + ECHO + mosquitto.table(broker, ORG, UNIT))
    mosquitto.wait_for_agent(server, "echo")
    own = stage.stack.enter_context(mqtt.connected(broker.port, ORG))
    before, after = rpc.send_message(TEXT)

    def batch() -> list[bytes]:
        for _ in range(AT_ONCE):
            own.ask(f"{ORG}/{UNIT}/echo", TOKEN, f"{before}{uuid.uuid4()}{after}".encode())
        return [own.reply() for _ in range(AT_ONCE)]

    return server, _in_batches(server, batch, load.COMPLETED.encode())


def _by_grpc(server: Server) -> tuple[Server, Runner]:
    head, part = http2.call_head(TOKEN), http2.field(1, TEXT.encode())

    def repeat(count: int) -> int:
        with http2.connect(server.port) as connection:

            def batch() -> list[bytes]:
                bodies = [http2.send_request("", part) for _ in range(AT_ONCE)]
                return connection.call_all(head, bodies)

            return _in_batches(server, batch, PROTOBUF_COMPLETED)(count)

    return server, repeat


def _grpc(stage: Stage) -> tuple[Server, Runner]:
    return _by_grpc(stage.node("grpc", f"server.grpc = true\n{CALLER}{ECHO}"))


def _sdk_grpc(stage: Stage) -> tuple[Server, Runner]:
    name = "rust-sdk-grpc"
    return _by_grpc(stage.stack.enter_context(running(name, list(build.peer_command(name)))))


def _bench_over_node(node: Server, seconds: int) -> float:
    def spent() -> tuple[float, float]:
        children = getrusage(RUSAGE_CHILDREN)
        return children.ru_utime + children.ru_stime, node.cpu_seconds()

    flags = ["--expect-echo", f"--duration={seconds}s", f"--agent-card={HOST}:{node.port}"]
    command, before = machine.on_load_core([build.mote(), "bench", *flags]), spent()
    ran = subprocess.run(command, capture_output=True, text=True, check=False, timeout=seconds + 60)
    if ran.returncode != 0 or not re.search(r"errors\W+0\b", ran.stdout):
        raise BenchError(f"mote bench failed: {ran.stdout}{ran.stderr}")
    own, nodes = (after - earlier for after, earlier in zip(spent(), before, strict=True))
    return own / nodes


WAYS: dict[str, Way] = {
    "direct": _direct,
    "remote": partial(_remote, is_secure=False),
    "remote-tls": partial(_remote, is_secure=True),
    "mqtt": _mqtt,
    "grpc": _grpc,
    "rust-sdk-grpc": _sdk_grpc,
}
