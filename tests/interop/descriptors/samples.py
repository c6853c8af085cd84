"""Messages with every field set, made from the SDK's descriptors of each version."""

from a2a.compat.v0_3 import a2a_v0_3_pb2
from a2a.types import a2a_pb2
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.json_format import ParseDict
from google.protobuf.message_factory import GetMessageClass

SERVICES = {
    version: module.DESCRIPTOR.services_by_name["A2AService"]
    for version, module in (("1.0", a2a_pb2), ("0.3", a2a_v0_3_pb2))
}
WELL_KNOWN = {
    "google.protobuf.Struct": {"k": 1},
    "google.protobuf.Value": [None, -2.5, "x", True, {}],
    "google.protobuf.Timestamp": "2026-01-31T12:00:00.123456Z",
}
# What `--debug` shows in place of a webhook's secrets.
SECRETS = dict.fromkeys(["token", "credentials"], "[hidden]")


def message_of(descriptor, fields):
    return ParseDict(fields, GetMessageClass(descriptor)())


def samples(descriptor):
    """As ProtoJSON. Between them they have each member of each oneof, and each value of an enum."""
    if descriptor.full_name in WELL_KNOWN:
        return [WELL_KNOWN[descriptor.full_name]]
    choices = {}
    for field in descriptor.fields:
        members = [(field.json_name, value) for value in values(field)]
        choices.setdefault(field.containing_oneof or field, []).extend(members)
    count = max(map(len, choices.values()), default=1)
    return [dict(it[n % len(it)] for it in choices.values()) for n in range(count)]


def values(field):
    if is_map(field):
        return [{"key": value} for value in values(field.message_type.fields_by_name["value"])]
    return [[value] if field.is_repeated else value for value in single_values(field)]


def is_map(field):
    return bool(field.message_type) and field.message_type.GetOptions().map_entry


def single_values(field):
    """No two fields of a message have the same text or number, so that a swap shows."""
    match field.type:
        case FieldDescriptor.TYPE_MESSAGE:
            return samples(field.message_type)
        case FieldDescriptor.TYPE_ENUM:
            return [value.name for value in field.enum_type.values if value.number]
        case FieldDescriptor.TYPE_STRING:
            return [SECRETS.get(field.name, f"t{field.number}")]
        case FieldDescriptor.TYPE_BYTES:
            return ["+/8A"]
        case FieldDescriptor.TYPE_BOOL:
            return [True]
        case FieldDescriptor.TYPE_INT32:
            return [field.number]
    raise NotImplementedError(field.full_name)
