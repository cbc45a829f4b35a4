import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { runInNewContext } from "node:vm";

import * as esm from "hive-node";

import { scratch } from "./support.mjs";

const require = createRequire(import.meta.url);

test("every CommonJS export is also a named import", () => {
  const exported = Object.entries(require("hive-node"));
  assert.ok(exported.some(([name]) => name === "Hive"));
  for (const [name, value] of exported) assert.equal(esm[name], value, name);
});

function copyWithoutAddon() {
  const copy = scratch();
  const filter = (path) => !path.endsWith(".node");
  cpSync(dirname(require.resolve("hive-node")), copy, { recursive: true, filter });
  return copy;
}

test("a missing addon says how to get one", () => {
  assert.throws(() => require(copyWithoutAddon()), /no addon for .*--ignore-scripts/);
});

test("an addon that the system refuses says why, and how to build one", () => {
  const copy = copyWithoutAddon();
  writeFileSync(join(copy, `hive.${process.platform}-${process.arch}.node`), "another system's");
  assert.throws(
    () => require(copy),
    ({ message, cause }) => {
      assert.equal(cause.code, "ERR_DLOPEN_FAILED");
      assert.ok(message.includes(cause.message));
      assert.match(message, /install Rust.*git repository/);
      assert.equal(/glibc 2\.28.*musl/.test(message), process.platform === "linux");
      return true;
    },
  );
});

// scripts/check-install does the same with a real bundler.
test("code that was moved into a bundle says to mark the package as external", () => {
  const inlined = (name, scope) => {
    const source = readFileSync(require.resolve(`../dist/${name}.js`), "utf8");
    const exports = {};
    const load = (id) => (id.startsWith("./") ? inlined(id, scope) : scope.require(id));
    runInNewContext(source, { process, ...scope, exports, require: load });
    return exports;
  };
  assert.throws(() => inlined("addon", { require, __dirname: scratch() }), /as external/);
  assert.throws(() => inlined("index", {}), /as external/);
});
