// An agent's tools and its gate, which run on this thread's event loop.

import type { NativeServer, OpenCall } from "./addon";
import { type Args, encode } from "./arguments";
import { refusal, wrongType } from "./errors";
import type { Hook, HookOutcome } from "./hooks";
import { type Check, type Schema, checkFor, describe, wordsFor } from "./schema";

/** What a tool's function gets beside its arguments. */
export interface ToolContext {
  /** It is aborted if the turn is interrupted, or the agent ends. */
  readonly signal: AbortSignal;
}

/** What the model is told about a tool. */
export interface ToolDetails<T = unknown> {
  /** The default is the function's own. */
  readonly name?: string;
  readonly description?: string;
  /** The object that it takes, which is checked. Without one, it takes no arguments. */
  readonly schema?: Schema<T>;
  /** Whether it changes nothing, so that the client may run several calls at once. */
  readonly readOnly?: boolean;
}

/** A function for an agent's model to call. The model gets a string as it is, and the rest as JSON. */
export type Tool = ((input: never, context: ToolContext) => unknown) & ToolDetails;

/** Judges a hook's input. To give nothing is to allow. */
export type Gate = (hook: Hook) => HookOutcome | void | Promise<HookOutcome | void>;

/** Makes a tool of a function, whose argument has the schema's type. */
export function tool<T = Record<string, never>>(
  run: (input: T, context: ToolContext) => unknown,
  details: ToolDetails<T> = {},
): Tool {
  if (typeof run !== "function") throw wrongType("a tool must be a function");
  const { name = run.name, description, schema, readOnly, ...rest } = details;
  for (const unknown in rest) throw wrongType(`unknown option \`${unknown}\``);
  const same = Object.defineProperty(run.bind(undefined), "name", { value: name });
  return Object.assign(same, { description, schema, readOnly }) as Tool;
}

const NO_ARGUMENTS = { type: "object", properties: {} };

/** Making a signal costs more than most calls, so it is made when it is first asked for. */
class CallContext implements ToolContext {
  #controller: AbortController | undefined;

  constructor(readonly call: OpenCall) {}

  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  cancel(): void {
    (this.#controller ??= new AbortController()).abort();
  }
}

/** @internal What the core is told of the tools, and the function that serves all the calls. */
export function serve(tools: unknown, gate: unknown): [object[], NativeServer] {
  if (!Array.isArray(tools)) throw wrongType("`tools` must be an array of functions");
  if (gate !== undefined && typeof gate !== "function")
    throw wrongType("`gate` must be a function");
  const byName = new Map<string, [Tool, Check]>();
  const descriptions = tools.map((it: Tool) => {
    const [description, check] = examine(it);
    byName.set(description.name, [it, check]);
    return description;
  });

  const run = async (name: string | null, input: unknown, context: ToolContext) => {
    // Imported late, since that module needs the classes that need this one.
    if (name === null)
      return (gate as Gate)((require("./hooks") as Hooks).withMethods(input as Hook));
    const [it, check] = byName.get(name)!;
    const checked = await check(input).catch((error: unknown) => {
      throw new Error(`The arguments are wrong: ${wordsFor(error)}`);
    });
    return it(checked as never, context);
  };
  const open = new Map<number, CallContext>();
  const server: NativeServer = (number, name, json, call) => {
    if (!call) {
      open.get(number)?.cancel();
      open.delete(number);
      return;
    }
    const context = new CallContext(call);
    open.set(number, context);
    void run(name, JSON.parse(json!), context)
      .then((result) => call.give(encode(result)))
      .catch((error: unknown) => call.fail(wordsFor(error)))
      .finally(() => open.delete(number));
  };
  return [descriptions, server];
}

type Hooks = typeof import("./hooks");

function examine(it: Tool): [{ name: string } & Args, Check] {
  if (typeof it !== "function") throw wrongType("a tool must be a function");
  const { name = "", description = "", schema: given, readOnly = false } = it;
  const what = `the schema of the tool ${JSON.stringify(name)}`;
  if (given === undefined && it.length > 0) {
    throw refusal(
      "invalid_input",
      `${what} is missing. Give it with \`tool(function, { schema })\`.`,
    );
  }
  const [schema, check] = given ? describe(what, given) : [NO_ARGUMENTS, async () => ({})];
  return [{ name, description, schema, readOnly }, check ?? checkFor(what, schema)];
}
