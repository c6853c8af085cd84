"""The scenarios on a2a-sdk 0.3: A2A 0.3 over JSON-RPC, REST and gRPC, with push."""

import asyncio

import httpx
from a2a import types
from a2a.grpc import a2a_pb2_grpc
from a2a.server import tasks
from a2a.server.agent_execution import AgentExecutor
from a2a.server.apps import A2ARESTFastAPIApplication, A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler

from common import v03
from servers.hosting import CARD, EXTENDED, REST_PATH, RPC_PATH, serve
from servers.turn import play_turn

SECURITY = {
    "securitySchemes": {"bearer": {"type": "http", "scheme": "Bearer"}},
    "security": [{"bearer": []}],
}
EVENT_MODELS = {
    "task": types.Task,
    "message": types.Message,
    "statusUpdate": types.TaskStatusUpdateEvent,
    "artifactUpdate": types.TaskArtifactUpdateEvent,
}


def sdk_event(event):
    [(kind, body)] = v03.downgrade(event).items()
    if kind == "statusUpdate":
        body["final"] = body["status"]["state"] != "working"
    return EVENT_MODELS[kind](**body)


class ScenarioExecutor(AgentExecutor):
    async def execute(self, context, event_queue):
        ids = {"taskId": context.task_id, "contextId": context.context_id}
        task = context.current_task and v03.upgrade(v03.dump(context.current_task))
        async for event in play_turn(ids, v03.upgrade(v03.dump(context.message)), task):
            await event_queue.enqueue_event(sdk_event(event))

    async def cancel(self, context, event_queue):
        await tasks.TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def build_app(url, secured, _compat, grpc_server, grpc_address):
    urls = {"HTTP+JSON": url + REST_PATH, "GRPC": grpc_address}
    card = types.AgentCard(
        **CARD,
        **(SECURITY if secured else {}),
        url=url + RPC_PATH,
        additional_interfaces=[{"url": at, "transport": name} for name, at in urls.items() if at],
        supports_authenticated_extended_card=secured,
    )
    extended = card.model_copy(update=EXTENDED)
    webhooks = tasks.InMemoryPushNotificationConfigStore()
    handler = DefaultRequestHandler(
        ScenarioExecutor(),
        tasks.InMemoryTaskStore(),
        push_config_store=webhooks,
        push_sender=tasks.BasePushNotificationSender(httpx.AsyncClient(trust_env=False), webhooks),
    )
    if grpc_server:
        a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(extended, handler), grpc_server)
    app = A2ARESTFastAPIApplication(card, handler, extended).build(rpc_url=REST_PATH)
    A2AStarletteApplication(card, handler, extended).add_routes_to_app(app, rpc_url=RPC_PATH)
    return app


if __name__ == "__main__":
    asyncio.run(serve(build_app))
