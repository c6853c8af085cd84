"""An ACP agent on the official SDK. The first word of the prompt picks what it does:

    ask         asks permission, and says which option was chosen
    hang        says "started", and waits; on cancel it makes the file `cancelled`
    crash       exits with status 3
    pid         says its process id
    secrets     says its environment and its session's MCP servers
    delegate X  sends X to the agent `lab`, through the session's MCP server

Anything else is answered with every prompt of the session so far.
"""

import asyncio
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

import acp
from acp import schema

OPTIONS = [
    schema.PermissionOption(option_id="go", name="Allow", kind="allow_once"),
    schema.PermissionOption(option_id="stop", name="Reject", kind="reject_once"),
]


@dataclass
class Session:
    servers: list
    prompts: list = field(default_factory=list)
    cancelled: asyncio.Event = field(default_factory=asyncio.Event)


async def call_tool(server, name, **arguments):
    process = await asyncio.create_subprocess_exec(
        server.command,
        *server.args,
        env={variable.name: variable.value for variable in server.env},
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    for method, params in [
        ("initialize", {"protocolVersion": "2025-11-25"}),
        ("tools/call", {"name": name, "arguments": arguments}),
    ]:
        request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
        process.stdin.write(json.dumps(request).encode() + b"\n")
        reply = json.loads(await process.stdout.readline())
    process.stdin.close()
    await process.wait()
    return reply["result"]["content"][0]["text"]


class Agent:
    def __init__(self):
        self.sessions = {}

    def on_connect(self, connection):
        self.client = connection

    async def initialize(self, **_):
        return schema.InitializeResponse(protocol_version=1)

    async def new_session(self, mcp_servers, **_):
        session_id = str(uuid4())
        self.sessions[session_id] = Session(mcp_servers)
        return schema.NewSessionResponse(session_id=session_id)

    async def cancel(self, session_id, **_):
        self.sessions[session_id].cancelled.set()

    async def prompt(self, session_id, prompt, **_):
        session = self.sessions[session_id]
        session.cancelled.clear()
        session.prompts.append(prompt[0].text)
        word, _, rest = prompt[0].text.partition(" ")
        match word:
            case "ask":
                await self.say(session_id, await self.ask(session_id))
            case "hang":
                await self.say(session_id, "started")
                await session.cancelled.wait()
                Path("cancelled").touch()
                return schema.PromptResponse(stop_reason="cancelled")
            case "crash":
                os._exit(3)
            case "pid":
                await self.say(session_id, str(os.getpid()))
            case "secrets":
                servers = [server.model_dump() for server in session.servers]
                await self.say(session_id, json.dumps([dict(os.environ), servers]))
            case "delegate":
                answer = await call_tool(session.servers[0], "send_message", agent="lab", text=rest)
                await self.say(session_id, answer)
            case _:
                for text in session.prompts:
                    await self.say(session_id, f"[{text}]")
        return schema.PromptResponse(stop_reason="end_turn")

    async def say(self, session_id, text):
        content = schema.TextContentBlock(type="text", text=text)
        chunk = schema.AgentMessageChunk(session_update="agent_message_chunk", content=content)
        await self.client.session_update(session_id=session_id, update=chunk)

    async def ask(self, session_id):
        start = schema.ToolCallStart(session_update="tool_call", tool_call_id="1", title="Reboot")
        await self.client.session_update(session_id=session_id, update=start)
        reply = await self.client.request_permission(
            session_id=session_id,
            tool_call=schema.ToolCallUpdate(tool_call_id="1"),
            options=OPTIONS,
        )
        return reply.outcome.option_id


if __name__ == "__main__":
    asyncio.run(acp.run_agent(Agent()))
