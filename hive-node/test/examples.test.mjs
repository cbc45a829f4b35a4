// The examples, run as a user runs them.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { Hive } from "hive-node";

import { NEEDS_STUB_CLIENT, REPO, STUB_CLIENT, scratch } from "./support.mjs";

const FEED = fileURLToPath(new URL("../examples/feed.mjs", import.meta.url));
const COORDINATOR = fileURLToPath(new URL("../examples/coordinator.mjs", import.meta.url));

function scratchEnvironment() {
  const home = scratch();
  return { HOME: home, USERPROFILE: home, CLAUDE_CONFIG_DIR: join(home, "root") };
}

test("the feed follows a team to its end", { timeout: 60_000 }, async (t) => {
  const env = scratchEnvironment();
  const hive = new Hive(env.CLAUDE_CONFIG_DIR);
  const team = await hive.createTeam("crew", { leadSessionId: "s1" });
  const feed = spawn(process.execPath, [FEED, "crew"], { env, stdio: ["ignore", "pipe", 2] });
  t.after(() => feed.kill());
  const exited = once(feed, "exit");
  const lines = createInterface(feed.stdout)[Symbol.asyncIterator]();
  const prints = async (line) => assert.equal((await lines.next()).value, line);

  await prints("Following crew");
  await prints("team-lead joined");
  await team.addMember("bob");
  await prints("bob joined");
  await team.send("bob", "two\nlines\u001b[2J");
  await prints("user → bob: two lines [2J");
  const task = await team.tasks.create("Build");
  await prints("#1 Build: pending");
  await team.tasks.claim(task.id, "bob");
  await prints("#1 Build: in_progress (bob)");
  await team.tasks.delete(task.id);
  await prints("#1 Build: deleted");
  const content = [{ type: "text", text: "Done" }];
  const message = { id: "r1", content, stop_reason: "end_turn" };
  mkdirSync(join(hive.root, "projects/p"), { recursive: true });
  const row = JSON.stringify({ type: "assistant", timestamp: new Date(), message });
  writeFileSync(join(hive.root, "projects/p/s1.jsonl"), `${row}\n`);
  await prints("team-lead says: Done");
  await team.delete({ force: true });
  await prints("The team has ended");
  assert.deepEqual(await exited, [0, null]);
});

test("the feed needs a team that exists, and creates nothing", () => {
  const env = scratchEnvironment();
  const run = (...args) => spawnSync(process.execPath, [FEED, ...args], { env, encoding: "utf8" });
  const [bare, unknown] = [run(), run("crow")];
  assert.deepEqual([bare.status, unknown.status], [2, 1]);
  assert.match(bare.stderr, /^usage/);
  assert.match(unknown.stderr, /crow/);
  assert.deepEqual(readdirSync(env.HOME), []);
});

test("the coordinator shows its progress, and says if a step has failed", NEEDS_STUB_CLIENT, () => {
  const env = { ...scratchEnvironment(), PROGRAM: STUB_CLIENT };
  const options = { env, cwd: env.HOME, encoding: "utf8", timeout: 60_000 };
  const run = (...args) => spawnSync(process.execPath, [COORDINATOR, ...args], options);
  assert.match(run("ops", "Goal").stderr, /^usage/);
  const done = run("ops", "Goal", "true");
  assert.deepEqual([done.status, done.stdout.includes("3 completed")], [0, true]);
  assert.match(done.stderr, /^Study it, and edit nothing: checking, \$1\.00$/m);
  assert.match(run("ops", "Another goal", "true").stderr, /has another goal/);
  assert.equal(run("other", "Goal", "false").status, 1);
});

test("the Rust server's JSON is what this package gives", { timeout: 60_000 }, async (t) => {
  const env = scratchEnvironment();
  const team = await new Hive(env.CLAUDE_CONFIG_DIR).createTeam("crew");
  await team.addMember("bob", { cwd: env.HOME, extra: { snake_case: 1 } });
  await team.tasks.assign((await team.tasks.create("Build")).id, "bob");
  await team.send("bob", { type: "unknown", typeName: "odd", fields: { a_b: [1.5] } });
  const program = resolve(
    REPO,
    process.env.CARGO_TARGET_DIR ?? "target",
    "debug/hive-server-example",
  );
  const server = spawn(program, ["crew"], { env, stdio: ["ignore", "pipe", 2] });
  t.after(() => server.kill());
  const [url] = await once(createInterface(server.stdout), "line");

  const tasks = await (await fetch(`${url}/tasks`)).json();
  assert.deepEqual(tasks, { entries: [...(await team.tasks.list())], problems: [] });

  const text = '{"type":"shutdown_request"}';
  const headers = { "content-type": "application/json" };
  const refused = await fetch(`${url}/inboxes/bob`, {
    method: "POST",
    headers,
    body: JSON.stringify({ text }),
  });
  assert.deepEqual(
    await refused.json(),
    await team.send("bob", text).catch((error) => error.toJSON()),
  );

  const watcher = await team.watch();
  t.after(() => watcher.close());
  const lines = createInterface(Readable.fromWeb((await fetch(`${url}/events`)).body));
  lines.on("error", () => {}); // The server is killed in the middle of its response.
  const pending = lines[Symbol.asyncIterator]();
  const next = async () => {
    const { value } = await pending.next();
    return value.startsWith("data: ") ? JSON.parse(value.slice("data: ".length)) : next();
  };
  assert.deepEqual(await next(), await watcher.snapshot());
  await team.tasks.complete("1");
  assert.deepEqual([await next()], await watcher.poll());
  await pending.return();
});
