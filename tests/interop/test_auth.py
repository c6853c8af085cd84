"""Bearer tokens. The Python clients send one only if they understand the card's scheme."""

import pytest

from harness.client import CallError
from harness.messages import message, outline, output
from harness.server import scenario_server

TOKEN = "interop-token-0123456789abcdef0123456789"


@pytest.fixture(scope="module")
def url(pytestconfig, tmp_path_factory):
    folder = tmp_path_factory.mktemp("auth")
    with scenario_server(pytestconfig.getoption("server"), folder, TOKEN, grpc=True) as url:
        yield url


def test_the_card_is_public_and_names_a_scheme(connect, url):
    assert connect(url).card()["securitySchemes"]


def test_the_token_admits_sends_and_streams(connect, url):
    client = connect(url, token=TOKEN)
    assert output(client.send(message("hello"))["task"]) == "hello"
    assert outline(client.stream(message("hello")))[-1] == ("statusUpdate", "COMPLETED")


def test_the_token_opens_the_extended_card(connect, url):
    client = connect(url, token=TOKEN)
    card = client.extended_card()
    assert card["description"] == "What callers with credentials see"
    assert card["securitySchemes"]["bearer"].items() >= (
        client.card()["securitySchemes"]["bearer"].items()
    )


@pytest.mark.parametrize("token", [None, "wrong"])
def test_a_missing_or_wrong_token_is_refused(connect, url, token):
    with pytest.raises(CallError) as caught:
        connect(url, token=token).send(message("hello"))
    assert caught.value.status in (401, "UNAUTHENTICATED")
