import { existsSync } from "node:fs";
import { join } from "node:path";
import { debuglog } from "node:util";

import { BUNDLED } from "./bundled";

/**
 * What the addon tells of a call: a kind, JSON text, some items of its main list, and the handle if
 * one was made. That list is the result, or else the result's first field. A `text` is no JSON.
 */
export type Report = [
  kind: "value" | "text" | "listing" | "handle" | "error" | "wrongType" | "ask" | "part",
  json: string | null,
  part: string | null,
  handle: NativeHandle | null,
];

/** A call's arguments as JSON text, and apart from that the long strings among them. */
export type NativeArgs = [json: string, texts: [name: string, text: string][]];

export interface NativeHandle {
  readonly timeout: number | null;
  readonly defaultTimeout: number;
  get(name: string, args: NativeArgs): Report;
  start(
    name: string,
    args: NativeArgs,
    hasFunction: boolean,
    listener: (...report: Report) => void,
    serve?: NativeServer,
  ): NativeCall;
}

/** Runs the function at that place. Without a call, it cancels the one of that number. */
export type NativeServer = (
  number: number,
  place: number | null,
  json: string | null,
  call: OpenCall | null,
) => void;

export interface OpenCall {
  give(json: string): void;
  fail(words: string): void;
}

export interface NativeCall {
  cancel(): void;
  reply(json: string): void;
}

const FROM_SOURCE =
  "install Rust, and then this package from its git repository, without --ignore-scripts";

function load(): { Handle: new () => NativeHandle; enableLogging(): void } {
  const platform = `${process.platform}-${process.arch}`;
  const file = join(__dirname, `hive.${platform}.node`);
  if (!existsSync(file)) {
    if (!existsSync(join(__dirname, "bundled.js"))) throw new Error(BUNDLED);
    throw new Error(
      `hive-node has no addon for ${platform}: ${file} is missing. ` +
        `Use a release's tarball that has this platform, or ${FROM_SOURCE}.`,
    );
  }
  try {
    return require(file);
  } catch (cause) {
    const needs =
      process.platform === "linux"
        ? "A release's addon needs glibc 2.28 or later, so it does not run on musl, as in Alpine. "
        : "";
    throw new Error(
      `hive-node cannot load its addon: ${(cause as Error).message}\n` +
        `${needs}To build one for this system, ${FROM_SOURCE}.`,
      { cause },
    );
  }
}

const addon = load();
if (debuglog("hive").enabled) addon.enableLogging();

/** The handle whose calls are the module's own functions. */
export const nativeModule: NativeHandle = new addon.Handle();
