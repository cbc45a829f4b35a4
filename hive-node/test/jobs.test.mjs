// What is Node's own about jobs: zod's schemas, and its functions as tools.
import { deepEqual, equal, match, rejects } from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";

import { Hive, HookOutcome, ScratchRoot, tool } from "hive-node";
import { z } from "zod";

import { REPO } from "./support.mjs";

const program = "no-such-program";

function alone(t) {
  const scratch = new ScratchRoot();
  // A running agent does not keep the process alive while a test waits for one of its tools.
  const alive = setTimeout(() => {}, 120_000);
  t.after(() => (clearTimeout(alive), scratch.close()));
  return [new Hive(scratch.path), scratch.fakeAgent("agent")];
}

test("a value comes back as its schema makes it, or the job fails", async (t) => {
  const [hive, fake] = alone(t);
  const schema = z.array(z.iso.date().transform((day) => new Date(day)));
  const agent = await hive.spawn({ program, schema });
  fake.deliver(["2026-03-01"]);
  deepEqual((await agent.stream("Go").result()).value, [new Date("2026-03-01")]);
  fake.deliver(["soon"]);
  const error = await agent.run("Go").catch((it) => it);
  deepEqual([error.code, error.toJSON().result.value], ["job_failed", ["soon"]]);
  match(error.message, /0: Invalid ISO date/);
});

test("a tool's arguments are checked, also against a JSON Schema", async (t) => {
  const [hive, fake] = alone(t);
  const schema = { type: "object", properties: { a_b: { type: "integer" } }, required: ["a_b"] };
  const tools = [
    tool(({ a_b }) => a_b * 2, { name: "double", schema }),
    function vague() {
      return new Map();
    },
  ];
  for (const a_b of [2, "two"]) fake.callTool("mcp__hive__double", { input: { a_b } });
  fake.callTool("mcp__hive__vague");
  fake.say("Done");
  const told = [];
  for await (const entry of (await hive.spawn({ program, tools })).stream("Go"))
    if (entry.kind === "tool_ended") told.push(entry.isError || entry.result);
  deepEqual(told, ["4", true, true]);
});

test("leaving a stream interrupts its job, and aborts its tool", async (t) => {
  const [hive, fake] = alone(t);
  let slow;
  const started = new Promise((resolve) => {
    slow = (_, { signal }) => (resolve(signal), once(signal, "abort"));
  });
  const agent = await hive.spawn({ program, tools: [tool(slow, { schema: z.object({}) })] });
  fake.callTool("mcp__hive__slow");
  const stream = agent.stream("Go");
  for await (const entry of stream) if (entry.kind === "tool_started" && (await started)) break;
  const error = await stream.result().catch((it) => it);
  deepEqual([error.code, error.result.outcome], ["cancelled", "interrupted"]);
  const signal = await started;
  if (!signal.aborted) await once(signal, "abort");
});

test("a gate that gives no verdict has failed, and a wrong option is refused", async (t) => {
  const [hive, fake] = alone(t);
  fake.say("Done");
  await rejects(hive.run("Go", { program, gate: () => true }), /gave no HookOutcome/);
  const add = (a, b) => a + b;
  const wrong = [
    { tools: add },
    { tools: [add] },
    { gate: true },
    { schema: z.date() },
    { images: [Buffer.from("text")] },
    { resumeOnMail: true },
  ];
  for (const options of wrong)
    await rejects(hive.run("Go", { program, ...options }), { code: "invalid_input" });
});

test("zod is loaded only when needed, and an idle agent lets the program exit", () => {
  const script = `
    const { Hive, ScratchRoot } = require(${JSON.stringify(REPO)});
    globalThis.scratch = new ScratchRoot();
    scratch.fakeAgent("agent").deliver(1);
    new Hive(scratch.path).spawn({ program: "none", gate() {} }).then(async (agent) => {
      const { value } = await (globalThis.agent = agent).run("Go", { schema: {} });
      console.log(value, Object.keys(require.cache).some((path) => /node_modules.zod/.test(path)));
    });`;
  const env = { ...process.env, NO_COLOR: "1" };
  const done = spawnSync(process.execPath, ["-e", script], {
    encoding: "utf8",
    env,
    timeout: 60_000,
  });
  equal(`${done.status} ${done.stdout}${done.stderr}`, "0 1 false\n");
});

test("a gate that allows only some tools still lets a value through", async (t) => {
  const [hive, fake] = alone(t);
  fake.deliver(7);
  const gate = ({ event, input }) =>
    event === "PreToolUse" && input.tool_name !== "Read" ? HookOutcome.block("No") : undefined;
  equal((await hive.run("Count", { program, gate, schema: z.int() })).value, 7);
});

test("a newcomer's mistakes are named", async (t) => {
  const [hive] = alone(t);
  await rejects(hive.run("Count", { program, schema: { count: z.int() } }), /z\.object/);
  await rejects(hive.run("Count", { program, timeout: 300 }), /`timeout` was 300ms/);
});
