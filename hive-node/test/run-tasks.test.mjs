// What is particular to Node in running a task list.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";

import { Hive, HookOutcome, ScratchRoot, runReportToMarkdown, tool } from "hive-node";
import { z } from "zod";

import { scratch as folder } from "./support.mjs";

/** Gives a function that runs one more task, whose agent has an answer for everything. */
async function runner(t) {
  const scratch = new ScratchRoot();
  t.after(() => scratch.close());
  const [team, cwd] = [await new Hive(scratch.path).createTeam("ops"), folder()];
  const run = async (options) => {
    const { id } = await team.tasks.create("Go");
    scratch.fakeAgent(`task-${id}`).keepSaying("Done");
    const report = await (await team.asLead()).runTasks({ cwd, retries: 0, ...options });
    assert.match(runReportToMarkdown(JSON.parse(JSON.stringify(report))), /^# Team ops/);
    return team.tasks.get(id);
  };
  return [run, scratch];
}

test("only true, nothing or success passes the check", async (t) => {
  const [run] = await runner(t);
  for (const check of [
    () => {},
    async (_, task) => task.subject === "Go",
    [process.execPath, "-v"],
  ])
    assert.equal((await run({ check })).status, "completed");
  const failures = [
    [() => false, /gave false/],
    [async () => "2 tests fail", /2 tests fail/],
    [() => assert.fail("It is broken"), /It is broken/],
  ];
  for (const [check, words] of failures) assert.match((await run({ check })).failure, words);
});

test("a check without a verdict fails the call, and no task", async (t) => {
  const [run, scratch] = await runner(t);
  for (const [given, message] of [
    [0, /Number/],
    [Buffer.from("ok"), /Buffer/],
    ["", /empty text/],
  ])
    await assert.rejects(run({ check: () => given }), { code: "invalid_input", message });
  await run({ check: () => true });
  const tasks = await new Hive(scratch.path).taskList("ops").list();
  assert.deepEqual(new Set(tasks.map((task) => task.status)), new Set(["completed"]));
});

test("a check is told that its time is up", async (t) => {
  const [run] = await runner(t);
  let told;
  const check = (_folder, _task, { signal }) => (told = once(signal, "abort"));
  assert.match((await run({ check, checkTimeout: 50 })).failure, /did not finish/);
  await told;
});

test("each task can have its own tools, gate and schema", async (t) => {
  const [run, scratch] = await runner(t);
  const [calls, stages, agent] = [[], [], scratch.fakeAgent("task-1")];
  const noting = (name) => tool(() => calls.push(name), { name });
  for (const name of ["mcp__hive__stock", "mcp__hive__clock", "Bash"]) agent.callTool(name);
  agent.deliver({ parts: 3 });
  const { run: record } = await run({
    tools: [noting("clock")],
    optionsFor: async () => ({
      tools: [noting("stock")],
      gate: ({ input }) => (input.tool_name === "Bash" ? HookOutcome.block("No") : undefined),
      schema: z.object({ parts: z.int() }),
      silenceTimeout: 60_000,
    }),
    onEntry: (entry) => entry.kind === "task_changed" && stages.push(entry.task.run.stage),
  });
  assert.deepEqual(
    [calls, record.value, record.deniedTools],
    [["stock", "clock"], { parts: 3 }, ["Bash"]],
  );
  assert.deepEqual(stages, ["preparing", "working", "checking", "completed"]);
  scratch.fakeAgent("task-2").deliver({ parts: 4 });
  assert.deepEqual((await run({ schema: z.object({ parts: z.int() }) })).run.value, { parts: 4 });
});

test("wrong options are refused", async (t) => {
  const [run] = await runner(t);
  await assert.rejects(run({ check: "npm test" }), /`check` must be/);
  await assert.rejects(run({ onEntry: 3 }), /must be a function/);
  await assert.rejects(run({ optionsFor: () => ({ modle: "x" }) }), /unknown option `modle`/);
});
