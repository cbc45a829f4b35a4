import { type NativeHandle, nativeModule } from "./addon";
import { type Args, encodeArgs, gather } from "./arguments";
import { type Callback, callAsync, callNow } from "./call";
import { HiveError, wrongType } from "./errors";
import { callAdapted, callAdaptedNow } from "./jobs";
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
  readonly #parent: Handle | undefined;

  /** @internal */
  constructor(native: NativeHandle, parent?: Handle) {
    if (!(native instanceof nativeModule.constructor)) {
      throw wrongType(`a ${new.target.name} comes from a Hive, and is not made directly`);
    }
    this.#native = native;
    this.#parent = parent;
  }

  /** @internal The handle that made this one. */
  protected parent<T>(): T {
    return this.#parent as T;
  }

  /** @internal */
  protected now<T>(name: string, positional?: Args, options?: unknown): T {
    return callNow(this.#native, name, withoutSignal(positional, options));
  }

  /** @internal */
  protected async call<T>(
    name: string,
    positional: Args,
    options: unknown,
    callback?: Callback,
  ): Promise<T> {
    const [args, signal] = gather(positional, options);
    return callAsync(this.#native, name, encodeArgs(args), signal, callback);
  }

  /** @internal Like `now` and `call`, for those that take a schema, images or an agent's functions. */
  protected nowAdapted(name: string, positional: Args, options: unknown): NativeHandle {
    return callAdaptedNow(this.#native, name, withoutSignal(positional, options));
  }

  /** @internal */
  protected async callAdapted<T>(name: string, positional: Args, options: unknown): Promise<T> {
    return callAdapted(this.#native, name, ...gather(positional, options));
  }

  /** @internal Like `call`, but after the earlier writes to the path that `lane` gives. */
  protected async queue<T>(
    lane: () => string,
    name: string,
    positional: Args,
    options: unknown,
  ): Promise<T> {
    const [{ timeout: given, ...args }, signal] = gather(positional, options);
    const timeout = given ?? this.#native.timeout;
    // The core words the error for a wrong timeout.
    if (timeout !== null && (typeof timeout !== "number" || !(timeout >= 0)))
      return this.call(name, positional, options);
    // Encoded now, since the caller may reuse its objects before the write starts.
    const [json, texts] = encodeArgs({ ...args, timeout });
    return inLane(lane(), timeout, signal, (left) => {
      const now = left === timeout ? json : JSON.stringify({ ...JSON.parse(json), timeout: left });
      return callAsync(this.#native, name, [now, texts], signal);
    });
  }

  /**
   * @internal A call that takes a `where` filter. With one it joins no lane, since the filter may
   * itself write.
   */
  protected async filtered<T>(
    lane: (() => string) | undefined,
    name: string,
    positional: Args,
    options: { where?: (value: never) => unknown } | undefined,
  ): Promise<T> {
    if (options?.where === undefined) {
      // `where: undefined` is dropped with the other undefined options.
      return lane
        ? this.queue(lane, name, positional, options)
        : this.call(name, positional, options);
    }
    const { where, ...rest } = options;
    if (typeof where !== "function") throw wrongType("`where` must be a function");
    return this.call(name, positional, rest, async (value) => Boolean(await where(value)));
  }

  /** @internal A call that takes an `edit` function, which may change its argument or return one. */
  protected async editing<T>(
    name: string,
    { edit, ...positional }: Args,
    options: unknown,
  ): Promise<T> {
    if (typeof edit !== "function") throw wrongType("`edit` must be a function");
    return this.call(name, positional, options, async (value) => {
      // Compared here, since JavaScript has already rounded what it cannot hold.
      const before = JSON.stringify(value);
      const returned: unknown = (await edit(value)) ?? null;
      return JSON.stringify(value) === before ? { returned } : { returned, argument: value };
    });
  }
}

/** A handle that can be iterated until it is closed. */
export abstract class EventSource<T> extends Handle {
  #heldItems = 0;
  // Asking the core after each item would cost more than the item.
  #wasClosed = false;

  abstract get isClosed(): boolean;
  abstract poll(options?: WaitOptions): Promise<T[]>;
  abstract close(): void;

  /** @internal */
  protected override now<R>(name: string, positional?: Args, options?: unknown): R {
    const result = super.now<R>(name, positional, options);
    this.#wasClosed ||= name === "close";
    return result;
  }

  /** @internal Whether an iteration has polled items that it has yet to give. */
  protected get holdsItems(): boolean {
    return this.#heldItems > 0;
  }

  /** Every item as it comes, until it ends or is closed. Leaving the loop early, or an abort, closes it. */
  async *events(options?: { signal?: AbortSignal }): AsyncGenerator<T, void> {
    // A poll that could wait for ever gives nothing only at the end.
    const isEndless = (options as WaitOptions | undefined)?.timeout === undefined;
    let hasEnded = false;
    try {
      while (!this.isClosed && !hasEnded) {
        const events = await this.poll(options);
        hasEnded = isEndless && events.length === 0;
        this.#heldItems += events.length;
        for (const event of events) {
          if (this.#wasClosed) return;
          this.#heldItems -= 1;
          yield event;
        }
      }
    } catch (error) {
      if (!(this.isClosed && error instanceof HiveError && error.code === "cancelled")) throw error;
    } finally {
      if (!hasEnded) this.close();
    }
  }

  [Symbol.asyncIterator](): AsyncGenerator<T, void> {
    return this.events();
  }
}

/** @internal Makes a call that belongs to no handle, such as a class's constructor. */
export function callFunction<T>(name: string, positional?: Args, options?: unknown): T {
  return callNow(nativeModule, name, withoutSignal(positional, options));
}

/** The arguments of a call that does not wait. */
function withoutSignal(positional: Args = {}, options?: unknown): Args {
  const [args, signal] = gather(positional, options);
  if (signal) throw wrongType("unknown option `signal`. Give it to each call that waits instead");
  return args;
}
