"""Parts and metadata come back as they were sent."""

from base64 import b64encode
from random import Random

import pytest

from harness.messages import message, output
from harness.samples import METADATA, PARTS, TEXT


def test_every_kind_of_part_comes_back_unchanged(client):
    sent = client.send(message(PARTS, metadata=METADATA))["task"]
    for task in sent, client.get(sent["id"]):
        for copy in task["artifacts"][0], task["history"][0]:
            assert copy["parts"] == PARTS
            assert copy["metadata"] == METADATA


def test_every_kind_of_part_survives_a_stream(client):
    events = client.stream(message(PARTS, metadata=METADATA))
    [artifact] = [e["artifactUpdate"]["artifact"] for e in events if "artifactUpdate" in e]
    assert (artifact["parts"], artifact["metadata"]) == (PARTS, METADATA)


def test_unicode_line_separators_survive_a_stream(client):
    # Some SSE readers split on these, as Python's `splitlines` does.
    parts = [{"text": "a\u2028b\u2029c\u0085d"}]
    events = client.stream(message(parts))
    [artifact] = [e["artifactUpdate"]["artifact"] for e in events if "artifactUpdate" in e]
    assert artifact["parts"] == parts


@pytest.mark.needs_1_0
def test_data_need_not_be_an_object(client):
    parts = [{"data": [1, "two"]}, {"data": "text"}, {"text": "# Hi", "mediaType": "text/markdown"}]
    assert client.send(message(parts))["task"]["artifacts"][0]["parts"] == parts


@pytest.mark.mote_only
def test_a_large_file_comes_back_unchanged(client):
    # The task holds it twice, and gRPC's clients take 4 MiB.
    parts = [{"raw": b64encode(Random(0).randbytes(1 << 20)).decode(), "mediaType": "image/png"}]
    unchanged = client.send(message(parts))["task"]["artifacts"][0]["parts"] == parts
    assert unchanged


@pytest.mark.mote_only
def test_a_megabyte_of_text_comes_back_unchanged(client):
    long_text = TEXT * ((1 << 20) // len(TEXT))
    # Compared apart from the assertion, because pytest would try to show the difference.
    unchanged = output(client.send(message(long_text))["task"]) == long_text
    assert unchanged
