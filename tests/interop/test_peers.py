"""Keeps the scenario servers working, with each SDK's own client as the judge."""

import pytest

from harness.client import Client
from harness.messages import answer_to, message, outline, state
from harness.sdks import ALL_BINDINGS, VERSIONS
from harness.server import scenario_server


@pytest.mark.parametrize("sdk", VERSIONS)
def test_an_sdk_serves_a_conversation_on_each_binding(sdk, drivers, tmp_path):
    with scenario_server(sdk, tmp_path, grpc=True) as url:
        for binding in ALL_BINDINGS:
            client = Client(drivers[sdk], url, binding)
            asked = client.send(message("ask"))["task"]
            assert state(asked) == "INPUT_REQUIRED"
            assert outline(client.stream(answer_to(asked, "Lima")))[-2:] == [
                ("artifactUpdate", "Sunny in Lima"),
                ("statusUpdate", "COMPLETED"),
            ]
