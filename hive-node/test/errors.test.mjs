import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Hive, HiveError, Team, userLine } from "hive-node";

import { nativeModule } from "../dist/addon.js";
import { callAsync, callNow } from "../dist/call.js";
import { crew, scratch, texts } from "./support.mjs";

const loop = {};
loop.again = loop;
const withData = (value) => (team) => team.tasks.create("a", { metadata: { value } });

const WRONG_TYPES = [
  [/must be a string, not 5/, (team) => team.send(5, "hi")],
  [/string or a payload/, (team) => team.send("bob")],
  [/unknown option `form`.*sender/, (team) => team.send("bob", "hi", { form: "me" })],
  [/unknown option `to`/, (team) => team.send("bob", "hi", { to: "dan" })],
  [/unknown option `blocked_by`.*blockedBy/, (team) => team.tasks.create("a", { blocked_by: [] })],
  [
    /unknown option `sender`/,
    async (team) => (await team.asLead()).send("bob", "hi", { sender: "x" }),
  ],
  [/unknown option `create`/, async (team) => team.inbox("bob", { create: true })],
  [/options must be an object/, (team) => team.send("bob", "hi", "me")],
  [/options must be an object/, (team) => team.send("bob", "hi", new Map([["id", "1"]]))],
  [/unknown option `form`/, (team) => team.send("bob", "hi", Object.create({ form: "me" }))],
  [/`timeout` must be a number/, (team) => team.send("bob", "hi", { timeout: "1" })],
  [/AbortSignal/, (team) => team.members({ signal: new AbortController() })],
  [/`requestId` must be given/, (team) => team.send("bob", { type: "shutdown_approved" })],
  [/`ids` must be a list/, (team) => team.inbox("bob").markRead("m1")],
  [/`where` must be a function/, (team) => team.tasks.claimNext("bob", { where: 5 })],
  [/`edit` must be a function/, (team) => team.updateJson("app.json")],
  [/type Buffer/, (team) => team.send("bob", Buffer.from("hi"))],
  [/type BigInt/, withData(1n)],
  [/type Function/, withData(() => {})],
  [/type Map/, withData(new Map())],
  [/type Error/, withData(new Error("lost"))],
  [/type Array Iterator/, withData([1].values())],
  [/circular/, withData(loop)],
];
const WRONG_VALUES = [
  [/0 or more, not -1/, (team) => team.send("bob", "hi", { timeout: -1 })],
  [/finite, not NaN/, (team) => team.send("bob", "hi", { timeout: NaN })],
  [/whole number.*not -1/, (team) => team.inbox("bob").prune({ keep: -1 })],
  [/whole number.*not 1.5/, (team) => team.history({ limit: 1.5 })],
  [/invalid Date/, (team) => team.presence({ now: new Date(NaN) })],
  [/`type` must be one of/, (team) => team.send("bob", { type: "nonsense" })],
];

for (const [name, cases] of [
  ["TypeError", WRONG_TYPES],
  ["HiveError", WRONG_VALUES],
]) {
  for (const [message, call] of cases) {
    test(`a wrong argument rejects with ${message}, and writes nothing`, async () => {
      const { team, inbox } = await crew();
      await assert.rejects(call(team), { name, message, code: "invalid_input", written: false });
      assert.deepEqual([...(await inbox.messages()), ...(await team.tasks.list())], []);
    });
  }
}

test("constructors refuse what they cannot use", () => {
  assert.throws(() => new Hive({ root: scratch() }), /`root` must be a path/);
  assert.throws(() => new Hive(scratch(), { timeot: 1 }), /unknown option `timeot`/);
  assert.throws(() => new Hive(scratch(), { signal: AbortSignal.abort() }), /option `signal`/);
  assert.throws(() => new Team("crew"), /a Team comes from a Hive/);
});

test("an error has a code and a path, which its JSON keeps", async () => {
  const { hive } = await crew();
  const error = await hive.createTeam("crew").catch((caught) => caught);
  assert.ok(error instanceof HiveError && error.path.startsWith(hive.root));
  const { message, path } = error;
  assert.deepEqual(error.toJSON(), { code: "already_exists", message, path, written: false });
});

test("a listing's JSON has its problems, and it is still a list as an argument", async () => {
  const { team, inbox } = await crew();
  await team.send("bob", "hi");
  assert.equal(JSON.parse(JSON.stringify(await inbox.messages()))[0].text, "hi");
  writeFileSync(inbox.path, JSON.stringify([...JSON.parse(readFileSync(inbox.path)), 5]));
  const bob = await team.join("bob");
  const mail = await bob.receive();
  const { entries, problems } = JSON.parse(JSON.stringify(mail));
  assert.deepEqual([texts(entries), problems[0].path], [["hi"], inbox.path]);
  assert.equal(await bob.acknowledge(mail), 1);
});

