import { setImmediate } from "node:timers/promises";

import type { NativeArgs, NativeHandle, NativeServer, Report } from "./addon";
import { type Args, encode, encodeArgs } from "./arguments";
import { type Failure, HiveError, aborted, wrongType } from "./errors";
import type { Listing } from "./values";

/** A function of the caller's that a call may run, any number of times. */
export type Callback = (value: never) => unknown;

/** Makes a call that does no I/O. */
export function callNow<T>(handle: NativeHandle, name: string, args: Args = {}): T {
  return settle(handle.get(name, encodeArgs(args)));
}

/** Makes a call on a thread of its own. */
export async function callAsync<T>(
  handle: NativeHandle,
  name: string,
  args: NativeArgs,
  signal?: AbortSignal,
  callback?: Callback,
  server?: NativeServer,
): Promise<T> {
  if (signal?.aborted) throw aborted(signal);

  let thrown: { error: unknown } | undefined;
  const items: unknown[] = [];
  let parsed: Promise<void> | undefined;
  const report = await new Promise<Report>((resolve) => {
    const answer = async (json: string) =>
      call.reply(encode(await callback?.(JSON.parse(json) as never)));
    const listener = (...heard: Report) => {
      if (heard[0] === "ask") {
        answer(heard[1]!).catch((error: unknown) => {
          thrown = { error };
          call.cancel();
        });
      } else if (heard[0] === "part") {
        parsed = addLater(items, heard[2]!, parsed);
      } else {
        stopListening();
        resolve(heard);
      }
    };
    const call = handle.start(name, args, callback !== undefined, listener, server);
    const stopListening = onAbort(signal, () => call.cancel());
  });
  if (thrown) throw thrown.error;
  if (parsed) await parsed;
  const result = settle<T>(report, signal);
  if (report[2] !== null) {
    const list = Array.isArray(result) ? result : (Object.values(result!)[0] as unknown[]);
    addTo(list, items);
    addTo(list, JSON.parse(report[2]) as unknown[]);
  }
  return result;
}

/** Each part gets a turn of its own, so that a long list does not hold up the event loop. */
async function addLater(items: unknown[], part: string, earlier?: Promise<void>): Promise<void> {
  await earlier;
  await setImmediate();
  addTo(items, JSON.parse(part) as unknown[]);
}

/** Spreading a long list into `push` would overflow the stack. */
function addTo(list: unknown[], items: unknown[]): void {
  for (const item of items) list.push(item);
}

const abortHandlers = new WeakMap<AbortSignal, Set<() => void>>();

/** Listens to a signal once however many calls share it, since Node warns of a leak at eleven. */
export function onAbort(signal: AbortSignal | undefined, handler: () => void): () => void {
  if (!signal) return () => {};
  const handlers = abortHandlers.get(signal) ?? new Set();
  if (!abortHandlers.has(signal)) {
    abortHandlers.set(signal, handlers);
    signal.addEventListener("abort", () => handlers.forEach((run) => run()), { once: true });
  }
  handlers.add(handler);
  return () => handlers.delete(handler);
}

/** `JSON.stringify` would drop the properties of an array. */
function withProblems(this: Listing<unknown>): unknown {
  return { entries: [...this], problems: this.problems };
}

function settle<T>([kind, json, , handle]: Report, signal?: AbortSignal): T {
  if (kind === "handle") return handle as T;
  if (kind === "text") return json as T;
  const value: unknown = JSON.parse(json!);
  if (kind === "value") return value as T;
  if (kind === "listing") {
    const [entries, problems] = value as [unknown[], unknown[]];
    if (problems.length > 0) Object.defineProperty(entries, "toJSON", { value: withProblems });
    return Object.assign(entries, { problems }) as T;
  }
  const failure = value as Failure;
  if (kind === "wrongType") throw wrongType(failure.message);
  throw new HiveError(
    failure,
    failure.code === "cancelled" && signal?.aborted ? { cause: signal.reason } : undefined,
  );
}
