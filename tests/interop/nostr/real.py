"""nostr-sdk's relay, with NIP-42 on for reading and writing."""

import asyncio
import json
import threading
from contextlib import ExitStack, suppress

from front import Front, send
from node import PATIENCE_SECONDS
from nostr_sdk import LocalRelayBuilder, LocalRelayBuilderNip42, LocalRelayBuilderNip42Mode
from people import AGENT, ALICE, AUTH, values
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect


class RealRelay(Front):
    """mote reaches it at `direct_url`, or at `url` through the front, where accidents happen."""

    def __init__(self):
        nip42 = LocalRelayBuilderNip42(mode=LocalRelayBuilderNip42Mode.BOTH)
        self._relay = LocalRelayBuilder().addr("127.0.0.1").nip42(nip42).build()
        asyncio.run(self._relay.run())
        self.direct_url = str(asyncio.run(self._relay.url()))
        self._open = ExitStack()
        self._own = self._open.enter_context(self._connect())
        self._authenticate()
        super().__init__()

    def _connect(self):
        return connect(self.direct_url, proxy=None, close_timeout=0)

    def _until(self, kind):
        heard = []
        while not heard or heard[-1][0] != kind:
            heard.append(json.loads(self._own.recv(PATIENCE_SECONDS)))
        return heard

    def _authenticate(self):
        send(self._own, "REQ", "early", {})
        heard = {message[0]: message[-1] for message in self._until("CLOSED")}
        assert heard["CLOSED"].startswith("auth-required:")
        send(self._own, "AUTH", self._proof(ALICE, heard["AUTH"]))
        assert self._until("OK")[-1][2]

    def _proof(self, person, challenge):
        return person.sign(AUTH, [["relay", self.direct_url], ["challenge", challenge]])

    def post(self, event):
        send(self._own, "EVENT", event)
        verdict = self._until("OK")[-1]
        assert verdict[2], verdict
        return event

    def stored(self, kind):
        send(self._own, "REQ", "all", {"kinds": [kind]})
        events = {heard[2]["id"]: heard[2] for heard in self._until("EOSE") if heard[0] == "EVENT"}
        send(self._own, "CLOSE", "all")
        return [event for event in events.values() if event["kind"] == kind]

    def talk(self, socket):
        proofs = {}
        with self._connect() as relay:
            back = threading.Thread(target=self._pass_back, args=(relay, socket, proofs))
            back.start()
            for text in socket:
                self.note(message := json.loads(text))
                if message[0] == "AUTH":
                    # The relay wants its own URL in the proof, and mote has named the front's.
                    proof = self._proof(AGENT, *values(message[1], "challenge"))
                    proofs[proof["id"]] = message[1]["id"]
                    send(relay, "AUTH", proof)
                elif message[0] != "EVENT" or not self.befalls("event lost", message[1]["id"]):
                    relay.send(text)

    def _pass_back(self, relay, socket, proofs):
        with suppress(ConnectionClosed):
            for text in relay:
                kind, subject, *rest = json.loads(text)
                if kind == "OK" and subject in proofs:
                    send(socket, kind, proofs[subject], *rest)
                elif kind != "OK" or not self.befalls("OK lost", subject):
                    socket.send(text)

    def close(self):
        super().close()
        self._open.close()
        self._relay.shutdown()