test("an error in the caller's function comes out, and nothing is written", async () => {
  const { team } = await crew();
  await team.tasks.create("Build");
  await assert.rejects(team.tasks.claimNext("bob", { where: () => assert.fail("mine") }), /mine/);
  await assert.rejects(
    team.updateJson("app.json", async () => assert.fail("mine")),
    /mine/,
  );
  assert.deepEqual(
    [(await team.tasks.get("1")).owner, await team.readJson("app.json")],
    [null, null],
  );
});

test("awkward text and keys are kept, and half an emoji is replaced", async () => {
  const { team, inbox } = await crew();
  await team.sendMany("bob", ["é\0😀", "😀".slice(0, 1)]);
  assert.deepEqual(texts(await inbox.messages()), ["é\0😀", "\uFFFD"]);
  const metadata = JSON.parse('{"__proto__": {"a": 1}, "big": 9007199254740991}');
  assert.deepEqual((await team.tasks.create("a", { metadata })).metadata, metadata);
});

test("a text arrives alike whatever its length", async () => {
  const { team, inbox } = await crew();
  for (const piece of ["a", "é", '\0"\\\n', "蜂😀", "\uD83D", "\uDE00é"]) {
    for (const count of [1, 255, 256, 5000]) {
      const text = piece.repeat(count);
      await team.send("bob", text, { summary: text });
      const { text: stored, summary } = (await inbox.messages()).at(-1);
      const passed = JSON.parse(userLine(text)).message.content[0].text;
      assert.deepEqual([stored, summary, passed], Array(3).fill(text.toWellFormed()));
    }
  }
  await assert.rejects(team.send("bob", "hi", { sumary: "a".repeat(5000) }), /unknown option/);
});

test("an app's file is checked as it is read, and keeps the order of its keys", async () => {
  const { team } = await crew();
  const read = (content) => {
    writeFileSync(join(team.path, "app.json"), content);
    return team.readJson("app.json");
  };
  const text = '\uFEFF{"z": "é", "a": [1.0]}\r\n';
  for (const content of [text, Buffer.from(text, "utf16le")]) {
    assert.equal(JSON.stringify(await read(content)), '{"z":"é","a":[1]}');
  }
  assert.deepEqual([await read(""), await read('"\\ud83d"')], [null, "\uFFFD"]);
  await assert.rejects(read('{"a": 1,}'), { code: "corrupt" });
  await assert.rejects(read("[".repeat(200) + "]".repeat(200)), { code: "too_large" });
});

test("a bug in the bridge is an internal error, here and on a thread", async () => {
  const wanted = { code: "internal", written: true, message: /Please report/ };
  assert.throws(() => callNow(nativeModule, "no_such_call"), wanted);
  await assert.rejects(callAsync(nativeModule, "no_such_call", ["{}", []]), wanted);
});

test("advice spells options and calls in camelCase, and leaves other words alone", async () => {
  const { hive, team, inbox } = await crew();
  await assert.rejects(team.send("max_depth", "hi"), /"max_depth" is not.*`allowUnknown`/);
  await team.tasks.create("x".repeat(2000));
  await assert.rejects(team.tasks.update("1", { status: "done" }), /`in_progress`/);

  const small = new Hive(hive.root, { maxFileBytes: 1500, maxMessageBytes: 400 });
  const limited = await small.team("crew");
  await assert.rejects(limited.send("bob", "x".repeat(500)), /`maxMessageBytes`/);
  assert.match((await limited.tasks.list()).problems[0].remedy, /`maxFileBytes`/);
  await team.send(inbox.name, "x".repeat(2000));
  const failed = (await limited.broadcast("hi")).find((delivery) => delivery.error);
  assert.match(failed.error.message, /`maxFileBytes`/);
});

test("a stray return value does not replace an app's file", async () => {
  const { team } = await crew();
  const board = { done: false, cards: [{ id: 1 }] };
  await team.updateJson("app.json", () => board);
  for (const edit of [
    (it) => it.cards.push(2),
    (it) => it.cards.pop(),
    (it) => (it.done = true),
    (it) => (it.owner = { name: "bob" }),
    async (it) => delete it.done,
  ]) {
    await assert.rejects(team.updateJson("app.json", edit), {
      code: "invalid_input",
      written: false,
    });
  }
  assert.deepEqual(await team.readJson("app.json"), board);
  const assigned = await team.updateJson("app.json", (it) => Object.assign(it, { done: true }));
  assert.deepEqual(assigned, { ...board, done: true });
  assert.deepEqual(await team.updateJson("app.json", (it) => it.cards), board.cards);
  await team.updateJson("app.json", () => ["a", "b", "c"]);
  for (const edit of [(it) => it.splice(1, 1), (it) => it.splice(1, 0, "new")]) {
    await assert.rejects(team.updateJson("app.json", edit), { code: "invalid_input" });
  }
});
