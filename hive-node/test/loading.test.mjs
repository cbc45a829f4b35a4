import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { test } from "node:test";

import * as esm from "hive-node";

import { scratch } from "./support.mjs";

const require = createRequire(import.meta.url);

test("every CommonJS export is also a named import", () => {
  const exported = Object.entries(require("hive-node"));
  assert.ok(exported.some(([name]) => name === "Hive"));
  for (const [name, value] of exported) assert.equal(esm[name], value, name);
});

test("a missing addon says how to get one", () => {
  const copy = scratch();
  const filter = (path) => !path.endsWith(".node");
  cpSync(dirname(require.resolve("hive-node")), copy, { recursive: true, filter });
  assert.throws(() => require(join(copy, "index.js")), /no addon for .*--ignore-scripts/);
});
