import assert from "node:assert/strict";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { Hive, HiveError } from "hive-node";

import { inLane } from "../dist/lanes.js";
import { NEEDS_PEERS, child, crew, lock, scratch, texts } from "./support.mjs";

const FOR_EVER = { timeout: Infinity };
const numbers = (count) => Array.from({ length: count }, (_, index) => String(index));

for (const [where, name] of [
  ["one inbox", () => "bob"],
  ["32 inboxes", (number) => `m${number}`],
]) {
  test(`with 32 sends to ${where} waiting, fs.stat and a read answer first`, async () => {
    const { team, inbox } = await crew();
    const names = numbers(32).map(name);
    const unlocks = [...new Set(names)].map((each) => lock(team.inbox(each).path));
    let settled = 0;
    const sends = names.map((to) =>
      team.send(to, "hi", { ...FOR_EVER, allowUnknown: true }).finally(() => settled++),
    );
    await stat(inbox.path);
    assert.equal((await inbox.unread()).length, 0);
    await team.send("team-lead", "another inbox is not held up");
    assert.equal(settled, 0);
    for (const unlock of unlocks) unlock();
    await Promise.all(sends);
  });
}

test("sends land in call order, whichever handle makes them and whatever fails between", async () => {
  const { hive, team, inbox } = await crew();
  const senders = [team, await new Hive(hive.root).team("crew"), await team.join("me")];
  const sends = numbers(60).flatMap((text) => [
    senders[text % 3].send("bob", text),
    assert.rejects(team.send("bob", 5)),
  ]);
  await Promise.all(sends);
  assert.deepEqual(texts(await inbox.messages()), numbers(60));
});

test("a queued send keeps its arguments as they were at the call", async () => {
  const { team, inbox } = await crew();
  const extra = { turn: 1 };
  const sends = [team.send("bob", "a"), team.send("bob", "b", { extra })];
  extra.turn = 2;
  await Promise.all(sends);
  assert.equal((await inbox.messages())[1].extra.turn, 1);
});

test("a send that times out or is aborted, running or queued, writes nothing", async () => {
  const { team, inbox } = await crew();
  const unlock = lock(inbox.path);
  const stop = new AbortController();
  const send = (options) => team.send("bob", "never", options);
  const aborted = [1, 2].map(() => send({ ...FOR_EVER, signal: stop.signal }));
  const kept = team.send("bob", "kept", FOR_EVER);
  await assert.rejects(send({ timeout: 10 }), { code: "lock_timeout", written: false });
  stop.abort("enough");
  const wanted = { name: "AbortError", code: "cancelled", cause: "enough", written: false };
  await Promise.all(
    [...aborted, send({ signal: stop.signal })].map((each) => assert.rejects(each, wanted)),
  );
  unlock();
  await kept;
  assert.deepEqual(texts(await inbox.messages()), ["kept"]);
});

test("a given timeout is kept while the writes ahead keep succeeding", async () => {
  const write = (timeout) => inLane("a path", timeout, undefined, () => setTimeout(20));
  const ahead = numbers(10).map(() => write(null));
  await assert.rejects(write(100), { code: "lock_timeout", written: false });
  await Promise.all(ahead);
});

test("one signal ends every kind of wait", async () => {
  const { hive, team } = await crew();
  const [me, lead, watcher] = [
    await team.join("me"),
    await team.asLead(),
    await hive.taskList("other").watch(),
  ];
  const stop = new AbortController();
  const { signal } = stop;
  const waits = [
    me.receive({ signal }),
    me.wait({ signal }),
    me.ask("bob", "Safe?", { signal }),
    lead.requestShutdown("bob", { signal }),
    (await team.relay()).nextBatch({ signal }),
    team.backgroundTracker().wait("b1", { signal }),
    watcher.events({ signal }).next(),
    team.updateJson("app.json", () => new Promise(() => stop.abort()), { signal }),
  ];
  await Promise.all(waits.map((wait) => assert.rejects(wait, { name: "AbortError" })));
  assert.ok(watcher.isClosed);
});

test("an ask that is aborted as its answer comes gives that once", async () => {
  const { team } = await crew();
  const [me, bob] = [await team.join("me"), await team.join("bob")];
  for (const text of numbers(100)) {
    const stop = new AbortController();
    const asking = me.ask("bob", text, { signal: stop.signal }).catch(() => null);
    await bob.reply((await bob.receive())[0], text);
    await setTimeout(text % 8);
    stop.abort();
    const [answer, mail] = [await asking, await me.receive({ timeout: 0 })];
    assert.deepEqual(texts(answer ? [answer, ...mail] : mail), [text]);
    await me.acknowledge(mail);
  }
});

