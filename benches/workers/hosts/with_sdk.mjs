// One work of `jobs.py`, with the Agent SDK.
import { createSdkMcpServer, query, tool } from "@anthropic-ai/claude-agent-sdk";

import { measure } from "./measure.mjs";

const [work, , program] = process.argv.slice(2);
const { z } = work === "tools" ? await import("zod") : {};

await measure(async () => {
  const answers = { tools: 0, deltas: 0 };
  const options = {
    pathToClaudeCodeExecutable: program,
    systemPrompt: { type: "preset", preset: "claude_code" },
    includePartialMessages: work === "deltas",
  };
  if (work === "tools") {
    const add = tool("add", "Adds.", { a: z.int(), b: z.int() }, async ({ a, b }) => {
      answers.tools++;
      return { content: [{ type: "text", text: String(a + b) }] };
    });
    options.mcpServers = { hive: createSdkMcpServer({ name: "hive", tools: [add] }) };
    options.allowedTools = ["mcp__hive"];
  }
  for await (const message of query({ prompt: "Go", options })) {
    answers.deltas += message.event?.type === "content_block_delta";
    if (message.type === "result") answers.question = message.result;
  }
  return { answer: answers[work] };
});
