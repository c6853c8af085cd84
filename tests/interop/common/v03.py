"""Translates between A2A 1.0 JSON, which the suite speaks, and the 0.3 SDK's JSON."""

STATE_PREFIX = "TASK_STATE_"
ROLE_PREFIX = "ROLE_"
FILE_KEYS = {"raw": "bytes", "url": "uri", "filename": "name", "mediaType": "mimeType"}
EVENT_KINDS = {
    "task": "task",
    "message": "message",
    "status-update": "statusUpdate",
    "artifact-update": "artifactUpdate",
}
# These hold the caller's own JSON, whose keys mean nothing to the protocol.
OPAQUE_KEYS = {"data", "metadata"}


def downgrade(value):
    """A 1.0 object in 0.3 form. The SDK's models supply each `kind`."""
    if isinstance(value, list):
        return [downgrade(item) for item in value]
    if not isinstance(value, dict):
        return value
    old = {key: item if key in OPAQUE_KEYS else downgrade(item) for key, item in value.items()}
    if "role" in old:
        old["role"] = old["role"].removeprefix(ROLE_PREFIX).lower()
    if "state" in old:
        old["state"] = old["state"].removeprefix(STATE_PREFIX).lower().replace("_", "-")
    if "raw" in old or "url" in old:
        old["file"] = {to: old.pop(key) for key, to in FILE_KEYS.items() if key in old}
    return old


def upgrade(value):
    """A 0.3 object in 1.0 form. `final` stays, so that tests can check it."""
    if isinstance(value, list):
        return [upgrade(item) for item in value]
    if not isinstance(value, dict):
        return value
    new = {key: item if key in OPAQUE_KEYS else upgrade(item) for key, item in value.items()}
    new.pop("kind", None)
    if "role" in new:
        new["role"] = ROLE_PREFIX + new["role"].upper()
    if "state" in new:
        new["state"] = STATE_PREFIX + new["state"].upper().replace("-", "_")
    file = new.pop("file", {})
    return new | {to: file[key] for to, key in FILE_KEYS.items() if key in file}


def downgrade_push_config(config):
    """A 1.0 TaskPushNotificationConfig as a 0.3 PushNotificationConfig."""
    old = {key: item for key, item in config.items() if key != "taskId"}
    if given := old.get("authentication"):
        old["authentication"] = {"schemes": [given["scheme"]], "credentials": given["credentials"]}
    return old


def upgrade_push_config(config):
    """A 0.3 TaskPushNotificationConfig in 1.0 form."""
    new = config["pushNotificationConfig"] | {"taskId": config["taskId"]}
    if given := new.get("authentication"):
        [given["scheme"]] = given.pop("schemes")
    return new


def dump(model):
    """One of the SDK's models as 0.3 JSON."""
    return model.model_dump(mode="json", exclude_none=True)


def stream_response(model):
    """One of the SDK's events as a 1.0 StreamResponse."""
    return {EVENT_KINDS[model.kind]: upgrade(dump(model))}
