// Generated from the Rust types by `scripts/generate`. Do not edit it.

import type { Gate, OptionsForTask, TaskCheck, Tool } from "../functions";
import type { CallOptions } from "../handle";
import type { Schema } from "../schema";
import type { JsonObject, PathLike, Timestamp } from "../values";
import type {
  Durability,
  SearchKind,
  TaskStatus,
  UsageKey,
  Price,
  Task,
  PayloadInput,
  TimelineEntry,
} from "./records";

/** Who sends, and to whom it may. */
export interface Addressing {
  /**
   * Who it is from. Any name will do, but agents can only answer members. The default is
   * `user`.
   */
  sender?: string;
  /**
   * Whether to deliver even to a name that is not in the roster. Those in an app's
   * `members.meta.json` count as members here, and so does anyone with an inbox in a team
   * without a config.
   */
  allowUnknown?: boolean;
}

/**
 * How to start an agent.
 *
 * The client gets none of the variables that tie a process to the session, the editor or the
 * tmux pane that started it, such as `CLAUDE_CODE_SESSION_ID`.
 */
export interface AgentOptions {
  /**
   * What an agent without a team is called in errors, and the name of the fake agent that plays
   * it. The default is `agent`.
   */
  name?: string;
  /** The model that it runs on. */
  model?: string;
  /** The name of an agent definition for the client to load. An unknown one is refused. */
  agentType?: string;
  /**
   * The client's permission mode, such as `acceptEdits`. In `plan`, a member's lead approves
   * its plan. The default is `default`, whatever the settings say.
   */
  permissionMode?: string;
  /**
   * Its working directory. The default is that of the session to resume, else the lead's or
   * this program's.
   */
  cwd?: PathLike;
  /**
   * Whether that folder's hooks, variables, MCP servers, permission rules, agents and skills
   * apply even if the user has not trusted it in Claude Code. Its CLAUDE.md always does.
   */
  trustFolder?: boolean;
  /** Variables to add to this process's environment. Their values are never stored. */
  env?: Record<string, string>;
  /**
   * Further arguments for the client, such as `--add-dir` and its value. One that would undo
   * Hive's own is refused.
   */
  args?: readonly string[] | ReadonlySet<string>;
  /**
   * The client's program. The default is `claude`, on the `PATH` or where its installers put
   * it.
   */
  program?: PathLike;
  /** How many tokens it may spend in all its runs: input, cached or not, and output. */
  tokenBudget?: number;
  /** How many dollars it may spend in all its runs, by the client's own estimate. */
  dollarBudget?: number;
  /** A system prompt in place of the client's own. */
  systemPrompt?: string;
  /** Text to add to the system prompt. */
  appendSystemPrompt?: string;
  /**
   * The client's rules for the calls that need no permission, such as `Read` or `Bash(git
   * log:*)`.
   */
  allow?: readonly string[] | ReadonlySet<string>;
  /** Such rules for the calls that are refused, whatever `allow` or the gate says. */
  deny?: readonly string[] | ReadonlySet<string>;
  /** The only tools of the client's own that it has. With an empty list it has none. */
  builtinTools?: readonly string[] | ReadonlySet<string>;
  /** How often its model may be asked in one job or turn. */
  maxTurns?: number;
  /**
   * How long a turn may go without a word from the model or a tool's result, before it is
   * interrupted and fails. A wait for this program's answer does not count. Give it in
   * milliseconds.
   */
  silenceTimeout?: number;
  /**
   * How long the gate may take for one verdict. The default is 10 minutes. Give it in
   * milliseconds.
   */
  gateTimeout?: number;
  /** The id of a past session to go on with. Its earlier spend counts against no budget. */
  resume?: string;
  /** Whether to go on in a copy of that session, and leave the original as it is. */
  fork?: boolean;
  /** Functions for its model to call, as `mcp__hive__NAME`. They need no permission. */
  tools?: readonly Tool[];
  /**
   * A function that judges each tool call, request for permission, task event and end of a
   * turn, as for `run_hook`. An exception or a timeout refuses.
   */
  gate?: Gate;
}

/** What counts as the answer to a question. */
export interface AskOptions {
  /**
   * Whether the final text of the turn that took the question counts too, as it does when a
   * model answers without sending a message. The default is true. A turn that fails is then an
   * error at once. A slow `Stop` hook's first run in a terminal can make the text come too
   * early.
   */
  acceptFinalText?: boolean;
}

