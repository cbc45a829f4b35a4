// Results are the same however long they are, and whatever letters they have.
import assert from "node:assert/strict";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Hive, cost, costReport } from "hive-node";

import { crew, recorded, scratch, texts } from "./support.mjs";

const LETTERS = ["plain", "é", "テスト", "🐝", '"\\\n\u2028'];
const many = Array.from({ length: 2000 }, (_, at) => `${at} ${LETTERS[at % 7] ?? ""}`.repeat(40));

test("a long list comes whole and in order, with its problems", async () => {
  const { team, inbox } = await crew();
  assert.deepEqual(texts(await team.sendMany("bob", many)), many);
  writeFileSync(inbox.path, JSON.stringify([5, ...JSON.parse(readFileSync(inbox.path))]));
  const mail = await inbox.messages();
  assert.deepEqual([texts(mail), mail.problems.length], [many, 1]);
});

test("a transcript's rows are what JSON.parse gives, but always valid Unicode", async () => {
  const path = join(scratch(), "session.jsonl");
  const rows = many.map((text) => ({ text, nested: { a_b: [0.1, -2] } }));
  const lines = rows.map((row) => `${JSON.stringify(row)}\n`);
  writeFileSync(path, lines.join(""));
  appendFileSync(path, '{"half":"\\ud83d \\uDC1D","whole":"\\ud83d\\udc1d"}\n[1]\n');
  appendFileSync(path, Buffer.from('{"byte":"\xff"}\n{"torn":"a{"uuid":"u"}\n', "latin1"));

  const read = await new Hive(scratch()).readTranscript(path);
  const odd = [{ half: "\ufffd \ufffd", whole: "🐝" }, { byte: "\ufffd" }, { uuid: "u" }];
  assert.deepEqual(read.rows, [...lines.map((line) => JSON.parse(line)), ...odd]);
  assert.deepEqual([read.nextOffset, read.problems.length], [readFileSync(path).length, 1]);
});

test("a cost looks at no price but those of its own models", async () => {
  const { bob } = await (await recorded().team("alpha")).usage();
  const usage = { ...bob, models: { "m-20260301": Object.values(bob.models)[0] }, tiers: [] };
  const prices = {
    m: { input: 1e6, output: 0, cacheCreation: 0, cacheRead: 0 },
    get other() {
      return assert.fail("it was looked at");
    },
  };
  assert.deepEqual([cost(usage, prices), costReport(usage, prices).total], [8144, 8144]);
  assert.throws(() => cost(usage, {}), { code: "not_found" });
  assert.throws(() => cost(usage, null), TypeError);
  assert.throws(() => cost(null, { m: prices.m }), TypeError);
});
