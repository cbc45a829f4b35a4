// Typed, race-safe access to the files through which Claude Code's Agent Teams coordinate.

/// <reference lib="esnext.disposable" preserve="true" />

// First, since an ES module bundle would fail on the next import, with no word of the remedy.
import "./bundled";

export { type Failure, HiveError } from "./errors";
export {
  type Gate,
  type OptionsForTask,
  type TaskCheck,
  type Tool,
  type ToolContext,
  type ToolDetails,
  tool,
} from "./functions";
export * from "./generated/handles";
export type * from "./generated/options";
export type * from "./generated/records";
export type { CallOptions, WaitOptions } from "./handle";
export { type Hook, HookOutcome, parseHook, runHook } from "./hooks";
export type { Schema, StandardSchema } from "./schema";
export type {
  TypedResult,
  Json,
  JsonObject,
  Listing,
  OpenSet,
  PathLike,
  Timestamp,
} from "./values";
