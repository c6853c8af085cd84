"""An agent in a channel on nostr-sdk's relay."""

import json

import pytest
from node import SCENARIO, command, eventually
from people import AGENT, ALICE, CHANNEL, PROFILE

pytestmark = pytest.mark.mote_only


def test_a_mention_gets_one_threaded_reply(node, relay):
    node.configure(relay.direct_url).start()
    (profile,) = relay.stored(PROFILE)
    assert profile["pubkey"] == AGENT.hex
    assert json.loads(profile["content"]).items() >= {"name": "helper", "about": "Helps"}.items()

    mention = relay.post(ALICE.mention('héllo "you" \\ \x1b\t\u2028 🙂\n$(id)'))
    (reply,) = relay.settle(mention)
    assert reply["content"] == 'HéLLO "YOU" \\ \x1b\t\u2028 🙂\n$(ID)'
    assert reply["tags"] == [["h", CHANNEL], ["e", mention["id"], "", "reply"], ["p", ALICE.hex]]

    nested = relay.post(ALICE.mention("more", under=reply))
    thread = [["e", mention["id"], "", "root"], ["e", nested["id"], "", "reply"]]
    assert relay.reply(nested)["tags"] == [["h", CHANNEL], *thread, ["p", ALICE.hex]]


@pytest.mark.parametrize("accident", ["OK lost", "event lost"])
@pytest.mark.parametrize("then", ["link cut", "mote killed"])
def test_an_unconfirmed_reply_is_sent_again_unchanged(node, relay, accident, then):
    node.configure(relay.url).start()
    relay.accident = accident
    mention = relay.post(ALICE.mention("hello"))
    eventually(relay.had_accident.is_set)
    (first,) = relay.sent
    assert relay.replies(mention) == ([first] if accident == "OK lost" else [])

    if then == "link cut":
        relay.cut()
    else:
        node.kill()
        node.start()
    assert relay.settle(mention) == [first]
    # Signing is randomised, so one that was signed again would differ even within the second.
    assert relay.sent[:-1] == [first, first]
    assert node.runs == 2


def test_mentions_from_while_it_was_down_are_answered_once(node, relay):
    node.configure(relay.direct_url).start()
    before = relay.post(ALICE.mention("before"))
    relay.reply(before)
    node.stop()
    missed = [relay.post(ALICE.mention(f"missed {number}")) for number in range(3)]
    node.start()
    assert [relay.reply(mention)["content"] for mention in missed] == [
        f"MISSED {number}" for number in range(3)
    ]
    node.stop()
    node.start()
    assert [len(relay.settle(mention)) for mention in [before, *missed]] == [1] * 4
    assert node.runs == 8


def test_a_task_that_a_kill_cut_short_is_reported_and_not_run_again(node, relay):
    # It ends when mote does, by SIGPIPE.
    node.configure(
        relay.direct_url, command("echo >> runs; while echo; do sleep 0.1; done")
    ).start()
    mention = relay.post(ALICE.mention("hello"))
    eventually(lambda: node.runs)
    node.kill()
    node.start()
    assert relay.reply(mention)["content"].startswith("The task failed: the node stopped")
    assert node.runs == 1


def test_each_kind_of_outcome_is_posted(node, relay):
    node.configure(relay.direct_url, SCENARIO).start()
    assert relay.ask("chunks")["content"] == "one two three"
    assert relay.ask("reply")["content"] == "Hello"
    assert relay.ask("fail")["content"] == "The task failed: the command failed (exit status: 1)"


def test_a_question_is_answered_in_its_thread_even_after_a_restart(node, relay):
    node.configure(relay.direct_url, SCENARIO).start()
    question = relay.ask("ask")
    assert question["content"] == "Which city?"
    node.stop()
    node.start()
    assert relay.ask("Paris")["content"] == "Paris"
    assert relay.ask("Oslo", under=question)["content"] == "Sunny in Oslo"
