"""The hostile suite: each load alone, with what it does to memory and to a polite caller."""

import socket
import ssl
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from . import report, stress, tls
from .report import Target, at_most, mib
from .server import HOST, Server
from .stress import brokered, leaks, multiplexed, nuisances, overloads, probe, stage
from .stress.nuisances import Nuisance, Scene

POLITE_MILLIS = 250
STEP_MILLIS = 50
IDLE_CPU_PERCENT = 1
FEW_CONNECTIONS = "[limits]\nconnections = 16\n"
# The largest inputs. The other loads would close the connection by which steps are timed.
LONG_STEPS = (overloads.long_outputs, overloads.dense_messages, overloads.large_relays)
AT_FEW_CONNECTIONS = (
    overloads.silent_sockets,
    overloads.half_heads,
    overloads.idle_strangers,
    overloads.bodiless_calls,
)
CARD_READERS, CARD_AGENTS, LONG_HOST = 130, 20, 15_000


@dataclass(frozen=True)
class Plan:
    seconds: int
    owed_pushes: int
    asleep_seconds: int


FULL = Plan(seconds=20, owed_pushes=5000, asleep_seconds=60)
SHORT = Plan(seconds=5, owed_pushes=500, asleep_seconds=5)


def run(plan: Plan) -> list[Target]:
    loads = [(load, "") for load in overloads.CAST]
    loads += [(load, FEW_CONNECTIONS) for load in AT_FEW_CONNECTIONS]
    loads += [(load, multiplexed.CONFIG) for load in multiplexed.CAST]
    results = [_alone(load, config, plan.seconds) for load, config in loads]
    header = ["Load", "Peak RSS", "Ceiling", "Polite sends", "99%, ms", "Longest step, ms"]
    report.print_table(header, [row for row, _ in results])
    brokered_results = [_through_broker(load, plan.seconds) for load in brokered.CAST]
    header = ["Load", "Peak RSS", "Ceiling", "Polite sends by MQTT", "By the gateway"]
    report.print_table(header, [row for row, _ in brokered_results])
    targets = [target for _, some in results + brokered_results for target in some]
    return targets + _unread_cards() + _restart() + _asleep(plan)


def _alone(load: Nuisance, config: str, seconds: int) -> tuple[list[str], list[Target]]:
    name = load.__name__ + (", 16 connections" if config == FEW_CONNECTIONS else "")
    count, proof = (overloads.CAST | multiplexed.CAST)[load]
    report.progress(name)
    with stage.set_up(config) as place, place.serving() as (mote, scene):
        with ExitStack() as probes:
            polite = probes.enter_context(
                probe.timing(probe.sends, mote.port, probe.SEND_PAUSE_SECONDS)
            )
            steps = None
            if load in LONG_STEPS:
                pulse = probe.timing(probe.pulses, mote.port, probe.PULSE_PAUSE_SECONDS)
                steps = probes.enter_context(pulse)
            outcomes = stress.mix(mote, scene, {load: count}, seconds)[load.__name__]
        peak, ceiling = mote.peak_rss(), mote.ceiling()
    slow, longest = polite.millis(0.99), f"{steps.millis(1):.0f}" if steps else ""
    targets = [
        Target(f"{name} met `{proof}`", str(dict(outcomes)), proof in outcomes),
        at_most(f"{name}: peak RSS", peak, ceiling),
        Target(f"{name}: no polite send fails", str(polite.failures[:3]), not polite.failures),
        report.ratio(f"{name}: the polite caller's 99%, in ms,", slow, POLITE_MILLIS),
    ]
    if steps:
        targets.append(
            report.ratio(f"{name}: the longest step, in ms,", steps.millis(1), STEP_MILLIS)
        )
    return [
        name,
        mib(peak),
        mib(ceiling),
        f"{len(polite.seconds):,}",
        f"{slow:.0f}",
        longest,
    ], targets


