import { wrongType } from "./errors";
import type { Presence } from "./events";
import type { CallOptions, WaitOptions } from "./handle";
import { Inbox } from "./inbox";
import type { Addressing, Draft, MemberOptions, MessageOptions, TeamOptions } from "./options";
import { Lead, Teammate } from "./participants";
import type { PayloadInput } from "./payloads";
import { Relay } from "./relay";
import { type MessageState, Recorded } from "./story";
import { TaskList } from "./tasks";
import type {
  Delivery,
  Json,
  Listing,
  Member,
  Message,
  Receipt,
  Task,
  TeamConfig,
  Timestamp,
} from "./values";
import { type WatchOptions, Watcher } from "./watcher";

/** One team. Once it has ended, calls that need it fail as `not_found`. */
export class Team extends Recorded {
  /** The team's name. */
  readonly name: string = this.now("name");
  /** The folder of its config. */
  readonly path: string = this.now("path");
  /** The team's task list. */
  readonly tasks: TaskList = new TaskList(this.now("tasks"));

  /** A member's inbox, whether or not it exists yet. */
  inbox(member: string): Inbox {
    return new Inbox(this.now("inbox", { member }));
  }

  /** The names of the inboxes that exist, those of members who have left included. */
  inboxes(options?: CallOptions): Promise<string[]> {
    return this.call("inboxes", {}, options);
  }

  /** Reads the config. `null` for a team that has none. */
  config(options?: CallOptions): Promise<TeamConfig | null> {
    return this.call("config", {}, options);
  }

  /** Changes the config, and gives the result. */
  updateConfig(changes: TeamOptions): Promise<TeamConfig> {
    return this.queue(() => this.path, "update_config", {}, changes);
  }

  /** Deletes its folders and task list. `conflict` while it has teammates, unless forced. */
  async delete(options?: CallOptions & { force?: boolean }): Promise<void> {
    await this.queue(() => this.path, "delete", {}, options);
  }

  /** The roster, lead included. */
  members(options?: CallOptions): Promise<Listing<Member>> {
    return this.call("members", {}, options);
  }

  /** One member. */
  member(name: string, options?: CallOptions): Promise<Member> {
    return this.call("member", { name }, options);
  }

  /** The lead, if the config shows one. */
  lead(options?: CallOptions): Promise<Member | null> {
    return this.call("lead", {}, options);
  }

  /** Adds a member with the next free colour, and creates its inbox. No process is started. */
  addMember(name: string, options?: MemberOptions): Promise<Member> {
    return this.queue(() => this.path, "add_member", { name }, options);
  }

  /** Changes a member, and gives the result. */
  updateMember(name: string, changes: MemberOptions): Promise<Member> {
    return this.queue(() => this.path, "update_member", { name }, changes);
  }

  /** Removes a member and frees its unfinished tasks, which it gives. The inbox is kept. */
  removeMember(name: string, options?: CallOptions): Promise<Task[]> {
    return this.queue(() => this.path, "remove_member", { name }, options);
  }

  /**
   * Puts prose or a payload in a member's inbox. Sends to one inbox land in call order.
   * A string that the client would obey as a control message is refused.
   */
  send(
    to: string,
    text: string | PayloadInput,
    options?: CallOptions & Addressing & MessageOptions,
  ): Promise<Receipt> {
    return this.queue(() => this.inbox(to).path, "send", { to, text }, options);
  }

  /** Sends several messages to one member in one commit: all of them, in order, or none. */
  sendMany(
    to: string,
    messages: readonly (string | PayloadInput | Draft)[],
    options?: CallOptions & Addressing,
  ): Promise<Receipt[]> {
    return this.queue(() => this.inbox(to).path, "send_many", { to, messages }, options);
  }

  /**
   * Sends to every member but the sender. One failure does not stop the others.
   * Await it before a send that must land after it.
   */
  broadcast(
    text: string | PayloadInput,
    options?: CallOptions & MessageOptions & { sender?: string },
  ): Promise<Delivery[]> {
    return this.queue(() => `${this.path}/*`, "broadcast", { text }, options);
  }

  /** Whether a message is unread, taken, or seen in the recipient's transcript. */
  messageState(receipt: Receipt, options?: CallOptions): Promise<MessageState> {
    return this.call("message_state", { receipt }, options);
  }

  /** Waits until the recipient has read or drained a message. */
  waitUntilTaken(receipt: Receipt, options?: WaitOptions): Promise<MessageState> {
    return this.call("wait_until_taken", { receipt }, options);
  }

  /** Waits until a message is in the recipient's transcript. */
  waitUntilSeen(receipt: Receipt, options?: WaitOptions): Promise<MessageState> {
    return this.call("wait_until_seen", { receipt }, options);
  }

  /** Watches this team and its tasks. */
  async watch(options?: WatchOptions): Promise<Watcher> {
    return new Watcher(await this.call("watch", {}, options));
  }

  /** Each member's presence. To be active, it must have been heard from in the last 5 minutes. */
  presence(
    options?: CallOptions & { activeWithin?: number; now?: Date | Timestamp },
  ): Promise<Presence[]> {
    return this.call("presence", {}, options);
  }

  /** Whether the lead's process is running. `null` where that cannot be told. */
  isLeadAlive(options?: CallOptions): Promise<boolean | null> {
    return this.call("is_lead_alive", {}, options);
  }

  /** Joins as an outside member. If it is in the roster already, it takes up its mail and tasks. */
  async join(name: string, options?: MemberOptions): Promise<Teammate> {
    return new Teammate(await this.queue(() => this.path, "join", { name }, options), this);
  }

  /** Acts as this team's lead. */
  async asLead(options?: CallOptions): Promise<Lead> {
    return new Lead(await this.call("as_lead", {}, options), this);
  }

  /** Becomes the relay to a headless lead. `conflict` if the team has one already. */
  async relay(options?: CallOptions): Promise<Relay> {
    return new Relay(await this.call("relay", {}, options));
  }

  /** The last 200 messages that a relay or a desktop app has sent to the lead. */
  sentMessages(options?: CallOptions): Promise<Listing<Message>> {
    return this.call("sent_messages", {}, options);
  }

  /** Reads a JSON file of the app's own in the team's folder. `null` if it is missing. */
  readJson<T = Json>(name: string, options?: CallOptions): Promise<T | null> {
    return this.call("read_json", { name }, options);
  }

  /**
   * Changes such a file, locked and atomically, and gives its new content. `edit` returns the new
   * content or changes it in place. It runs again if another writer got in first. One that changes
   * it and returns something else, as `(list) => list.push(1)` does, is refused.
   */
  async updateJson<T = Json>(
    name: string,
    edit: (value: T | null) => T | void | Promise<T | void>,
    options?: CallOptions,
  ): Promise<T> {
    if (typeof edit !== "function") throw wrongType("`edit` must be a function");
    return this.call("update_json", { name }, options, async (value: T | null) => {
      // Compared here, since JavaScript has already rounded what it cannot hold.
      const before = JSON.stringify(value);
      const returned = (await edit(value)) ?? null;
      return JSON.stringify(value) === before ? { returned } : { returned, argument: value };
    });
  }
}
