import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { child, crew, scratch } from "./support.mjs";

function run(body, { options = {}, root = scratch(), input } = {}) {
  input ??= JSON.stringify({
    session_id: "s1",
    transcript_path: join(root, "projects", "-project", "s1.jsonl"),
    hook_event_name: "TaskCompleted",
    task_id: "1",
    task_subject: "Design",
    team_name: "crew",
  });
  const source = `import { runHook } from "hive-node";
    const gate = async (hook) => { ${body} };
    await runHook(gate, ${JSON.stringify(options)});`;
  const { status, stdout, stderr } = child(source, { input });
  return [status, stdout, stderr];
}

test("an unknown option is an error", () => {
  assert.match(run("", { options: { on_crash: "allow" } })[2], /unknown option `on_crash`/);
});

test("each verdict reaches the client", () => {
  assert.deepEqual(run(""), [0, "", ""]);
  assert.deepEqual(run('process.exitCode = 2; return { kind: "allow" }'), [0, "", ""]);
  const long = run(
    'setInterval(() => {}, 10); return { kind: "block", reason: "é".repeat(200_000) }',
  );
  assert.deepEqual(long, [2, "", `${"é".repeat(200_000)}\n`]);
});

test("an endless input is refused at its limit", () => {
  const { status, stderr } = child(`import { Readable } from "node:stream";
    import { runHook } from "hive-node";
    const value = new Readable({ read: () => value.push(" ".repeat(1 << 20)) });
    Object.defineProperty(process, "stdin", { value });
    await runHook(() => {});`);
  assert.equal(status, 2);
  assert.match(stderr, /over the limit/);
});

test("what the gate prints stays clear of the verdict", () => {
  const [status, verdict, printed] = run(
    'console.log("one"); return { kind: "stop", reason: "enough" }',
  );
  assert.equal(JSON.parse(verdict).decision, "block");
  assert.deepEqual([status, printed], [0, "one\n"]);
});

test("a stop answers the event that it was given", () => {
  const input = JSON.stringify({ hook_event_name: "TeammateIdle", teammate_name: "bob" });
  const [, verdict] = run('return { kind: "stop", reason: "enough" }', { input });
  assert.deepEqual(JSON.parse(verdict), { continue: false, stopReason: "enough" });
});

test("a crash denies a permission in the way that its event needs", () => {
  const input = JSON.stringify({ hook_event_name: "PermissionRequest" });
  const [status, verdict] = run("throw 1", { input });
  assert.deepEqual([status, JSON.parse(verdict).hookSpecificOutput.decision.behavior], [0, "deny"]);
});

test("an approval carries its answers, and fails without one", () => {
  const asked = { questions: [{ question: "Which one?" }] };
  const call = { tool_name: "AskUserQuestion", tool_input: asked };
  const input = JSON.stringify({ hook_event_name: "PermissionRequest", ...call });
  const approve = (options) =>
    run(`return (await import("hive-node")).HookOutcome.approve(${options})`, { input });
  const answers = { "Which one?": "B" };
  assert.deepEqual(
    JSON.parse(approve(JSON.stringify({ answers }))[1]).hookSpecificOutput.decision,
    {
      behavior: "allow",
      updatedInput: { ...asked, answers },
    },
  );
  assert.deepEqual(approve("").slice(0, 2), [1, ""]);
});

test("the gate finds its root, team and task", async () => {
  const { hive, team } = await crew();
  await team.tasks.create("Design");
  const body =
    "console.log((await hook.team())?.name, (await hook.task())?.subject, hook.hive().root)";
  assert.deepEqual(run(body, { root: hive.root }), [0, "", `crew Design ${hive.root}\n`]);
  assert.match(run(body)[2], /^undefined undefined/);
});

for (const body of [
  'throw new Error("oops")',
  "throw undefined",
  "process.exit(0)",
  'process.on("exit", () => { process.exitCode = 1 }); throw 1',
  'process.on("exit", () => { throw 1 }); throw 1',
  "await new Promise(() => {})",
  'await new Promise(() => setTimeout(() => { throw new Error("later") }))',
  'Promise.reject(new Error("unhandled")); await new Promise((done) => setTimeout(done, 50))',
  "return false",
  'return "allow"',
  'return { kind: "block" }',
  "(function again() { again() })()",
]) {
  test(`a gate that does \`${body}\` blocks, unless told otherwise`, () => {
    for (const [options, wanted] of [
      [{}, 2],
      [{ onCrash: "allow" }, 0],
    ]) {
      const [status, verdict, feedback] = run(body, { options });
      assert.deepEqual([status, verdict], [wanted, ""]);
      assert.match(feedback, /The hook itself failed/);
    }
  });
}

test("bad input and a misspelt option block", () => {
  for (const input of ["", "{}"]) assert.equal(run("", { input })[0], 2);
  assert.equal(run("throw 1", { options: { onCrash: "alow" } })[0], 2);
});
