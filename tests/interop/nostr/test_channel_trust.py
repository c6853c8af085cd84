"""Whom an agent answers, what it believes of a relay, and who sees its key."""

import json
import ssl
import time
from contextlib import closing

import pytest
from buzz import Buzz
from node import command
from people import AGENT, ALICE, CHANNEL, CHAT, STRANGER, values

from harness.certificates import authority, server_identity
from harness.command import Commands
from harness.server import CARD_LINE, mote

pytestmark = pytest.mark.mote_only


def test_a_relay_cannot_make_it_answer_what_it_should_not(node, buzz):
    node.configure(buzz.url).start()
    true, now = ALICE.mention("true"), int(time.time())
    here, agent = ["h", CHANNEL], ["p", AGENT.hex]
    unwanted = [
        (STRANGER.mention("hello"), "its author is not among `authors`"),
        (true | {"content": "changed"}, "its id is not its hash"),
        (true | {"sig": ALICE.mention("other")["sig"]}, "its signature is false"),
        (ALICE.mention("hello", channel="other"), "it is not in one of `channels`"),
        (ALICE.sign(CHAT, [here], "hello"), "it does not mention the agent"),
        (ALICE.sign(1, [here, agent], "hello"), "it is not a chat message"),
        (ALICE.mention("hello", at=now + 86400), "it is dated in the future"),
        (ALICE.mention("hello", at=now - 86400), "it has been seen, or is too old"),
    ]
    for event, why in unwanted:
        buzz.force(event)
        node.logs(f"ignored {event['id']}: {why}")

    # The forgeries had its id, and must not have used it up.
    buzz.force(buzz.post(true))
    assert [reply["content"] for reply in buzz.settle(true)] == ["TRUE"]
    assert node.runs == len(buzz.sent) == 2


def test_open_to_anyone_it_still_does_not_answer_itself(node, buzz):
    node.configure(buzz.url, authors=["*"]).start()
    own = buzz.post(AGENT.mention("me"))
    assert buzz.reply(buzz.post(STRANGER.mention("hello", under=own)))["content"] == "HELLO"
    assert node.runs == len(buzz.sent) == 1


def test_an_endless_exchange_is_broken_off(node, buzz):
    node.configure(buzz.url, "echo = true").start()
    replies = [buzz.ask("0")]
    replies += [buzz.ask(str(number), under=replies[0]) for number in range(1, 21)]
    assert [values(reply, "p") for reply in replies] == [[ALICE.hex]] * 20 + [[]]


def test_junk_from_the_relay_is_survived(node, buzz):
    node.configure(buzz.url).start()
    mention = ALICE.mention("never")
    odd = [None, -1, 1e99, "é", [], [[]], [["h"], ["e", 1], 2], {}]
    for text in ["", "{", "[]", "[" * 5000, '["OK"]', '["EVENT"]', '["CLOSED","99",1]', b"\xff"]:
        buzz.babble(text)
    for key in mention:
        for value in odd:
            buzz.babble(json.dumps(["EVENT", "0", mention | {key: value}]))
    assert buzz.ask("hello")["content"] == "HELLO"

    buzz.babble("x" * 600_000)
    node.logs("the connection to the relay broke")
    assert buzz.ask("again")["content"] == "AGAIN"
    assert node.runs == 2


def test_a_thread_is_a_context_within_its_channel(node, buzz):
    agent = command('cat > turn; echo \'{"message": {"parts": [{"text": "ok"}]}}\'')
    node.configure(buzz.url, agent + '\nio = "json"', channels=[CHANNEL, "z"])
    node.start(until="listening in channel z")

    def context(mention):
        buzz.post(mention)
        node.logs(f"reply to {mention['id']}")
        message = json.loads(node.read("turn"))["message"]
        assert message["messageId"] == mention["id"]
        return message["contextId"]

    root = ALICE.mention("one")
    first = context(root)
    assert context(ALICE.mention("two", under=buzz.reply(root))) == first
    assert context(ALICE.mention("three")) != first
    assert context(ALICE.mention("four", under=root, channel="z")) != first


def test_a_caller_sees_its_own_tasks_and_not_a_channels(node, buzz):
    node.configure(buzz.url).start()
    buzz.ask("private")
    caller = Commands(CARD_LINE.search(node.read("log"))[1])
    caller.text("send", "own")
    assert len(caller.json("task", "list")["tasks"]) == 1


def test_a_command_does_not_inherit_the_key(node, buzz):
    node.configure(buzz.url, command("env > env")).start()
    assert buzz.ask("hello")["content"] == "Done."
    assert_free_of_the_key(node.read("env"))


def test_the_adapter_brings_a_remote_agent_in_and_does_not_inherit_the_key(node, buzz):
    (node.folder / "remote").mkdir()
    with mote(node.folder / "remote", "--exec", "tr a-z A-Z") as url:
        (node.folder / "record.json").write_text(Commands(url).text("card", "get", "--oasf"))
        adapter = command('env > env; exec "$MOTE" acp -a ./record.json', kind="acp")
        node.configure(buzz.url, adapter).start()
        reply = buzz.ask("hello")
        assert reply["content"] == "HELLO"
        assert buzz.ask("again", under=reply)["content"] == "AGAIN"
    assert_free_of_the_key(node.read("env"))


def assert_free_of_the_key(environment):
    assert "MOTE_LOG=debug" in environment
    assert not [word for word in (AGENT.secret, AGENT.nsec, "HELPER_KEY") if word in environment]


def test_over_tls_the_relay_needs_a_certificate_that_is_believed(node):
    issuer = authority(node.folder, "ca")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*server_identity(node.folder, issuer))
    with closing(Buzz(tls)) as buzz:
        node.configure(buzz.url).start(until="for a private CA set outbound.ca")
        node.stop()
        node.configure(buzz.url, more='outbound.ca = "ca.pem"').start()
        assert buzz.ask("hello")["content"] == "HELLO"
