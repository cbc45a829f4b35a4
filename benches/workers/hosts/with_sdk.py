"""One work of `jobs.py`, with the Agent SDK."""

import asyncio
import json
import sys
import time
from typing import Any

import claude_agent_sdk as sdk

work, _, program = sys.argv[1:]
calls = 0


async def add(numbers: dict[str, int]) -> dict[str, Any]:
    global calls
    calls += 1
    return {"content": [{"type": "text", "text": str(numbers["a"] + numbers["b"])}]}


async def main() -> object:
    options = sdk.ClaudeAgentOptions(
        cli_path=program,
        system_prompt={"type": "preset", "preset": "claude_code"},
        include_partial_messages=work == "deltas",
    )
    if work == "tools":
        tools = [sdk.tool("add", "Adds two numbers.", {"a": int, "b": int})(add)]
        options.mcp_servers = {"hive": sdk.create_sdk_mcp_server("hive", tools=tools)}
        options.allowed_tools = ["mcp__hive"]
    text, deltas = None, 0
    async for message in sdk.query(prompt="Go", options=options):
        if isinstance(message, sdk.StreamEvent):
            deltas += message.event["type"] == "content_block_delta"
        elif isinstance(message, sdk.ResultMessage):
            text = message.result
    return {"question": text, "tools": calls, "deltas": deltas}[work]


started = time.process_time()
answer = asyncio.run(main())
with open("/proc/self/status") as status:
    peak = next(int(it.split()[1]) for it in status if it.startswith("VmHWM")) * 1024 / 1e6
print(json.dumps({"answer": answer, "cpu": (time.process_time() - started) * 1e3, "peak": peak}))
