"""The scenarios on a2a-sdk 1.x: A2A 1.0 over JSON-RPC, REST and gRPC, with push. Or 0.3."""

import asyncio

import httpx
from a2a.compat.v0_3 import a2a_v0_3_pb2_grpc
from a2a.compat.v0_3.grpc_handler import CompatGrpcHandler
from a2a.server import routes, tasks
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.types import AgentCard, StreamResponse, a2a_pb2_grpc
from google.protobuf.json_format import MessageToDict, ParseDict
from starlette.applications import Starlette

from servers.hosting import CARD, EXTENDED, REST_PATH, RPC_PATH, serve
from servers.turn import play_turn

SECURITY = {
    "securitySchemes": {"bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}},
    "securityRequirements": [{"schemes": {"bearer": {}}}],
}


class ScenarioExecutor(AgentExecutor):
    async def execute(self, context, event_queue):
        ids = {"taskId": context.task_id, "contextId": context.context_id}
        task = context.current_task and MessageToDict(context.current_task)
        message = MessageToDict(context.message)
        if task:
            # The SDK adds the new message to the history only after the first event.
            task["history"].append(message)
        async for event in play_turn(ids, message, task):
            [(_, payload)] = ParseDict(event, StreamResponse()).ListFields()
            await event_queue.enqueue_event(payload)

    async def cancel(self, context, event_queue):
        await tasks.TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def build_app(url, secured, compat, grpc_server, grpc_address):
    version = "0.3" if compat else "1.0"
    urls = {"JSONRPC": url + RPC_PATH, "HTTP+JSON": url + REST_PATH, "GRPC": grpc_address}
    interfaces = [
        {"url": where, "protocolBinding": binding, "protocolVersion": version}
        for binding, where in urls.items()
        if where
    ]
    fields = CARD | {"supportedInterfaces": interfaces} | (SECURITY if secured else {})
    card = ParseDict(fields, AgentCard())
    card.capabilities.extended_agent_card = secured
    webhooks = tasks.InMemoryPushNotificationConfigStore()
    handler = DefaultRequestHandler(
        ScenarioExecutor(),
        tasks.InMemoryTaskStore(),
        card,
        push_config_store=webhooks,
        push_sender=tasks.BasePushNotificationSender(httpx.AsyncClient(trust_env=False), webhooks),
        extended_agent_card=ParseDict(MessageToDict(card) | EXTENDED, AgentCard()),
    )
    if grpc_server and compat:
        a2a_v0_3_pb2_grpc.add_A2AServiceServicer_to_server(CompatGrpcHandler(handler), grpc_server)
    elif grpc_server:
        a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(handler), grpc_server)
    return Starlette(
        routes=[
            *routes.create_agent_card_routes(card),
            *routes.create_jsonrpc_routes(handler, RPC_PATH, enable_v0_3_compat=compat),
            *routes.create_rest_routes(handler, path_prefix=REST_PATH, enable_v0_3_compat=compat),
        ]
    )


if __name__ == "__main__":
    asyncio.run(serve(build_app))
