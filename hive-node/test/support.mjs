import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, rmdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { Hive } from "hive-node";

export const REPO = fileURLToPath(new URL("../..", import.meta.url));
export const STUB_CLIENT = join(REPO, "hive-core/tests/stub-client/claude");

const WINDOWS = process.platform === "win32";
/** Options for the tests that cannot run everywhere. */
export const NEEDS_PEERS = { skip: WINDOWS && "Windows has no peers, which use Unix sockets" };
export const NEEDS_STUB_CLIENT = { skip: WINDOWS && "the stub client is a shell script" };

const base = realpathSync.native(mkdtempSync(join(tmpdir(), "hive-node-")));
process.on("exit", () => rmSync(base, { recursive: true, force: true }));

export const scratch = () => mkdtempSync(join(base, "root-"));

/** A new root with the team `crew`, which has the member `bob`. */
export async function crew() {
  const hive = new Hive(scratch(), { durability: "off" });
  const team = await hive.createTeam("crew");
  await team.addMember("bob");
  return { hive, team, inbox: team.inbox("bob") };
}

/** A copy of what a real client left behind. */
export function recorded() {
  const root = scratch();
  cpSync(join(REPO, "hive-core/tests/transcripts/fixtures/2.1.150"), root, { recursive: true });
  return new Hive(root);
}

/** Takes a file's lock as the client does, and gives the function that frees it. */
export function lock(path) {
  mkdirSync(`${path}.lock`);
  return () => rmdirSync(`${path}.lock`);
}

/** Runs a module in a process that sees only a scratch home, that root and those variables. */
export function child(source, { root = scratch(), input = "", ...variables } = {}) {
  const home = scratch();
  const env = { HOME: home, USERPROFILE: home, CLAUDE_CONFIG_DIR: root, ...variables };
  const options = { cwd: REPO, env, input, encoding: "utf8", timeout: 60_000 };
  return spawnSync(process.execPath, ["--input-type=module", "-e", source], options);
}

export const texts = (messages) => messages.map((message) => message.text);
