import { writeSync } from "node:fs";
import { inspect } from "node:util";

import { type NativeHandle, nativeModule } from "./addon";
import { encodeArgs } from "./arguments";
import { callAsync, callNow } from "./call";
import { wrongType } from "./errors";
import type { Gate } from "./functions";
import { Hive, Team } from "./generated/handles";
import type {
  HookFields,
  HookOutcome as Outcome,
  HookResponse,
  LiveSession,
  Task,
} from "./generated/records";

/** A gate's verdict. */
export type HookOutcome = Outcome;

/** Makes a gate's verdict, which is a plain object. */
export const HookOutcome = {
  /** Raises no objection. If the client would ask its user for permission, it still does. */
  allow: (): HookOutcome => ({ kind: "allow" }),
  /**
   * Gives the user's permission, so that no dialog stays up. If the call asks questions, `answers`
   * has an option's label or any text for each.
   */
  approve: (options?: { answers?: Record<string, string> }): HookOutcome =>
    callNow(nativeModule, "approve", { ...options }),
  /** Refuses the task event or the tool call, or keeps the teammate working, and says why. */
  block: (reason: string): HookOutcome => ({ kind: "block", reason }),
  /** Lets the teammate's turn end. A task event or a tool call is blocked. */
  stop: (reason: string): HookOutcome => ({ kind: "stop", reason }),
};

/** A hook's input. */
export interface Hook extends HookFields {
  /** The root of the client that ran the hook. */
  hive(): Hive;
  /** The team that it refers to. `null` for a session that is in no team. */
  team(): Promise<Team | null>;
  /** The task that it refers to, as it is in its file now. */
  task(): Promise<Task | null>;
  /** The running session that ran the hook. `null` if it has no record. */
  liveSession(): Promise<LiveSession | null>;
  /**
   * How the client must be told of that verdict. An approval that leaves a question unanswered is a
   * failure of the hook, which leaves the dialog to the user.
   */
  response(outcome: HookOutcome): HookResponse;
}

/** Reads what the client wrote to a hook's standard input. */
export function parseHook(input: string): Hook {
  return withMethods(callNow(nativeModule, "parse_hook", { input }));
}

/** @internal */
export function withMethods(hook: HookFields): Hook {
  // The other fields are copies of parts of the input.
  const own = () => ({ hook: { input: hook.input } });
  const args = () => encodeArgs(own());
  const team = async () => {
    const native = await callAsync<NativeHandle | null>(nativeModule, "hook_team", args());
    return native && new Team(native);
  };
  // Not enumerable, so that the input can still be cloned.
  return Object.defineProperties(hook, {
    hive: {
      value: () => new Hive(callNow<string>(callNow(nativeModule, "hook_hive", own()), "root")),
    },
    team: { value: team },
    task: { value: async () => callAsync(nativeModule, "hook_task", args()) },
    liveSession: { value: async () => callAsync(nativeModule, "hook_live_session", args()) },
    response: {
      value: (outcome: HookOutcome) =>
        callNow(nativeModule, "hook_response_to", { ...own(), outcome }),
    },
  }) as Hook;
}

/**
 * Runs this process as a hook: reads the input, asks the gate, tells the client and exits.
 *
 * A gate that gives nothing allows. One that throws, exits or never settles blocks, unless
 * `onCrash` is `"allow"`. What it prints goes to standard error, clear of the verdict.
 */
export async function runHook(
  gate: Gate,
  options?: { onCrash?: "block" | "allow" },
): Promise<never> {
  let event = "";
  const crashed = (cause: unknown): HookResponse => {
    const failure = typeof cause === "string" ? cause : inspect(cause);
    const onCrash = String(options?.onCrash);
    return callNow(nativeModule, "crash_response", { onCrash, event, failure });
  };
  let response: HookResponse | undefined;
  // Every way out passes here, whoever ends the process.
  process.prependOnceListener("exit", () => {
    const { exitCode, stdout, stderr } = response ?? crashed("the process ended without a verdict");
    writeAll(1, stdout);
    writeAll(2, stderr);
    // The other listeners run from here, so that none of them has the last word on the code.
    try {
      process.emit("exit", exitCode);
    } finally {
      process.exit(exitCode);
    }
  });
  process.on("uncaughtException", (error) => {
    response = crashed(error);
    process.exit();
  });
  process.stdout.write = process.stderr.write.bind(process.stderr);

  try {
    const hook = parseHook(await readInput());
    event = hook.event;
    const unknown = Object.keys(options ?? {}).find((name) => name !== "onCrash");
    if (unknown) throw wrongType(`unknown option \`${unknown}\`. This call takes: onCrash`);
    response = hook.response((await gate(hook)) ?? HookOutcome.allow());
  } catch (error) {
    response = crashed(error);
  }
  process.exit();
}

/** All of it, or enough to show that it is too long. */
async function readInput(): Promise<string> {
  const limit = callNow<number>(nativeModule, "hook_input_limit");
  let input = "";
  for await (const part of process.stdin.setEncoding("utf8")) {
    input += part;
    if (input.length > limit) break;
  }
  return input;
}

function writeAll(descriptor: number, content: string): void {
  for (let rest = Buffer.from(content); rest.length > 0;) {
    try {
      rest = rest.subarray(writeSync(descriptor, rest));
    } catch (error) {
      // A full pipe empties. With a closed one, the exit code is all that can still be told.
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") return;
    }
  }
}
