// The functions of an agent or of a run, which run on this thread's event loop.

import type { NativeServer, OpenCall } from "./addon";
import { type Args, encode, gather } from "./arguments";
import { refusal, wrongType } from "./errors";
import type { TaskAgentOptions } from "./generated/options";
import type { Task } from "./generated/records";
import type { Hook, HookOutcome } from "./hooks";
import { type Check, type Schema, checkFor, describe, wordsFor } from "./schema";
import type { PathLike } from "./values";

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

type Verdict = boolean | string | void;

/** Checks a task's change in that folder. To throw, or to give false or a string, is to refuse it. */
export type TaskCheck = (
  folder: string,
  task: Task,
  context: ToolContext,
) => Verdict | Promise<Verdict>;

type Chosen = (TaskAgentOptions & { readonly cwd?: PathLike }) | undefined;

/** Chooses how one task's agent is started. */
export type OptionsForTask = (task: Task) => Chosen | Promise<Chosen>;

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

type Start = (input: never, context: ToolContext) => unknown;

/** @internal The functions of an agent or of a run. The core knows each by its place. */
export class Functions {
  readonly #starts: Start[] = [];
  readonly #open = new Map<number, CallContext>();

  /** Puts a number in the place of each function among those options. */
  takeFrom(args: Args): void {
    const { tools, check } = args;
    if (tools != null) {
      if (!Array.isArray(tools)) throw wrongType("`tools` must be an array of functions");
      args["tools"] = tools.map((it: Tool) => this.#addTool(it));
    }
    if (typeof check === "function") {
      const start = async (given: [string, Task], context: ToolContext) =>
        plainVerdict(await check(...given, context));
      args["check"] = { function: this.#add(start) };
    }
    const replace = (option: string, wrap: (given: (input: unknown) => unknown) => Start) => {
      const given = args[option];
      if (given == null) return;
      if (typeof given !== "function") throw wrongType(`\`${option}\` must be a function`);
      args[option] = this.#add(wrap(given as (input: unknown) => unknown));
    };
    // Imported late, since that module needs the classes that need this one.
    replace("gate", (gate) => (hook) => gate((require("./hooks") as Hooks).withMethods(hook)));
    replace("onEntry", (show) => async (entry) => void (await show(entry)));
    replace("optionsFor", (choose) => async (task) => this.#options(await choose(task)));
  }

  /** It is undefined while there is no function to serve. */
  get server(): NativeServer | undefined {
    return this.#starts.length === 0 ? undefined : this.#serve;
  }

  readonly #serve: NativeServer = (number, place, json, call) => {
    if (!call) {
      this.#open.get(number)?.cancel();
      this.#open.delete(number);
      return;
    }
    const context = new CallContext(call);
    this.#open.set(number, context);
    void (async () => this.#starts[place!]!(JSON.parse(json!) as never, context))()
      .then((result) => call.give(encode(result)))
      .catch((error: unknown) => call.fail(wordsFor(error)))
      .finally(() => this.#open.delete(number));
  };

  #add(start: Start): number {
    return this.#starts.push(start) - 1;
  }

  #addTool(it: Tool): object {
    const [description, check] = examine(it);
    const start = async (input: unknown, context: ToolContext) => {
      const checked = await check(input).catch((error: unknown) => {
        throw new Error(`The arguments are wrong: ${wordsFor(error)}`);
      });
      return it(checked as never, context);
    };
    return { ...description, function: this.#add(start) };
  }

  #options(chosen: unknown): Args {
    const [options] = gather({}, chosen ?? {});
    if (options["schema"] != null) [options["schema"]] = describe("`schema`", options["schema"]);
    this.takeFrom(options);
    return options;
  }
}

type Hooks = typeof import("./hooks");

function plainVerdict(given: unknown): unknown {
  if (given == null || typeof given === "boolean" || typeof given === "string") return given;
  return { type: (given as object).constructor?.name ?? typeof given };
}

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
