// Builds the addon and the JavaScript into dist/. `--debug` skips optimising.
// scripts/package sets HIVE_NODE_TARGET to a Rust target, with a glibc version after it on Linux.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const here = dirname(fileURLToPath(import.meta.url));
const profile = process.argv.includes("--debug") ? "dev" : "release";
const target = process.env.HIVE_NODE_TARGET;

function run(program, ...args) {
  const stdio = ["ignore", "pipe", "inherit"];
  return execFileSync(program, args, { cwd: here, stdio, encoding: "utf8", maxBuffer: Infinity });
}

/** Node's name for the platform that the addon is for. */
function platform() {
  if (!target) return `${process.platform}-${process.arch}`;
  const [arch, , system] = target.split("-");
  const names = { x86_64: "x64", aarch64: "arm64", windows: "win32" };
  return [system, arch].map((name) => names[name] ?? name).join("-");
}

function buildLibrary() {
  const build = target?.includes("-gnu.") ? ["cargo-zigbuild", "zigbuild"] : ["cargo", "build"];
  if (target) build.push("--target", target);
  const format = "--message-format=json-render-diagnostics";
  const report = run(...build, "--locked", "-p", "hive-node", "--profile", profile, format);
  const files = report
    .trim()
    .split("\n")
    .flatMap((line) => JSON.parse(line).filenames ?? []);
  return files.find((file) => /hive_node\.(so|dylib|dll)$/.test(file));
}

try {
  const library = buildLibrary();
  const addon = join(here, "dist", `hive.${platform()}.node`);
  mkdirSync(dirname(addon), { recursive: true });
  rmSync(addon, { force: true }); // Writing over a loaded addon would crash its process.
  copyFileSync(library, addon);
  const typescript = dirname(createRequire(import.meta.url).resolve("typescript/package.json"));
  run(process.execPath, join(typescript, "bin", "tsc"), "--project", here);
} catch (error) {
  const noCargo = error.code === "ENOENT" && error.path === "cargo";
  console.error(
    noCargo ? "hive-node is built from source: install Rust first." : error.stdout || error,
  );
  process.exit(1);
}
