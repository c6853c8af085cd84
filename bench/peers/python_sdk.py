"""The benchmark's agent on the official Python SDK. Usage: python_sdk.py HOST:PORT [CERT KEY]

It echoes in one event. `chunks COUNT LEAD PAUSE` streams instead, as in rust-sdk/src/chunks.rs.
"""

import asyncio
import socket
import sys

import uvicorn
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, Part, Task
from starlette.applications import Starlette

CHUNK = "A few more words. "


class Echo(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        message = context.message
        task = Task(id=context.task_id, context_id=context.context_id, history=[message])
        text = message.parts[0].text
        if not text.startswith("chunks "):
            task.status.state = "TASK_STATE_COMPLETED"
            task.artifacts.add(artifact_id="output", parts=message.parts)
            await event_queue.enqueue_event(task)
            return
        count, lead, pause = map(int, text.split()[1:])
        task.status.state = "TASK_STATE_WORKING"
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        for index in range(count):
            await asyncio.sleep((pause if index else lead) / 1000)
            await updater.add_artifact([Part(text=CHUNK)], "output", append=index > 0)
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def main(listen: str, cert: str | None = None, key: str | None = None) -> None:
    host, port = listen.split(":")
    listener = socket.create_server((host, int(port)))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    card = AgentCard(name="echo", capabilities={"streaming": True})
    handler = DefaultRequestHandler(Echo(), InMemoryTaskStore(), card)
    app = Starlette(routes=create_jsonrpc_routes(handler, "/a2a"))
    config = uvicorn.Config(app, log_level="warning", ssl_certfile=cert, ssl_keyfile=key)
    print(f"card: http://{host}:{listener.getsockname()[1]}/", flush=True)
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main(*sys.argv[1:])