def _through_broker(load: Nuisance, seconds: int) -> tuple[list[str], list[Target]]:
    """The polite callers' waits are mostly the broker's, so only their failures count."""
    name, (count, proof) = load.__name__, brokered.CAST[load]
    report.progress(name)
    with stage.set_up(with_broker=True) as place, place.serving() as (mote, scene):
        cast = dict.fromkeys(stress.POLITE_CALLERS, 1) | {load: count}
        outcomes = stress.mix(mote, scene, cast, seconds)
        targets = [
            Target(f"it met `{proof}`", str(dict(outcomes[name])), proof in outcomes[name]),
            *(stress.always_served(caller, outcomes) for caller in stress.POLITE_CALLERS),
            leaks.budgets_return(mote),
            at_most("peak RSS", mote.peak_rss(), mote.ceiling()),
        ]
        callers = (brokered.polite_by_mqtt, brokered.polite_by_gateway)
        sends = [f"{outcomes[caller.__name__].total():,}" for caller in callers]
        row = [name, mib(mote.peak_rss()), mib(mote.ceiling()), *sends]
    return row, [replace(target, claim=f"{name}: {target.claim}") for target in targets]


def _unread_cards() -> list[Target]:
    """Strangers ask over TLS for every card, with a long `Host`, and read nothing."""
    with tempfile.TemporaryDirectory(prefix="bench-cards-") as name, ExitStack() as stack:
        certificate, key = tls.certificate(Path(name))
        config = f'tls = {{ cert = "{certificate}", key = "{key}" }}\n'
        for number in range(CARD_AGENTS):
            config += f'[agents.a{number}]\necho = true\ndescription = "{"d" * 50_000}"\n'
        place = stack.enter_context(stage.set_up(config))
        mote, _ = stack.enter_context(place.serving())
        context = ssl.create_default_context(cafile=certificate)
        request = f"GET /agents HTTP/1.1\r\nHost: {'h' * LONG_HOST}\r\n\r\n".encode()
        for _ in range(CARD_READERS):
            plain = socket.create_connection((HOST, mote.port))
            reader = stack.enter_context(context.wrap_socket(plain, server_hostname=HOST))
            with suppress(TimeoutError):
                reader.settimeout(0.02)
                reader.sendall(request * 4)
        time.sleep(2)
        return [_memory(f"{CARD_READERS} strangers who read no cards", mote)]


def _restart() -> list[Target]:
    """Two tasks whose 140,000 messages would each repeat a long context id."""
    with stage.set_up() as place:
        with place.serving() as (mote, scene):
            for letter in "ab":
                params = nuisances.params_for("statuses", {"historyLength": 0}, letter * 256)
                scene.call("prints", "SendMessage", params)
            serving = mote.peak_rss()
        with place.serving() as (mote, scene):
            held = scene.call("prints", "ListTasks", {"historyLength": 0})["totalSize"]
            size = sum(file.stat().st_size for file in (place.folder / "state").iterdir())
            print(f"Two tasks of 140,000 messages: RSS {mib(serving)}, files {mib(size)}.")
            return [
                Target("both long tasks come back", str(held), held == 2),
                _memory("restoring them", mote),
            ]


def _memory(what: str, mote: Server) -> Target:
    print(f"Peak RSS, {what}: {mib(mote.peak_rss())}, of {mib(mote.ceiling())}.\n")
    return at_most(f"peak RSS, {what},", mote.peak_rss(), mote.ceiling())


def _asleep(plan: Plan) -> list[Target]:
    targets = []
    owing = f"owing {plan.owed_pushes:,} pushes to a receiver that"
    for what, receivers in (("idle", []), (f"{owing} refuses", [0]), (f"{owing} is silent", [1])):
        with stage.set_up() as place, place.serving() as (mote, scene):
            for receiver in receivers:
                _owe(scene, scene.webhooks[receiver], plan.owed_pushes)
            before = mote.cpu_seconds()
            time.sleep(plan.asleep_seconds)
            percent = (mote.cpu_seconds() - before) / plan.asleep_seconds * 100
        targets.append(report.ratio(f"CPU in %, {what},", percent, IDLE_CPU_PERCENT))
    return targets


def _owe(scene: Scene, address: str, count: int) -> None:
    for number in range(count):
        scene.send("echo", taskPushNotificationConfig={"url": f"http://{address}/{number}"})
