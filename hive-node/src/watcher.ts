import { HiveError } from "./errors";
import type { Snapshot, WatchEvent } from "./events";
import { type CallOptions, Handle, type WaitOptions } from "./handle";

export interface WatchOptions extends CallOptions {
  /** Whether to poll even where the system has notifications, as network folders need. */
  polling?: boolean;
  /** The milliseconds between looks when polling. The default is 100. */
  pollInterval?: number;
  /** For how many milliseconds a member that was heard from is active. The default is 5 minutes. */
  activeWithin?: number;
}

/**
 * A snapshot, and then every change to it. Iterate it until it is closed, or poll it.
 *
 * It reports how the files differ from its last look, so nothing piles up behind a slow consumer.
 * Mail that a client drained between two looks is only in the transcripts.
 */
export class Watcher extends Handle {
  /** Whether it polls: on request, or because the system has no watches left. */
  get isPolling(): boolean {
    return this.now("is_polling");
  }

  /** Whether it has been closed. */
  get isClosed(): boolean {
    return this.now("is_closed");
  }

  /** The state at its start, with every event that it has found since then applied. */
  snapshot(options?: CallOptions): Promise<Snapshot> {
    return this.call("snapshot", {}, options);
  }

  /** The changes since the last poll, waiting for the first. Empty at the deadline. */
  poll(options?: WaitOptions): Promise<WatchEvent[]> {
    return this.call("poll", {}, options);
  }

  /** Every event as it comes, until it is closed. Leaving the loop, or an abort, closes it. */
  async *events(options?: { signal?: AbortSignal }): AsyncGenerator<WatchEvent, void> {
    try {
      while (!this.isClosed) {
        for (const event of await this.poll(options)) {
          if (!this.isClosed) yield event;
        }
      }
    } catch (error) {
      if (!(this.isClosed && error instanceof HiveError && error.code === "cancelled")) throw error;
    } finally {
      this.close();
    }
  }

  /** Frees its watches. An iteration ends, and a poll is cancelled. */
  close(): void {
    this.now("close");
  }

  [Symbol.asyncIterator](): AsyncGenerator<WatchEvent, void> {
    return this.events();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