/** How much a team's agents may spend together. What is left out has no limit. */
export interface Budget extends CallOptions {
  /** Tokens: input, cached or not, and output. */
  tokens?: number;
  /** Dollars, by the client's own estimate. */
  dollars?: number;
}

/** Which turns of a conversation to give. Without any of these, it is all of them. */
export interface ConversationQuery extends CallOptions {
  /** At most this many, from the newest. They are still given oldest first. */
  last?: number;
  /** At most this many, from the oldest. */
  limit?: number;
  /** Only those that start before this cursor. So a search hit's own turn is the last of them. */
  before?: string;
  /** Only those that start after this cursor. */
  after?: string;
  /** Only the turn that has this cursor in it, and those after it. */
  at?: string;
  /**
   * The conversation of this subagent, in place of the session's own. A cursor knows whose it
   * is.
   */
  subagent?: string;
}

/** The details of a fake agent's tool call. */
export interface FakeCallOptions {
  /** The tool's input. */
  input?: JsonObject;
  /** What the tool gives back. The default is an empty text. */
  result?: string;
  /** Whether that result is an error. */
  isError?: boolean;
  /** Whether it asks its lead first, and waits for the answer. */
  needsPermission?: boolean;
  /**
   * What the client's safety check objects to. A spawned agent then asks its lead, with that
   * warning.
   */
  safetyWarning?: string;
}

/** What one response of a fake agent spends. */
export interface FakeSpend {
  /** The default is 100. */
  inputTokens?: number;
  /** The default is 10. */
  outputTokens?: number;
  /** What a spawned agent's client says that it cost. The default is 0. */
  dollars?: number;
}

/** Which part of a history to give. An entry must meet every condition. */
export interface HistoryQuery extends CallOptions {
  /** Only what this name sent. */
  sender?: string;
  /** Only what was for this name. */
  recipient?: string;
  /** Only what this name sent or was sent. */
  member?: string;
  /** Only texts that hold this, in any case. */
  contains?: string;
  /** Only from this time on. */
  since?: Date | Timestamp;
  /** Only before this time. */
  until?: Date | Timestamp;
  /** Whether to leave out payloads, such as idle notifications. */
  proseOnly?: boolean;
  /** Only what follows the entry with this cursor. */
  after?: string;
  /** Only what precedes the entry with this cursor. */
  before?: string;
  /** At most this many, from the oldest. */
  limit?: number;
  /** At most this many, from the newest. They are still given oldest first. */
  last?: number;
}

/** How a `Hive` waits, syncs and limits its input. */
export interface HiveOptions {
  /** How long a call may wait for locks. The default is 15 s. Give it in milliseconds. */
  timeout?: number;
  /**
   * Which writes are synced to the disk: tasks and configs (the default), everything, or
   * nothing.
   */
  durability?: Durability;
  /** The largest file or transcript line. The default is 64 MiB. */
  maxFileBytes?: number;
  /** The largest message to send. The default is 1 MiB. */
  maxMessageBytes?: number;
  /** How deeply JSON may nest, from 8 to 512. The default is 128. */
  maxDepth?: number;
}

/** How to start a real teammate. */
export interface LaunchOptions extends CallOptions {
  /** Its role, such as `general-purpose`. */
  agentType?: string;
  /** The model that it runs on. */
  model?: string;
  /** The prompt that it was started with. */
  prompt?: string;
  /** Its colour. A new member otherwise gets the first one that is free. */
  color?: string;
  /** Whether it needs a plan approved before it acts. */
  planModeRequired?: boolean;
  /** Its working directory. A new member otherwise gets the lead's. */
  cwd?: PathLike;
  /** Whether it is in a turn. */
  isActive?: boolean;
  /** Other keys, as they are spelled in the file. A key that is set to null is removed. */
  extra?: JsonObject;
  /**
   * The client's permission mode, such as `acceptEdits`. The default is `default`, whatever the
   * user's settings say.
   */
  permissionMode?: string;
  /** The client's program. The default is `claude`. */
  program?: string;
}

