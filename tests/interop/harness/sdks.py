"""The official SDKs and how to start them."""

from pathlib import Path

SUITE = Path(__file__).resolve().parent.parent
# The protocol version that each SDK speaks here.
VERSIONS = {"python1": "1.0", "python03": "0.3", "js": "1.0"}
BINDINGS = ["JSONRPC", "HTTP+JSON"]


def peer_command(role, sdk):
    return [SUITE / "peer", role, sdk]
