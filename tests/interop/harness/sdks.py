"""The official SDKs and how to start them."""

from pathlib import Path

SUITE = Path(__file__).resolve().parent.parent
# The protocol version that each SDK speaks here.
VERSIONS = {"python1": "1.0", "python03": "0.3", "js": "1.0"}
# The SDKs that also have a layer for 0.3, by the name of their server when it speaks only that.
COMPAT = {"python1-compat": "python1", "js-compat": "js"}
# The version that each server speaks.
SERVERS = VERSIONS | {"rust": "1.0"} | dict.fromkeys(COMPAT, "0.3")
# Those that every server has, a board included.
BINDINGS = ["JSONRPC", "HTTP+JSON"]
ALL_BINDINGS = [*BINDINGS, "GRPC"]
# Each binding, by its name in mote's flags and config.
TRANSPORTS = dict(zip(["jsonrpc", "rest", "grpc"], ALL_BINDINGS, strict=True))


def peer_command(role, sdk):
    return [SUITE / "peer", role, sdk]
