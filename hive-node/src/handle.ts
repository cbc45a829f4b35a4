import { type NativeHandle, nativeModule } from "./addon";
import { type Args, encode, gather } from "./arguments";
import { type Callback, callAsync, callNow } from "./call";
import { wrongType } from "./errors";
import { inLane } from "./lanes";

/** What every call that returns a promise takes. */
export interface CallOptions {
  /** How long to wait for locks, in milliseconds. The default is the `Hive`'s. */
  timeout?: number;
  /** Ends the wait. It counts only before a commit: a write that happened is reported as done. */
  signal?: AbortSignal;
}

/** What a call takes that waits for something to happen. */
export interface WaitOptions {
  /** How long to wait, in milliseconds. The default is for ever. */
  timeout?: number;
  /** Ends the wait. */
  signal?: AbortSignal;
}

/** An object of the core. Unlike results, handles cannot be cloned or sent to another thread. */
export abstract class Handle {
  readonly #native: NativeHandle;

  /** @internal */
  constructor(native: NativeHandle) {
    if (!(native instanceof nativeModule.constructor)) {
      throw wrongType(`a ${new.target.name} comes from a Hive, and is not made directly`);
    }
    this.#native = native;
  }

  /** @internal */
  protected now<T>(name: string, args?: Args): T {
    return callNow(this.#native, name, args);
  }

  /** @internal */
  protected async call<T>(
    name: string,
    positional: Args,
    options: unknown,
    callback?: Callback,
  ): Promise<T> {
    const [args, signal] = gather(positional, options);
    return callAsync(this.#native, name, encode(args), signal, callback);
  }

  /** @internal Like `call`, but after the earlier writes to the path that `lane` gives. */
  protected async queue<T>(
    lane: () => string,
    name: string,
    positional: Args,
    options: unknown,
  ): Promise<T> {
    const [{ timeout = this.#native.timeout, ...args }, signal] = gather(positional, options);
    // The core words the error for a wrong timeout.
    if (typeof timeout !== "number" || !Number.isFinite(timeout) || timeout < 0)
      return this.call(name, positional, options);
    // Copied now, since the caller may reuse its objects before the turn comes.
    const copy: Args = JSON.parse(encode(args));
    return inLane(lane(), timeout, signal, (left) => {
      return callAsync(this.#native, name, JSON.stringify({ ...copy, timeout: left }), signal);
    });
  }
}

/** A handle that stands for a named file or folder. */
export abstract class Place extends Handle {
  /** Its name. */
  readonly name: string = this.now("name");
  /** Its file or folder. */
  readonly path: string = this.now("path");
}

/** @internal Takes a `where` filter out of the options, and makes it give a real boolean. */
export function splitFilter<T>(
  options: { where?: (value: T) => unknown } | undefined,
): [unknown, Callback | undefined] {
  if (options?.where === undefined) return [options, undefined];
  const { where, ...rest } = options;
  if (typeof where !== "function") throw wrongType("`where` must be a function");
  return [rest, async (value: T) => Boolean(await where(value))];
}
