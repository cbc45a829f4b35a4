import { fileURLToPath } from "node:url";

import type { NativeArgs } from "./addon";
import { refusal, wrongType } from "./errors";

export type Args = Record<string, unknown>;

/** Joins a call's positional arguments and its options, and takes the signal out. */
export function gather(positional: Args, options: unknown = {}): [Args, AbortSignal | undefined] {
  if (tagOf(options) !== "Object") throw wrongType("the options must be an object");
  // Inherited options count too, as those of `Object.create(defaults)`.
  const all: Args = Object.create(null);
  for (const name in options as Args) all[name] = (options as Args)[name];
  const { signal, ...rest } = all;
  if (signal !== undefined && !(signal instanceof AbortSignal)) {
    throw wrongType("`signal` must be an AbortSignal");
  }
  const doubled = Object.keys(rest).find((name) => Object.hasOwn(positional, name));
  if (doubled !== undefined) throw wrongType(`unknown option \`${doubled}\``);
  if (rest["timeout"] === Infinity) rest["timeout"] = Number.MAX_VALUE;
  return [{ ...positional, ...rest }, signal];
}

/**
 * What a call without options was given in their place, so that those are refused. Anything but a
 * plain object is passed over, since `map` and event emitters add arguments of their own.
 */
export function surplus(argument: unknown): unknown {
  const isPlain =
    tagOf(argument) === "Object" && ((argument as object).constructor ?? Object) === Object;
  return isPlain ? argument : undefined;
}

/** From about this length, a string crosses sooner by itself than inside JSON. */
const LONG_TEXT = 256;

export function encodeArgs(args: Args): NativeArgs {
  const [rest, texts]: [Args, NativeArgs[1]] = [{ ...args }, []];
  for (const name in rest) {
    const value = rest[name];
    if (typeof value !== "string" || value.length < LONG_TEXT) continue;
    texts.push([name, value]);
    rest[name] = undefined;
  }
  return [encode(rest), texts];
}

/** JSON text, refusing what `JSON.stringify` would silently drop or turn into `null`. */
export function encode(value: unknown): string {
  try {
    return JSON.stringify(value, faithfully) ?? "null";
  } catch (error) {
    if (error instanceof RangeError) throw refusal("too_large", "an argument is nested too deeply");
    throw error instanceof TypeError ? wrongType(error.message) : error;
  }
}

const JSON_KINDS = new Set(["Undefined", "Null", "Boolean", "Number", "Array", "Object"]);

const tagOf = (value: unknown) =>
  Object.prototype.toString.call(value).slice("[object ".length, -1);

function faithfully(this: Args, key: string, value: unknown): unknown {
  if (!key.isWellFormed()) throw refusal("invalid_input", "a key holds a lone surrogate");
  const original = this[key];
  // The commonest values skip the checks below, which take longer than the encoding.
  if (typeof original === "string") return original.toWellFormed();
  if (typeof original === "boolean" || Number.isFinite(original)) return original;
  if (original instanceof URL && original.protocol === "file:") return fileURLToPath(original);
  if (original instanceof Date && value === null)
    throw refusal("invalid_input", `\`${key}\` is an invalid Date`);
  // A listing with problems has a `toJSON`, but as an argument it stands for its entries.
  if (Array.isArray(original)) return original;
  if (original?.constructor !== Object && (original as Args | null)?.["~standard"])
    throw wrongType(`\`${key}\` is a schema inside plain JSON. Wrap the whole in \`z.object\``);
  if (value instanceof Set) return [...value];
  // Half an emoji, as slicing leaves it, becomes U+FFFD, as it does wherever Node writes UTF-8.
  if (typeof value === "string") return value.toWellFormed();
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw refusal("invalid_input", `\`${key}\` must be finite, not ${value}`);
  }
  // A Map, a Promise, an Error or an iterator would become `{}`, and bytes an object of indices.
  const kind = ArrayBuffer.isView(original) ? "Buffer" : tagOf(value);
  if (!JSON_KINDS.has(kind)) throw wrongType(`\`${key}\` cannot be of type ${kind}`);
  return value;
}
