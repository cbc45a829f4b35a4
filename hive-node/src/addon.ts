import { existsSync } from "node:fs";
import { join } from "node:path";
import { debuglog } from "node:util";

/** What the addon tells of a call: a kind, JSON text, and the handle if one was made. */
export type Report = [
  kind: "value" | "listing" | "handle" | "error" | "wrongType" | "ask",
  json: string,
  handle: NativeHandle | null,
];

export interface NativeHandle {
  readonly timeout: number;
  get(name: string, args: string): Report;
  start(
    name: string,
    args: string,
    hasFunction: boolean,
    listener: (...report: Report) => void,
  ): NativeCall;
}

export interface NativeCall {
  cancel(): void;
  reply(json: string): void;
}

function load(): { Handle: new () => NativeHandle; enableLogging(): void } {
  const platform = `${process.platform}-${process.arch}`;
  const file = join(__dirname, `hive.${platform}.node`);
  if (!existsSync(file)) {
    throw new Error(
      `hive-node has no addon for ${platform}: ${file} is missing. Install the package again ` +
        "with Rust on the PATH and without --ignore-scripts, or use a tarball built for this platform.",
    );
  }
  return require(file);
}

const addon = load();
if (debuglog("hive").enabled) addon.enableLogging();

/** The handle whose calls are the module's own functions. */
export const nativeModule: NativeHandle = new addon.Handle();
