"""Drives the client of a2a-sdk 1.x."""

from a2a import types
from a2a.client import (
    A2ACardResolver,
    AuthInterceptor,
    ClientConfig,
    ClientFactory,
    CredentialService,
)
from google.protobuf.json_format import MessageToDict, ParseDict

from clients.driver import grpc_channel, serve_calls
from clients.python1_offline import OFFLINE


class FixedToken(CredentialService):
    """The SDK sends this token only if it understands the card's security scheme."""

    def __init__(self, token):
        self.token = token

    async def get_credentials(self, security_scheme_name, context):
        return self.token


async def perform(call, http):
    operation, params = call["operation"], call["params"]
    if operation in OFFLINE:
        yield OFFLINE[operation](**params)
        return
    config = ClientConfig(
        httpx_client=http,
        grpc_channel_factory=grpc_channel,
        streaming=operation != "send",
        supported_protocol_bindings=[call["binding"]],
    )
    # The factory comes first, because it sets the version header that the card depends on.
    factory = ClientFactory(config)
    card = await A2ACardResolver(http, call["url"]).get_agent_card()
    if call["compat"]:
        old = [one for one in card.supported_interfaces if one.protocol_version.startswith("0.3")]
        card.ClearField("supported_interfaces")
        card.supported_interfaces.extend(old)
    client = factory.create(card, [AuthInterceptor(FixedToken(call["token"]))])
    match operation:
        case "card":
            yield MessageToDict(card)
        case "extended_card":
            request = types.GetExtendedAgentCardRequest()
            yield MessageToDict(await client.get_extended_agent_card(request))
        case "send" | "stream":
            async for event in client.send_message(ParseDict(params, types.SendMessageRequest())):
                yield MessageToDict(event)
        case "subscribe":
            async for event in client.subscribe(ParseDict(params, types.SubscribeToTaskRequest())):
                yield MessageToDict(event)
        case "get":
            yield MessageToDict(await client.get_task(ParseDict(params, types.GetTaskRequest())))
        case "cancel":
            request = ParseDict(params, types.CancelTaskRequest())
            yield MessageToDict(await client.cancel_task(request))
        case "list":
            request = ParseDict(params, types.ListTasksRequest())
            yield MessageToDict(await client.list_tasks(request))
        case "create_push":
            request = ParseDict(params, types.TaskPushNotificationConfig())
            yield MessageToDict(await client.create_task_push_notification_config(request))
        case "get_push":
            request = ParseDict(params, types.GetTaskPushNotificationConfigRequest())
            yield MessageToDict(await client.get_task_push_notification_config(request))
        case "list_push":
            request = ParseDict(params, types.ListTaskPushNotificationConfigsRequest())
            yield MessageToDict(await client.list_task_push_notification_configs(request))
        case "delete_push":
            request = ParseDict(params, types.DeleteTaskPushNotificationConfigRequest())
            yield await client.delete_task_push_notification_config(request)
        case _:
            raise NotImplementedError(operation)


if __name__ == "__main__":
    serve_calls(perform, lambda error: type(error).__name__)
