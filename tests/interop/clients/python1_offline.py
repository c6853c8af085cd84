"""The operations of a2a-sdk 1.x that call no server."""

from a2a import types
from a2a.client.card_resolver import parse_agent_card
from a2a.utils import signing
from google.protobuf.json_format import MessageToDict, ParseDict


def notification(body):
    return MessageToDict(ParseDict(body, types.StreamResponse()))


def sign(card, key, algorithm):
    header = {"alg": algorithm, "kid": "test", "typ": "JOSE"}
    signer = signing.create_agent_card_signer(key, header)
    return MessageToDict(signer(ParseDict(card, types.AgentCard())))


def verify(card, key, algorithm):
    signing.create_signature_verifier(lambda kid, jku: key, [algorithm])(parse_agent_card(card))
    return True


OFFLINE = {"notification": notification, "sign": sign, "verify": verify}
