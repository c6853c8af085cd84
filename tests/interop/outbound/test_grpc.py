"""What the matrix leaves out of mote's calls to each SDK's gRPC server."""

import json
from base64 import b64decode
from random import Random

import pytest

from harness.command import Commands, grpc_address
from harness.messages import output, streamed_output
from harness.samples import METADATA
from harness.sdks import COMPAT, VERSIONS
from harness.server import scenario_server

TOKEN = "open-sesame"
IN_0_3 = [pytest.param(name, marks=pytest.mark.slow) for name in COMPAT]
every_server = pytest.mark.parametrize("server", [*VERSIONS, *IN_0_3])


@every_server
def test_a_token_admits_calls_and_opens_the_extended_card(server, tmp_path):
    with scenario_server(server, tmp_path, TOKEN, grpc=True) as url:
        stranger = Commands.over("grpc", url)
        assert stranger.failure("send", "hi") == (4, "A2ACLI_ERR_CREDENTIALS_MISSING")
        mistaken = Commands.over("grpc", url, "--bearer", "wrong")
        assert mistaken.failure("send", "hi") == (4, "A2ACLI_ERR_AUTH_FAILED")
        mote = Commands.over("grpc", url, "--bearer", TOKEN)
        assert streamed_output(mote.events("send", "chunks")) == "one two three"
        card = mote.json("card", "get", "--extended")
    assert card["description"] == "What callers with credentials see"
    assert card["securitySchemes"]["bearer"]["httpAuthSecurityScheme"]["scheme"] == "Bearer"


@every_server
def test_a_link_and_metadata_come_back(sdk_url, server):
    link = "https://files.example/a.png"
    flags = ["--file", link, "--media-type", "image/png", "--metadata", json.dumps(METADATA)]
    [artifact] = Commands.over("grpc", sdk_url(server)).json("send", *flags)["task"]["artifacts"]
    assert (artifact["parts"][0]["url"], artifact["metadata"]) == (link, METADATA)


@pytest.mark.slow
@pytest.mark.parametrize("server", ["python1", "js", "js-compat"])
def test_a_large_file_comes_back(sdk_url, server, tmp_path):
    photo = Random(0).randbytes(1 << 20)
    (tmp_path / "a.png").write_bytes(photo)
    task = Commands.over("grpc", sdk_url(server)).json("send", "--file", tmp_path / "a.png")["task"]
    # Compared apart from the assertion, because pytest would try to show the difference.
    unchanged = b64decode(task["artifacts"][0]["parts"][0]["raw"]) == photo
    assert unchanged


def test_numbers_cross_as_doubles(sdk_url, tmp_path):
    (tmp_path / "d.json").write_text("[7, 7.0, -0.0, 0.1, 9007199254740993, 1e300]")
    mote = Commands.over("grpc", sdk_url("python1"))
    [part] = mote.json("send", "--data", tmp_path / "d.json")["task"]["artifacts"][0]["parts"]
    assert json.dumps(part["data"]) == "[7, 7, -0.0, 0.1, 9007199254740992, 1e+300]"


def test_another_port_needs_leave(sdk_url):
    mote = Commands(sdk_url("python1"), "--transport", "grpc")
    refused = mote.run("send", "hello")
    assert refused.returncode != 0
    assert "--allow" in refused.stderr


@pytest.mark.parametrize(
    ("server", "listed"), [("js", "1.0"), ("js-compat", "0.3"), ("python03", "1.0")]
)
def test_a_card_with_only_grpc_is_called_whichever_version_it_lists(
    sdk_url, server, listed, tmp_path
):
    address = grpc_address(sdk_url(server))
    interface = {"url": address, "protocolBinding": "GRPC", "protocolVersion": listed}
    old = {"url": address, "preferredTransport": "GRPC", "protocolVersion": "0.3.0"}
    card = {"name": "plain"} | ({"supportedInterfaces": [interface]} if listed == "1.0" else old)
    (tmp_path / "card.json").write_text(json.dumps(card))
    mote = Commands(tmp_path / "card.json", "--allow", address)
    assert output(mote.json("send", "hello")["task"]) == "hello"