/** The details of a new member, or the changes to an existing one. */
export interface MemberOptions extends CallOptions {
  /** Its role, such as `general-purpose`. */
  agentType?: string;
  /** The model that it runs on. */
  model?: string;
  /** The prompt that it was started with. */
  prompt?: string;
  /** Its colour. A new member otherwise gets the first one that is free. */
  color?: string;
  /** Whether it needs a plan approved before it acts. */
  planModeRequired?: boolean;
  /** Its working directory. A new member otherwise gets the lead's. */
  cwd?: PathLike;
  /** Whether it is in a turn. */
  isActive?: boolean;
  /** Other keys, as they are spelled in the file. A key that is set to null is removed. */
  extra?: JsonObject;
}

/** What a message can carry beside its text. */
export interface MessageOptions {
  /** A few words for the client to show as a preview. */
  summary?: string;
  /** A colour other than the one that the roster gives the sender. */
  color?: string;
  /**
   * An id of the caller's. Until a client or `prune` removes the first message, sending it
   * again does nothing, and another message under that id is `conflict`.
   */
  id?: string;
  /** Keys of the caller's for the row. */
  extra?: JsonObject;
}

/** A task to create. */
export interface NewTaskOptions extends CallOptions {
  /** What to do, in full. */
  description?: string;
  /** What the client shows while it is in progress, such as "Running tests". */
  activeForm?: string;
  /** Who has it from the start. No message is sent. */
  owner?: string;
  /** Tasks that it must wait for. */
  blockedBy?: readonly string[] | ReadonlySet<string>;
  /** Tasks that must wait for it. */
  blocks?: readonly string[] | ReadonlySet<string>;
  /** An app's own data. */
  metadata?: JsonObject;
}

/** How a peer presents itself. */
export interface PeerOptions extends CallOptions {
  /** Whether agents can find it by its name. Otherwise they can only answer it. */
  listed?: boolean;
}

/** How a peer sends. */
export interface PeerSendOptions {
  /** The recipient's messaging token, to present to it. Hive never looks for one itself. */
  token?: string;
}

/** How presence is judged. */
export interface PresenceOptions extends CallOptions {
  /**
   * How lately a member must have been heard from to be active. The default is 5 minutes. Give
   * it in milliseconds.
   */
  activeWithin?: number;
  /** The time to judge by, in place of the clock's. */
  now?: Date | Timestamp;
}

/** How to repair. */
export interface RepairOptions extends CallOptions {
  /** Whether only to say what would be repaired. */
  dryRun?: boolean;
}

/**
 * What to change as an agent is resumed. A later run of the program must give it its tools
 * and its gate again.
 */
export interface ResumeOptions extends CallOptions {
  /**
   * Variables in place of those that it was spawned with. A later run of the program must give
   * them again.
   */
  env?: Record<string, string>;
  /** Whether to trust its folder from now on, in place of what it was spawned with. */
  trustFolder?: boolean;
  /** A new budget in tokens, which includes what it has spent. */
  tokenBudget?: number;
  /** A new budget in dollars, which includes what it has spent. */
  dollarBudget?: number;
  /** Functions for its model to call, as `mcp__hive__NAME`. They need no permission. */
  tools?: readonly Tool[];
  /**
   * A function that judges each tool call, request for permission, task event and end of a
   * turn, as for `run_hook`. An exception or a timeout refuses.
   */
  gate?: Gate;
}

/** How to run a task list. */
export interface RunTasksOptions {
  /** The folder to work on, usually in a git repository. The default is the lead's. */
  cwd?: PathLike;
  /**
   * The name of the branch to make for the run. The default is `hive/TEAM`, with a number if
   * that is taken.
   */
  branch?: string;
  /** How many tasks run at once, up to 256. The default is 3 in a repository, and 1 outside. */
  parallel?: number;
  /**
   * A program and its arguments, which make a worktree ready for an agent or for the check.
   * What it writes there is not committed.
   */
  setup?: readonly string[] | ReadonlySet<string>;
  /**
   * How long the check may take, and how long `setup` may. The default is 30 minutes. Give it
   * in milliseconds.
   */
  checkTimeout?: number;
  /** How often a failed check or a conflict goes back to a task's agent. The default is 2. */
  retries?: number;
  /**
   * How often a task's agent is resumed after a crash, a silence or a failure of the API. The
   * default is 3.
   */
  restarts?: number;
  /**
   * How long the run waits, with nothing to do, for a blocker that another worker has. The
   * default is an hour. Give it in milliseconds.
   */
  blockerTimeout?: number;
  /**
   * What a task's change must pass before it is merged: a program and its arguments, or a
   * function that is given the folder to check, and the task. That passes by giving true or
   * nothing. It fails by giving false, or by raising or giving the words for the agent.
   */
  check?: readonly string[] | TaskCheck;
  /**
   * A function that gives the options of `spawn` for one task. Each replaces the one for all
   * tasks, but `tools` are added. A `cwd` is a folder within the run's.
   */
  optionsFor?: OptionsForTask;
  /**
   * A function that is given the run's progress, one entry at a time: each change of a task,
   * what the agents do, and each problem.
   */
  onEntry?: (entry: TimelineEntry) => unknown;
}

