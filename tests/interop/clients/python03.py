"""Drives the client of a2a-sdk 0.3."""

from functools import partial

import grpc
from a2a import types
from a2a.client import (
    A2ACardResolver,
    AuthInterceptor,
    ClientConfig,
    ClientFactory,
    CredentialService,
)
from a2a.client.errors import A2AClientJSONRPCError

from clients.driver import grpc_channel, serve_calls
from common import v03

# The SDK parses every error into one class, so only the code tells them apart.
ERROR_TYPES = {
    error().code: error.__name__
    for error in (
        types.TaskNotFoundError,
        types.TaskNotCancelableError,
        types.UnsupportedOperationError,
        types.PushNotificationNotSupportedError,
        types.InvalidParamsError,
    )
}


class FixedToken(CredentialService):
    """The SDK sends this token only if it understands the card's security scheme."""

    def __init__(self, token):
        self.token = token

    async def get_credentials(self, security_scheme_name, context):
        return self.token


class TokenInMetadata:
    """The SDK's gRPC transport does not run its interceptors, so the channel has its own."""

    def __init__(self, token):
        self.token = token

    async def intercept_unary_unary(self, proceed, details, request):
        metadata = grpc.aio.Metadata(*details.metadata or (), ("authorization", self.token))
        return await proceed(details._replace(metadata=metadata), request)

    intercept_unary_stream = intercept_unary_unary


def channel_interceptors(token):
    kinds = grpc.aio.UnaryUnaryClientInterceptor, grpc.aio.UnaryStreamClientInterceptor
    # A channel uses each interceptor for only one kind of call.
    return [type("Token", (TokenInMetadata, kind), {})(f"Bearer {token}") for kind in kinds]


def stream_response(event):
    """The SDK pairs each update with its own running copy of the task."""
    if isinstance(event, tuple):
        task, update = event
        event = update or task
    return v03.stream_response(event)


def push_config(config):
    return types.PushNotificationConfig(**v03.downgrade_push_config(config))


async def perform(call, http):
    operation, params = call["operation"], call["params"]
    if operation == "notification":
        yield v03.stream_response(types.Task.model_validate(params["body"]))
        return
    configuration = params.get("configuration", {})
    inline = configuration.get("taskPushNotificationConfig")
    on_channel = call["token"] and channel_interceptors(call["token"])
    config = ClientConfig(
        httpx_client=http,
        grpc_channel_factory=partial(grpc_channel, interceptors=on_channel),
        streaming=operation != "send",
        polling=configuration.get("returnImmediately", False),
        push_notification_configs=[push_config(inline)] if inline else [],
        supported_transports=[call["binding"]],
    )
    card = await A2ACardResolver(http, call["url"]).get_agent_card()
    if call["token"] and call["binding"] == "HTTP+JSON":
        # The SDK's REST transport does not run interceptors.
        http.headers["Authorization"] = f"Bearer {call['token']}"
    interceptors = [AuthInterceptor(FixedToken(call["token"]))]
    client = ClientFactory(config).create(card, interceptors=interceptors)
    match operation:
        case "card":
            yield v03.dump(card)
        case "extended_card":
            yield v03.dump(await client.get_card())
        case "send" | "stream":
            message = types.Message(**v03.downgrade(params["message"]))
            async for event in client.send_message(message):
                yield stream_response(event)
        case "subscribe":
            async for event in client.resubscribe(types.TaskIdParams(**params)):
                yield stream_response(event)
        case "get":
            yield v03.upgrade(v03.dump(await client.get_task(types.TaskQueryParams(**params))))
        case "cancel":
            yield v03.upgrade(v03.dump(await client.cancel_task(types.TaskIdParams(**params))))
        case "create_push":
            request = types.TaskPushNotificationConfig(
                task_id=params["taskId"], push_notification_config=push_config(params)
            )
            yield v03.upgrade_push_config(v03.dump(await client.set_task_callback(request)))
        case "get_push":
            request = types.GetTaskPushNotificationConfigParams(
                id=params["taskId"], push_notification_config_id=params["id"]
            )
            yield v03.upgrade_push_config(v03.dump(await client.get_task_callback(request)))
        case _:
            raise NotImplementedError(operation)


def error_type(error):
    if isinstance(error, A2AClientJSONRPCError):
        return ERROR_TYPES.get(error.error.code, type(error).__name__)
    return type(error).__name__


if __name__ == "__main__":
    serve_calls(perform, error_type)
