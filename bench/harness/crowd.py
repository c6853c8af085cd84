"""The crowd: every connection in use over TLS at one moment, with the store and buffers full."""

import json
import uuid
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPResponse, HTTPSConnection

from . import BenchError, flood, rpc
from .tls import ENDLESS_PATH, SecureServer

# Together, the default `limits.connections`.
UPLOADS = 16
STREAMS = 32
STALLED_READERS = 80
CONNECTIONS = UPLOADS + STREAMS + STALLED_READERS

# Sixteen nearly fill the default `limits.buffers`; with their echoes, they overfill the store.
UPLOAD = flood.Payload("upload", "u" * 1_000_000)
# Its task is more than the kernel will buffer for a reader that takes nothing.
UNREAD = flood.Payload("unread", "r" * flood.TEXT_BYTES)
# More than any buffer that a connection has.
STREAMED = flood.Payload("streamed", "s" * 100_000)


@dataclass(frozen=True)
class Outcome:
    # Whether one more request was refused for want of a connection.
    was_full: bool
    uploads: Counter[str]


def run(mote: SecureServer) -> Outcome:
    try:
        with ExitStack() as held:
            return _Crowd(mote, held).gather()
    except rpc.FAILURES as error:
        mote.server.check_running()
        raise BenchError(f"the crowd over TLS went wrong: {error!r}") from error


@dataclass(frozen=True)
class _Crowd:
    mote: SecureServer
    held: ExitStack

    def gather(self) -> Outcome:
        for _ in range(UPLOADS):
            self._task(_body(UPLOAD))
        unread = self._task(_body(UNREAD))
        endless = self._task(_body(STREAMED, wait=False), ENDLESS_PATH)

        # These go first, so that mote has taken them in by the time that it has answered the rest.
        uploads = [self._begin_upload() for _ in range(UPLOADS)]
        for _ in range(STREAMS):
            self._hold("SubscribeToTask", endless, ENDLESS_PATH).readline()
        for _ in range(STALLED_READERS):
            self._hold("GetTask", unread, rpc.PATH)

        extra = self._call(rpc.request("GetTask", {"id": "absent"}).encode(), rpc.PATH)
        refused = extra.status == HTTPStatus.SERVICE_UNAVAILABLE
        for connection, rest in uploads:
            connection.send(rest)
        outcomes = Counter(flood.judge(_reply(connection), UPLOAD) for connection, _ in uploads)
        return Outcome(refused and b"limits.connections" in extra.body, outcomes)

    def _call(self, body: bytes, path: str) -> rpc.Reply:
        with closing(self.mote.connect()) as connection:
            connection.request("POST", path, body, rpc.HEADERS)
            return _reply(connection)

    def _task(self, body: bytes, path: str = rpc.PATH) -> str:
        return str(json.loads(self._call(body, path).body)["result"]["task"]["id"])

    def _begin_upload(self) -> tuple[HTTPSConnection, bytes]:
        """Send all but the last byte, which is returned."""
        body = _body(UPLOAD)
        connection = self.held.enter_context(closing(self.mote.connect()))
        length = {"Content-Length": str(len(body))}
        connection.request("POST", rpc.PATH, body[:-1], rpc.HEADERS | length)
        return connection, body[-1:]

    def _hold(self, method: str, task: str, path: str) -> HTTPResponse:
        """Make a request, and read only the head of its reply."""
        connection = self.held.enter_context(closing(self.mote.connect()))
        connection.request("POST", path, rpc.request(method, {"id": task}), rpc.HEADERS)
        response = self.held.enter_context(connection.getresponse())
        if response.status != HTTPStatus.OK:
            raise BenchError(f"{method} over TLS got HTTP {response.status}")
        return response


def _body(payload: flood.Payload, *, wait: bool = True) -> bytes:
    message = {
        "messageId": str(uuid.uuid4()),
        "role": "ROLE_USER",
        "parts": [{"text": payload.text}],
    }
    params = {"message": message, "configuration": {"returnImmediately": not wait}}
    return rpc.request("SendMessage", params).encode()


def _reply(connection: HTTPSConnection) -> rpc.Reply:
    response = connection.getresponse()
    return rpc.Reply(response.status, response.getheader("Retry-After"), response.read())