/** What to search for, and where. A hit must meet every condition. */
export interface SearchOptions extends CallOptions {
  /** At most this many hits, from the newest. */
  limit?: number;
  /** Only in sessions that started in this folder or below it. */
  folder?: PathLike;
  /** Only from this time on. */
  since?: Date | Timestamp;
  /** Only before this time. */
  until?: Date | Timestamp;
  /** Only in these. Without any, it looks in all. */
  kinds?: readonly SearchKind[] | ReadonlySet<SearchKind>;
}

/** Which sessions to list. */
export interface SessionQuery extends CallOptions {
  /** At most this many. */
  limit?: number;
  /** Only those that follow the session with this cursor. */
  after?: string;
  /** Only those that started in this folder or below it. */
  folder?: PathLike;
}

/**
 * How to start an agent.
 *
 * The client gets none of the variables that tie a process to the session, the editor or the
 * tmux pane that started it, such as `CLAUDE_CODE_SESSION_ID`.
 */
export interface SpawnOptions extends CallOptions {
  /** A member's first message, from the lead. Without one, it waits for mail. */
  prompt?: string;
  /** The model that it runs on. */
  model?: string;
  /** The name of an agent definition for the client to load. An unknown one is refused. */
  agentType?: string;
  /**
   * The client's permission mode, such as `acceptEdits`. In `plan`, a member's lead approves
   * its plan. The default is `default`, whatever the settings say.
   */
  permissionMode?: string;
  /** Whether a member starts in plan mode, and needs the lead to approve its plan. */
  planModeRequired?: boolean;
  /**
   * Its working directory. The default is that of the session to resume, else the lead's or
   * this program's.
   */
  cwd?: PathLike;
  /**
   * Whether that folder's hooks, variables, MCP servers, permission rules, agents and skills
   * apply even if the user has not trusted it in Claude Code. Its CLAUDE.md always does.
   */
  trustFolder?: boolean;
  /** Variables to add to this process's environment. Their values are never stored. */
  env?: Record<string, string>;
  /**
   * Further arguments for the client, such as `--add-dir` and its value. One that would undo
   * Hive's own is refused.
   */
  args?: readonly string[] | ReadonlySet<string>;
  /**
   * The client's program. The default is `claude`, on the `PATH` or where its installers put
   * it.
   */
  program?: PathLike;
  /** How many tokens it may spend in all its runs: input, cached or not, and output. */
  tokenBudget?: number;
  /** How many dollars it may spend in all its runs, by the client's own estimate. */
  dollarBudget?: number;
  /**
   * Whether mail resumes a member after a stop or a crash, until the lead is closed. Each
   * message does so at most once, and mail from before a stop does not. After the lead is
   * closed or the program has ended, the option rests until the next `resume`.
   */
  resumeOnMail?: boolean;
  /** A system prompt in place of the client's own. */
  systemPrompt?: string;
  /** Text to add to the system prompt. */
  appendSystemPrompt?: string;
  /**
   * The client's rules for the calls that need no permission, such as `Read` or `Bash(git
   * log:*)`.
   */
  allow?: readonly string[] | ReadonlySet<string>;
  /** Such rules for the calls that are refused, whatever `allow` or the gate says. */
  deny?: readonly string[] | ReadonlySet<string>;
  /** The only tools of the client's own that it has. With an empty list it has none. */
  builtinTools?: readonly string[] | ReadonlySet<string>;
  /** How often its model may be asked in one job or turn. */
  maxTurns?: number;
  /**
   * How long a turn may go without a word from the model or a tool's result, before it is
   * interrupted and fails. A wait for this program's answer does not count. Give it in
   * milliseconds.
   */
  silenceTimeout?: number;
  /**
   * How long the gate may take for one verdict. The default is 10 minutes. Give it in
   * milliseconds.
   */
  gateTimeout?: number;
  /** The id of a past session to go on with. Its earlier spend counts against no budget. */
  resume?: string;
  /** Whether to go on in a copy of that session, and leave the original as it is. */
  fork?: boolean;
  /** Functions for its model to call, as `mcp__hive__NAME`. They need no permission. */
  tools?: readonly Tool[];
  /**
   * A function that judges each tool call, request for permission, task event and end of a
   * turn, as for `run_hook`. An exception or a timeout refuses.
   */
  gate?: Gate;
}

