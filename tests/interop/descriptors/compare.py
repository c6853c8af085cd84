"""Puts each field through mote, in the 1.x SDK's environment: `compare CHECK VERSION URL`.

It prints a JSON list of [what, expected, found]. URL is a node with the scenario agent.
"""

import json
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import grpc
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass
from google.rpc import error_details_pb2, status_pb2

from descriptors.samples import SERVICES, WELL_KNOWN, is_map, message_of, samples
from harness.command import Commands

CALL_WAIT_SECONDS = 20
# The command that makes each call, by words that its name has in both versions.
COMMANDS = {
    "SendMessage": "send hi --no-stream --async",
    "SendStreaming": "send hi --stream",
    "Subscribe": "task subscribe t",
    "CreateTaskPush": "task push-config create t --url https://hooks.example",
    "GetTaskPush": "task push-config get t c",
    "ListTaskPush": "task push-config list t",
    "DeleteTaskPush": "task push-config delete t c",
    "GetTask": "task get t",
    "ListTasks": "task list",
    "CancelTask": "task cancel t",
    "AgentCard": "card get --extended",
}
WORKING = {"id": "t", "status": {"state": "TASK_STATE_WORKING"}}
SHOWN_REPLY = re.compile(r"< (\{.*)")
FIXED32, DELIMITED = 5, 2


class Replies(grpc.GenericRpcHandler):
    """Gives each of `waiting` once, to the method that it is filed under, and refuses the rest."""

    def __init__(self):
        self.waiting = {}

    def service(self, details):
        def answer(_request, context):
            reply = self.waiting.pop(details.method.rpartition("/")[2], None)
            if reply is None:
                context.abort(grpc.StatusCode.PERMISSION_DENIED, "that was all")
            return reply.SerializeToString()

        return grpc.unary_unary_rpc_method_handler(answer)


def as_in_cards(value):
    """mote reads 0.3's `security` as a card in JSON has it, which is not its ProtoJSON."""
    if isinstance(value, list):
        return [as_in_cards(item) for item in value]
    if not isinstance(value, dict):
        return value
    plain = {key: as_in_cards(item) for key, item in value.items()}
    if "security" in plain:
        needs = (need["schemes"].items() for need in plain["security"])
        plain["security"] = [{name: it["list"] for name, it in need} for need in needs]
    return plain


def replies(version, _url):
    """mote's client shows each reply as the JSON that the SDK made it from."""
    handler = Replies()
    server = grpc.server(ThreadPoolExecutor(1), [handler])
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    card = {
        "name": "samples",
        "capabilities": dict.fromkeys(
            ["streaming", "pushNotifications", "extendedAgentCard"], True
        ),
        "supportedInterfaces": [
            {"url": address, "protocolBinding": "GRPC", "protocolVersion": version}
        ],
    }
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_text(json.dumps(card))
        mote = Commands(file.name, "--allow", address, "--debug")
        methods = SERVICES[version].methods_by_name
        for name, method in methods.items():
            # In 0.3 mote polls instead.
            if name == "TaskSubscription":
                continue
            command = next(line for words, line in COMMANDS.items() if words in name)
            for sample in samples(method.output_type):
                # A subscriber gets the task first.
                handler.waiting = {"GetTask": message_of(methods["GetTask"].output_type, WORKING)}
                handler.waiting[name] = message_of(method.output_type, sample)
                shown = SHOWN_REPLY.findall(mote.run(*command.split()).stderr)
                found = [it for it in map(json.loads, shown) if it != WORKING]
                yield name, [as_in_cards(sample)], found
    server.stop(None)


def caller(version, url):
    channel = grpc.insecure_channel(urlsplit(url).netloc, [("grpc.enable_http_proxy", 0)])

    def call(name, request):
        stub = channel.unary_stream(f"/{SERVICES[version].full_name}/{name}")
        return next(stub(request, timeout=CALL_WAIT_SECONDS))

    return call


def mistyped(descriptor):
    """For each field at any depth: its name, and a message that gives it a type no field has."""
    for field in descriptor.fields:
        yield field.json_name, bytes([field.number << 3 | FIXED32, 0, 0, 0, 0])
        inner = field.message_type
        if inner and inner.full_name not in WELL_KNOWN and not is_map(field):
            for name, message in mistyped(inner):
                yield name, bytes([field.number << 3 | DELIMITED, len(message)]) + message


def faulty_field(call, method, request):
    try:
        call(method.name, request)
    except grpc.RpcError as error:
        status = status_pb2.Status.FromString(
            dict(error.trailing_metadata())["grpc-status-details-bin"]
        )
        bad = error_details_pb2.BadRequest()
        if "a2a.proto" in status.message and any(it.Unpack(bad) for it in status.details):
            return bad.field_violations[0].field
    return None


def requests(version, url):
    """A node knows each field of each request by its number, and takes it in its true type."""
    call = caller(version, url)
    for method in SERVICES[version].methods:
        for name, request in mistyped(method.input_type):
            yield method.name, name, faulty_field(call, method, request)
        for sample in samples(method.input_type):
            request = message_of(method.input_type, sample).SerializeToString()
            yield method.name, None, faulty_field(call, method, request)


def round_trip(version, url):
    """A message comes back in its task's history as it was sent."""
    call, send = caller(version, url), SERVICES[version].methods_by_name["SendMessage"]
    for number, sample in enumerate(samples(send.input_type)):
        sent = sample["message"] | {"messageId": f"{version}-{number}", "role": "ROLE_USER"}
        del sent["taskId"]
        request = message_of(send.input_type, {"message": sent}).SerializeToString()
        task = GetMessageClass(send.output_type).FromString(call(send.name, request)).task
        yield send.name, sent | {"taskId": task.id}, MessageToDict(task.history[0])


if __name__ == "__main__":
    check = {it.__name__: it for it in (replies, requests, round_trip)}[sys.argv[1]]
    print(json.dumps(list(check(*sys.argv[2:]))))
