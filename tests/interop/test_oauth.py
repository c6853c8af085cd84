"""A real issuer's tokens: those that mote takes, and those that it gets by both flows."""

import os
import re
from contextlib import closing

import pytest

from harness.client import CallError
from harness.command import Commands
from harness.issuer import Issuer, resource
from harness.messages import message, output
from harness.process import Process
from harness.server import mote

ECHO = "agents.echo.echo = true\n"
ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "EdDSA", "Ed25519"]


@pytest.fixture(scope="module")
def issuer():
    with closing(Issuer()) as issuer:
        yield issuer


@pytest.fixture
def url(issuer, tmp_path):
    with mote(tmp_path, config="server.grpc = true\n" + ECHO + issuer.caller()) as url:
        yield url


def status_with(url, token):
    return Commands(url, "--bearer", token).run("task", "list").returncode


def test_every_algorithm_is_taken_and_no_altered_token(issuer, url):
    for algorithm in ALGORITHMS:
        good, unscoped = issuer.token(algorithm), issuer.token(algorithm, scope="other")
        forged = f"{good.rpartition('.')[0]}.{unscoped.rpartition('.')[2]}"
        assert [status_with(url, it) for it in (good, unscoped, forged)] == [0, 4, 4], algorithm


def test_keys_in_pem(issuer, tmp_path):
    kinds = ["RS256", "ES256", "EdDSA"]
    pem = "".join(issuer.tell(f"pem {kind}") for kind in kinds)
    (tmp_path / "keys.pem").write_text(pem, newline="\r\n")
    with mote(tmp_path, config=ECHO + issuer.caller('keys_file = "keys.pem"')) as url:
        assert [status_with(url, issuer.token(kind)) for kind in [*kinds, "PS256"]] == [0] * 4


@pytest.mark.mote_only
def test_the_sdks_read_the_scheme_and_show_a_token(connect, issuer, url):
    assert output(connect(url, token=issuer.token()).send(message("hi"))["task"]) == "hi"
    with pytest.raises(CallError) as caught:
        connect(url, token=issuer.token(scope="other")).send(message("hi"))
    assert caught.value.status in (403, "PERMISSION_DENIED")


def test_a_remote_agent_goes_on_by_client_credentials_through_a_rotation(issuer, url, tmp_path):
    (folder := tmp_path / "relay").mkdir()
    with mote(folder, config='agents.relay.remote = "far"\n' + issuer.peer("far", url)) as relay:
        assert Commands(relay).text("send", "--raw", "--fail", "one").strip() == "one"
        old = issuer.token()
        issuer.tell("rotate")
        # The relay's own token is now refused too, so it must get another.
        assert [status_with(url, token) for token in (issuer.token(), old)] == [0, 4]
        assert Commands(relay).text("send", "--raw", "--fail", "two").strip() == "two"


def test_a_person_signs_in_once_and_stays_so_through_a_rotation(issuer, url, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    flags = ["--oauth-issuer", issuer.url, "--oauth-client-id", "cli", "--oauth-scope", "agents"]
    flags += ["--oauth-resource", resource("PS256")]
    send = [os.environ["MOTE"], "send", "-a", url, *flags, "--raw", "mine"]
    first = Process(["sh", "-c", 'exec "$@" 2>&1', "sh", *send])
    try:
        code = re.fullmatch(r"To sign in, open http\S+ .* code (\S+)", first.read_line())[1]
        issuer.tell(f"approve {code} ann")
        assert first.read_line() == "mine"
    finally:
        first.stop()

    issuer.tell("rotate")
    another = Commands(url, "--bearer", issuer.token())
    assert another.json("task", "list")["totalSize"] == 0
    assert Commands(url, *flags).json("task", "list")["totalSize"] == 1
