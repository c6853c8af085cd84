"""Cards signed by mote verify in the SDKs, and the reverse."""

import json
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from harness.client import CallError, Client
from harness.command import Commands
from harness.keys import ALGORITHMS, new_key
from harness.samples import METADATA, TEXT
from harness.server import mote

CARD_WAIT_SECONDS = 20
# RFC 8785 sorts keys by UTF-16 code unit, which puts the crab first, and respells numbers.
PARAMS = {"\uff21": 1e21, "🦀": 1.0, "small": 1e-7, "off": False, "empty": ""}
TOKEN = "interop-token-0123456789abcdef0123456789"
CALLERS = f'[callers.tester]\ntoken = "{TOKEN}"\n'
CONFIG = f"""
[server]
signing = {{ key = "key.pem" }}

[agents.signed]
echo = true
description = {json.dumps(TEXT, ensure_ascii=False)}

[[agents.signed.extensions]]
uri = "urn:example:signed"
params = {{ "\uff21" = 1e21, "🦀" = 1.0, small = 1e-7, off = false, empty = "" }}
"""
INTERFACE = {"url": "https://a.example", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
CARD = {
    "name": "signed",
    "description": TEXT,
    "version": "1.0.0",
    "supportedInterfaces": [INTERFACE],
    "capabilities": {
        "streaming": False,
        "extensions": [{"uri": "urn:example:signed", "params": PARAMS | METADATA}],
    },
    "securitySchemes": {"bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}},
    "securityRequirements": [{"schemes": {"bearer": {}}}],
    "defaultInputModes": ["text/plain"],
    "defaultOutputModes": ["text/plain"],
    "skills": [{"id": "écho", "name": "Écho", "description": "回声", "tags": ["test"]}],
}


@pytest.fixture(params=["python1", "js"])
def signer(request, drivers):
    return drivers[request.param]


@pytest.fixture(params=ALGORITHMS)
def key(request, tmp_path):
    return new_key(tmp_path, request.param)


def fetch_card(url, headers):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=CARD_WAIT_SECONDS)) as connection:
        connection.request("GET", "/.well-known/agent-card.json", headers=headers)
        return json.load(connection.getresponse())


def changed(card):
    return card | {"description": card["description"].replace("ü", "ö")}


@pytest.mark.parametrize("callers", ["", CALLERS], ids=["open", "callers"])
# The Python SDK's card resolver names no version unless its HTTP client has been set up to.
@pytest.mark.parametrize("headers", [{"A2A-Version": "1.0"}, {}], ids=["1.0", "unversioned"])
def test_motes_card_verifies_in_an_sdk(signer, key, callers, headers, tmp_path):
    with mote(tmp_path, config=CONFIG + callers) as url:
        card = fetch_card(url, headers)
    assert card["description"] == TEXT
    assert ("securitySchemes" in card) == bool(callers)
    trusted = {"key": key.pem.read_text(), "algorithm": key.algorithm}
    assert signer.result("verify", card=card, **trusted) is True
    with pytest.raises(CallError, match="No valid signature"):
        signer.result("verify", card=changed(card), **trusted)


def test_a_signature_survives_grpc(signer, tmp_path):
    key = new_key(tmp_path, next(iter(ALGORITHMS)))
    config = CONFIG.replace("[server]", "[server]\ngrpc = true")
    config = config.replace("echo = true", 'echo = true\nextended = { description = "More" }')
    with mote(tmp_path, config=config + CALLERS) as url:
        card = Client(signer, url, "GRPC", TOKEN).extended_card()
        commands = Commands(url, "--transport", "grpc", "--bearer", TOKEN)
        shown = commands.text("card", "get", "--extended", "--verify", key.pem)
    assert card["description"] == "More"
    assert signer.result("verify", card=card, key=key.pem.read_text(), algorithm=key.algorithm)
    assert "Signature: verified\n" in shown


def test_an_sdks_card_verifies_in_mote(signer, key, tmp_path):
    card = signer.result("sign", card=CARD, key=key.private.read_text(), algorithm=key.algorithm)
    file = tmp_path / "card.json"
    commands, verify = Commands(file), ("card", "get", "--verify")

    file.write_text(json.dumps(card))
    for trusted in key.pem, key.jwk:
        assert "Signature: verified\n" in commands.text(*verify, trusted)
    stranger = new_key(tmp_path, key.algorithm, "stranger")
    refusals = [commands.run(*verify, stranger.pem)]

    file.write_text(json.dumps(changed(card)))
    refusals += [commands.run(*verify, trusted) for trusted in (key.pem, key.jwk)]
    for done in refusals:
        assert done.returncode != 0
        assert "no signature on the card verifies" in done.stderr