/** How a task's agent is started. A budget is each agent's own. */
export interface TaskAgentOptions {
  /** Text that each agent is told after its task. */
  prompt?: string;
  /** The model that it runs on. */
  model?: string;
  /** The name of an agent definition for the client to load. An unknown one is refused. */
  agentType?: string;
  /**
   * The client's permission mode, such as `acceptEdits`. In `plan`, a member's lead approves
   * its plan. The default is `default`, whatever the settings say.
   */
  permissionMode?: string;
  /** Whether a member starts in plan mode, and needs the lead to approve its plan. */
  planModeRequired?: boolean;
  /**
   * Whether that folder's hooks, variables, MCP servers, permission rules, agents and skills
   * apply even if the user has not trusted it in Claude Code. Its CLAUDE.md always does.
   */
  trustFolder?: boolean;
  /** Variables to add to this process's environment. Their values are never stored. */
  env?: Record<string, string>;
  /**
   * Further arguments for the client, such as `--add-dir` and its value. One that would undo
   * Hive's own is refused.
   */
  args?: readonly string[] | ReadonlySet<string>;
  /**
   * The client's program. The default is `claude`, on the `PATH` or where its installers put
   * it.
   */
  program?: PathLike;
  /** How many tokens it may spend in all its runs: input, cached or not, and output. */
  tokenBudget?: number;
  /** How many dollars it may spend in all its runs, by the client's own estimate. */
  dollarBudget?: number;
  /** A system prompt in place of the client's own. */
  systemPrompt?: string;
  /** Text to add to the system prompt. */
  appendSystemPrompt?: string;
  /**
   * The client's rules for the calls that need no permission, such as `Read` or `Bash(git
   * log:*)`.
   */
  allow?: readonly string[] | ReadonlySet<string>;
  /** Such rules for the calls that are refused, whatever `allow` or the gate says. */
  deny?: readonly string[] | ReadonlySet<string>;
  /** The only tools of the client's own that it has. With an empty list it has none. */
  builtinTools?: readonly string[] | ReadonlySet<string>;
  /** How often its model may be asked in one job or turn. */
  maxTurns?: number;
  /**
   * How long an agent may be silent before it is resumed. The default is 20 minutes. Give it in
   * milliseconds.
   */
  silenceTimeout?: number;
  /**
   * How long the gate may take for one verdict. The default is 10 minutes. Give it in
   * milliseconds.
   */
  gateTimeout?: number;
  /** The id of a past session to go on with. Its earlier spend counts against no budget. */
  resume?: string;
  /** Whether to go on in a copy of that session, and leave the original as it is. */
  fork?: boolean;
  /** Functions for its model to call, as `mcp__hive__NAME`. They need no permission. */
  tools?: readonly Tool[];
  /**
   * A function that judges each tool call, request for permission, task event and end of a
   * turn, as for `run_hook`. An exception or a timeout refuses.
   */
  gate?: Gate;
  /**
   * What a job's `value` must fit: a JSON Schema, or one of the language's own, whose type the
   * value then has.
   */
  schema?: Schema;
}

/** A choice among tasks. Its function may be async. */
export interface TaskFilter {
  /** Which tasks count. It runs while no lock is held. */
  where?: (task: Task) => unknown;
}

