"""An issuer's tokens on a broker, and at a gateway."""

import json
from contextlib import closing

import pytest
from device import GATEWAYS_CALLER, ORG, scenario
from probe import Caller, presence, topic

from harness.command import Commands
from harness.issuer import Issuer
from harness.messages import message, output
from harness.process import eventually

# Two tokens of one client are then two subjects'.
EACH_ITS_OWN = 'subject_claim = "jti"'


@pytest.fixture(scope="module")
def issuer():
    with closing(Issuer()) as issuer:
        yield issuer


def test_subjects_who_choose_the_same_id_have_a_task_each(site, broker, probe, issuer):
    cards = probe.watch(topic("discovery", "pi/scenario"))
    site.device(broker.url, issuer.caller(EACH_ITS_OWN) + scenario())
    eventually(lambda: cards and presence(cards[-1])[0] == "online")
    assert list(json.loads(cards[-1].payload)["securitySchemes"]) == ["oidc"]

    callers = {name: Caller(probe, "pi/scenario", issuer.token()) for name in ("ann", "bob")}
    eventually(lambda: "result" in callers["ann"].reply("ListTasks"))
    chosen = "6f1e0d5c-3b7a-4c29-8e41-9a2b7c5d0e13"
    for name, caller in callers.items():
        assert output(caller.send(message(name, taskId=chosen))) == name
    assert [output(it.result("GetTask", id=chosen)) for it in callers.values()] == list(callers)
    unscoped = Caller(probe, "pi/scenario", issuer.token(scope="other"))
    assert "lacks a scope" in unscoped.error("ListTasks")["message"]


def test_a_peer_on_a_broker_gets_its_tokens_through_a_rotation(site, broker, issuer):
    site.device(broker.url, issuer.caller() + scenario())
    peer = issuer.peer("far", f"{broker.url}/{ORG}/pi/scenario")
    relay = Commands(site.node('agents.relay.remote = "far"\n' + peer).url)
    assert relay.text("send", "--raw", "--fail", "one").strip() == "one"
    issuer.tell("rotate")
    # This has the device learn the new keys, and so forget that of the relay's token.
    Commands(f"{broker.url}/{ORG}/pi/scenario", "--bearer", issuer.token()).text("task", "list")
    assert relay.text("send", "--raw", "--fail", "two").strip() == "two"


def test_a_gateway_keeps_subjects_apart(site, broker, issuer):
    site.device(broker.url, GATEWAYS_CALLER + scenario())
    url = site.gateway(broker.url, issuer.caller(EACH_ITS_OWN)).url + "/fleet/pi/scenario"
    ann, bob = (Commands(url, "--bearer", issuer.token()) for _ in range(2))
    assert list(ann.json("card", "get")["securitySchemes"]) == ["oidc"]
    task = ann.json("send", "hi")["task"]
    assert [it.json("task", "list")["totalSize"] for it in (ann, bob)] == [1, 0]
    assert bob.failure("task", "get", task["id"]) == (1, "TaskNotFoundError")
    unscoped = Commands(url, "--bearer", issuer.token(scope="other"))
    assert "lacks a scope" in unscoped.run("task", "list").stderr
