import { type CallOptions, Place, splitFilter } from "./handle";
import type { JsonObject, Listing, Task, TaskStatus } from "./values";
import { type WatchOptions, Watcher } from "./watcher";

export interface NewTaskOptions extends CallOptions {
  description?: string;
  /** What the client shows while it is in progress, such as "Running tests". */
  activeForm?: string;
  /** Who has it from the start. No message is sent. */
  owner?: string;
  blockedBy?: readonly string[];
  blocks?: readonly string[];
  metadata?: JsonObject;
}

export interface TaskUpdate extends CallOptions {
  subject?: string;
  description?: string;
  activeForm?: string;
  status?: TaskStatus;
  /** `null` makes it unowned. No message is sent. */
  owner?: string | null;
  addBlockedBy?: readonly string[];
  removeBlockedBy?: readonly string[];
  addBlocks?: readonly string[];
  removeBlocks?: readonly string[];
  /** Keys to set. `null` removes one. */
  metadata?: JsonObject;
  /** Fails as `conflict` unless the task still has this `revision`. */
  ifRevision?: string;
}

export interface TaskFilter {
  /** Which tasks count. It runs while no lock is held, and may be async. */
  where?: (task: Task) => unknown;
}

/** A task list, shared with the agents that work on it. */
export class TaskList extends Place {
  /** Creates a task under the next id that neither Hive nor the client has ever used. */
  create(subject: string, options?: NewTaskOptions): Promise<Task> {
    return this.queue(() => this.path, "create", { subject }, options);
  }

  /** One task. */
  get(id: string, options?: CallOptions): Promise<Task> {
    return this.call("get", { id }, options);
  }

  /** The tasks in numeric order, without the client's bookkeeping. */
  list(options?: CallOptions): Promise<Listing<Task>> {
    return this.call("list", {}, options);
  }

  /** The tasks in numeric order, with the client's bookkeeping. */
  listAll(options?: CallOptions): Promise<Listing<Task>> {
    return this.call("list_all", {}, options);
  }

  /** The pending tasks whose blockers are all finished, owned or not. */
  ready(options?: CallOptions): Promise<Listing<Task>> {
    return this.call("ready", {}, options);
  }

  /** The unfinished tasks that still wait for another. */
  blocked(options?: CallOptions): Promise<Listing<Task>> {
    return this.call("blocked", {}, options);
  }

  /** The dependency graph as a Mermaid flowchart. */
  toMermaid(options?: CallOptions): Promise<string> {
    return this.call("to_mermaid", {}, options);
  }

  /** Changes a task, and gives the result. A deleted task is never brought back. */
  update(id: string, changes: TaskUpdate): Promise<Task> {
    return this.queue(() => this.path, "update", { id }, changes);
  }

  /** Makes a member the task's owner, and sends it the `task_assignment` message. */
  assign(id: string, owner: string, options?: CallOptions & { sender?: string }): Promise<Task> {
    return this.call("assign", { id, owner }, options);
  }

  /** Owns a task and sets it in progress. `conflict` if it is taken, finished or blocked. */
  claim(id: string, owner: string, options?: CallOptions): Promise<Task> {
    return this.queue(() => this.path, "claim", { id, owner }, options);
  }

  /** Claims the lowest task that is pending, unblocked, and unowned or already `owner`'s. */
  async claimNext(owner: string, options?: CallOptions & TaskFilter): Promise<Task | null> {
    return this.call("claim_next", { owner }, ...splitFilter(options));
  }

  /** Makes a task pending and unowned again. */
  release(id: string, options?: CallOptions): Promise<Task> {
    return this.queue(() => this.path, "release", { id }, options);
  }

  /** Releases every unfinished task of one owner, and gives them. */
  releaseAll(owner: string, options?: CallOptions): Promise<Task[]> {
    return this.queue(() => this.path, "release_all", { owner }, options);
  }

  /** Marks a task completed. */
  complete(id: string, options?: CallOptions): Promise<Task> {
    return this.queue(() => this.path, "complete", { id }, options);
  }

  /** Deletes a task and the dependencies on it, and gives it as it last was. */
  delete(id: string, options?: CallOptions): Promise<Task> {
    return this.queue(() => this.path, "delete", { id }, options);
  }

  /** Deletes every readable task, and says how many. Ids go on from where they were. */
  clear(options?: CallOptions): Promise<number> {
    return this.queue(() => this.path, "clear", {}, options);
  }

  /** Watches this list alone. */
  async watch(options?: WatchOptions): Promise<Watcher> {
    return new Watcher(await this.call("watch", {}, options));
  }
}
