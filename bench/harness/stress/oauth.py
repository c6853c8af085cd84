"""An issuer that is sometimes slow or down, and clients with its tokens or with forged ones."""

import base64
import itertools
import json
import secrets
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .. import flood, rpc
from ..report import Target
from ..server import HOST
from .nuisances import PAUSE_SECONDS, SMALL, Nuisance, Scene, params_for, path_of

SUBJECTS = 16
FORGERS = 4
# Longer than a request waits for keys.
SLOW_SECONDS = 4
# What mote allows itself, beside a burst at start and after each reload.
SECONDS_PER_FETCH, BURST = 10, 3
ED25519_KEY_BYTES = 32
SIGNATURE_BYTES = 64


def _encoded(part: bytes | object) -> str:
    whole = part if isinstance(part, bytes) else json.dumps(part).encode()
    return base64.urlsafe_b64encode(whole).decode().rstrip("=")


def _openssl(*arguments: str | Path) -> bytes:
    return subprocess.run(["openssl", *arguments], capture_output=True, check=True).stdout


class Issuer(ThreadingHTTPServer):
    def __init__(self, folder: Path) -> None:
        super().__init__((HOST, 0), _Answer)
        self.url, self._key = f"http://{HOST}:{self.server_port}", folder / "key.pem"
        self.fetches, self._began = 0, time.monotonic()
        _openssl("genpkey", "-algorithm", "ed25519", "-out", self._key)
        public = _openssl("pkey", "-in", self._key, "-pubout", "-outform", "DER")
        x = _encoded(public[-ED25519_KEY_BYTES:])
        self.keys = {"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": "own", "x": x}]}
        self._polite = self._token("polite", "polite")
        self._greedy = itertools.cycle([self._token(str(it), "greedy") for it in range(SUBJECTS)])

    def _unsigned(self, key: str, subject: str, scope: str) -> str:
        claims = {"iss": self.url, "aud": "mote", "sub": subject, "scope": scope, "exp": 10**11}
        return f"{_encoded({'alg': 'EdDSA', 'kid': key})}.{_encoded(claims)}"

    def _token(self, subject: str, scope: str) -> str:
        (file := self._key.with_name("signed")).write_text(self._unsigned("own", subject, scope))
        signature = _openssl("pkeyutl", "-sign", "-rawin", "-inkey", self._key, "-in", file)
        return f"{file.read_text()}.{_encoded(signature)}"

    def config(self) -> str:
        """Both callers take its tokens too, and the peer is shown one."""
        rules = f'issuer = "{self.url}"\naudience = "mote"\nkeys_url = "{self.url}/keys"\n'
        callers = (f'[callers.{it}.jwt]\n{rules}scopes = ["{it}"]\n' for it in ("polite", "greedy"))
        client = f'token_url = "{self.url}/token"\nclient_id = "node"\nsecret = "node-secret"\n'
        return "".join(callers) + f"[peers.far.oauth]\n{client}"

    def cast(self) -> dict[Nuisance, int]:
        return {self.greedy_subjects: 2, self.forged_tokens: FORGERS}

    def polite_subject(self, scene: Scene, turn: int) -> str:
        before, after = SMALL.halves
        pieces = (before, str(uuid.uuid4()).encode(), after)
        reply = rpc.post(scene.port, *pieces, path=path_of("echo"), token=self._polite)
        scene.over.wait(PAUSE_SECONDS)
        return flood.judge(reply, SMALL)

    def greedy_subjects(self, scene: Scene, turn: int) -> str:
        """Each lists, and sends to the agent whose peer needs a token."""
        method, params = ("SendMessage", params_for("go", {})) if turn % 2 else ("ListTasks", {})
        body, token = rpc.request(method, params).encode(), next(self._greedy)
        scene.over.wait(PAUSE_SECONDS)
        return str(rpc.post(scene.port, body, path=path_of("relay"), token=token).status)

    def forged_tokens(self, scene: Scene, turn: int) -> str:
        """From the polite callers' own address: unknown keys, wrong signatures, and long ones."""
        key = ("own", secrets.token_hex(8), secrets.token_hex(4000))[turn % 3]
        signature = _encoded(secrets.token_bytes(SIGNATURE_BYTES))
        token = f"{self._unsigned(key, 'polite', 'polite')}.{signature}"
        body = rpc.request("ListTasks", {}).encode()
        scene.over.wait(PAUSE_SECONDS)
        return str(rpc.post(scene.port, body, path=path_of("echo"), token=token).status)

    def targets(self, forged: set[str], reloads: int) -> list[Target]:
        most = BURST * (1 + reloads) + int(time.monotonic() - self._began) // SECONDS_PER_FETCH
        is_refused = "401" in forged and "200" not in forged
        return [
            Target("no forged token gets in", ", ".join(sorted(forged)), is_refused),
            Target(f"at most {most} fetches of keys", str(self.fetches), self.fetches <= most),
        ]


class _Answer(BaseHTTPRequestHandler):
    server: Issuer

    def do_GET(self) -> None:
        self.server.fetches += 1
        mood = self.server.fetches % 4
        time.sleep(SLOW_SECONDS if mood == 3 else 0)
        self._reply(HTTPStatus.BAD_GATEWAY if mood == 0 else HTTPStatus.OK, self.server.keys)

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self._reply(HTTPStatus.OK, {"access_token": secrets.token_hex(400), "expires_in": 2})

    def _reply(self, status: HTTPStatus, document: object) -> None:
        # A reload drops the fetch that is under way.
        with suppress(ConnectionError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

    def log_message(self, format: str, *arguments: object) -> None:
        pass


@contextmanager
def issuer() -> Iterator[Issuer]:
    with tempfile.TemporaryDirectory() as folder, Issuer(Path(folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
