"""mote with default limits behind a TLS listener, and connections to it."""

import http.client
import ssl
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import BenchError, build, rpc
from .server import HOST, Server, running

OPENSSL_LIMIT_SECONDS = 30
ENDLESS_PATH = "/agents/endless/a2a"
SERVER_KEY = 'server.tls = { cert = "cert.pem", key = "key.pem" }'
CONFIG = f"""
{SERVER_KEY}
server.root = "echo"

[agents.echo]
echo = true

# Works for longer than the run lasts, so that its streams stay open.
[agents.endless]
exec = "cat; sleep 300"
"""


@dataclass(frozen=True)
class SecureServer:
    server: Server
    context: ssl.SSLContext

    def connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(
            HOST, self.server.port, timeout=rpc.SILENCE_LIMIT_SECONDS, context=self.context
        )


@contextmanager
def serving() -> Iterator[SecureServer]:
    with tempfile.TemporaryDirectory(prefix="bench-tls-") as name:
        config = Path(name, "mote.toml")
        config.write_text(CONFIG)
        context = ssl.create_default_context(cafile=certificate(config.parent)[0])
        with running("mote", build.mote_command("--config", str(config))) as server:
            yield SecureServer(server, context)


def certificate(folder: Path) -> tuple[Path, Path]:
    """Make a certificate and its key."""
    command = [
        *("openssl", "req", "-x509", "-subj", "/CN=bench", "-days", "1", "-out", "cert.pem"),
        *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"),
        *("-addext", f"subjectAltName=IP:{HOST}"),
        *("-addext", "basicConstraints=CA:FALSE"),
    ]
    try:
        subprocess.run(
            command, cwd=folder, check=True, capture_output=True, timeout=OPENSSL_LIMIT_SECONDS
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise BenchError(f"cannot make a certificate with openssl: {error}") from error
    return folder / "cert.pem", folder / "key.pem"
