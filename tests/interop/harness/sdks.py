"""The official SDKs and how to start them."""

from pathlib import Path

SUITE = Path(__file__).resolve().parent.parent
# The protocol version that each SDK speaks here.
VERSIONS = {"python1": "1.0", "python03": "0.3", "js": "1.0"}
# The SDKs that also have a layer for 0.3, by the name of their server when it speaks only that.
COMPAT = {"python1-compat": "python1", "js-compat": "js"}
# The version that each server speaks.
SERVERS = VERSIONS | {"rust": "1.0"} | dict.fromkeys(COMPAT, "0.3")
BINDINGS = ["JSONRPC", "HTTP+JSON"]


def peer_command(role, sdk):
    return [SUITE / "peer", role, sdk]
