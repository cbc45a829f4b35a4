// Plays every call, and has tsc hold each real result to the type that its method declares.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import * as hive from "hive-node";

import { PAYLOADS, SCENES } from "./scenes.mjs";
import { NEEDS_PEERS, NEEDS_STUB_CLIENT, REPO, scratch } from "./support.mjs";

const NEEDS = { running: NEEDS_STUB_CLIENT, messaging: NEEDS_PEERS, faking: NEEDS_PEERS };
const Handle = Object.getPrototypeOf(hive.Hive);
const uncalled = new Set();
const results = [];

/** Wraps a class's methods, inherited ones too, to note that they ran and what they gave. */
function spyOn(name, prototype) {
  if (prototype === Handle.prototype) return;
  for (const [key, { value: method }] of Object.entries(
    Object.getOwnPropertyDescriptors(prototype),
  )) {
    if (key === "constructor" || typeof method !== "function" || method.isSpy) continue;
    uncalled.add(`${name}.${key}`);
    const keep = (value) => {
      if (!(value instanceof Handle)) results.push([`hive.${name}["${key}"]`, value]);
      return value;
    };
    prototype[key] = function (...args) {
      uncalled.delete(`${name}.${key}`);
      const result = method.apply(this, args);
      return result instanceof Promise ? result.then(keep) : result;
    };
    prototype[key].isSpy = true;
  }
  spyOn(name, Object.getPrototypeOf(prototype));
}

/** A value as TypeScript. As a fresh literal, it may neither lack a field nor have one too many. */
function literal(value) {
  if (!Array.isArray(value) || !value.problems) return JSON.stringify(value) ?? "undefined";
  return `listing(${JSON.stringify([...value])}, ${JSON.stringify(value.problems)})`;
}

function typeCheck(lines) {
  const folder = scratch();
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(REPO, join(folder, "node_modules/hive-node"), "junction");
  symlinkSync(join(REPO, "node_modules/@types"), join(folder, "node_modules/@types"), "junction");
  const preamble = `import type * as hive from "hive-node";
    declare function gives<F extends (...args: any) => any>(value: Awaited<ReturnType<F>>): void;
    declare function listing<T>(all: NoInfer<T>[], problems: hive.Problem[]): hive.Listing<T>;`;
  writeFileSync(join(folder, "results.mts"), [preamble, ...new Set(lines)].join("\n"));
  const options = "--noEmit --strict --module node16 --target es2023 --types node".split(" ");
  const tsc = join(REPO, "node_modules/typescript/bin/tsc");
  return spawnSync(process.execPath, [tsc, ...options, "results.mts"], {
    cwd: folder,
    encoding: "utf8",
  });
}

test(
  "every call works, and gives clonable data of its declared type",
  { timeout: 300_000 },
  async (t) => {
    for (const [name, exported] of Object.entries(hive)) {
      if (exported?.prototype instanceof Handle) spyOn(name, exported.prototype);
    }
    for (const scene of SCENES) await t.test(scene.name, NEEDS[scene.name] ?? {}, scene);
    if (!Object.values(NEEDS).some((needs) => needs.skip)) assert.deepEqual([...uncalled], []);

    const notice = hive.notificationToText({ taskId: "a1", state: "completed", summary: "done" });
    results.push(
      ["typeof hive.parseNotifications", hive.parseNotifications(notice)],
      [
        "typeof hive.hookResponse",
        hive.hookResponse({ kind: "block", reason: "no" }, "TaskCreated"),
      ],
      [
        '() => Omit<hive.Hook, "hive" | "team" | "task" | "liveSession" | "response">',
        hive.parseHook('{"hook_event_name":"Stop"}'),
      ],
      ...PAYLOADS.map((each) => [
        "typeof hive.parsePayload",
        hive.parsePayload(hive.payloadToText(each)),
      ]),
    );
    for (const [, value] of results) assert.deepEqual(structuredClone(value), value);
    const checked = typeCheck(results.map(([type, value]) => `gives<${type}>(${literal(value)});`));
    assert.equal(checked.status, 0, checked.stdout);
  },
);

test("that check notices a field too many or too few", () => {
  const type = 'hive.Lead["requestShutdown"]';
  const { stdout } = typeCheck([
    `gives<${type}>({ approved: true });`,
    `gives<${type}>({ approved: true, reason: null, more: 1 });`,
    'gives<hive.Inbox["unread"]>(listing([{ more: 1 }], []));',
  ]);
  assert.equal(stdout.match(/error TS/g).length, 3, stdout);
});
