// Generated from the Rust types by `scripts/generate`. Do not edit it.

import { surplus } from "../arguments";
import { ClosedAtExit } from "../exit";
import { type CallOptions, EventSource, Handle, type WaitOptions, callFunction } from "../handle";
import { usedPrices } from "../prices";
import type { Schema } from "../schema";
import type { Json, JsonObject, Listing, Needing, PathLike, TypedResult } from "../values";
import type {
  AgentState,
  BackgroundKind,
  DropReason,
  MessageState,
  PeerMessageState,
  AgentExit,
  AgentStatus,
  BackgroundOutput,
  BackgroundTask,
  Batch,
  Content,
  ContextUsage,
  CostReport,
  Delivery,
  FileChange,
  Finding,
  HistoryEntry,
  HookOutcome,
  HookResponse,
  Launch,
  LiveSession,
  Member,
  Message,
  ModelUsage,
  PeerMessage,
  PeerReceipt,
  Presence,
  Price,
  Problem,
  Receipt,
  RepairReport,
  RunReport,
  SearchHit,
  SessionInfo,
  ShutdownAnswer,
  Snapshot,
  Task,
  TaskNotification,
  TeamConfig,
  TeamSpend,
  TimelineReport,
  Transcript,
  TranscriptRows,
  Turn,
  Usage,
  UsageGroup,
  UsageReport,
  Wake,
  WatchEvent,
  PlanApprovalResponse,
  Payload,
  PayloadInput,
  TimelineEntry,
} from "./records";
import type {
  Addressing,
  AgentOptions,
  AskOptions,
  Budget,
  ConversationQuery,
  FakeCallOptions,
  FakeSpend,
  HistoryQuery,
  HiveOptions,
  LaunchOptions,
  MemberOptions,
  MessageOptions,
  NewTaskOptions,
  PeerOptions,
  PeerSendOptions,
  PresenceOptions,
  RepairOptions,
  ResumeOptions,
  RunTasksOptions,
  SearchOptions,
  SessionQuery,
  SpawnOptions,
  TaskAgentOptions,
  TaskFilter,
  TaskUpdate,
  TeamOptions,
  TimelineOptions,
  UsageQuery,
  WatchOptions,
  Draft,
} from "./options";

/**
 * A Claude Code root folder. Opening and reading write nothing, except to restore a config
 * that the client has emptied or torn.
 */
export class Hive extends Handle {
  /** Opens `root`, else `CLAUDE_CONFIG_DIR`, else `~/.claude`. */
  constructor(root?: PathLike, options?: HiveOptions) {
    super(callFunction("open", { root }, options));
  }

  /** The root's absolute path. */
  readonly root: string = this.now("root");

  /**
   * Starts a real client, runs one job as `Agent.run` does, and leaves no process behind. The
   * job lasts until its subagents have ended, and its result is that of the last turn.
   */
  run<T = Json>(
    prompt: string,
    options?: WaitOptions &
      AgentOptions & {
        /** PNG, JPEG, GIF or WebP images for the prompt, each as a path or as its bytes. */
        images?: readonly (PathLike | Uint8Array)[];
        /**
         * What a job's `value` must fit: a JSON Schema, or one of the language's own, whose type the
         * value then has.
         */
        schema?: Schema<T>;
      },
  ): Promise<TypedResult<T>> {
    return this.callAdapted("run", { prompt }, options);
  }

  /**
   * Starts a real client in no team, for several jobs, and returns when it is ready. It fails
   * as `unsupported` if the release could not keep to an option.
   */
  async spawn<T = Json>(
    options?: CallOptions &
      AgentOptions & {
        /**
         * What a job's `value` must fit: a JSON Schema, or one of the language's own, whose type the
         * value then has.
         */
        schema?: Schema<T>;
      },
  ): Promise<Agent<T>> {
    return new Agent(await this.callAdapted("spawn", {}, options), this);
  }

  /** The names of the teams, sorted. */
  teams(options?: CallOptions): Promise<string[]> {
    return this.call("teams", {}, options);
  }

  /** Opens a team by its name, or by the name of one of its folders. */
  async team(name: string, options?: CallOptions): Promise<Team> {
    return new Team(await this.call("team", { name }, options), this);
  }

  /** Creates a team whose only member is `team-lead`. Use lower-case letters, digits and `-`. */
  async createTeam(name: string, options?: TeamOptions): Promise<Team> {
    return new Team(await this.call("create_team", { name }, options), this);
  }

  /**
   * The team that works in that folder, or the nearest above it. A team whose lead has exited
   * comes last. It fails as `ambiguous`, with the `candidates`, if several fit.
   */
  async teamForDirectory(directory: PathLike, options?: CallOptions): Promise<Team> {
    return new Team(await this.call("team_for_directory", { directory }, options), this);
  }

  /** The team that this session leads or works in, under any id that a clear has given it. */
  async teamForSession(sessionId: string, options?: CallOptions): Promise<Team> {
    return new Team(await this.call("team_for_session", { sessionId }, options), this);
  }

  /** The names of the task lists, sorted. */
  taskLists(options?: CallOptions): Promise<string[]> {
    return this.call("task_lists", {}, options);
  }

  /** A task list by name. If it does not exist, it is empty, and its first task creates it. */
  taskList(name: string): TaskList {
    return new TaskList(this.now("task_list", { name }, surplus(arguments[1])), this);
  }

  /** Watches every team and task list. The root need not exist yet. */
  async watch(options?: WatchOptions): Promise<Watcher> {
    return new Watcher(await this.call("watch", {}, options), this);
  }

  /**
   * Opens a session by its id, whether or not it has or still has a team. For a team whose
   * folder is gone, give its oldest lead's session.
   */
  async session(id: string, options?: CallOptions): Promise<Session> {
    return new Session(await this.call("session", { id }, options), this);
  }

  /**
   * The sessions of the past and the present, each with its title and its team. The one that
   * was written last comes first.
   */
  sessions(options?: SessionQuery): Promise<Listing<SessionInfo>> {
    return this.call("sessions", {}, options);
  }

