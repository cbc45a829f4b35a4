import type { NativeHandle } from "./addon";
import { type CallOptions, Handle, type WaitOptions, splitFilter } from "./handle";
import type { MemberOptions, MessageOptions } from "./options";
import type { PayloadInput, PlanApprovalResponse } from "./payloads";
import type { TaskFilter } from "./tasks";
import type { Team } from "./team";
import type { JsonObject, Listing, Member, Message, Receipt, Task } from "./values";

/** Why `Teammate.wait` ended. A task has not been claimed yet, and mail not acknowledged. */
export type Wake =
  | { kind: "mail"; messages: Message[]; task: null }
  | { kind: "task"; messages: []; task: Task }
  | { kind: "removed" | "team_ended"; messages: []; task: null };

export interface LaunchOptions extends MemberOptions {
  /** The client's permission mode, such as `acceptEdits`. */
  permissionMode?: string;
  /** The client's program. The default is `claude`. */
  program?: string;
}

/** A registered member, and how to start its process. The client needs a terminal to run in. */
export interface Launch {
  member: Member;
  /** The program and its arguments. */
  command: string[];
  /** The variables to add to its environment. */
  env: Record<string, string>;
}

/** A member's answer to a shutdown request. */
export interface ShutdownAnswer {
  approved: boolean;
  /** Why it refused. */
  reason: string | null;
}

/** What a teammate and a lead both do. Once dropped from the team, their calls are `not_found`. */
export abstract class Participant extends Handle {
  /** The member's name. */
  readonly name: string = this.now("name");
  /** Its team. */
  readonly team: Team;

  /** @internal */
  constructor(native: NativeHandle, team: Team) {
    super(native);
    this.team = team;
  }

  /** The unread mail, waiting for some. It is delivered again until it is acknowledged. */
  receive(options?: WaitOptions): Promise<Listing<Message>> {
    return this.call("receive", {}, options);
  }

  /** Marks those messages as dealt with, and says how many that changed. */
  acknowledge(messages: Message | readonly Message[], options?: CallOptions): Promise<number> {
    return this.call("acknowledge", { messages }, options);
  }

  /** `Team.send`, from this member. */
  send(
    to: string,
    text: string | PayloadInput,
    options?: CallOptions & MessageOptions & { allowUnknown?: boolean },
  ): Promise<Receipt> {
    return this.queue(() => this.team.inbox(to).path, "send", { to, text }, options);
  }

  /** Sends to a message's sender, and then acknowledges that message. */
  reply(
    message: Message,
    text: string | PayloadInput,
    options?: CallOptions & MessageOptions,
  ): Promise<Receipt> {
    return this.queue(
      () => this.team.inbox(message?.sender).path,
      "reply",
      { message, text },
      options,
    );
  }

  /**
   * Sends a question, and gives that member's first prose message after it. Asks to one member
   * take turns, and other mail stays unread. `timeout` if no answer comes.
   */
  ask(to: string, text: string, options?: WaitOptions & MessageOptions): Promise<Message> {
    return this.call("ask", { to, text }, options);
  }
}

/** An outside member of a team. With `await using`, it leaves at the end of the block. */
export class Teammate extends Participant {
  /** Waits for the end, mail or a claimable task, in that order. `null` at the deadline. */
  async wait(options?: WaitOptions & TaskFilter): Promise<Wake | null> {
    return this.call("wait", {}, ...splitFilter(options));
  }

  /** `TaskList.claimNext`, for this member. */
  async claimNext(options?: CallOptions & TaskFilter): Promise<Task | null> {
    return this.call("claim_next", {}, ...splitFilter(options));
  }

  /** Marks a task completed. `conflict` if it has gone to another member. */
  complete(id: string, options?: CallOptions): Promise<Task> {
    return this.call("complete", { id }, options);
  }

  /** Tells the lead that its turn has ended, with the summary of a last message to a peer. */
  notifyIdle(options?: CallOptions): Promise<Receipt> {
    return this.call("notify_idle", {}, options);
  }

  /** Asks the lead to approve a plan, and gives its answer. */
  requestPlanApproval(plan: string, options?: WaitOptions): Promise<PlanApprovalResponse> {
    return this.call("request_plan_approval", { plan }, options);
  }

  /** Agrees to a shutdown request: leaves, and tells whoever asked. */
  async approveShutdown(request: Message, options?: CallOptions): Promise<void> {
    await this.call("approve_shutdown", { request }, options);
  }

  /** Refuses a shutdown request, and acknowledges it. */
  rejectShutdown(request: Message, reason: string, options?: CallOptions): Promise<Receipt> {
    return this.call("reject_shutdown", { request, reason }, options);
  }

  /** Leaves the roster and frees its unfinished tasks, which it gives. Twice is no error. */
  leave(options?: CallOptions): Promise<Task[]> {
    return this.call("leave", {}, options);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.leave();
  }
}

/** The lead of a team. Its waits answer no requests, so receive and answer alongside them. */
export class Lead extends Participant {
  /** Adds a member, and gives the command that starts a real teammate as it. A prompt is its first message. */
  register(name: string, options?: LaunchOptions): Promise<Launch> {
    return this.queue(() => this.team.path, "register", { name }, options);
  }

  /** Lets a permission request's tool call run, with other arguments if they are given. */
  allow(request: Message, options?: CallOptions & { input?: JsonObject }): Promise<Receipt> {
    return this.call("allow", { request }, options);
  }

  /** Refuses a permission request. The model is told the reason. */
  deny(request: Message, reason: string, options?: CallOptions): Promise<Receipt> {
    return this.call("deny", { request, reason }, options);
  }

  /** Approves a plan. The teammate goes on in that permission mode, or else in `default`. */
  approvePlan(
    request: Message,
    options?: CallOptions & { permissionMode?: string },
  ): Promise<Receipt> {
    return this.call("approve_plan", { request }, options);
  }

  /** Sends a plan back with feedback. */
  rejectPlan(request: Message, feedback: string, options?: CallOptions): Promise<Receipt> {
    return this.call("reject_plan", { request, feedback }, options);
  }

  /** Asks a member to shut down, and waits for its answer. One that agrees is removed. */
  requestShutdown(
    name: string,
    options?: WaitOptions & { reason?: string },
  ): Promise<ShutdownAnswer> {
    return this.call("request_shutdown", { name }, options);
  }

  /** Waits until every teammate has shut down, or gone idle since it was last written to. */
  async waitUntilIdle(options?: WaitOptions): Promise<void> {
    await this.call("wait_until_idle", {}, options);
  }

  /** Waits until the tasks with those `ids`, or all, are completed or deleted. */
  async waitUntilDone(options?: WaitOptions & { ids?: readonly string[] }): Promise<void> {
    await this.call("wait_until_done", {}, options);
  }

  /** Frees the unfinished tasks of owners who have left or shut down, and gives them. */
  reclaimTasks(options?: CallOptions): Promise<Task[]> {
    return this.call("reclaim_tasks", {}, options);
  }
}
