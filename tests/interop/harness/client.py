"""One interface to each SDK's client, which runs in a driver process of its own.

A driver reads one call per line: {"url", "binding", "token", "compat", "operation", "params"}.
It answers with a {"result": ...} line for each reply or event, then {"end": true} or
{"error": {"type", "status", "message"}}. Parameters and results are A2A 1.0 JSON whatever the
SDK speaks, except that a card stays in its own version. A call with no "url" reaches no server:
it reads a notification, or signs or verifies a card.
"""

import json
from dataclasses import dataclass

from harness.process import Process
from harness.sdks import VERSIONS, peer_command


class CallError(Exception):
    """What the SDK raised: its name for the error, and a failure's HTTP status or gRPC code."""

    def __init__(self, error):
        super().__init__(f"{error['type']}: {error['message']}")
        self.type = error["type"]
        self.status = error["status"]


class Drivers:
    """Reuses one SDK's drivers, which are slow to start. An open stream keeps one busy."""

    def __init__(self, sdk, start=Process):
        self.sdk = sdk
        self._start = start
        self._started = []
        self._idle = []

    def call(self, call):
        if not self._idle:
            self._started.append(self._start(peer_command("client", self.sdk)))
            self._idle.append(self._started[-1])
        driver = self._idle.pop()
        driver.write_line(json.dumps(call))
        while "result" in (line := json.loads(driver.read_line())):
            yield line["result"]
        self._idle.append(driver)
        if "error" in line:
            raise CallError(line["error"])

    def result(self, operation, **params):
        """Makes a call that needs no server."""
        [result] = self.call({"operation": operation, "params": params})
        return result

    def close(self):
        for driver in self._started:
            driver.stop()


@dataclass(frozen=True)
class Client:
    drivers: Drivers
    url: str
    binding: str
    token: str | None = None
    # Makes a 1.x SDK speak 0.3, by showing it only the card's 0.3 interfaces.
    compat: bool = False

    @property
    def version(self):
        return VERSIONS[self.drivers.sdk]

    def card(self):
        return self._result("card")

    def extended_card(self):
        return self._result("extended_card")

    def send(self, message, **configuration):
        return self._result("send", message=message, configuration=configuration)

    def stream(self, message, **configuration):
        return self._results("stream", message=message, configuration=configuration)

    def subscribe(self, task_id):
        return self._results("subscribe", id=task_id)

    def get(self, task_id, **params):
        return self._result("get", id=task_id, **params)

    def cancel(self, task_id):
        return self._result("cancel", id=task_id)

    def list(self, **params):
        return self._result("list", **params)

    def create_push(self, **config):
        return self._result("create_push", **config)

    def get_push(self, task_id, config_id):
        return self._result("get_push", taskId=task_id, id=config_id)

    def list_push(self, task_id):
        return self._result("list_push", taskId=task_id)["configs"]

    def delete_push(self, task_id, config_id):
        self._result("delete_push", taskId=task_id, id=config_id)

    def _result(self, operation, **params):
        [result] = self._results(operation, **params)
        return result

    def _results(self, operation, **params):
        target = {
            "url": self.url,
            "binding": self.binding,
            "token": self.token,
            "compat": self.compat,
        }
        return self.drivers.call(target | {"operation": operation, "params": params})
