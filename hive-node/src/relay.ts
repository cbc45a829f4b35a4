import { nativeModule } from "./addon";
import { callNow } from "./call";
import { type CallOptions, Handle, type WaitOptions } from "./handle";
import type { MessageOptions } from "./options";
import type { Message } from "./values";

/**
 * One turn for a client that runs with `--input-format stream-json`, with its newline.
 *
 * `@path` in it attaches that file without asking, so give it only the user's own words.
 */
export function userLine(text: string): string {
  return callNow(nativeModule, "user_line", { text });
}

/** Some of the lead's unread mail. */
export interface Batch {
  /** The stream-json line that gives `messages` to the model, if there are any. */
  line: string | null;
  /** The prose. */
  messages: Message[];
  /** The control messages, which are for the caller and not for the model. */
  control: Message[];
}

/** The one relay of a team's lead. The caller writes its lines to the lead's standard input. */
export class Relay extends Handle {
  /** The oldest unread mail, waiting for some. It comes again until it is acknowledged. */
  nextBatch(options?: WaitOptions): Promise<Batch | null> {
    return this.call("next_batch", {}, options);
  }

  /** Keeps the batch's prose in `sentMessages.json`, and marks all of it read. */
  async acknowledge(batch: Batch, options?: CallOptions): Promise<void> {
    await this.call("acknowledge", { batch }, options);
  }

  /** Keeps the user's own words in `sentMessages.json`, and gives the line that says them. */
  say(text: string, options?: CallOptions & MessageOptions): Promise<string> {
    return this.call("say", { text }, options);
  }

  /** Lets another relay take over. Its waits end as `cancelled`. */
  close(): void {
    this.now("close");
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
