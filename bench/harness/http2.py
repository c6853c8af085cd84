"""Enough of HTTP/2 and protobuf to call mote, well or badly. It reads no response's headers."""

import socket
import struct
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from . import rpc
from .server import HOST

DATA, HEADERS, RESET, SETTINGS, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = 0, 1, 3, 4, 6, 7, 8, 9
END_STREAM = ACK = 1
END_HEADERS = 4
CANCEL = struct.pack(">I", 8)
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
MAX_FRAME = 16_384
FIRST_WINDOW = 65_535
WIDE_WINDOW = 2**30
_WINDOW_SETTING = 4
_HEAD = struct.Struct(">BHBBI")


@dataclass(frozen=True)
class Frame:
    kind: int
    flags: int = 0
    stream: int = 0
    payload: bytes = b""

    def __bytes__(self) -> bytes:
        high, low = divmod(len(self.payload), 2**16)
        return _HEAD.pack(high, low, self.kind, self.flags, self.stream) + self.payload

    @property
    def ends_stream(self) -> bool:
        return self.kind == RESET or (
            self.kind in (DATA, HEADERS) and bool(self.flags & END_STREAM)
        )


def varint(number: int) -> bytes:
    rest, low = divmod(number, 128)
    return bytes([low | 128]) + varint(rest) if rest else bytes([low])


def field(tag: int, content: bytes) -> bytes:
    return varint(tag << 3 | 2) + varint(len(content)) + content


def send_request(agent: str, part: bytes) -> bytes:
    """A `SendMessageRequest` of one part, with gRPC's prefix."""
    from_user = bytes([4 << 3, 1])
    message = field(1, str(uuid.uuid4()).encode()) + from_user + field(5, part)
    request = field(1, agent.encode()) + field(2, message)
    return struct.pack(">BI", 0, len(request)) + request


def literal(name: str, value: str, *, is_indexed: bool = False) -> bytes:
    def string(text: str) -> bytes:
        size = bytes([len(text)]) if len(text) < 127 else b"\x7f" + varint(len(text) - 127)
        return size + text.encode()

    return bytes([0x40 if is_indexed else 0]) + string(name) + string(value)


def head(verb: str, path: str, more: Mapping[str, str]) -> bytes:
    every = {":method": verb, ":scheme": "http", ":authority": HOST, ":path": path, **more}
    return b"".join(literal(name, value) for name, value in every.items())


def call_head(token: str, method: str = "SendMessage") -> bytes:
    more = {"content-type": "application/grpc", "authorization": f"Bearer {token}"}
    return head("POST", f"/lf.a2a.v1.A2AService/{method}", more)


class Connection:
    def __init__(self, peer: socket.socket, window: int) -> None:
        self.socket, self._reader, self._next_stream = peer, peer.makefile("rb"), 1
        settings = Frame(SETTINGS, payload=struct.pack(">HI", _WINDOW_SETTING, window))
        widen = Frame(WINDOW_UPDATE, payload=struct.pack(">I", WIDE_WINDOW))
        peer.sendall(PREFACE + bytes(settings) + bytes(widen))

    def new_stream(self) -> int:
        self._next_stream += 2
        return self._next_stream - 2

    def write(self, *frames: Frame) -> None:
        self.socket.sendall(b"".join(map(bytes, frames)))

    def read(self) -> Frame:
        """Answers settings and pings on the way. At the end of the socket it gives a GOAWAY."""
        if len(start := self._reader.read(_HEAD.size)) < _HEAD.size:
            return Frame(GOAWAY)
        high, low, kind, flags, stream = _HEAD.unpack(start)
        frame = Frame(kind, flags, stream, self._reader.read(high << 16 | low))
        if kind in (SETTINGS, PING) and not flags & ACK:
            self.write(Frame(kind, ACK, 0, frame.payload if kind == PING else b""))
        return frame

    def call(self, block: bytes, body: bytes) -> bytes:
        """Keeps to its stream's window. Returns the response's body, which a refusal lacks."""
        stream, window, received = self.new_stream(), FIRST_WINDOW, bytearray()
        self.write(Frame(HEADERS, END_HEADERS, stream, block))
        unsent = memoryview(body)
        while True:
            while unsent and window:
                size = min(len(unsent), window, MAX_FRAME)
                piece, unsent, window = bytes(unsent[:size]), unsent[size:], window - size
                self.write(Frame(DATA, 0 if unsent else END_STREAM, stream, piece))
            frame = self.read()
            if frame.kind == GOAWAY and not frame.payload:
                raise ConnectionResetError
            if frame.stream == stream and frame.kind == WINDOW_UPDATE:
                window += int.from_bytes(frame.payload)
            received += frame.payload if frame.stream == stream and frame.kind == DATA else b""
            if frame.stream == stream and frame.ends_stream:
                return bytes(received)

    def call_all(self, block: bytes, bodies: list[bytes]) -> list[bytes]:
        """Side by side. Together the bodies must fit the first window."""
        received = {self.new_stream(): b"" for _ in bodies}
        frames = [
            (Frame(HEADERS, END_HEADERS, stream, block), Frame(DATA, END_STREAM, stream, body))
            for stream, body in zip(received, bodies, strict=True)
        ]
        self.write(*(frame for pair in frames for frame in pair))
        unended = set(received)
        while unended:
            frame = self.read()
            if frame.kind == GOAWAY:
                raise ConnectionResetError
            if frame.kind == DATA:
                received[frame.stream] += frame.payload
            if frame.ends_stream:
                unended.discard(frame.stream)
        return list(received.values())

    def close(self) -> None:
        self._reader.close()


@contextmanager
def connect(port: int, window: int = WIDE_WINDOW) -> Iterator[Connection]:
    """`window` is how much of each response it takes."""
    with socket.create_connection((HOST, port), rpc.SILENCE_LIMIT_SECONDS) as peer:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection = Connection(peer, window)
        try:
            yield connection
        finally:
            connection.close()