test("an abort while the caller's function runs is not taken for its answer", async () => {
  const { team } = await crew();
  const me = await team.join("me");
  await team.tasks.create("Build");
  for (const call of [
    (where, signal) => team.tasks.claimNext("bob", { where, signal }),
    (where, signal) => me.claimNext({ where, signal }),
    (where, signal) => me.wait({ where, signal, timeout: 0 }),
    (edit, signal) => team.updateJson("app.json", edit, { signal }),
  ]) {
    const stop = new AbortController();
    const stuck = () => new Promise(() => stop.abort());
    await assert.rejects(call(stuck, stop.signal), { name: "AbortError", written: false });
  }
});

test("closing ends an iteration quietly, and a wait as cancelled but not aborted", async () => {
  const { team } = await crew();
  const [watcher, relay] = [await team.watch(), await team.relay()];
  const [event, batch] = [watcher.events().next(), relay.nextBatch().catch((error) => error)];
  await team.members();
  watcher.close();
  relay.close();
  assert.equal((await event).done, true);
  const error = await batch;
  assert.ok(error instanceof HiveError && !("cause" in error));
  assert.deepEqual([error.name, error.code], ["HiveError", "cancelled"]);
});

test("open handles neither keep a process alive nor warn of many calls on one signal", async () => {
  const { hive } = await crew();
  const source = `import { Hive } from "hive-node";
    const team = await new Hive().team("crew");
    const { signal } = new AbortController();
    globalThis.kept = [await team.watch(), await team.timeline(), await team.relay()];
    await Promise.all(Array.from({ length: 30 }, () => team.send("bob", "hi", { signal })));`;
  const { status, stderr } = child(source, { root: hive.root });
  assert.deepEqual([status, stderr], [0, ""]);
});

test("a process can exit in the middle of a wait", async () => {
  const { hive } = await crew();
  const source = `import { Hive } from "hive-node";
    const team = await new Hive().team("crew");
    (await team.join("me")).ask("bob", "Safe?");
    await (await team.join("bob")).receive();
    process.exit(7);`;
  assert.equal(child(source, { root: hive.root }).status, 7);
});

for (const ending of ["process.exit()", "throw new Error()"]) {
  test(`${ending} closes an open peer`, NEEDS_PEERS, async () => {
    const { hive } = await crew();
    const source = `import { Hive } from "hive-node";
      const me = await new Hive().peer("ci", { listed: true });
      console.log(me.address);
      me.receive();
      ${ending};`;
    const socket = child(source, { root: hive.root, TMPDIR: tmpdir() }).stdout.slice(4, -1);
    assert.deepEqual([socket.endsWith(".sock"), existsSync(socket)], [true, false]);
    assert.deepEqual([...(await hive.doctor())], []);
  });
}

test("claims made at once each get a task, in call order", async () => {
  const { team } = await crew();
  const me = await team.join("me");
  const created = await Promise.all(numbers(300).map((subject) => team.tasks.create(subject)));
  const claims = created.map((_, index) =>
    index % 2 ? me.claimNext() : team.tasks.claimNext("bob"),
  );
  assert.deepEqual(
    (await Promise.all(claims)).map((task) => task.id),
    created.map((task) => task.id),
  );
});

test("a filter counts when it is a method of the options' class", async () => {
  const { team } = await crew();
  const me = await team.join("me");
  await team.tasks.create("Build");
  class RefuseAll {
    timeout = 0;
    where() {
      return false;
    }
  }
  assert.equal(await team.tasks.claimNext("bob", new RefuseAll()), null);
  assert.equal(await me.wait(new RefuseAll()), null);
});

test("browsing can be aborted, and the loop turns while a long result is parsed", async (t) => {
  const hive = new Hive(scratch());
  const row = (number) =>
    `${JSON.stringify({ type: "user", uuid: number, message: { content: "word ".repeat(400) } })}\n`;
  mkdirSync(join(hive.root, "projects/p"), { recursive: true });
  writeFileSync(join(hive.root, "projects/p/s1.jsonl"), numbers(10_000).map(row).join(""));
  const session = await hive.session("s1");
  for (const call of [
    (options) => session.conversation(options),
    (options) => session.changes(options),
    (options) => hive.search("word", options),
    (options) => hive.usage(options),
  ]) {
    const stop = new AbortController();
    const running = call({ signal: stop.signal });
    await Promise.resolve();
    stop.abort();
    await assert.rejects(running, { code: "cancelled" });
  }

  const parse = t.mock.method(JSON, "parse");
  const parsedByTurn = new Set();
  let next = setImmediate(function note() {
    parsedByTurn.add(parse.mock.callCount());
    next = setImmediate(note);
  });
  assert.equal((await session.conversation()).length, 10_000);
  clearImmediate(next);
  assert.ok(parse.mock.calls.every((call) => call.arguments[0].length < 1 << 20));
  assert.ok(parsedByTurn.size > 20);
});
