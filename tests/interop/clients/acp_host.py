"""An ACP host on the official SDK. Usage: acp_host.py COMMAND...

It opens one session. Each line of input is `[text, cancel]`: a prompt, and whether to cancel it at
its first chunk. It prints the answer's chunks and the stop reason, or the error's code.
"""

import asyncio
import json
import sys

import acp
from acp import schema


class Host:
    def __init__(self):
        self.chunks = []
        self.spoke = asyncio.Event()

    async def session_update(self, update, **_):
        if isinstance(update, schema.AgentMessageChunk):
            self.chunks.append(update.content.text)
            self.spoke.set()

    async def prompt(self, agent, session_id, text, cancel):
        self.chunks.clear()
        self.spoke.clear()
        blocks = [schema.TextContentBlock(type="text", text=text)]
        turn = asyncio.create_task(agent.prompt(session_id=session_id, prompt=blocks))
        if cancel:
            await self.spoke.wait()
            await agent.cancel(session_id=session_id)
        try:
            return [self.chunks, (await turn).stop_reason]
        except acp.RequestError as error:
            return [self.chunks, error.code]


async def main(*command):
    host = Host()
    async with acp.spawn_agent_process(host, *command) as (agent, _):
        await agent.initialize(protocol_version=1)
        session = await agent.new_session(cwd="/", mcp_servers=[])
        while line := await asyncio.to_thread(sys.stdin.readline):
            turn = await host.prompt(agent, session.session_id, *json.loads(line))
            print(json.dumps(turn), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