  /**
   * Where the sessions and their subagents have that phrase, newest first and in any case. It
   * is plain text of up to 1,000 characters.
   */
  search(phrase: string, options?: SearchOptions): Promise<Listing<SearchHit>> {
    return this.call("search", { phrase }, options);
  }

  /** What the root has spent, in groups that add up to all of it. */
  usage(options?: UsageQuery): Promise<Listing<UsageGroup>> {
    return this.call("usage", {}, options);
  }

  /**
   * What every session of the root has done so far, and then what they do, until it is closed.
   * It has what the transcripts tell, and each entry names its session.
   */
  async timeline(options?: TimelineOptions): Promise<Timeline> {
    return new Timeline(await this.call("timeline", {}, options), this);
  }

  /**
   * The sessions that are running now, newest first. A record that is damaged, or is from
   * another machine or container, is among the problems.
   */
  liveSessions(options?: CallOptions): Promise<Listing<LiveSession>> {
    return this.call("live_sessions", {}, options);
  }

  /** The running session with that name or id. It fails as `ambiguous` if several fit. */
  liveSession(name: string, options?: CallOptions): Promise<LiveSession> {
    return this.call("live_session", { name }, options);
  }

  /** The running session that works in that folder, or the nearest above it. */
  liveSessionForDirectory(directory: PathLike, options?: CallOptions): Promise<LiveSession> {
    return this.call("live_session_for_directory", { directory }, options);
  }

  /**
   * Gives this program an address under that name, from which it messages running sessions. It
   * fails as `unsupported` on Windows.
   */
  async peer(name: string, options?: PeerOptions): Promise<Peer> {
    return new Peer(await this.call("peer", { name }, options), this);
  }

  /**
   * What each session has spent, by id. Each response counts for one id, so the entries add up.
   * A folder that cannot be listed is an entry too, with only its problem.
   */
  usageBySession(options?: CallOptions): Promise<Record<string, Usage>> {
    return this.call("usage_by_session", {}, options);
  }

  /** A few megabytes of a transcript's rows, from 0 or from an earlier `nextOffset`. */
  readTranscript(
    path: PathLike,
    options?: CallOptions & { offset?: number },
  ): Promise<TranscriptRows> {
    return this.call("read_transcript", { path }, options);
  }

  /** A tracker that knows only what it is fed. */
  backgroundTracker(): BackgroundTracker {
    return new BackgroundTracker(this.now("background_tracker", {}, surplus(arguments[0])), this);
  }

  /**
   * The timeline of a journal, from the entry that follows `after`. It then catches up and goes
   * on, whether or not the team still exists.
   *
   * Under a root that has none of its team's files, it is only replayed, with a warning in the
   * log. Its entries then stop without `team_ended`.
   *
   * It fails as `not_found` if there is no such file, as `conflict` if it has a writer, as
   * `corrupt` if it is damaged or a newer Hive's, and as `invalid_input` if it ends before
   * `after`.
   */
  async resumeTimeline(
    path: PathLike,
    options?: CallOptions & {
      after?: number;
      /** Whether to poll even where the system has notifications, as network folders need. */
      polling?: boolean;
      /** The time between looks when polling. The default is 100 ms. Give it in milliseconds. */
      pollInterval?: number;
      /**
       * How lately a member must have been heard from to be active. The default is 5 minutes. Give
       * it in milliseconds.
       */
      activeWithin?: number;
    },
  ): Promise<Timeline> {
    return new Timeline(await this.call("resume_timeline", { path }, options), this);
  }

  /**
   * The entries of a journal that follow `after`. It only reads, so the journal can have a
   * writer.
   */
  readJournal(
    path: PathLike,
    options?: CallOptions & { after?: number },
  ): Promise<TimelineEntry[]> {
    return this.call("read_journal", { path }, options);
  }

  /** The report of a journal, with its cost if `prices` are given. It only reads. */
  journalReport(
    path: PathLike,
    options?: CallOptions & { prices?: Record<string, Price> },
  ): Promise<TimelineReport> {
    return this.call("journal_report", { path }, options);
  }

  /** Everything that is damaged, or that the client would drop or hide. It changes nothing. */
  doctor(options?: CallOptions): Promise<Finding[]> {
    return this.call("doctor", {}, options);
  }

  /** Mends the repairable findings, keeping copies under `hive-backups` in the root. */
  repair(options?: RepairOptions): Promise<RepairReport> {
    return this.call("repair", {}, options);
  }
}

/** The calls that a team and a session share. A later call reads only what is new. */
export abstract class Recorded extends Handle {
  /** Who told whom what, oldest first. */
  history(options?: HistoryQuery): Promise<Listing<HistoryEntry>> {
    return this.call("history", {}, options);
  }

  /** What each member has spent, by name. */
  usage(options?: CallOptions): Promise<Record<string, Usage>> {
    return this.call("usage", {}, options);
  }

  /** The members' usage, with the subagents' and the total. */
  usageReport(options?: CallOptions): Promise<UsageReport> {
    return this.call("usage_report", {}, options);
  }

  /** The transcripts of the lead, the teammates and their subagents. */
  transcripts(options?: CallOptions): Promise<Listing<Transcript>> {
    return this.call("transcripts", {}, options);
  }

  /** What has happened so far, and then what happens, as entries with a rising `seq`. */
  async timeline(
    options?: CallOptions & {
      /**
       * A file to keep the entries in. One that has some already is carried on. It is `conflict` if
       * it has a writer, or is another or an earlier team's.
       */
      journal?: PathLike;
      /** Gives only what follows the entry with this `seq`. It needs a `journal`. */
      after?: number;
      /** Whether to poll even where the system has notifications, as network folders need. */
      polling?: boolean;
      /** The time between looks when polling. The default is 100 ms. Give it in milliseconds. */
      pollInterval?: number;
      /**
       * How lately a member must have been heard from to be active. The default is 5 minutes. Give
       * it in milliseconds.
       */
      activeWithin?: number;
    },
  ): Promise<Timeline> {
    return new Timeline(await this.call("timeline", {}, options), this);
  }

