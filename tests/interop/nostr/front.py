"""What both relays offer a test: a socket for mote, on which a reply can meet with an accident."""

import json
import threading
from contextlib import suppress

from node import eventually
from people import AGENT, ALICE, CHAT, marked
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve


class Front:
    """A subclass has `talk(socket)`, `post(event)` and `stored(kind)`."""

    def __init__(self, tls=None):
        # Each reply that mote has sent, repeats included.
        self.sent = []
        # What happens to the next reply: "event lost" or "OK lost". The link stays up until `cut`.
        self.accident = None
        self.had_accident = threading.Event()
        self._sockets = []
        self._server = serve(self._serve, "127.0.0.1", 0, ssl=tls, close_timeout=0)
        self.url = f"{'wss' if tls else 'ws'}://127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def _serve(self, socket):
        self._sockets.append(socket)
        with suppress(ConnectionClosed):
            self.talk(socket)

    def note(self, message):
        if message[0] == "EVENT" and message[1]["kind"] == CHAT:
            self.sent.append(message[1])

    def befalls(self, accident, event_id):
        happens = self.accident == accident and any(sent["id"] == event_id for sent in self.sent)
        if happens:
            self.accident = None
            self.had_accident.set()
        return happens

    def cut(self):
        for socket in self._sockets[:]:
            socket.close()

    def close(self):
        self.cut()
        self._server.shutdown()

    def replies(self, mention):
        own = [event for event in self.stored(CHAT) if event["pubkey"] == AGENT.hex]
        found = [event for event in own if marked(event, "reply") == mention["id"]]
        return sorted(found, key=lambda event: event["created_at"])

    def reply(self, mention):
        (reply,) = eventually(lambda: self.replies(mention))
        return reply

    def ask(self, text, **options):
        return self.reply(self.post(ALICE.mention(text, **options)))

    def settle(self, mention):
        """The replies that it will ever get: a thread is answered in order, so ask once more."""
        self.ask("anything else?", under=mention)
        return self.replies(mention)


def send(socket, *message):
    socket.send(json.dumps(message))