/** Changes to a task. What is not named stays as it is. */
export interface TaskUpdate extends CallOptions {
  /** What to do, in a line. */
  subject?: string;
  /** What to do, in full. */
  description?: string;
  /** What the client shows while it is in progress. An empty one removes it. */
  activeForm?: string;
  /** How far it has come. */
  status?: TaskStatus;
  /** Who has it. An empty name makes it unowned. No message is sent. */
  owner?: string | null;
  /** Fails as `conflict` unless the task still has this `revision`. */
  ifRevision?: string;
  /** Makes it wait for these tasks. */
  addBlockedBy?: readonly string[] | ReadonlySet<string>;
  /** Stops it waiting for these tasks. */
  removeBlockedBy?: readonly string[] | ReadonlySet<string>;
  /** Makes these tasks wait for it. */
  addBlocks?: readonly string[] | ReadonlySet<string>;
  /** Stops these tasks waiting for it. */
  removeBlocks?: readonly string[] | ReadonlySet<string>;
  /** Keys to set in its metadata. A key that is set to null is removed. */
  metadata?: JsonObject;
}

/** The details of a new team, or the changes to an existing one. */
export interface TeamOptions extends CallOptions {
  /** What the team is for. */
  description?: string;
  /** The lead's session. A new team otherwise gets a random UUID. */
  leadSessionId?: string;
  /** The lead's working directory. A new team otherwise gets this process's. */
  cwd?: PathLike;
  /** Other keys, as they are spelled in the file. A key that is set to null is removed. */
  extra?: JsonObject;
}

/** Where a timeline is kept, and how it looks. */
export interface TimelineOptions extends CallOptions {
  /**
   * A file to keep the entries in. One that has some already is carried on. It is `conflict` if
   * it has a writer, or is another or an earlier team's.
   */
  journal?: PathLike;
  /** Gives only what follows the entry with this `seq`. It needs a `journal`. */
  after?: number;
  /**
   * For the root's timeline: whether to leave out what has happened so far. A journal keeps the
   * choice that it was started with.
   */
  fromNow?: boolean;
  /** Whether to poll even where the system has notifications, as network folders need. */
  polling?: boolean;
  /** The time between looks when polling. The default is 100 ms. Give it in milliseconds. */
  pollInterval?: number;
  /**
   * How lately a member must have been heard from to be active. The default is 5 minutes. Give
   * it in milliseconds.
   */
  activeWithin?: number;
}

/** How to group the root's usage. */
export interface UsageQuery extends CallOptions {
  /** What the groups differ in, and are sorted by. Without any, there is one group. */
  by?: readonly UsageKey[] | ReadonlySet<UsageKey>;
  /**
   * The zone whose days count, such as `Europe/Oslo`, `UTC` or `+05:30`. The default is the
   * system's.
   */
  timeZone?: string;
  /** The prices, for each group's cost. */
  prices?: Record<string, Price>;
  /** Only responses from this time on. */
  since?: Date | Timestamp;
  /** Only responses before this time. */
  until?: Date | Timestamp;
}

/**
 * How a watcher looks.
 *
 * Even with notifications, it looks at everything every 1 to 30 s, depending on what that
 * costs. That regular look is what notices transcripts and silence, for presence.
 */
export interface WatchOptions extends CallOptions {
  /** Whether to poll even where the system has notifications, as network folders need. */
  polling?: boolean;
  /** The time between looks when polling. The default is 100 ms. Give it in milliseconds. */
  pollInterval?: number;
  /**
   * How lately a member must have been heard from to be active. The default is 5 minutes. Give
   * it in milliseconds.
   */
  activeWithin?: number;
  /** Whether to report running sessions too: all of them for a root, and the lead's for a team. */
  liveSessions?: boolean;
}

/** One message of `sendMany`. */
export interface Draft {
  text: string | PayloadInput;
  /**
   * Who it is from. Any name will do, but agents can only answer members. The default is
   * `user`.
   */
  sender?: string;
  /** A few words for the client to show as a preview. */
  summary?: string;
  /** A colour other than the one that the roster gives the sender. */
  color?: string;
  /**
   * An id of the caller's. Until a client or `prune` removes the first message, sending it
   * again does nothing, and another message under that id is `conflict`.
   */
  id?: string;
  /** Keys of the caller's for the row. */
  extra?: JsonObject;
}
