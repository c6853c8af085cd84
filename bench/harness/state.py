"""The state suite: what `state_dir` costs in speed, disk writes, start-up time and memory."""

import json
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import BenchError, build, flood, load, report, rpc
from .report import Target, at_most, mib
from .server import Server, running

CONFIG = 'server.state_dir = "state"\nagents.echo.echo = true\n'
# Not the system's temporary folder, which may be in memory, where a sync is free.
PARENT = build.ROOT / "target"
HELD_TASKS = 10_000
FLOOD_CLIENTS = 48
# The least that 0.1.0 wrote for each lone send, by this method on ext4.
RELEASED_LONE_BYTES = 38_700
QUESTION = '{"statusUpdate":{"status":{"state":"TASK_STATE_INPUT_REQUIRED"}}}'
ASKER = 'server.state_dir = "turns"\nagents.asks = { exec = "cat question", io = "json" }\n'
TURN_BYTES = 2000
# Each is the median of the turns around it, which leaves out the emptying of SQLite's log.
EARLY_TURN, LATE_TURN, AROUND = 10, 400, 5


@dataclass(frozen=True)
class Plan:
    seconds: int
    lone_sends: int
    sends_per_client: int


FULL = Plan(seconds=8, lone_sends=1000, sends_per_client=4)
SHORT = Plan(seconds=1, lone_sends=100, sends_per_client=2)


def run(plan: Plan) -> list[Target]:
    PARENT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bench-state-", dir=PARENT) as folder:
        config = Path(folder, "mote.toml")
        config.write_text(CONFIG)
        command = build.mote_command("--config", str(config))
        database = Path(folder, "state/mote.db")

        with running("mote", command) as mote:
            targets = _small_tasks(mote, plan)
        targets += _many_turns(Path(folder)) + _start(command, database, "small tasks", HELD_TASKS)
        with running("mote", command) as mote:
            targets += _large_requests(mote, plan)
            held = rpc.tasks_held(mote.port)
        return targets + _start(command, database, "tasks that the flood left", held)


def _small_tasks(mote: Server, plan: Plan) -> list[Target]:
    report.progress(f"filling the store with {HELD_TASKS:,} tasks, then measuring")
    load.run_count(mote, HELD_TASKS)
    # The lone sends go last, so that no task is still running when mote is stopped.
    before = mote.bytes_written()
    crowded = load.run_for(mote, plan.seconds)
    between = mote.bytes_written()
    lone_seconds = _send_one_at_a_time(mote, plan.lone_sends)
    loads = [
        (load.SMALL.connections, crowded.replies, crowded.seconds, between - before),
        (1, plan.lone_sends, lone_seconds, mote.bytes_written() - between),
    ]
    print(
        f"Echo SendMessage with state_dir, {load.SMALL_BYTES} bytes of text; each evicts a task.\n"
    )
    report.print_table(
        ["Sends at once", "Tasks", "Tasks a second", "Bytes written for each"],
        [
            [str(at_once), f"{tasks:,}", f"{tasks / seconds:,.0f}", f"{written / tasks:,.0f}"]
            for at_once, tasks, seconds, written in loads
        ],
    )
    lone_bytes = loads[-1][-1] / plan.lone_sends
    return [
        report.ratio("a lone task's bytes, over 0.1.0's,", lone_bytes / RELEASED_LONE_BYTES, 0.5)
    ]


def _many_turns(folder: Path) -> list[Target]:
    (folder / "question").write_text(QUESTION)
    (config := folder / "asks.toml").write_text(ASKER)
    message: dict[str, object] = {"role": "ROLE_USER", "parts": [{"text": load.text(TURN_BYTES)}]}
    written = []
    with running("mote", build.mote_command("--config", str(config))) as mote:
        for turn in range(LATE_TURN + AROUND):
            before = mote.bytes_written()
            params = {"message": message | {"messageId": str(turn)}}
            reply = rpc.post(mote.port, rpc.request("SendMessage", params).encode())
            message["taskId"] = json.loads(reply.body)["result"]["task"]["id"]
            written.append(mote.bytes_written() - before)
    early, late = (median(written[at - AROUND : at + AROUND]) for at in (EARLY_TURN, LATE_TURN))
    print(
        f"Turns of {TURN_BYTES:,} bytes on one task: the {EARLY_TURN}th writes {early:,.0f} bytes, "
        f"the {LATE_TURN}th {late:,.0f}, and all together {mib(sum(written))}.\n"
    )
    return [report.ratio("a late turn's bytes, over an early one's,", late / max(early, 1), 1.5)]


def _send_one_at_a_time(mote: Server, count: int) -> float:
    """No commit is shared, which is the worst case for wear. Returns the seconds taken."""
    payload = flood.Payload("lone", load.text(load.SMALL_BYTES))
    started = time.monotonic()
    for _ in range(count):
        if (outcome := flood.send(mote.port, payload)) != flood.COMPLETED:
            raise BenchError(f"a lone send went wrong: {outcome}")
    return time.monotonic() - started


def _large_requests(mote: Server, plan: Plan) -> list[Target]:
    report.progress(f"sending large requests from {FLOOD_CLIENTS} clients")
    outcomes = flood.run(mote.port, FLOOD_CLIENTS, plan.sends_per_client)
    peak, ceiling = mote.peak_rss(), mote.ceiling()
    print(
        f"{FLOOD_CLIENTS} clients at once, {plan.sends_per_client} requests each: "
        f"peak RSS {mib(peak)}, printed ceiling {mib(ceiling)}.\n"
    )
    flood.check(outcomes)
    return [at_most("peak RSS in the flood", peak, ceiling), flood.some_complete(outcomes)]


def _start(command: list[str], database: Path, what: str, saved: int) -> list[Target]:
    """Time a start up to its first reply. The file is in the page cache."""
    size, started = database.stat().st_size, time.monotonic()
    with running("mote", command) as mote:
        held = rpc.tasks_held(mote.port)
        seconds = time.monotonic() - started
        peak, ceiling = mote.peak_rss(), mote.ceiling()
    print(
        f"Start-up with {saved:,} {what}, in a file of {mib(size)}: "
        f"{seconds * 1000:,.0f} ms to the first reply, peak RSS {mib(peak)}.\n"
    )
    return [
        Target(f"all {saved:,} {what} come back", f"{held:,}", held == saved),
        at_most("peak RSS restoring them", peak, ceiling),
    ]
