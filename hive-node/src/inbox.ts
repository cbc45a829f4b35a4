import { type CallOptions, Place } from "./handle";
import type { Listing, Message } from "./values";

/** One member's mail. Recent clients remove a message as they take it. */
export class Inbox extends Place {
  /** Every message, oldest first. A bad row is only one of the listing's problems. */
  messages(options?: CallOptions): Promise<Listing<Message>> {
    return this.call("messages", {}, options);
  }

  /** The messages not yet taken, oldest first. Reading them does not mark them. */
  unread(options?: CallOptions): Promise<Listing<Message>> {
    return this.call("unread", {}, options);
  }

  /** Marks those messages read, and says how many that changed. */
  markRead(ids: readonly string[] | ReadonlySet<string>, options?: CallOptions): Promise<number> {
    return this.queue(() => this.path, "mark_read", { ids }, options);
  }

  /** Removes the read messages, but for the newest `keep`, and gives what it removed. */
  prune(options?: CallOptions & { keep?: number }): Promise<Message[]> {
    return this.queue(() => this.path, "prune", {}, options);
  }
}
