// Typed, race-safe access to the files through which Claude Code's Agent Teams coordinate.

export * from "./background";
export type * from "./doctor";
export { type ErrorCode, type Failure, HiveError } from "./errors";
export type * from "./events";
export type { CallOptions, WaitOptions } from "./handle";
export * from "./hive";
export * from "./hooks";
export * from "./inbox";
export type * from "./options";
export * from "./participants";
export * from "./payloads";
export * from "./relay";
export * from "./story";
export * from "./tasks";
export * from "./team";
export type * from "./values";
export * from "./watcher";
