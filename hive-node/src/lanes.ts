// Writes to one file queue here, in call order. A write that is queued holds no thread.

import { nativeModule } from "./addon";
import { onAbort } from "./call";
import { aborted, refusal } from "./errors";

interface Lane {
  /** Settles when every write now in the lane has ended. */
  drained: Promise<unknown>;
  /** When a write last succeeded. */
  movedAt: number;
}

const LONGEST_TIMER = 2 ** 31 - 1;
const lanes = new Map<string, Lane>();

/**
 * Runs `write` after the earlier writes to that path, with what is left of its timeout. Without
 * one, it waits for as long as the lane keeps moving.
 */
export function inLane<T>(
  path: string,
  timeout: number | null,
  signal: AbortSignal | undefined,
  write: (timeout: number | null) => Promise<T>,
): Promise<T> {
  const calledAt = performance.now();
  const ahead = lanes.get(path)?.drained;
  const lane = lanes.get(path) ?? { drained: Promise.resolve(), movedAt: calledAt };
  const deadline = () =>
    timeout === null
      ? Math.max(calledAt, lane.movedAt) + nativeModule.defaultTimeout
      : calledAt + timeout;
  const left = () => Math.max(0, deadline() - performance.now());

  const result = ahead
    ? waitBehind(ahead, path, left, signal).then(() => write(timeout === null ? null : left()))
    : write(timeout);
  const moved = result.then(() => (lane.movedAt = performance.now()));
  const drained = Promise.allSettled([ahead, moved]).then(() => {
    if (lane.drained === drained) lanes.delete(path);
  });
  lane.drained = drained;
  lanes.set(path, lane);
  return result;
}

function waitBehind(
  ahead: Promise<unknown>,
  path: string,
  left: () => number,
  signal?: AbortSignal,
): Promise<void> {
  if (signal?.aborted) return Promise.reject(aborted(signal));
  let timer: NodeJS.Timeout | undefined;
  let stopListening: (() => void) | undefined;
  return new Promise<void>((resolve, reject) => {
    const watchClock = () => {
      const message = `${path}: earlier writes kept this busy. Try again with a longer timeout.`;
      if (left() > 0) timer = setTimeout(watchClock, Math.min(left(), LONGEST_TIMER));
      else reject(refusal("lock_timeout", message, path));
    };
    watchClock();
    stopListening = onAbort(signal, () => reject(aborted(signal!)));
    void ahead.then(() => resolve());
  }).finally(() => {
    clearTimeout(timer);
    stopListening?.();
  });
}
