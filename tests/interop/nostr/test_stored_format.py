"""The file that mote keeps for a key."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from people import AGENT, ALICE, STRANGER

pytestmark = pytest.mark.mote_only

# v1.db holds these three. The first has been answered, the second's reply is in the outbox, and
# the third has not been started.
ANSWERED, SIGNED, WAITING = (
    ALICE.mention(text, at=1_700_000_000) for text in ("answered", "signed", "waiting")
)
SIGNED_REPLY = "53e0e7b2e77f1db742910f53f34a64d64279fbeb1b65a21df80079dc2309370c"


@pytest.fixture
def database(node, buzz):
    buzz.window = float("inf")
    for mention in (ANSWERED, SIGNED, WAITING):
        buzz.post(mention)
    (node.folder / "state").mkdir()
    return shutil.copy(Path(__file__).with_name("v1.db"), node.folder / f"state/{AGENT.npub}.db")


@pytest.mark.usefixtures("database")
def test_a_version_1_file_opens(node, buzz):
    node.configure(buzz.url).start()
    assert buzz.settle(ANSWERED) == []
    assert [reply["id"] for reply in buzz.settle(SIGNED)] == [SIGNED_REPLY]
    assert [reply["content"] for reply in buzz.settle(WAITING)] == ["WAITING"]


@pytest.mark.usefixtures("database")
def test_a_stored_mention_is_dropped_with_its_author(node, buzz):
    node.configure(buzz.url, authors=[STRANGER.hex]).start()
    buzz.reply(buzz.post(STRANGER.mention("hello", under=WAITING)))
    assert node.runs == 1


def test_a_newer_file_is_refused(node, buzz, database):
    with closing(sqlite3.connect(database)) as file:
        file.execute("PRAGMA user_version = 2")
    node.configure(buzz.url).start(until="schema version 2, from a newer mote")
    assert buzz.sent == []
