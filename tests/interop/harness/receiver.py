"""A loopback server that takes push notifications."""

import json
import queue
import threading
from dataclasses import dataclass, field
from email.message import Message
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

POST_WAIT_SECONDS = 20
POST_LIMIT = 50
STOP_POLL_SECONDS = 0.05
TOKEN_HEADER = "X-A2A-Notification-Token"
SECRETS = {"token": "token-1", "authentication": {"scheme": "Bearer", "credentials": "secret-1"}}


@dataclass(frozen=True)
class Post:
    headers: Message
    body: dict


@dataclass(frozen=True)
class Webhook:
    """One path on the receiver."""

    url: str
    posts: queue.SimpleQueue = field(default_factory=queue.SimpleQueue)

    def until_completed(self):
        """The posts in order of arrival, up to the one that says the task is complete."""
        posts = []
        for _ in range(POST_LIMIT):
            try:
                posts.append(self.posts.get(timeout=POST_WAIT_SECONDS))
            except queue.Empty:
                raise TimeoutError(f"no post for {POST_WAIT_SECONDS} s after {posts}") from None
            if _says_completed(posts[-1].body):
                return posts
        raise AssertionError(f"the task was not complete after {POST_LIMIT} posts")


def _says_completed(body):
    """Reads a 1.0 StreamResponse or a 0.3 Task."""
    status = body.get("statusUpdate", body.get("task", body)).get("status", {})
    return status.get("state") in ("TASK_STATE_COMPLETED", "completed")


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.webhooks = {}
        threading.Thread(target=self.serve_forever, args=[STOP_POLL_SECONDS], daemon=True).start()

    def webhook(self):
        path = f"/{uuid4()}"
        self.webhooks[path] = Webhook(f"http://{self.address}{path}")
        return self.webhooks[path]

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    timeout = POST_WAIT_SECONDS

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.webhooks[self.path].posts.put(Post(self.headers, body))
        self.send_response(HTTPStatus.NO_CONTENT)
        self.end_headers()
