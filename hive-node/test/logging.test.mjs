import assert from "node:assert/strict";
import { utimesSync } from "node:fs";
import { test } from "node:test";

import { child, crew, lock } from "./support.mjs";

const SEND = `
  import { Hive } from "hive-node";
  await (await new Hive().team("crew")).send("bob", "secret");
`;

async function takeOverAStaleLock(variables) {
  const { hive, inbox } = await crew();
  lock(inbox.path);
  utimesSync(`${inbox.path}.lock`, 0, 0);
  const { status, stderr } = child(SEND, { root: hive.root, ...variables });
  assert.equal(status, 0, stderr);
  return stderr;
}

test("NODE_DEBUG=hive logs to standard error, without the text", async () => {
  const logged = await takeOverAStaleLock({ NODE_DEBUG: "other,hive" });
  assert.match(logged, /^HIVE \d+: took over the stale lock .*bob.json.lock/m);
  assert.doesNotMatch(logged, /secret/);
});

test("nothing is logged otherwise", async () => {
  assert.equal(await takeOverAStaleLock({}), "");
});
