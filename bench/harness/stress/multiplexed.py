"""Clients of HTTP/2 and gRPC: a polite one, and floods of streams, resets and headers."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache

from .. import http2
from ..http2 import CONTINUATION, DATA, END_HEADERS, END_STREAM, HEADERS, Connection, Frame
from .nuisances import COMPLETED, GREEDY, PAUSE_SECONDS, POLITE, Nuisance, Scene
from .overloads import HELD, NEAR_LIMIT, SPELL_SECONDS

CONFIG = "grpc = true\n"
REFUSED, CLOSED = "refused", "closed"
# As many as mote lets one connection have, and more connections than it has seats.
STREAMS, CONNECTIONS = 100, 150
NESTING = 5000
# HPACK's number for the header that was last added to its table.
LATEST_HEADER = b"\xbe"


def _echo(scene: Scene, token: str, text: bytes) -> str:
    with http2.connect(scene.port) as connection:
        request = http2.send_request("echo", http2.field(1, text))
        reply = connection.call(http2.call_head(token), request)
    scene.over.wait(PAUSE_SECONDS)
    # Once in the history, and once in the artifact.
    return {0: REFUSED, 2: COMPLETED}.get(reply.count(text), "cut")


def polite_by_grpc(scene: Scene, _turn: int) -> str:
    return _echo(scene, POLITE, b"a polite word")


def large_messages(scene: Scene, _turn: int) -> str:
    return _echo(scene, GREEDY, b"<" + b"x" * 1_000_000 + b">")


@cache
def _bad_parts() -> list[bytes]:
    """Nested too deeply; too large; and small, but too large as JSON."""
    nested = b""
    for _ in range(NESTING):
        nested = http2.field(6, http2.field(1, nested))
    texts = (b"x" * 2 * NEAR_LIMIT, b"\0" * (NEAR_LIMIT // 2))
    return [http2.field(4, nested), *(http2.field(1, text) for text in texts)]


def bad_messages(scene: Scene, turn: int) -> str:
    request = http2.send_request("echo", _bad_parts()[turn % len(_bad_parts())])
    with http2.connect(scene.port) as connection:
        reply = connection.call(http2.call_head(GREEDY), request)
    scene.over.wait(PAUSE_SECONDS)
    return "answered" if reply else REFUSED


def _hold(scene: Scene, frames_of: Callable[[int], list[Frame]]) -> str:
    """Fills many connections with streams, and lets no response have a byte of window."""
    with ExitStack() as stack:
        for _ in range(CONNECTIONS):
            connection = stack.enter_context(http2.connect(scene.port, window=0))
            streams = [connection.new_stream() for _ in range(STREAMS)]
            connection.write(*(frame for stream in streams for frame in frames_of(stream)))
        scene.over.wait(SPELL_SECONDS)
    return HELD


def bodiless_streams(scene: Scene, _turn: int) -> str:
    block = http2.call_head(GREEDY)
    return _hold(scene, lambda stream: [Frame(HEADERS, END_HEADERS, stream, block)])


def unread_pages(scene: Scene, _turn: int) -> str:
    blocks = [http2.head("GET", path, {}) for path in ("/agents", "/openapi.json", "/nothing")]
    whole = END_HEADERS | END_STREAM
    return _hold(scene, lambda it: [Frame(HEADERS, whole, it, blocks[it % len(blocks)])])


def unread_replies(scene: Scene, _turn: int) -> str:
    block = http2.call_head(GREEDY)

    def call(stream: int) -> list[Frame]:
        request = http2.send_request("echo", http2.field(1, b"x" * 200))
        return [
            Frame(HEADERS, END_HEADERS, stream, block),
            Frame(DATA, END_STREAM, stream, request),
        ]

    return _hold(scene, call)


def _flood(scene: Scene, batch: Callable[[Connection], list[Frame]]) -> str:
    """Writes as fast as it can, and reads nothing."""
    deadline = time.monotonic() + SPELL_SECONDS
    with http2.connect(scene.port) as connection, suppress(TimeoutError):
        connection.socket.settimeout(SPELL_SECONDS)
        while time.monotonic() < deadline and not scene.over.is_set():
            connection.write(*batch(connection))
    return HELD


def _until_closed(scene: Scene, batch: Callable[[Connection], list[Frame]]) -> str:
    with http2.connect(scene.port) as connection:
        connection.write(*batch(connection))
        while connection.read().kind != http2.GOAWAY:
            pass
    return CLOSED


def rapid_resets(scene: Scene, _turn: int) -> str:
    block = http2.head("GET", "/agents", {})

    def batch(connection: Connection) -> list[Frame]:
        pairs = ((HEADERS, END_HEADERS | END_STREAM, block), (http2.RESET, 0, http2.CANCEL))
        streams = [connection.new_stream() for _ in range(10 * STREAMS)]
        return [Frame(kind, flags, it, payload) for it in streams for kind, flags, payload in pairs]

    return _until_closed(scene, batch)


def endless_heads(scene: Scene, _turn: int) -> str:
    def batch(connection: Connection) -> list[Frame]:
        stream, more = connection.new_stream(), http2.literal("x", "y" * 1000)
        start = Frame(HEADERS, 0, stream, http2.head("GET", "/agents", {}))
        return [start, *[Frame(CONTINUATION, 0, stream, more)] * 1000]

    return _until_closed(scene, batch)


def repeated_headers(scene: Scene, turn: int) -> str:
    """Each byte stands for a whole header: just within the limit on a head, or far past it."""
    value, repeats = (("", 450), ("y" * 4000, 12_000))[turn % 2]
    block = http2.head("GET", "/healthz", {}) + http2.literal("x", value, is_indexed=True)
    block += LATEST_HEADER * repeats
    whole = END_HEADERS | END_STREAM
    return _flood(
        scene, lambda it: [Frame(HEADERS, whole, it.new_stream(), block) for _ in range(STREAMS)]
    )


def pings_and_settings(scene: Scene, _turn: int) -> str:
    return _flood(
        scene, lambda _: [Frame(http2.PING, payload=bytes(8)), Frame(http2.SETTINGS)] * 1000
    )


# How many of each run at once, and an outcome which shows that it got in.
CAST: dict[Nuisance, tuple[int, str]] = {
    large_messages: (4, COMPLETED),
    bad_messages: (2, REFUSED),
    bodiless_streams: (1, HELD),
    unread_pages: (1, HELD),
    unread_replies: (1, HELD),
    rapid_resets: (2, CLOSED),
    endless_heads: (2, CLOSED),
    repeated_headers: (2, HELD),
    pings_and_settings: (2, HELD),
}
