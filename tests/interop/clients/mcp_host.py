"""An MCP host on the official SDK. Usage: mcp_host.py MODE COMMAND...

It prints what it connected to, then answers each line `[tool, arguments]` with the tool's result.
"""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


def emit(value):
    print(json.dumps(value), flush=True)


async def main(mode, command, *arguments):
    server = StdioServerParameters(command=command, args=list(arguments))
    async with Client(server, mode=mode) as client:
        tools = (await client.list_tools()).tools
        read_only = {tool.name: tool.annotations.read_only_hint for tool in tools}
        emit({"version": client.protocol_version, "read_only": read_only})
        while line := await asyncio.to_thread(sys.stdin.readline):
            result = await client.call_tool(*json.loads(line))
            emit({"text": result.content[0].text, "failed": result.is_error})


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