  /** A tracker that follows the transcripts from their start. */
  backgroundTracker(): BackgroundTracker {
    return new BackgroundTracker(this.now("background_tracker", {}, surplus(arguments[0])), this);
  }
}

/**
 * One team. Once it has ended, calls that need it fail as `not_found`. Its mail and tasks are
 * still read from their paths, and so show those of a later team of the same name.
 */
export class Team extends Recorded {
  /** The team's name. */
  readonly name: string = this.now("name");

  /** The folder of its config. */
  readonly path: string = this.now("path");

  /** The team's task list. */
  readonly tasks: TaskList = new TaskList(this.now("tasks"), this);

  /** A member's inbox, whether or not it exists yet. */
  inbox(member: string): Inbox {
    return new Inbox(this.now("inbox", { member }, surplus(arguments[1])), this);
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
  updateConfig(options?: TeamOptions): Promise<TeamConfig> {
    return this.queue(() => this.path, "update_config", {}, options);
  }

  /**
   * Deletes its folders and task list. It fails as `conflict` while it has teammates, unless it
   * is forced.
   */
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
  updateMember(name: string, options?: MemberOptions): Promise<Member> {
    return this.queue(() => this.path, "update_member", { name }, options);
  }

  /** Removes a member and frees its unfinished tasks, which it gives. The inbox is kept. */
  removeMember(name: string, options?: CallOptions): Promise<Task[]> {
    return this.queue(() => this.path, "remove_member", { name }, options);
  }

  /**
   * Puts prose or a payload in a member's inbox. Once it has succeeded, the message is in the
   * file. A string that the client would obey as a control message is refused.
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
   * Sends to every member but the sender. One failure does not stop the others. Let it end
   * before a send that must land after it.
   */
  broadcast(
    text: string | PayloadInput,
    options?: CallOptions &
      MessageOptions & {
        /**
         * Who it is from. Any name will do, but agents can only answer members. The default is
         * `user`.
         */
        sender?: string;
      },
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
    return new Watcher(await this.call("watch", {}, options), this);
  }

  /** Each member's presence. */
  presence(options?: PresenceOptions): Promise<Presence[]> {
    return this.call("presence", {}, options);
  }

  /** The members that a lead has spawned, running or not, in roster order. */
  agents(options?: CallOptions): Promise<AgentStatus[]> {
    return this.call("agents", {}, options);
  }

  /** What all those agents have spent, those who have left included, with the team's budget. */
  spend(options?: CallOptions): Promise<TeamSpend> {
    return this.call("spend", {}, options);
  }

  /** The lead's running session, to which a peer can send. */
  liveSession(options?: CallOptions): Promise<LiveSession> {
    return this.call("live_session", {}, options);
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

  /** Becomes the relay to a headless lead. It fails as `conflict` if the team has one already. */
  async relay(options?: CallOptions): Promise<Relay> {
    return new Relay(await this.call("relay", {}, options), this);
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
   * Changes such a file, locked and atomically, and gives its new content.
   *
   * `edit` gets the content, or `null` if the file is missing. It returns the new content or
   * changes it in place, and runs again if another writer got in first. One that changes it and
   * also returns what it added or removed is refused.
   */
  updateJson<T = Json>(
    name: string,
    edit: (value: T | null) => T | void | Promise<T | void>,
    options?: CallOptions,
  ): Promise<T> {
    return this.editing("update_json", { name, edit }, options);
  }
}

/** One member's mail. Recent clients remove a message as they take it. */
export class Inbox extends Handle {
  /** Whose inbox it is. */
  readonly name: string = this.now("name");

  /** Its file. */
  readonly path: string = this.now("path");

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

/** A task list, shared with the agents that work on it. */
export class TaskList extends Handle {
  /** The name of its folder. */
  readonly name: string = this.now("name");

  /** Its folder. */
  readonly path: string = this.now("path");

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

  /** The pending tasks whose blockers are all finished, owned or not, unless they have failed. */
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

  /**
   * Changes a task, and gives the result. An `owner` of `null` makes it unowned. A deleted task
   * is never brought back.
   */
  update(id: string, options?: TaskUpdate): Promise<Task> {
    return this.queue(() => this.path, "update", { id }, options);
  }

  /**
   * Makes a member the task's owner, and sends it the `task_assignment` message from `sender`,
   * or else from `user`.
   */
  assign(id: string, owner: string, options?: CallOptions & { sender?: string }): Promise<Task> {
    return this.call("assign", { id, owner }, options);
  }

  /**
   * Owns a task and sets it in progress. It fails as `conflict` if the task is taken, finished
   * or blocked.
   */
  claim(id: string, owner: string, options?: CallOptions): Promise<Task> {
    return this.queue(() => this.path, "claim", { id, owner }, options);
  }

  /** Claims the lowest task that is pending, unblocked, and unowned or already `owner`'s. */
  claimNext(owner: string, options?: CallOptions & TaskFilter): Promise<Task | null> {
    return this.filtered(() => this.path, "claim_next", { owner }, options);
  }

  /** Makes a task pending and unowned again. */
  release(id: string, options?: CallOptions): Promise<Task> {
    return this.queue(() => this.path, "release", { id }, options);
  }

  /**
   * Makes a task that has failed in `runTasks` pending and unowned again. The next run starts
   * from its branch. It fails as `conflict` if the task has not failed.
   */
  retry(id: string, options?: CallOptions): Promise<Task> {
    return this.queue(() => this.path, "retry", { id }, options);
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
  async watch(
    options?: CallOptions & {
      /** Whether to poll even where the system has notifications, as network folders need. */
      polling?: boolean;
      /** The time between looks when polling. The default is 100 ms. Give it in milliseconds. */
      pollInterval?: number;
      /**
       * How lately a member must have been heard from to be active. The default is 5 minutes. Give
       * it in milliseconds.
       */
      activeWithin?: number;
    },
  ): Promise<Watcher> {
    return new Watcher(await this.call("watch", {}, options), this);
  }
}

/**
 * A snapshot, and then every change to it. Iterate it until it is closed, or poll it.
 *
 * It reports how the files differ from its last look, so nothing piles up behind a slow
 * consumer. Mail that a client drained between two looks is only in the transcripts.
 */
export class Watcher extends EventSource<WatchEvent> {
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

  /** Frees its watches. An iteration ends, and a poll is cancelled. */
  close(): void {
    this.now("close", {}, surplus(arguments[0]));
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

/**
 * What has happened so far, and then what happens. Iterate it until the team ends, or poll
 * it.
 *
 * No entry is repeated, renumbered or taken back. With a journal, that holds across restarts.
 *
 * A lead's entries from before it made its team come before `team_started`. A change of a
 * task or a member can come a moment before another member's tool call that caused it, and an
 * idle notice that was removed unread can follow its sender's next message. A member who came
 * and went while nobody was polling can have entries but no `member_added`.
 *
 * It keeps every message's text in memory, and at most a few hundred bytes for each other
 * entry.
 */
export class Timeline extends EventSource<TimelineEntry> {
  /** Whether the team has ended, and you have had its last entry. That frees the journal. */
  get hasEnded(): boolean {
    return !this.holdsItems && this.now("has_ended");
  }

  /** Whether it has been closed. */
  get isClosed(): boolean {
    return this.now("is_closed");
  }

  /**
   * The entries since the last poll, waiting for the first. Empty at the deadline, and at once
   * after the team's last entry.
   */
  poll(options?: WaitOptions): Promise<TimelineEntry[]> {
    return this.call("poll", {}, options);
  }

  /** The sum of all that has happened so far, with its cost if `prices` are given. */
  report(options?: CallOptions & { prices?: Record<string, Price> }): Promise<TimelineReport> {
    return this.call("report", {}, options);
  }

  /** Frees the journal. An iteration ends, and a poll is cancelled. */
  close(): void {
    this.now("close", {}, surplus(arguments[0]));
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

/**
 * What a teammate and a lead both do. Once dropped from the team, their calls fail as
 * `not_found`.
 */
export abstract class Participant extends Handle {
  /** The member's name. */
  readonly name: string = this.now("name");

  /** Its team. */
  readonly team: Team = this.parent();

  /**
   * The unread mail, waiting for some. It is delivered again until it is acknowledged. It fails
   * as `conflict` if another process receives it, or a running client does as the lead.
   */
  receive(options?: WaitOptions): Promise<Listing<Message>> {
    return this.call("receive", {}, options);
  }

  /**
   * Marks those messages as dealt with, and says how many that changed. Older mail that has
   * been dealt with leaves the inbox, and stays in the history.
   */
  acknowledge(messages: Message | readonly Message[], options?: CallOptions): Promise<number> {
    return this.call("acknowledge", { messages }, options);
  }

  /** `Team.send`, from this member. */
  send(
    to: string,
    text: string | PayloadInput,
    options?: CallOptions &
      MessageOptions & {
        /**
         * Whether to deliver even to a name that is not in the roster. Those in an app's
         * `members.meta.json` count as members here, and so does anyone with an inbox in a team
         * without a config.
         */
        allowUnknown?: boolean;
      },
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
   * Sends a question, and gives its answer. It fails as `timeout` if none comes, and as
   * `conflict` if the turn that took the question fails.
   *
   * An agent's answer is the first prose that it sends once it has been shown the question, or
   * else the final text of that turn. A program answers with `reply`.
   *
   * Asks to one member run one at a time. Other mail, and a late answer, stay unread.
   */
  ask(
    to: string,
    text: string | PayloadInput,
    options?: WaitOptions & AskOptions & MessageOptions,
  ): Promise<Message> {
    return this.call("ask", { to, text }, options);
  }
}

/** An outside member of a team. It leaves at the end of a block that manages it. */
export class Teammate extends Participant {
  /** Waits for the end, mail or a claimable task, in that order. `null` at the deadline. */
  wait(options?: WaitOptions & TaskFilter): Promise<Wake | null> {
    return this.filtered(undefined, "wait", {}, options);
  }

  /** Claims the lowest task that is pending, unblocked, and unowned or already its own. */
  claimNext(options?: CallOptions & TaskFilter): Promise<Task | null> {
    return this.filtered(() => this.team.tasks.path, "claim_next", {}, options);
  }

  /** Marks a task completed. It fails as `conflict` if the task has gone to another member. */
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

/**
 * The lead of a team. Its waits answer no requests, so receive and answer alongside them. It
 * stops its agents at the end of a block that manages it.
 */
export class Lead extends Participant {
  /**
   * Starts a real client with no terminal as a new member, and returns when it is ready. If it
   * cannot start, the error has its own words, and nobody is added. Under the lead's own name,
   * it starts a headless lead. By default, it waits for a minute.
   *
   * A name that is taken is `already_exists`: resume an agent of an earlier run instead. Once a
   * headless lead is stopped, the program gets all the mail again. A teammate that its model
   * shuts down stays in the roster until you remove it.
   */
  async spawn<T = Json>(
    name: string,
    options?: SpawnOptions & {
      /**
       * What a job's `value` must fit: a JSON Schema, or one of the language's own, whose type the
       * value then has.
       */
      schema?: Schema<T>;
    },
  ): Promise<Agent<T>> {
    return new Agent(await this.callAdapted("spawn", { name }, options), this);
  }

  /**
   * Runs the team's task list to its end, with a fresh agent for each task.
   *
   * In a git repository each task has a worktree, and its change lands on the run's own branch
   * once it passes the check together with that. The user's checkout is never touched. However
   * a call ends, the same call goes on from there.
   *
   * A task that fails is in the report, and is no error. The call fails as `conflict` if the
   * team's tasks are being run already, and as `job_failed` if the key is refused or a budget
   * is passed.
   */
  runTasks(options?: WaitOptions & RunTasksOptions & TaskAgentOptions): Promise<RunReport> {
    return this.callAdapted("run_tasks", {}, options);
  }

  /** The handle of a member that was spawned, in this run of the program or an earlier one. */
  async agent(name: string, options?: CallOptions): Promise<Agent> {
    return new Agent(await this.call("agent", { name }, options), this);
  }

  /**
   * Limits what the team's agents spend together, those who have left included. Once it is
   * spent, each agent is stopped. It replaces the earlier budget, and is stored with the team.
   */
  async setBudget(options?: Budget): Promise<void> {
    await this.call("set_budget", {}, options);
  }

  /**
   * Stops every agent of this team that this program runs, and frees their tasks. Another
   * process can then receive the lead's mail.
   */
  async close(options?: CallOptions): Promise<void> {
    await this.call("close", {}, options);
  }

  /**
   * Adds a member, and gives the command that starts a real teammate as it, in a terminal. A
   * prompt becomes its first message. A value that starts with `-` or holds a control character
   * is refused.
   */
  register(name: string, options?: LaunchOptions): Promise<Launch> {
    return this.queue(() => this.team.path, "register", { name }, options);
  }

  /**
   * Lets a permission request's tool call run, with `input` as its arguments if that is given.
   * With `always`, it also applies the request's suggestions, so that such a call needs no
   * further answer.
   */
  allow(
    request: Message,
    options?: CallOptions & {
      input?: JsonObject;
      always?: boolean;
    },
  ): Promise<Receipt> {
    return this.call("allow", { request }, options);
  }

  /**
   * Refuses a permission request. The model is told the reason. If this handle's last answer
   * allowed the request and is still unread, that is taken back.
   */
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

  /**
   * Asks a member to shut down, and waits for its answer. One that agrees is removed. It fails
   * as `conflict` if the member is a spawned agent that has crashed.
   */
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

  /**
   * Waits until the tasks with those `ids`, or all, are completed or deleted. It fails as
   * `conflict` as soon as one has failed, or only a crashed agent could finish it.
   */
  async waitUntilDone(
    options?: WaitOptions & { ids?: readonly string[] | ReadonlySet<string> },
  ): Promise<void> {
    await this.call("wait_until_done", {}, options);
  }

  /**
   * Frees the unfinished tasks of owners who have left or shut down, and gives them. For a
   * process that died without a word, remove its member.
   */
  reclaimTasks(options?: CallOptions): Promise<Task[]> {
    return this.call("reclaim_tasks", {}, options);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }
}

/**
 * A real client that Hive runs, alone or as a member of a team. Give it jobs with `run`.
 * Write to a member as to any teammate, through the lead.
 *
 * It runs until it is stopped or this program ends. A member also stops when its lead is
 * closed, and an agent without a team when its handle is freed. Its properties follow a
 * process that this program runs. For any other, they are as of the last `Lead.agent`.
 *
 * Mail that a `UserPromptSubmit` hook blocks is marked read, fails its turn and is listed in
 * its problems. The messages that came with it are delivered.
 */
export class Agent<Own = Json> extends Handle {
  /** Its name. */
  readonly name: string = this.now("name");

  /** What it is doing. */
  get state(): AgentState {
    return this.now("state");
  }

  /** The id of its process, while that runs. */
  get pid(): number | null {
    return this.now("pid");
  }

  /** How its process last ended. Resuming does not clear it. */
  get exit(): AgentExit | null {
    return this.now("exit");
  }

  /** All of those at one moment, with its session, its spend, and any retry or rate limit. */
  get status(): AgentStatus {
    return this.now("status");
  }

  /**
   * What it goes without, such as an untrusted folder's hooks or an MCP server that has failed,
   * and what has gone wrong in serving it: the last 100.
   */
  get problems(): Problem[] {
    return this.now("problems");
  }

  /**
   * Gives it a job, and waits for the result of that job's own turn. The model gets the prompt
   * as it is, so `@path` attaches no file. The prompt can have 8 MiB, the schema 100 kB, and
   * the images 24 MiB in all.
   *
   * Jobs run one at a time, and a member's mail waits for them. A request for permission that
   * neither a rule nor the gate answers is denied, and listed. A job with another schema than
   * the last starts the client again, with its context.
   *
   * It fails as `job_failed` if its turn fails or is cut short, its value is missing or wrong,
   * a budget is passed or the agent ends. A timeout or a cancellation interrupts the turn. Each
   * of those errors has the job's `result`.
   */
  run<T = Own>(
    prompt: string,
    options?: WaitOptions & {
      /** PNG, JPEG, GIF or WebP images for the prompt, each as a path or as its bytes. */
      images?: readonly (PathLike | Uint8Array)[];
      /**
       * What a job's `value` must fit: a JSON Schema, or one of the language's own, whose type the
       * value then has.
       */
      schema?: Schema<T>;
    },
  ): Promise<TypedResult<T>> {
    return this.callAdapted("run", { prompt }, options);
  }

  /**
   * Starts a job as `run` does, and gives what happens in it as it happens. The `timeout` is
   * for the whole job.
   */
  stream<T = Own>(
    prompt: string,
    options?: {
      /** PNG, JPEG, GIF or WebP images for the prompt, each as a path or as its bytes. */
      images?: readonly (PathLike | Uint8Array)[];
      /**
       * What a job's `value` must fit: a JSON Schema, or one of the language's own, whose type the
       * value then has.
       */
      schema?: Schema<T>;
      /**  Give it in milliseconds. */
      timeout?: number;
    },
  ): JobStream<T> {
    return new JobStream(this.nowAdapted("stream", { prompt }, options), this);
  }

  /** Has it use that model from its next request on, and after a resume. */
  async setModel(model: string, options?: CallOptions): Promise<void> {
    await this.call("set_model", { model }, options);
  }

  /** Puts it in that permission mode, such as `acceptEdits`, at once and after a resume. */
  async setPermissionMode(mode: string, options?: CallOptions): Promise<void> {
    await this.call("set_permission_mode", { mode }, options);
  }

  /** How full its context is, by its client's count. */
  context(options?: CallOptions): Promise<ContextUsage> {
    return this.call("context", {}, options);
  }

  /**
   * Ends its running command, its turn and its subagents, and says whether it was at work. It
   * keeps its context. A job or mail that was waiting starts the next turn.
   */
  interrupt(options?: CallOptions): Promise<boolean> {
    return this.call("interrupt", {}, options);
  }

  /**
   * Gives it its user's own words, as if typed: `@path` attaches that file. They pass through
   * no inbox, so they are lost if it ends before it takes them. During a job, they are refused.
   */
  async say(text: string, options?: CallOptions): Promise<void> {
    await this.queue(() => `say ${this.name}`, "say", { text }, options);
  }

  /**
   * Ends its process and all that this has started. Stopping twice is no error. A member's
   * unfinished tasks are freed, and given. It stays in the roster, and its mail waits.
   *
   * It interrupts the turn, closes the input and sends SIGTERM, and kills the process after 3
   * s. The descendants then get SIGTERM, and SIGKILL after 1 s, as they do after a crash.
   */
  stop(options?: CallOptions): Promise<Task[]> {
    return this.call("stop", {}, options);
  }

  /**
   * Starts a stopped or crashed agent again, with its context and all that was set. It takes
   * the mail that has waited, and is otherwise idle. A running one only gets the new budgets.
   */
  async resume(options?: ResumeOptions): Promise<void> {
    await this.callAdapted("resume", {}, options);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
  }
}

/**
 * What happens in one job: its prompt, each piece of text as it is written, the whole texts,
 * the tool calls, the permissions, the spend and the end of its turn, as a timeline's
 * entries.
 *
 * Iterate it, and then take its `result`. If the job fails, the iteration ends with that
 * error. Closing or dropping it early interrupts the job, and so does cancelling a wait on
 * it.
 */
export class JobStream<T = Json> extends EventSource<TimelineEntry> {
  /** Whether it has been closed. */
  get isClosed(): boolean {
    return this.now("is_closed");
  }

  /**
   * The entries since the last poll, waiting for the first. Empty at the deadline, and at once
   * after the last entry of a job that has succeeded.
   */
  poll(options?: WaitOptions): Promise<TimelineEntry[]> {
    return this.call("poll", {}, options);
  }

  /**
   * Waits for the job to end, and gives what `Agent.run` would. After this call's `timeout`,
   * the job goes on.
   */
  result(options?: WaitOptions): Promise<TypedResult<T>> {
    return this.callAdapted("result", {}, options);
  }

  /** Ends an iteration, and interrupts the job unless that has ended. It does not wait. */
  close(): void {
    this.now("close", {}, surplus(arguments[0]));
  }

  [Symbol.dispose](): void {
    this.close();
  }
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
  say(text: string | PayloadInput, options?: CallOptions & MessageOptions): Promise<string> {
    return this.call("say", { text }, options);
  }

  /** Lets another relay take over. Its waits end as `cancelled`. */
  close(): void {
    this.now("close", {}, surplus(arguments[0]));
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

/**
 * A program with an address. It messages running sessions, in a team or not, and they can
 * answer. It closes at the end of a block that manages it.
 */
export class Peer extends ClosedAtExit {
  /** The name that it sends under. */
  readonly name: string = this.now("name");

  /** Where sessions and other peers can write to it: `uds:` and its socket's path. */
  readonly address: string = this.now("address");

  /** Whether it has been closed. */
  get isClosed(): boolean {
    return this.now("is_closed");
  }

  /**
   * Writes to a running session, or to a name, an id or an address. The receipt is no proof
   * that the message arrives: use `waitUntilSeen` for that.
   *
   * The client drops bursts, so after about 30 messages a send waits two seconds for its turn.
   */
  send(
    to: LiveSession | string,
    text: string,
    options?: CallOptions & PeerSendOptions,
  ): Promise<PeerReceipt> {
    return this.queue(
      () => `${this.address} ${typeof to === "string" ? to : to?.pid}`,
      "send",
      { to, text },
      options,
    );
  }

  /** Sends to the address that a message came from. */
  reply(message: PeerMessage, text: string, options?: CallOptions): Promise<PeerReceipt> {
    return this.queue(
      () => `${this.address} ${message?.replyTo}`,
      "reply",
      { message, text },
      options,
    );
  }

  /**
   * What has become of a message, as far as is known now.
   *
   * The client reports the first of several drops at once, and the others up to 5 s later. A
   * message that a hook has blocked is `refused` once the session has been idle for 2 s, and a
   * headless session loses those that it took together with it. At an address that no record
   * names, no message is ever `seen`.
   */
  messageState(receipt: PeerReceipt, options?: CallOptions): Promise<PeerMessageState> {
    return this.call("message_state", { receipt }, options);
  }

  /** Why a message was dropped. `null` in any other state. */
  dropReason(receipt: PeerReceipt, options?: CallOptions): Promise<DropReason | null> {
    return this.call("drop_reason", { receipt }, options);
  }

  /**
   * Waits until the recipient has seen a message, and waits on while it is held. It fails as
   * `conflict` as soon as the message is dropped, refused or expired.
   */
  waitUntilSeen(receipt: PeerReceipt, options?: WaitOptions): Promise<PeerMessageState> {
    return this.call("wait_until_seen", { receipt }, options);
  }

  /**
   * Sends a question, and gives the reply, or else the final text of the turn that took it.
   *
   * It fails as `conflict` as soon as the question cannot arrive, or that turn fails.
   *
   * A `Stop` hook can carry a turn on. So while the session stays busy without a further row, a
   * text is taken as final only after 2 s, or after 30 s if no earlier turn was found.
   */
  ask(
    to: LiveSession | string,
    text: string,
    options?: WaitOptions & PeerSendOptions,
  ): Promise<PeerMessage> {
    return this.call("ask", { to, text }, options);
  }

  /**
   * The messages that have arrived, waiting for some. Each is given once. Whatever arrived and
   * could not be used is among the problems.
   */
  receive(options?: WaitOptions): Promise<Listing<PeerMessage>> {
    return this.call("receive", {}, options);
  }

  /**
   * Removes its record and its sockets. Its waits end as `cancelled`. The senders of messages
   * that it has not received are told that those were dropped.
   */
  close(): void {
    this.now("close", {}, surplus(arguments[0]));
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

/** A session and its teammates, as the transcripts alone tell them. */
export class Session extends Recorded {
  /** The session's id. */
  readonly id: string = this.now("id");

  /**
   * The turns of its live branch, oldest first and across compactions. The last ones cost the
   * same however long it is, and a later call on this handle reads only what it adds.
   *
   * A cursor into a turn that a rewind has left behind leads to that turn's branch.
   */
  conversation(options?: ConversationQuery): Promise<Listing<Turn>> {
    return this.call("conversation", {}, options);
  }

  /**
   * The whole of the result, the image or any other item with that cursor. If the client kept a
   * result in a file of its own, it fails as `not_found` if that is gone, and as `corrupt` if
   * it would be outside the root.
   */
  content(cursor: string, options?: CallOptions): Promise<Content> {
    return this.call("content", { cursor }, options);
  }

  /** How full its context is. `window` is the size of its model's, in tokens. */
  context(options?: CallOptions & { window?: number }): Promise<ContextUsage> {
    return this.call("context", {}, options);
  }

  /**
   * The files that its tools and its subagents' have written or edited, by path. They include
   * the edits of turns that a rewind has left behind. What a command changes is not recorded.
   */
  changes(options?: CallOptions): Promise<Listing<FileChange>> {
    return this.call("changes", {}, options);
  }
}

/** Follows background tasks through transcripts, through lines that it is fed, or both. */
export class BackgroundTracker extends Handle {
  /** Takes whole lines of a headless client's output or of a transcript. */
  feed(lines: string): void {
    this.now("feed", { lines }, surplus(arguments[1]));
  }

  /** Each task's latest run. */
  tasks(options?: CallOptions): Promise<BackgroundTask[]> {
    return this.call("tasks", {}, options);
  }

  /** One task's latest run. */
  get(id: string, options?: CallOptions): Promise<BackgroundTask> {
    return this.call("get", { id }, options);
  }

  /** The runs that have ended since the last poll, each once, waiting for the first. */
  poll(options?: WaitOptions): Promise<BackgroundTask[]> {
    return this.call("poll", {}, options);
  }

  /** Waits for a task to end. It need not have started. */
  wait(id: string, options?: WaitOptions): Promise<BackgroundTask> {
    return this.call("wait", { id }, options);
  }

  /** A task's output, from 0 or from an earlier `nextOffset`. */
  output(id: string, options?: CallOptions & { offset?: number }): Promise<BackgroundOutput> {
    return this.call("output", { id }, options);
  }

  /** The session's scratchpad folder, if it has one and an output file has shown where. */
  scratchpad(options?: CallOptions): Promise<string | null> {
    return this.call("scratchpad", {}, options);
  }
}

/**
 * A temporary root for a test, in which fake agents stand in for the client. It closes at the
 * end of a block that manages it.
 *
 * Under it, `run` and `spawn` start the fake agent of the agent's name, whatever its
 * `program` says.
 */
export class ScratchRoot extends Handle {
  /** Makes an empty root in the system's temporary folder. */
  constructor() {
    super(callFunction("make_scratch_root", {}, surplus(arguments[0])));
  }

  /** The folder, which any `Hive` can open. */
  readonly path: string = this.now("path");

  /** The fake agent of that name. Asking again gives the same agent. */
  fakeAgent(name: string): FakeAgent {
    return new FakeAgent(this.now("fake_agent", { name }, surplus(arguments[1])), this);
  }

  /** Stops its fake agents, and removes the folder. Closing twice is no error. */
  async close(options?: CallOptions): Promise<void> {
    await this.call("close", {}, options);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }
}

/**
 * An agent that takes mail as the current client does, and follows a script in place of a
 * model.
 *
 * Each of `say`, `send`, `callTool` and their kin adds one response to the script, and
 * returns at once. A message starts a turn, which plays responses until one ends it. With
 * none left, the agent stays at work until it is given more.
 *
 * It runs once it is spawned, has joined a team or has started a session.
 */
export class FakeAgent extends Handle {
  /** Its name, as a member or a session. */
  readonly name: string = this.now("name");

  /**
   * The text of each message, prompt and objection of a gate that it has been shown, oldest
   * first.
   */
  get heard(): string[] {
    return this.now("heard");
  }

  /** What it could not do as scripted, such as send to a name that nobody has. */
  get problems(): Problem[] {
    return this.now("problems");
  }

  /** Ends its turn with that text. */
  say(text: string): void {
    this.now("say", { text }, surplus(arguments[1]));
  }

  /** Ends its turn with that value, for a job that has a schema. It does not check the value. */
  deliver(value: Json): void {
    this.now("deliver", { value }, surplus(arguments[1]));
  }

  /** Has it end each turn with that text, whenever its script has run out. */
  keepSaying(text: string): void {
    this.now("keep_saying", { text }, surplus(arguments[1]));
  }

  /** Thinks that, and goes on with its turn. */
  think(text: string): void {
    this.now("think", { text }, surplus(arguments[1]));
  }

  /** Has its context compacted to that summary, and goes on with its turn. */
  compact(summary: string): void {
    this.now("compact", { summary }, surplus(arguments[1]));
  }

  /** Gives its session that title, as its user can, and goes on with its turn. */
  rename(title: string): void {
    this.now("rename", { title }, surplus(arguments[1]));
  }

  /** Takes back its last turn, so that its next prompt replaces that. Add it between two turns. */
  rewind(): void {
    this.now("rewind", {}, surplus(arguments[0]));
  }

  /** Sends a message to a member or, from a session, to an address or a listed name. */
  send(to: string, text: string): void {
    this.now("send", { to, text }, surplus(arguments[2]));
  }

  /** Sends a message to whoever wrote to it last. */
  reply(text: string): void {
    this.now("reply", { text }, surplus(arguments[1]));
  }

  /**
   * Calls a tool. `SendMessage`, `TaskCreate`, `TaskUpdate` and the program's own
   * `mcp__hive__NAME` take effect, and give results of their own. No other tool is run.
   */
  callTool(tool: string, options?: FakeCallOptions): void {
    this.now("call_tool", { tool }, options);
  }

  /**
   * Calls `Write`, and really writes that file, with its folders. The path is relative to its
   * own folder.
   */
  writeFile(path: PathLike, text: string): void {
    this.now("write_file", { path, text }, surplus(arguments[2]));
  }

  /** Agrees to the last shutdown request that it has heard, and exits. */
  approveShutdown(): void {
    this.now("approve_shutdown", {}, surplus(arguments[0]));
  }

  /** Refuses the last shutdown request that it has heard. Its turn goes on. */
  rejectShutdown(reason: string): void {
    this.now("reject_shutdown", { reason }, surplus(arguments[1]));
  }

  /**
   * Ends its turn as the API's refusal of a request does. The HTTP `status` is 400 by default,
   * 401 for a wrong key, or 429 for a rate limit that has outlasted the client's own tries.
   */
  fail(error: string, options?: { status?: number }): void {
    this.now("fail", { error }, options);
  }

  /** Ends its turn as a hook does that says not to continue. */
  halt(): void {
    this.now("halt", {}, surplus(arguments[0]));
  }

  /** Has the API turn it away for that long. A spawned agent's status shows the wait. */
  hitRateLimit(wait: number): void {
    this.now("hit_rate_limit", { wait }, surplus(arguments[1]));
  }

  /** Has its client die in mid-turn, with that text on its standard error. */
  crash(error: string): void {
    this.now("crash", { error }, surplus(arguments[1]));
  }

  /** Sets what each response spends that is added from now on. */
  spend(options?: FakeSpend): void {
    this.now("spend", {}, options);
  }

  /** Runs it as a teammate in a terminal, and adds it to that team unless it is a member. */
  async join(team: string, options?: CallOptions): Promise<void> {
    await this.call("join", { team }, options);
  }

  /**
   * Runs it as a session that peers can message, in `cwd` or else the current folder. It fails
   * as `unsupported` on Windows.
   */
  startSession(options?: CallOptions & { cwd?: PathLike }): Promise<LiveSession> {
    return this.call("start_session", {}, options);
  }

  /** Has its client exit, as if its user had quit. It can then be started again. */
  async quit(options?: CallOptions): Promise<void> {
    await this.call("quit", {}, options);
  }

  /** Waits until it has been shown a message that contains `text`, and gives the first such one. */
  waitUntilHeard(text: string, options?: WaitOptions): Promise<string> {
    return this.call("wait_until_heard", { text }, options);
  }
}

/** Reads a message's text. `null` unless it is a JSON object with a `type`. */
export function parsePayload(text: string): Payload | null {
  return callFunction("parse_payload", { text }, surplus(arguments[1]));
}

/** The compact JSON that goes in a message's text. */
export function payloadToText(payload: PayloadInput): string {
  return callFunction("payload_to_text", { payload }, surplus(arguments[1]));
}

/**
 * One turn for a client that runs with `--input-format stream-json`, with its newline.
 *
 * `@path` in it attaches that file without asking, so give it only the user's own words.
 */
export function userLine(text: string): string {
  return callFunction("user_line", { text }, surplus(arguments[1]));
}

/**
 * How the client must be told of the verdict, in answer to that event. To approve a question
 * or a plan, use the hook's own `response`, which has the call's input.
 */
export function hookResponse(outcome: HookOutcome, event: string): HookResponse {
  return callFunction("hook_response", { outcome, event }, surplus(arguments[2]));
}

/** What the usage cost. A model's price also holds for its dated releases. */
export function cost(
  usage: Needing<
    Usage,
    | "requests"
    | "inputTokens"
    | "outputTokens"
    | "cacheCreationInputTokens"
    | "cacheReadInputTokens"
    | "models"
    | "progressTokens"
    | "toolUses"
    | "activities"
  >,
  prices: Record<string, Price>,
): number {
  return callFunction("cost", { usage, prices: usedPrices(usage, prices) }, surplus(arguments[2]));
}

/** What each model cost, and which of them could not be priced in full. */
export function costReport(
  usage: Needing<
    Usage,
    | "requests"
    | "inputTokens"
    | "outputTokens"
    | "cacheCreationInputTokens"
    | "cacheReadInputTokens"
    | "models"
    | "progressTokens"
    | "toolUses"
    | "activities"
  >,
  prices: Record<string, Price>,
): CostReport {
  return callFunction(
    "cost_report",
    { usage, prices: usedPrices(usage, prices) },
    surplus(arguments[2]),
  );
}

/** The prices, in dollars, in the text of LiteLLM's `model_prices_and_context_window.json`. */
export function pricesFromLitellm(table: string): Record<string, Price> {
  return callFunction("prices_from_litellm", { table }, surplus(arguments[1]));
}

/** What the use of one model cost at that price's standard rates. */
export function modelCost(
  usage: Needing<
    ModelUsage,
    | "requests"
    | "inputTokens"
    | "outputTokens"
    | "cacheCreationInputTokens"
    | "cacheReadInputTokens"
  >,
  price: Price,
): number {
  return callFunction("model_cost", { usage, price }, surplus(arguments[2]));
}

/** A timeline's report as Markdown, in which no name, subject or path can become markup. */
export function reportToMarkdown(report: TimelineReport): string {
  return callFunction("report_to_markdown", { report }, surplus(arguments[1]));
}

/**
 * A run's report as Markdown with a Mermaid graph, in which no subject, result or reason can
 * become markup.
 */
export function runReportToMarkdown(report: RunReport): string {
  return callFunction("run_report_to_markdown", { report }, surplus(arguments[1]));
}

/** The notifications in a text, in any release's spelling. */
export function parseNotifications(text: string): TaskNotification[] {
  return callFunction("parse_notifications", { text }, surplus(arguments[1]));
}

/** The tag, escaped so that no field can close it or forge another. */
export function notificationToText(
  notification: Needing<TaskNotification, "taskId" | "state" | "summary">,
): string {
  return callFunction("notification_to_text", { notification }, surplus(arguments[1]));
}

/** The kind that a background task's id stands for, such as `local_bash`. */
export function backgroundKind(id: string): BackgroundKind {
  return callFunction("background_kind", { id }, surplus(arguments[1]));
}
