"""mote's client over HTTPS, against a server that wants a token."""

import pytest

from harness.certificates import authority, server_identity
from harness.command import Commands
from harness.messages import output, streamed_output
from harness.sdks import TRANSPORTS, peer_command
from harness.server import serving

TOKEN = "open-sesame"
UNREACHABLE = (3, "A2ACLI_ERR_UNREACHABLE")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("https")


@pytest.fixture(scope="module")
def url(folder):
    identity = server_identity(folder, authority(folder, "ca"))
    command = [*peer_command("server", "python1"), "--grpc", "--token", TOKEN, "--tls", *identity]
    with serving(command, folder) as url:
        yield url


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_given_ca_is_believed(url, folder, transport):
    mote = Commands.over(transport, url, "--ca", folder / "ca.pem", "--bearer", TOKEN)
    assert streamed_output(mote.events("send", "chunks")) == "one two three"
    large = "0123456789" * 10_000
    assert output(mote.json("send", large)["task"]) == large


@pytest.mark.parametrize("table", ["peers.lab", "outbound"])
def test_the_config_can_name_the_ca(url, folder, table):
    config = folder / f"{table}.toml"
    header = "" if table == "peers.lab" else f"[{table}]\n"
    config.write_text(f'[peers.lab]\nurl = "{url}"\ntoken = "{TOKEN}"\n{header}ca = "ca.pem"')
    assert output(Commands("lab", "--config", config).json("send", "hi")["task"]) == "hi"


def test_a_certificate_flag_leaves_the_peers_ca_in_place(url, folder):
    config = folder / "identity.toml"
    config.write_text(f'[peers.lab]\nurl = "{url}"\nca = "ca.pem"')
    identity = ["--cert", folder / "server.pem", "--key", folder / "server.key"]
    assert Commands("lab", "--config", config, *identity).json("card", "get")["name"] == "scenario"


def test_another_ca_or_another_name_is_not_believed(url, folder):
    other, _ = authority(folder, "other")
    assert Commands(url).failure("card", "get") == UNREACHABLE
    assert Commands(url, "--ca", other).failure("card", "get") == UNREACHABLE
    misnamed = Commands(url.replace("127.0.0.1", "localhost"), "--ca", folder / "ca.pem")
    assert "not valid for name" in misnamed.run("card", "get").stderr


def test_a_missing_token_is_told_from_a_wrong_one(url, folder):
    mote = Commands(url, "--ca", folder / "ca.pem")
    assert mote.failure("send", "hi") == (4, "A2ACLI_ERR_CREDENTIALS_MISSING")
    assert mote.failure("send", "hi", "--bearer", "wrong") == (4, "A2ACLI_ERR_AUTH_FAILED")
