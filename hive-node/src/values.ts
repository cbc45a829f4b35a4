// The types that the generated ones are built from.

import type { Problem, RunResult } from "./generated/records";

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

/** An instant as `Date.prototype.toISOString` spells it. */
export type Timestamp = string;

/** A path, or a `file:` URL. */
export type PathLike = string | URL;

/** One of the known words, or one that another app or a later client has added. */
export type OpenSet<Known extends string> = Known | (string & {});

/**
 * An array of the readable entries, with the others as `problems`. If it has any, `JSON.stringify`
 * makes it an object with `entries` and `problems`.
 */
export interface Listing<T> extends Array<T> {
  problems: Problem[];
}

/** A job's result, whose value has the type of its schema. */
export type TypedResult<T> = Omit<RunResult, "value"> & { value: T };

/** A record as an argument: only those of its fields must be given. */
export type Needing<T, Key extends keyof T> = Pick<T, Key> & Partial<T>;
