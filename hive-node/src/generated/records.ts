// Generated from the Rust types by `scripts/generate`. Do not edit it.

import type { Failure } from "../errors";
import type { Json, JsonObject, Needing, OpenSet, Timestamp } from "../values";

// Results are plain objects that survive `structuredClone`. What a file lacks is `null`.

/** What an agent that Hive runs is doing. */
export type AgentState = "starting" | "idle" | "working" | "waiting" | "stopped" | "crashed";

/** Why the API has given no answer, although the client has tried again. */
export type ApiFailure = "rate_limit" | "account" | "unavailable" | "refused";

/** What keeps a running session from going on. */
export type AttentionKind = "permission" | "question" | "failed" | "rate_limited";

/** What sort of work a background task is. */
export type BackgroundKind = OpenSet<
  | "local_bash"
  | "local_agent"
  | "remote_agent"
  | "in_process_teammate"
  | "local_workflow"
  | "monitor_mcp"
  | "dream"
>;

/** How far a background task has come. */
export type BackgroundState = OpenSet<
  "pending" | "running" | "paused" | "completed" | "failed" | "killed"
>;

/** Why a message was dropped. */
export type DropReason = OpenSet<
  "duplicate" | "rate_limited" | "queue_full" | "too_large" | "session_ended"
>;

/** Which writes are synced to the disk before a call returns. It matters only for power loss. */
export type Durability = "standard" | "full" | "off";

/** The stable name of an error's kind, the same in every language. */
export type ErrorCode =
  | "not_found"
  | "already_exists"
  | "invalid_input"
  | "ambiguous"
  | "conflict"
  | "corrupt"
  | "too_large"
  | "lock_timeout"
  | "timeout"
  | "cancelled"
  | "io"
  | "unsupported"
  | "job_failed"
  | "internal";

/** The sign that a member's state rests on. */
export type Evidence =
  | "roster"
  | "message"
  | "transcript"
  | "idle_notification"
  | "shutdown_approved"
  | "registry"
  | "process";

/** Why an agent's process ended. */
export type ExitReason = "stopped" | "shutdown" | "budget" | "crashed" | "orphaned";

/** What sort of thing is wrong. */
export type FindingKind =
  | "damaged_file"
  | "foreign_encoding"
  | "bad_row"
  | "hidden_task"
  | "stale_lock"
  | "jammed_lock"
  | "leftover"
  | "one_sided_dependency"
  | "dangling_dependency"
  | "dependency_cycle"
  | "orphaned_task"
  | "stranded_mail"
  | "split_team"
  | "oversized_inbox"
  | "dead_lead"
  | "unwritable_file"
  | "future_time"
  | "dead_peer";

/** Why a hook was run. */
export type HookEvent = OpenSet<"TeammateIdle" | "TaskCreated" | "TaskCompleted">;

/** The way that a message took. */
export type MessageRoute = "team" | "session" | "main";

/** How far a message has come. Later states compare greater. */
export type MessageState = "queued" | "taken" | "seen";

/** What has become of a message that a peer sent. */
export type PeerMessageState = "queued" | "held" | "seen" | "dropped" | "refused" | "expired";

/** Why a member is in its state. */
export type PresenceReason =
  "working" | "waiting_for_permission" | "waiting_for_input" | "failed" | "interrupted" | "exited";

/** What a member is doing, as far as the files show. */
export type PresenceState = "active" | "idle" | "terminated";

/** What a search looks in. */
export type SearchKind = "prompt" | "text" | "thinking" | "tool_input" | "tool_result";

/** What a session's process is doing, for all the agents that run in it. */
export type SessionStatus = OpenSet<"idle" | "busy" | "waiting">;

/**
 * How far a run has brought a task. If the run has ended early, the next one goes on from
 * there.
 */
export type TaskStage = "preparing" | "working" | "waiting" | "checking" | "completed" | "failed";

/** How far a task has come. */
export type TaskStatus = "pending" | "in_progress" | "completed";

/** What sort of agent wrote a transcript. */
export type TranscriptRole = "lead" | "teammate" | "subagent" | "unknown";

/** How a turn ended. */
export type TurnOutcome = "completed" | "failed" | "interrupted" | "halted" | "cut_off";

/** What usage can be grouped by. */
export type UsageKey = "day" | "folder" | "model" | "session";

/** One tool call. */
export interface Activity {
  /** The tool's name. */
  tool: string;
  /** The first line of its description, command, file, pattern, address, query or recipient. */
  subject: string | null;
  /** When it was called. */
  timestamp: Timestamp | null;
}

/** How an agent's process ended. */
export interface AgentExit {
  /** Why. */
  reason: ExitReason;
  /** The same in words, with the agent's name. */
  message: string;
  /** Its exit code, if it gave one. */
  code: number | null;
  /** The number of the signal that killed it, if one did. */
  signal: number | null;
  /** The last 4 KiB of its standard error. */
  stderr: string;
}

/** A request to the API that has failed, and that an agent's client will try again. */
export interface AgentRetry {
  /** How often it has failed. */
  attempt: number;
  /** How often the client tries again before the turn fails. */
  maxRetries: number;
  /** The client's word for the cause, such as `rate_limit`, `overloaded` or `server_error`. */
  error: string;
  /** The HTTP status, if the API answered. */
  status: number | null;
  /** When the next try is due. */
  nextAt: Timestamp;
}

/** An agent that Hive runs or has run, as any process can read it. */
export interface AgentStatus {
  /** Its name. */
  name: string;
  /**
   * What it is doing. While its subagent runs in the background it is `working`, even after its
   * idle notice.
   */
  state: AgentState;
  /** The id of its process, while that runs. */
  pid: number | null;
  /** The session that holds its context. */
  sessionId: string;
  /**
   * The tokens that count against its budget: input, cached or not, and output. A subagent's
   * count up to a second late.
   */
  tokens: number;
  /** What it has spent, by the client's own estimate. */
  dollars: number;
  /** How its process last ended. Resuming does not clear it. */
  exit: AgentExit | null;
  /** The request to the API that has failed, while it waits to try that again. */
  retry: AgentRetry | null;
  /** When the rate limit that it has met is reset. It is cleared by the model's next response. */
  rateLimitedUntil: Timestamp | null;
}

/** Why a running session needs its user. */
export interface Attention {
  /** What has happened. */
  kind: AttentionKind;
  /** The tool whose call waits. */
  tool: string | null;
  /** What that call is about, or the error. */
  detail: string | null;
}

/** A stretch of a background task's output. */
export interface BackgroundOutput {
  /** Up to 1 MiB. What is not UTF-8 reads as U+FFFD. */
  text: string;
  /** Where to go on from. */
  nextOffset: number;
  /** The task has ended, and this is the last of its output. */
  finished: boolean;
}

/**
 * One run of a background command or agent.
 *
 * A run counts as `killed` when `TaskStop` ends it or its monitor expires. So does one that
 * leaves a stream's list of running tasks, or whose lead's process exits, with no word of its
 * end. Its `error` then says so, and a command's own process may still be running.
 *
 * A stream tells an end in two rows, so a poll between them lacks the summary. Transcripts
 * give an agent's counters only at its end. The oldest clients list a teammate as a task that
 * never ends.
 */
export interface BackgroundTask {
  /** The task's id, which it keeps when it is resumed. */
  id: string;
  /** What tells this run from the task's others. Only recent clients give one. */
  runId: string | null;
  /** What sort of work it is. */
  kind: BackgroundKind;
  /** How far it has come. */
  state: BackgroundState;
  /** What it was started to do. */
  description: string | null;
  /** The tool call that started it. */
  toolUseId: string | null;
  /** When it started. Older streams give no time. */
  startedAt: Timestamp | null;
  /** When it ended. */
  endedAt: Timestamp | null;
  /** An agent's latest input plus its summed output. This is not its spend. */
  progressTokens: number | null;
  /** How many tools an agent has called. */
  toolUses: number | null;
  /** How long it has run, in milliseconds. */
  durationMs: number | null;
  /** What an agent was last doing. */
  activity: string | null;
  /** A command's output, or a link to an agent's transcript. */
  outputFile: string | null;
  /** How it ended, in words. */
  summary: string | null;
  /** An agent's last answer. */
  result: string | null;
  /** Why it failed, or why it ended without anyone having stopped it. */
  error: string | null;
  /** Whether it has completed, failed or been killed. */
  hasEnded: boolean;
}

/** Some of the lead's unread mail. It has up to 32 messages. */
export interface Batch {
  /**
   * The stream-json line that gives `messages` to the model, if there are any. No text can
   * close or forge the tag that frames it, or attach a file: an `@` that could has a backslash.
   */
  line: string | null;
  /** The prose. */
  messages: Message[];
  /** The control messages, which are for the caller and not for the model. */
  control: Message[];
}

/** The whole of an item or of a result. */
export interface Content {
  /** Its text. For a tool call, that is its arguments as JSON. */
  text: string;
  /** Its images and documents. */
  images: Image[];
}

/** How full a session's or an agent's context is. */
export interface ContextUsage {
  /**
   * The input and the output of its latest response, or what a compaction since then has left.
   * `null` if the client has not recorded that.
   */
  tokens: number | null;
  /** The model of its latest response. */
  model: string | null;
  /**
   * The part of the window that this is, from 0 to 1. No transcript records the window's size,
   * so for a session it is `null` unless you give that.
   */
  fraction: number | null;
}

/** What a usage cost, as far as the prices tell. */
export interface CostReport {
  /** The sum of `models`. It is too low unless `unpriced` is empty. */
  total: number;
  /** The cost of each model that has a price. */
  models: Record<string, number>;
  /** Each model whose cost is missing or too low, and why. */
  unpriced: Record<string, string>;
}

/** How a broadcast went for one recipient: it has a receipt or an error. */
export type Delivery =
  | {
      /** The member. */
      recipient: string;
      /** Its receipt. */
      receipt: Receipt;
      error: null;
    }
  | {
      /** The member. */
      recipient: string;
      receipt: null;
      /** Why it got no message. */
      error: Failure;
    };

/** A tool call that a rule or the gate has refused, or that nobody was there to allow. */
export interface Denial {
  /** The tool's name. */
  tool: string;
  /** The call's id. */
  toolUseId: string;
  /** Its arguments. */
  input: JsonObject;
  /** What the model was told, if that is known. */
  reason: string | null;
}

/** A file that a session's tools have written or edited. */
export interface FileChange {
  /** The file. */
  path: string;
  /**
   * What they changed, as a unified diff. Where something else changed the file between two of
   * their edits, a further diff starts from what that left.
   */
  diff: string;
  /** The lines that the diff adds. */
  added: number;
  /** The lines that it removes. */
  removed: number;
  /** Whether they created the file. */
  isNew: boolean;
  /**
   * False if the transcript lacks the text before some edit. That part of the diff shows what
   * was written, but may not apply.
   */
  isExact: boolean;
}

/**
 * One thing that is wrong. Beside running agents it can be an edit that is half done, so each
 * repair looks again first.
 */
export interface Finding {
  /** What sort of thing. */
  kind: FindingKind;
  /** The file or folder. */
  path: string;
  /** The row's position, counted from 0, if it is about one row. */
  row: number | null;
  /** What is wrong, in words. */
  reason: string;
  /** What to do about it, or what repair does. */
  remedy: string;
  /** Whether `Hive.repair` mends it. The others need a person's decision. */
  repairable: boolean;
}

/**
 * One message to one recipient.
 *
 * A failed send is no message, and a broadcast is one for each recipient. The prompt that
 * starts a teammate in the lead's process is a message from the lead. Entries are ordered by
 * time, but never against their order in an inbox.
 *
 * Older clients show a teammate its mail from `user` without a frame, so such a message is
 * lost with the team's folder. They do not mark typed turns either, so a typed turn that is
 * only a frame counts as mail. A recent client can show a message before it removes the row,
 * and until then the frame is a second entry.
 */
export interface HistoryEntry {
  /** The message's id, or one derived from the transcript if nothing records that. */
  id: string;
  /** Who sent it. */
  sender: string;
  /** Who it was for. */
  recipient: string;
  /**
   * Prose, or a payload's JSON. Relayed mail that is known only by its frame keeps the
   * backslash before an escaped `@`.
   */
  text: string;
  /** A few words that the client shows as a preview. */
  summary: string | null;
  /** The sender's colour. */
  color: string | null;
  /** When it was sent or, if only the recipient's transcript has it, when it was shown. */
  timestamp: Timestamp | null;
  /** The typed form of the text, if that is a JSON object with a `type`. */
  payload: Payload | null;
  /** How far it has come. Mail to another session stops at `taken`. */
  state: MessageState;
  /** Its place, for a query's `after` and `before`. */
  cursor: string;
  /**
   * The way that it took. It is `team` between members, `session` to or from another session,
   * and `main` to the agent in whose process the sender runs. A subagent's name is its id.
   */
  route: MessageRoute;
}

/** A hook's input. */
export interface HookFields {
  /** Why it was run. */
  event: HookEvent;
  /** The session that ran it. */
  sessionId: string | null;
  /** That session's transcript. */
  transcriptPath: string | null;
  /** That session's working directory. */
  cwd: string | null;
  /** The teammate concerned. A lead's own events may name none. */
  teammateName: string | null;
  /** The team, where the client names it. `team` finds it either way. */
  teamName: string | null;
  /** The task's id. */
  taskId: string | null;
  /** The task's subject. */
  taskSubject: string | null;
  /** The task's description. */
  taskDescription: string | null;
  /**
   * The whole input. For a tool call or a request for permission, it has `toolName` and
   * `tool_input`.
   */
  input: JsonObject;
}

/**
 * A gate's verdict. To allow is to raise no objection, and to approve is to give the user's
 * permission. To block is to refuse the task event or the tool call, or to keep the teammate
 * working, and to tell the model the reason. To stop is to let the teammate's turn end, and
 * blocks a task event or a tool call.
 */
export type HookOutcome =
  | {
      kind: "allow";
    }
  | {
      kind: "approve";
    }
  | {
      kind: "approve";
      /** In an approval, the answer to each of the call's questions. */
      answers: Record<string, string>;
    }
  | {
      kind: "block";
      /** Why it blocks or stops. */
      reason: string;
    }
  | {
      kind: "stop";
      /** Why it blocks or stops. */
      reason: string;
    };

/** What a hook's process must print and exit with. */
export interface HookResponse {
  /** The exit code. */
  exitCode: number;
  /** All that may go to standard output. */
  stdout: string;
  /** What goes to standard error. */
  stderr: string;
}

/** An image or a document. */
export interface Image {
  /** Its type, such as `image/png`. */
  mediaType: string | null;
  /** Its bytes in Base64, unless the model was given only its address. */
  data: string | null;
  /** That address. Hive does not fetch it. */
  url: string | null;
}

/** A registered member, and how to start its process. The client needs a terminal to run in. */
export interface Launch {
  /** Its entry in the roster. */
  member: Member;
  /** The program and its arguments. */
  command: string[];
  /**
   * The variables to add to its environment. They name the team's task list, which an inherited
   * variable would otherwise change, and a root other than the default, where the client then
   * looks for its login.
   */
  env: Record<string, string>;
}

/** A running session. */
export interface LiveSession {
  /** Its process. */
  pid: number;
  /** Its id at present. A clear gives it another. */
  sessionId: string;
  /** The name by which agents know it. Older releases give it none. */
  name: string | null;
  /** The folder that it works in. */
  cwd: string | null;
  /** What its process is doing. */
  status: SessionStatus | null;
  /** What it is waiting for, in the client's words, such as `permission prompt`. */
  waitingFor: string | null;
  /** The team that it leads. */
  team: string | null;
  /** Whether a peer can send to it: it has a socket, and that is this user's own. */
  reachable: boolean;
  /** The client's release. */
  version: string | null;
  /** When its process started. */
  startedAt: Timestamp | null;
}

/** What a million tokens cost in a request with a long input. */
export interface LongInputPrice {
  /** These prices hold when the input, cached or not, has more tokens than this. */
  above: number;
  /** Input that no cache held. */
  input: number;
  /** Output. */
  output: number;
  /** Input written to the cache. */
  cacheCreation: number;
  /** Input read from the cache. */
  cacheRead: number;
  /** Input written to the cache for an hour. */
  cacheCreation1h?: number | null;
}

/** A member of a team. */
export interface Member {
  /** The name that mail is addressed to. */
  name: string;
  /** Usually `name@team`. */
  agentId: string | null;
  /** Its role, such as `general-purpose`. */
  agentType: string | null;
  /** The model that it runs on. */
  model: string | null;
  /** The prompt that it was started with. */
  prompt: string | null;
  /** Its colour in the client. */
  color: string | null;
  /** Whether it needs a plan approved before it acts. */
  planModeRequired: boolean;
  /** When it joined. */
  joinedAt: Timestamp | null;
  /** Its terminal pane. */
  tmuxPaneId: string | null;
  /** Its working directory. */
  cwd: string | null;
  /** How it runs, such as `in-process` or `tmux`. */
  backendType: string | null;
  /** Whether it is in a turn. This does not say whether it is alive. */
  isActive: boolean | null;
  /** Its other keys. */
  extra: JsonObject;
}

/** A message in an inbox. */
export interface Message {
  /**
   * The row's `messageId`, else its `msg_id`, else an id derived from its sender, time and
   * text.
   */
  id: string;
  /** Who sent it. */
  sender: string;
  /** Prose, or a payload's JSON. A lone surrogate reads as U+FFFD. */
  text: string;
  /** A few words that the client shows as a preview. */
  summary: string | null;
  /**
   * When it was sent. Clocks can go backwards: the order in the inbox is the true order. A time
   * without a zone is left out, and listed as a problem.
   */
  timestamp: Timestamp | null;
  /** The sender's colour. */
  color: string | null;
  /** Whether the recipient has taken it. */
  read: boolean;
  /** The typed form of the text, if that is a JSON object with a `type`. */
  payload: Payload | null;
  /** The row's other keys. */
  extra: JsonObject;
  /** Whether the client would act on it, rather than show it to a model as prose. */
  isControl: boolean;
}

/** What was spent on one model. */
export interface ModelUsage {
  /** Responses received. */
  requests: number;
  /** Input that no cache held. */
  inputTokens: number;
  /** Output. */
  outputTokens: number;
  /** Input written to the cache. */
  cacheCreationInputTokens: number;
  /** Input read from the cache. */
  cacheReadInputTokens: number;
  /** The part of `cacheCreationInputTokens` that is kept for an hour, not five minutes. */
  cacheCreation1hInputTokens: number;
  /** Searches that the server made for the model. */
  webSearchRequests: number;
  /** Pages that the server fetched for the model. They cost only their tokens. */
  webFetchRequests: number;
}

/** A message to a peer. */
export interface PeerMessage {
  /** The id that its sender gave it, or else a new one. */
  id: string;
  /** The name that its sender claims. Any of the user's programs can claim any name. */
  sender: string;
  /** What it says. */
  text: string;
  /** When it arrived. */
  timestamp: Timestamp;
  /** The address at which its sender takes replies. */
  replyTo: string | null;
  /** Whether it is no message, but the final text of the turn that took a question. */
  isFinalText: boolean;
}

/**
 * A message that a peer has written to a socket. That is no proof of its delivery: ask the
 * peer for its state.
 */
export interface PeerReceipt {
  /** The message's id. */
  id: string;
  /** The recipient's name, or else its id or its address. */
  recipient: string;
  /** The text as sent. */
  text: string;
  /** When it was sent. */
  timestamp: Timestamp;
}

/**
 * One member's state, with its evidence.
 *
 * A sign that is dated over 2 s in the future does not count. The registry does not say whose
 * dialog is open, so that is taken to be for the last call that has no result. An interrupt
 * before the model has answered shows only 2 s after the lead's whole process is idle.
 */
export interface Presence {
  /** The member. */
  name: string;
  /** What it is doing. */
  state: PresenceState;
  /** The sign that this rests on. */
  evidence: Evidence;
  /** The time of that sign. */
  since: Timestamp | null;
  /** Why it is in that state. `null` after a turn that ended well, and after a silence. */
  reason: PresenceReason | null;
  /** What ended its turn or its process, or the tool or the answer that it waits for. */
  detail: string | null;
}

/**
 * What a million tokens of one model cost, in any currency.
 *
 * Where an optional part was used and has no price, the standard rate stands in, or nothing
 * for a search, and a report lists the model as unpriced. Without long-input rates, it holds
 * at any length. Input is counted in steps of 100,000 tokens, so a threshold between two
 * steps is listed too.
 */
export interface Price {
  /** Input that no cache held. */
  input: number;
  /** Output. */
  output: number;
  /** Input written to the cache. */
  cacheCreation: number;
  /** Input read from the cache. */
  cacheRead: number;
  /** Input written to the cache for an hour. */
  cacheCreation1h?: number | null;
  /** What one web search costs. */
  webSearch?: number | null;
  /** How many times as much a token costs in fast mode. */
  fastMultiplier?: number | null;
  /** How many times as much it costs when the request must run in the United States. */
  usOnlyMultiplier?: number | null;
  /** The prices of a request with a long input, if they differ. */
  longInput?: LongInputPrice | null;
}

/** A file, or one row of a file, that could not be read. */
export interface Problem {
  /** The kind of error that reading it gave. */
  code: ErrorCode;
  /** The file. */
  path: string;
  /** The row's position, counted from 0, if the rest of the file is fine. */
  row: number | null;
  /** The cause, in words. */
  reason: string;
  /** What to do about it, in words. */
  remedy: string;
}

/** Proof that a message is in the inbox. */
export interface Receipt {
  /** The message's id. */
  id: string;
  /** Whose inbox it is in. */
  recipient: string;
  /** Who sent it. */
  sender: string;
  /** The text as sent, which for a payload is its JSON. */
  text: string;
  /** When it was sent. */
  timestamp: Timestamp;
  /** The id that the answer will carry, if the message is a typed request. */
  requestId: string | null;
  /** Whether this message was there already, so that nothing was written. */
  duplicate: boolean;
}

/** The repair of one finding. */
export interface Repair {
  /** What was wrong. Its remedy says what was done. */
  finding: Finding;
  /** Where the file is kept as it was before. */
  backup: string | null;
  /** Why the repair failed, if it did. */
  error: Failure | null;
}

/** What a repair did, or in a dry run would do. */
export interface RepairReport {
  /** The repairs, in the order that they were made. */
  repairs: Repair[];
  /** The findings that are left. */
  remaining: Finding[];
}

/**
 * A task list after `runTasks`. Each task's `run` has its result, attempts, commit, time and
 * cost.
 */
export interface RunReport {
  /** The team's name. */
  team: string;
  /** The branch that has the completed tasks' changes, unless the folder is in no repository. */
  branch: string | null;
  /** The tasks that are done, by this call, an earlier one or another worker. */
  completed: Task[];
  /** The tasks that have failed for good. Each one's `failure` says why. */
  failed: Task[];
  /** The tasks that still wait for another. */
  blocked: Task[];
  /** The other unfinished tasks, such as those that another worker has. */
  remaining: Task[];
  /** The folder that the agents have shared for their notes. It is kept unless it is empty. */
  scratchpad: string;
  /** The tokens that all those tasks' agents have spent. */
  tokens: number;
  /** What they have spent, by the client's own estimate. */
  dollars: number;
  /** What went wrong beside the tasks in this call, such as a worktree that had to be kept. */
  problems: Problem[];
}

/** What a job has given and spent. The error of one that has failed carries this too. */
export interface RunResult {
  /** The model's last words. With a schema, they are the value's JSON. */
  text: string;
  /** The value that its schema asked for. It is null without a schema. */
  value: Json;
  /** How its turn ended. It is `completed` unless the job has failed. */
  outcome: TurnOutcome;
  /** The tokens that it has spent, with its subagents: input, cached or not, and output. */
  tokens: number;
  /** What it has spent, by the client's own estimate. */
  dollars: number;
  /** The tool calls that were not allowed to run. */
  denials: Denial[];
  /** The session, which can be read, resumed or forked. */
  sessionId: string;
  /** What the agent went without, and what went wrong beside the job, such as a gate's failure. */
  problems: Problem[];
  /** How the API has failed, if that is what ended it. */
  apiFailure: ApiFailure | null;
}

/** A prompt, a text, a thought, a call or a result that has the phrase in it, once or more. */
export interface SearchHit {
  /** Its session. */
  sessionId: string;
  /** The subagent in whose conversation it is. */
  subagent: string | null;
  /** What it is. */
  kind: SearchKind;
  /** The first match, with up to 80 characters on each side, on one line. */
  snippet: string;
  /** When it was written. */
  timestamp: Timestamp | null;
  /** Its place, for the session's `conversation` and `content`. */
  cursor: string;
}

/** A session of the past or the present. */
export interface SessionInfo {
  /** Its id. */
  id: string;
  /** The folder that it started in. */
  cwd: string | null;
  /** The team that it last led or worked in. */
  team: string | null;
  /** Its name in that team. */
  member: string | null;
  /** When it started. */
  startedAt: Timestamp | null;
  /** The time of its last row, or of its file if no row has one. */
  updatedAt: Timestamp | null;
  /** Its transcript. The client writes none before the first prompt. */
  path: string | null;
  /** The name that its user gave it, else the client's, else a line of its first prompt. */
  title: string | null;
  /** The first thing that its model was asked, cut at 16 KiB. */
  firstPrompt: string | null;
  /** The git branch that it was last on. */
  branch: string | null;
  /** The model of its latest response. */
  model: string | null;
  /**
   * The session that its process went on in after a clear. Only recent clients record that,
   * with the first response there.
   */
  continuedAs: string | null;
  /** Whether its model has not been asked anything. It may have had commands. */
  isEmpty: boolean;
  /** Whether a client has it open now. */
  isRunning: boolean;
  /** Whether that client runs in the background, as after `claude --bg`. */
  isBackground: boolean;
  /** What keeps a running session from going on. */
  attention: Attention | null;
  /** Its place in the list, for a query's `after`. */
  cursor: string;
}

/** A member's answer to a shutdown request. */
export interface ShutdownAnswer {
  /** Whether it agreed, now or earlier, was stopped, or left without a word. */
  approved: boolean;
  /** Why it did not. */
  reason: string | null;
}

/** Everything that a watcher has seen. */
export interface Snapshot {
  /** The teams, by name. */
  teams: Record<string, TeamSnapshot>;
  /** The task lists that belong to none of those teams, by name. */
  taskLists: Record<string, Task[]>;
  /** What cannot be read at present. A damaged file shows as it was when last readable. */
  problems: Problem[];
  /** The running sessions, if it was asked to follow them. */
  liveSessions: LiveSession[];
}

/** A task on a task list. */
export interface Task {
  /** Its id, which is also its file's name: a decimal number, unless another app made it. */
  id: string;
  /** What to do, in a line. */
  subject: string;
  /** What to do, in full. */
  description: string;
  /** What the client shows while it is in progress, such as "Running tests". */
  activeForm: string | null;
  /** How far it has come. */
  status: OpenSet<TaskStatus>;
  /** Who has it. */
  owner: string | null;
  /** The tasks that wait for it. */
  blocks: string[];
  /** The tasks that it waits for, finished ones included. */
  blockedBy: string[];
  /** The only place for an app's own data that the client keeps. */
  metadata: JsonObject;
  /** Other top-level keys. Hive keeps them, but the client drops them on its next update. */
  extra: JsonObject;
  /** Changes whenever the file's content does. */
  revision: string;
  /** Why it has failed for good in `runTasks`. Nobody claims it until it is retried. */
  failure: string | null;
  /** What `runTasks` has done with it. */
  run: TaskRun | null;
  /** Whether it is the client's own bookkeeping, which is not work for anyone. */
  isInternal: boolean;
}

/** What a model is told when a background task ends. */
export interface TaskNotification {
  /** The background task's id. */
  taskId: string;
  /** How it ended. */
  state: BackgroundState;
  /** The same, in words. */
  summary: string;
  /** The tool call that started it. */
  toolUseId: string | null;
  /** Where its output is. */
  outputFile: string | null;
  /** An agent's last answer. */
  result: string | null;
  /** An agent's latest input plus its summed output. */
  progressTokens: number | null;
  /** How many tools an agent called. */
  toolUses: number | null;
  /** How long it ran, in milliseconds. */
  durationMs: number | null;
}

/** Who did one task, and for how long. */
export interface TaskReport {
  /** Its id. */
  id: string;
  /** What to do, in a line. */
  subject: string;
  /** How far it came. */
  status: OpenSet<TaskStatus>;
  /** Its last owner. */
  owner: string | null;
  /** When it was first seen in progress. */
  startedAt: Timestamp | null;
  /** When it was completed. */
  completedAt: Timestamp | null;
  /** When it was deleted, unless that was by its team's end. */
  removedAt: Timestamp | null;
  /**
   * How long it was in progress, in milliseconds. `null` if it was never seen in progress. One
   * that is still in progress counts until the latest entry.
   */
  durationMs: number | null;
  /** The part of that time for which each owner had it. */
  durationMsByOwner: Record<string, number>;
}

/** What `runTasks` has done with a task, since that was first run or last retried. */
export interface TaskRun {
  /** How far it has come. */
  stage: TaskStage;
  /** How often its agent was given it: once, and again after each failed check or conflict. */
  attempts: number;
  /** How often its agent was resumed after a crash, a silence or a failure of the API. */
  restarts: number;
  /** Its agent's last words. */
  result: string | null;
  /** The value that its agent's schema asked for. It is null without a schema. */
  value: Json;
  /** What last went wrong, such as the check's output. It is cleared once the task is completed. */
  reason: string | null;
  /** When the wait ends, while it is `waiting`. */
  waitingUntil: Timestamp | null;
  /**
   * The commit that has its change, if it has made one. Once it is completed, that is on the
   * run's branch.
   */
  commit: string | null;
  /** The branch that keeps its work, if it has failed. */
  branch: string | null;
  /** The files in which its agent has been given conflicts to resolve. */
  conflicts: string[];
  /** The tools that its agent was refused. */
  deniedTools: string[];
  /** Its agent's session. */
  sessionId: string | null;
  /** How long it was worked on, in milliseconds, with its checks and its waits. */
  durationMs: number;
  /** The tokens that its agent has spent: input, cached or not, and output. */
  tokens: number;
  /** What its agent has spent, by the client's own estimate. */
  dollars: number;
}

/** A team's config. Old and foreign configs may lack anything but the members. */
export interface TeamConfig {
  /** The team's name as it was given. */
  name: string | null;
  /** What the team is for. */
  description: string | null;
  /** When it was created. */
  createdAt: Timestamp | null;
  /** The lead's agent id. */
  leadAgentId: string | null;
  /** The lead's session, which names its transcript. */
  leadSessionId: string | null;
  /** The roster, lead included. */
  members: Member[];
  /** Its other keys. */
  extra: JsonObject;
}

/** One team, as a watcher has seen it. */
export interface TeamSnapshot {
  /** The roster. */
  members: Member[];
  /** Each member's presence. */
  presence: Presence[];
  /** The messages, by the name of their inbox. */
  inboxes: Record<string, Message[]>;
  /** The tasks, without the client's bookkeeping. */
  tasks: Task[];
}

/** What a team's spawned agents have spent together, those who have left included. */
export interface TeamSpend {
  /** Tokens: input, cached or not, and output. */
  tokens: number;
  /** Dollars, by the client's own estimate. */
  dollars: number;
  /** The team's budget in tokens. */
  tokenBudget: number | null;
  /** The team's budget in dollars. */
  dollarBudget: number | null;
}

/** One message to one recipient, as a timeline first learned of it. */
export interface TimelineMessage {
  /**
   * The id that its sender gave it, or a derived one if no trace of the message has that. If
   * equal texts from one outside sender were removed while nobody was polling, a later one's id
   * can go to an earlier one.
   */
  id: string;
  /** Who sent it. */
  sender: string;
  /** Who it was for. */
  recipient: string;
  /** Prose, or a payload's JSON. */
  text: string;
  /** A few words that the client shows as a preview. */
  summary: string | null;
  /** The sender's colour. */
  color: string | null;
  /** The typed form of the text, if that is a JSON object with a `type`. */
  payload: Payload | null;
  /** The way that it took. */
  route: MessageRoute;
  /** `queued` or `taken`. Later entries tell how it goes on. */
  state: MessageState;
  /** The keys that its sender added to its row. */
  extra: JsonObject;
  /** Whether the client would act on it, rather than show it to a model as prose. */
  isControl: boolean;
}

/** The sum of a timeline's entries. */
export interface TimelineReport {
  /** The team's name. A session's report has none. */
  team: string | null;
  /** The time of the earliest entry. */
  startedAt: Timestamp | null;
  /** When the team ended, if it has. */
  endedAt: Timestamp | null;
  /** Every task that there has been, deleted ones included, oldest first. */
  tasks: TaskReport[];
  /** Everyone who was on the roster or has a transcript, by name. */
  members: Record<string, WorkReport>;
  /** The agents that are not known to be members, together. */
  subagents: WorkReport;
  /** All of the above. Its messages include those of senders who are no members, such as `user`. */
  total: WorkReport;
  /** What could not be read, so that these figures may be too low. */
  problems: Problem[];
}

/** What a tool call returned. */
export interface ToolResult {
  /** What the model was told, cut at 16 KiB. */
  text: string;
  /** Whether the session's `content` has more of the text. */
  isCut: boolean;
  /** Whether the call failed or was refused. */
  isError: boolean;
  /** How many images the session's `content` has for it. */
  imageCount: number;
  /** Its place. A search hit in it has the same. */
  cursor: string;
}

/** One transcript file. Older clients spread a teammate over several. */
export interface Transcript {
  /** The file. */
  path: string;
  /** What sort of agent wrote it. */
  role: TranscriptRole;
  /** The member that wrote it, for a lead or a teammate. */
  member: string | null;
  /** The session that it is, or runs inside. */
  sessionId: string;
  /** The id of an agent that runs inside another's process. */
  agentId: string | null;
}

/** A stretch of a transcript. */
export interface TranscriptRows {
  /** The rows, as the client wrote them. If there are none, there is nothing new. */
  rows: JsonObject[];
  /** Where to go on from. */
  nextOffset: number;
  /** The offset no longer fitted the file, so the rows are from its start. */
  restarted: boolean;
  /** The lines that were torn, or were skipped for their size. */
  problems: Problem[];
}

/**
 * A prompt, and all that followed it until the next. A command such as `/compact` is a turn
 * too.
 */
export interface Turn {
  /**
   * What was typed, or the message that started it. It has none if it started with an image
   * alone, or with a notice.
   */
  prompt: string | null;
  /** Who sent the prompt, if it was a message. */
  sender: string | null;
  /** What followed, in order. */
  items: ConversationItem[];
  /** How it ended. `null` while it runs. */
  outcome: TurnOutcome | null;
  /** The error, the hook's words or the limit that ended it. */
  error: string | null;
  /** When it started. */
  timestamp: Timestamp | null;
  /** Whether a rewind has left it behind. Only a cursor into such a turn leads to one. */
  isAbandoned: boolean;
  /** Its place, for a query's `at`, `after` and `before`. */
  cursor: string;
}

/**
 * What one agent, or a group of them, has spent and done.
 *
 * Each response counts once, for the file that had it first, with the largest value seen for
 * each counter. So a fork has only its own spend. A lead has that of every session that it
 * went on in, and what it spent before it made its team. An advisor's tokens count under its
 * own model, and responses that the client made up do not count.
 */
export interface Usage {
  /** Responses received. */
  requests: number;
  /** Input that no cache held. */
  inputTokens: number;
  /** Output. */
  outputTokens: number;
  /** Input written to the cache. */
  cacheCreationInputTokens: number;
  /** Input read from the cache. */
  cacheReadInputTokens: number;
  /** The same counters, by model. */
  models: Record<string, ModelUsage>;
  /** The latest input, cached or not, plus all output: the client's figure, which is not spend. */
  progressTokens: number;
  /** Tools called. */
  toolUses: number;
  /** The last five of those calls, oldest first. */
  activities: Activity[];
  /** The parts of `models` that a price list may charge more for. */
  tiers: UsageTier[];
  /** Responses whose last row was never written, so that their output is counted too low. */
  placeholderResponses: number;
  /**
   * The client's own total, side requests included. A total or a session has one, once the
   * client has recorded it for all of that spend. A member has none. Nor has a fork whose
   * client went on counting from its parent's total.
   */
  clientCost: number | null;
  /** The tokens in the client's own totals that no row of a transcript accounts for. */
  uncountedTokens: number;
  /** What could not be read or counted, so that these figures are too low. */
  problems: Problem[];
}

/** What was spent in one group of responses. It has only the keys that it was grouped by. */
export interface UsageGroup {
  /** The day, such as `2026-03-07`. A response without a time has none. */
  day: string | null;
  /** The folder that the sessions started in. */
  folder: string | null;
  /** The model. */
  model: string | null;
  /** The session, with the agents inside its process. */
  sessionId: string | null;
  /** Responses received. */
  requests: number;
  /** Input that no cache held. */
  inputTokens: number;
  /** Output. */
  outputTokens: number;
  /** Input written to the cache. */
  cacheCreationInputTokens: number;
  /** Input read from the cache. */
  cacheReadInputTokens: number;
  /** The sum of those four. */
  totalTokens: number;
  /** The same counters, by model. */
  models: Record<string, ModelUsage>;
  /** What it cost, if prices were given. It is too low unless `unpriced` is empty. */
  cost: number | null;
  /** Each model whose cost is missing or too low, and why. */
  unpriced: Record<string, string>;
}

/** What a whole team has spent. */
export interface UsageReport {
  /** Everyone on the roster or with a transcript, the lead included. */
  members: Record<string, Usage>;
  /** The helpers that members started, together. They are not counted under the members. */
  subagents: Usage;
  /** The transcripts of teammates who could not be identified. */
  unattributed: Usage;
  /** All of the above. */
  total: Usage;
  /** What could not be read or attributed. */
  problems: Problem[];
}

/** The responses of one model that were fast, were kept in the US, or had a long input. */
export interface UsageTier {
  /** The model. */
  model: string;
  /** Whether they ran in fast mode. */
  fast: boolean;
  /** Whether they had to run in the United States. */
  usOnly: boolean;
  /** Each had more input than this, in steps of 100,000 tokens. */
  inputAbove: number;
  /** What they spent. */
  usage: ModelUsage;
}

/** Why `Teammate.wait` ended. */
export type Wake =
  | {
      kind: "mail";
      /** The unread mail. It is given again until it is acknowledged. */
      messages: Message[];
      task: null;
    }
  | {
      kind: "task";
      messages: [];
      /** A task that could be claimed. Another member may get it first. */
      task: Task;
    }
  | {
      kind: "removed";
      messages: [];
      task: null;
    }
  | {
      kind: "team_ended";
      messages: [];
      task: null;
    };

/** What one agent, or a group of them, did and spent. */
export interface WorkReport {
  /** Turns that ended, in any way. */
  turns: number;
  /** The turns that an error ended. */
  failedTurns: number;
  /** Messages sent, without control messages. */
  messages: number;
  /** How often each tool was called. */
  tools: Record<string, number>;
  /** The calls that failed or were refused. */
  failedToolUses: number;
  /** The files that its tools wrote or edited, sorted. */
  changedFiles: string[];
  /** Its tokens, and its number of tool calls. */
  usage: Usage;
  /** What those tokens cost, if prices were given. */
  cost: CostReport | null;
}

/** The model's words. */
export interface TextItem {
  kind: "text";
  /** Its place. A search hit in it has the same. */
  cursor: string;
  /** When it was written. */
  timestamp: Timestamp | null;
  /** What it said. */
  text: string;
}

/** The model's reasoning, as far as the API showed it. */
export interface ThinkingItem {
  kind: "thinking";
  /** Its place. A search hit in it has the same. */
  cursor: string;
  /** When it was written. */
  timestamp: Timestamp | null;
  /** What it thought. */
  text: string;
}

/** A tool call, with its result. */
export interface ToolItem {
  kind: "tool";
  /** Its place. A search hit in it has the same. */
  cursor: string;
  /** When it was written. */
  timestamp: Timestamp | null;
  /** The call's id. */
  toolUseId: string;
  /** The tool's name. */
  tool: string;
  /** The first line of its description, command, file, pattern, address, query or recipient. */
  subject: string | null;
  /** Its arguments. */
  input: JsonObject;
  /** `null` while it runs, and if its client was ended first. */
  result: ToolResult | null;
  /** The agent that it started, for a query's `subagent`. */
  subagent: string | null;
}

/** An image or a document in a prompt. The session's `content` gives its data. */
export interface ImageItem {
  kind: "image";
  /** Its place. A search hit in it has the same. */
  cursor: string;
  /** When it was written. */
  timestamp: Timestamp | null;
  /** Its type, such as `image/png`. */
  mediaType: string | null;
}

/** A summary replaced all before this in the model's context. */
export interface CompactionItem {
  kind: "compaction";
  /** Its place. A search hit in it has the same. */
  cursor: string;
  /** When it was written. */
  timestamp: Timestamp | null;
  /** What the model was told instead. */
  summary: string | null;
  /** Whether the client did so unasked, since the context was full. */
  isAutomatic: boolean;
  /** How many tokens the context had. */
  tokensBefore: number | null;
}

/** Words, a command or a message that came while the turn ran. */
export interface PromptItem {
  kind: "prompt";
  /** Its place. A search hit in it has the same. */
  cursor: string;
  /** When it was written. */
  timestamp: Timestamp | null;
  /** What it says. */
  text: string;
  /** Who sent it, if it was a message. */
  sender: string | null;
}

/** What a command printed, or word that background work has ended. */
export interface NoticeItem {
  kind: "notice";
  /** Its place. A search hit in it has the same. */
  cursor: string;
  /** When it was written. */
  timestamp: Timestamp | null;
  /** What it says. */
  text: string;
}

/** One part of a turn. Its `kind` says which fields it has. */
export type ConversationItem =
  TextItem | ThinkingItem | ToolItem | ImageItem | CompactionItem | PromptItem | NoticeItem;

/** A team appeared. Its members and mail follow as events of their own. */
export interface TeamAdded {
  kind: "team_added";
  team: string;
}

/** A team ended. Its members and mail go with it, without events of their own. */
export interface TeamRemoved {
  kind: "team_removed";
  team: string;
}

/** A member joined. It counts as idle until it is heard from. */
export interface MemberAdded {
  kind: "member_added";
  team: string;
  member: Member;
}

/** A member's entry changed. */
export interface MemberChanged {
  kind: "member_changed";
  team: string;
  member: Member;
  before: Member;
}

/** A member left the roster. */
export interface MemberRemoved {
  kind: "member_removed";
  team: string;
  member: Member;
}

/** A message arrived. It may have been read already. */
export interface MessageAdded {
  kind: "message_added";
  team: string;
  inbox: string;
  message: Message;
}

/** A message was marked read. */
export interface MessageRead {
  kind: "message_read";
  team: string;
  inbox: string;
  message: Message;
}

/** A message left the file: the client took it or, if it was read, it was pruned. */
export interface MessageTaken {
  kind: "message_taken";
  team: string;
  inbox: string;
  message: Message;
}

/** A task was created. */
export interface TaskAdded {
  kind: "task_added";
  team: string | null;
  taskList: string;
  task: Task;
}

/** A task changed. */
export interface TaskChanged {
  kind: "task_changed";
  team: string | null;
  taskList: string;
  task: Task;
  before: Task;
}

/** A task was deleted. */
export interface TaskRemoved {
  kind: "task_removed";
  team: string | null;
  taskList: string;
  task: Task;
}

/** A member became active, idle or terminated. */
export interface PresenceChanged {
  kind: "presence_changed";
  team: string;
  presence: Presence;
  before: Presence;
}

/** A session started. This and the next two come only with the option `liveSessions`. */
export interface SessionStarted {
  kind: "session_started";
  team: string | null;
  session: LiveSession;
}

/** A running session got another status, name, id, folder or team, or became reachable. */
export interface SessionChanged {
  kind: "session_changed";
  team: string | null;
  session: LiveSession;
  before: LiveSession;
}

/**
 * A session exited or was killed. A kill changes no file, so it shows only at the next
 * regular look.
 */
export interface SessionEnded {
  kind: "session_ended";
  team: string | null;
  session: LiveSession;
}

/** Something can no longer be read. It is reported once, and watching goes on. */
export interface ProblemFound {
  kind: "problem";
  team: string | null;
  problem: Problem;
}

/** One change. In each, `before` is what the value beside it has replaced. */
export type WatchEvent =
  | TeamAdded
  | TeamRemoved
  | MemberAdded
  | MemberChanged
  | MemberRemoved
  | MessageAdded
  | MessageRead
  | MessageTaken
  | TaskAdded
  | TaskChanged
  | TaskRemoved
  | PresenceChanged
  | SessionStarted
  | SessionChanged
  | SessionEnded
  | ProblemFound;

/** Tells a member that it now owns a task. */
export interface TaskAssignment {
  type: "task_assignment";
  /** The task's id. */
  taskId: string;
  /** The task's subject. */
  subject: string;
  /** The task's description. */
  description: string;
  /** Who assigned it. */
  assignedBy: string;
  /** When it was assigned. */
  timestamp: Timestamp | null;
  /** Keys that Hive does not know. */
  extra: JsonObject;
}

/** Tells the lead that a member's turn has ended. */
export interface IdleNotification {
  type: "idle_notification";
  /** The member. */
  sender: string;
  /** When it went idle. */
  timestamp: Timestamp | null;
  /** Why, such as `available`. It is `interrupted` or `failed` if the turn did not complete. */
  idleReason: string | null;
  /** `[to <peer>] <summary>`, after a message to a peer. */
  summary: string | null;
  /** The turn's last words. */
  result: string | null;
  /**
   * What went wrong, if the turn failed. An agent that Hive runs gives the API's error and the
   * end of its standard error.
   */
  failureReason: string | null;
  /** Keys that Hive does not know. */
  extra: JsonObject;
}

/** Asks a member to shut down. */
export interface ShutdownRequest {
  type: "shutdown_request";
  /** The id that the answer carries. */
  requestId: string;
  /** Who asks. */
  sender: string;
  /** Why. */
  reason: string | null;
  /** When it was asked. */
  timestamp: Timestamp | null;
  /** Keys that Hive does not know. */
  extra: JsonObject;
}

/** A member agrees to shut down. */
export interface ShutdownApproved {
  type: "shutdown_approved";
  /** The request's id. */
  requestId: string;
  /** The member. */
  sender: string;
  /** When it agreed. */
  timestamp: Timestamp | null;
  /** The terminal pane for the lead to close. */
  paneId: string | null;
  /** How the member runs, such as `tmux`. */
  backendType: string | null;
  /** Keys that Hive does not know. */
  extra: JsonObject;
}

/** A member refuses to shut down. */
export interface ShutdownRejected {
  type: "shutdown_rejected";
  /** The request's id. */
  requestId: string;
  /** Why it refuses. */
  reason: string;
  /** The member. */
  sender: string;
  /** When it refused. */
  timestamp: Timestamp | null;
  /** Keys that Hive does not know. */
  extra: JsonObject;
}

/** A member asks the lead to approve its plan. */
export interface PlanApprovalRequest {
  type: "plan_approval_request";
  /** The plan. */
  planContent: string;
  /** The id that the answer carries. */
  requestId: string;
  /** The member. */
  sender: string;
  /** The file that holds the plan. */
  planFilePath: string;
  /** When it was asked. */
  timestamp: Timestamp | null;
  /** Keys that Hive does not know. */
  extra: JsonObject;
}

/** The lead's answer to a plan. */
export interface PlanApprovalResponse {
  type: "plan_approval_response";
  /** The request's id. */
  requestId: string;
  /** Whether the member may go ahead. */
  approved: boolean;
  /** What to change. */
  feedback: string | null;
  /** The permission mode to work in. */
  permissionMode: string | null;
  /** When it was answered. */
  timestamp: Timestamp | null;
  /** Keys that Hive does not know. */
  extra: JsonObject;
}

/** A member asks the lead whether it may use a tool. */
export interface PermissionRequest {
  type: "permission_request";
  /** The tool, such as `Bash`. */
  toolName: string;
  /** The id that the answer carries. */
  requestId: string;
  /** The member. */
  agentId: string;
  /** The id of the model's tool call. */
  toolUseId: string;
  /** What the call does, in words. */
  description: string;
  /** The tool's arguments. */
  input: JsonObject;
  /** Rules that would allow such calls from now on. */
  permissionSuggestions: Json[];
  /**
   * What the client's safety check objects to, if it has flagged the call, such as a write to a
   * git hook. Leave such a call to a person. Only a spawned agent's request has this and the
   * fields below.
   */
  safetyWarning: string | null;
  /** Why the client asks, if it has more to say than that the tool needs a permission. */
  decisionReason: string | null;
  /** The client's word for that reason, such as `safetyCheck`, `workingDir` or `rule`. */
  decisionReasonType: string | null;
  /** The path that a command may not touch unasked. */
  blockedPath: string | null;
  /** The user's own `ask` rule that has made it ask. */
  matchedAskRule: JsonObject | null;
  /** Whether the call needs more than a yes or a no, as a question to the user does. */
  requiresUserInteraction: boolean | null;
  /** Whether a rule for such calls would allow too much. */
  suppressAlwaysAllowRule: boolean | null;
  /** Keys that Hive does not know. */
  extra: JsonObject;
}

/** The lead's answer to a permission request. */
export interface PermissionResponse {
  type: "permission_response";
  /** The request's id. */
  requestId: string;
  /** Whether the tool may run. */
  allowed: boolean;
  /** Rules to apply from now on. */
  permissionUpdates: Json[];
  /** The arguments to run it with. */
  updatedInput: JsonObject | null;
  /** Why it may not run. */
  error: string | null;
  /** Keys that Hive does not know. */
  extra: JsonObject;
}

/** Tells the lead that a member has ended. */
export interface TeammateTerminated {
  type: "teammate_terminated";
  /** The notice, in words. */
  message: string;
  /** Keys that Hive does not know. */
  extra: JsonObject;
}

/**
 * A payload that Hive has no type for, kept whole.
 *
 * In case the client adds more types, prose is also refused if its `type` ends in `_request`,
 * `_response`, `_notification`, `_update`, `_approved` or `_rejected`. Send such JSON as
 * this.
 */
export interface UnknownPayload {
  type: "unknown";
  /** Its own `type`. */
  typeName: string;
  /** All its other keys. */
  fields: JsonObject;
}

/**
 * The typed content of a control message. Sending one fills in its sender, time and request
 * id where they are empty.
 */
export type Payload =
  | TaskAssignment
  | IdleNotification
  | ShutdownRequest
  | ShutdownApproved
  | ShutdownRejected
  | PlanApprovalRequest
  | PlanApprovalResponse
  | PermissionRequest
  | PermissionResponse
  | TeammateTerminated
  | UnknownPayload;

/** A `Payload` as an argument, in which most fields may be left out. */
export type PayloadInput =
  | Needing<TaskAssignment, "type" | "taskId" | "subject">
  | Needing<IdleNotification, "type">
  | Needing<ShutdownRequest, "type">
  | Needing<ShutdownApproved, "type" | "requestId">
  | Needing<ShutdownRejected, "type" | "requestId" | "reason">
  | Needing<PlanApprovalRequest, "type" | "planContent">
  | Needing<PlanApprovalResponse, "type" | "requestId" | "approved">
  | Needing<PermissionRequest, "type" | "toolName">
  | Needing<PermissionResponse, "type" | "requestId" | "allowed">
  | Needing<TeammateTerminated, "type" | "message">
  | Needing<UnknownPayload, "type" | "typeName">;

/** A message was sent, by any route. `member` is its sender. */
export interface MessageEntry {
  kind: "message";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** The message. */
  message: TimelineMessage;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** A message was taken or seen. `member` is its recipient. */
export interface MessageStateChangedEntry {
  kind: "message_state_changed";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** The `seq` of the message's entry. Unlike an id, no other message has it. */
  messageSeq: number;
  /** The message's id. */
  messageId: string;
  /** How far it has come now. */
  state: MessageState;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** The user typed something to `member`. */
export interface UserPromptEntry {
  kind: "user_prompt";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** The words, or the command. */
  text: string;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** An agent said something in its own conversation. */
export interface AgentTextEntry {
  kind: "agent_text";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** What it said. */
  text: string;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** The next piece of what an agent is saying. Only a job's stream has these. */
export interface TextDeltaEntry {
  kind: "text_delta";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** The piece. */
  text: string;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** An agent called a tool, which the client or the API then runs. */
export interface ToolStartedEntry {
  kind: "tool_started";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** The call's id. */
  toolUseId: string;
  /** The tool's name. */
  tool: string;
  /** The first line of its description, command, file, pattern, address, query or recipient. */
  subject: string | null;
  /** Its arguments, with each text cut at 16 KiB and the whole at 64 KiB. */
  input: JsonObject;
  /** Whether some of the input was cut off. */
  isCut: boolean;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** A tool call returned. */
export interface ToolEndedEntry {
  kind: "tool_ended";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** The call's id. */
  toolUseId: string;
  /** The tool's name. */
  tool: string;
  /** What the model was told, cut at 16 KiB. */
  result: string;
  /** Whether some of the result was cut off. */
  isCut: boolean;
  /** Whether the call failed or was refused. */
  isError: boolean;
  /** The files that it wrote or edited. What a command changes is not recorded. */
  changedFiles: string[];
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** An agent asked for permission to use a tool. */
export interface PermissionRequestedEntry {
  kind: "permission_requested";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** The call's id. */
  toolUseId: string;
  /** The request's id, if it came as a message. */
  requestId: string | null;
  /** The tool's name. */
  tool: string;
  /** Its arguments, cut as those of the call are. */
  input: JsonObject;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** A request for permission was answered. `member` is who asked. */
export interface PermissionAnsweredEntry {
  kind: "permission_answered";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** The call's id, unless the request left no trace. */
  toolUseId: string | null;
  /** The request's id, if the answer came as a message. */
  requestId: string | null;
  /** Whether the tool may run. */
  allowed: boolean;
  /** Why not, if the answer says. */
  reason: string | null;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** An agent's turn ended. Every turn has one such entry. */
export interface TurnEndedEntry {
  kind: "turn_ended";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** How it ended. */
  outcome: TurnOutcome;
  /** Its final text. It is empty if the turn had none, or did not complete. */
  text: string;
  /** The error, the hook's words or the limit that ended it. */
  error: string | null;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/**
 * A conversation went back to an earlier point. The client records that only with the next
 * prompt.
 */
export interface RewoundEntry {
  kind: "rewound";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** The first place that is no longer on its live branch. */
  cursor: string;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** A summary replaced an agent's conversation so far in its model's context. */
export interface CompactedEntry {
  kind: "compacted";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** Whether the client did so unasked, since the context was full. */
  isAutomatic: boolean;
  /** How many tokens the context had. */
  tokensBefore: number | null;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** An agent spent tokens. These entries add up to its usage. */
export interface SpendEntry {
  kind: "spend";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** The model. */
  model: string;
  /** What was spent since the last such entry. */
  usage: ModelUsage;
  /** Whether the response ran in fast mode. */
  fast: boolean;
  /** Whether it had to run in the United States. */
  usOnly: boolean;
  /** It had more input than this, in steps of 100,000 tokens. */
  inputAbove: number;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** A background command or agent started. */
export interface BackgroundStartedEntry {
  kind: "background_started";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** The run. */
  task: BackgroundTask;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** A background command or agent ended. */
export interface BackgroundEndedEntry {
  kind: "background_ended";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** The run. */
  task: BackgroundTask;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** A task was created, or was there at the start. `member` is its owner. */
export interface TaskAddedEntry {
  kind: "task_added";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** The task. Its `revision` is empty if a tool call told of it, and not its file. */
  task: Task;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** A task changed. `member` is its owner. */
export interface TaskChangedEntry {
  kind: "task_changed";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** The task. Its `revision` is empty if a tool call told of it, and not its file. */
  task: Task;
  /** What it was before. */
  before: Task;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** A task was deleted. `member` was its owner. */
export interface TaskRemovedEntry {
  kind: "task_removed";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** The task as it last was. */
  task: Task;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** A member joined, or was there at the start. It counts as idle until it is heard from. */
export interface MemberAddedEntry {
  kind: "member_added";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** Its entry in the roster. */
  details: Member;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** A member's entry in the roster changed. */
export interface MemberChangedEntry {
  kind: "member_changed";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** That entry. */
  details: Member;
  /** What it was before. */
  before: Member;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** A member left the roster. */
export interface MemberRemovedEntry {
  kind: "member_removed";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** Its entry as it last was. */
  details: Member;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** A member's state, or the reason for it, changed. */
export interface PresenceChangedEntry {
  kind: "presence_changed";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** Its presence now. */
  presence: Presence;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** The team was made. */
export interface TeamStartedEntry {
  kind: "team_started";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** Its name. */
  team: string;
  /** Its config when the timeline first read it, if it had one. */
  config: TeamConfig | null;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** The config changed in something other than its members. */
export interface ConfigChangedEntry {
  kind: "config_changed";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** The config now. */
  config: TeamConfig;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/**
 * The team's folder is gone, or is another team's. If nobody saw that happen, its time is the
 * last at which the team is known to have run.
 */
export interface TeamEndedEntry {
  kind: "team_ended";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** Something could not be read, so entries may be missing. Each problem is told once. */
export interface ProblemEntry {
  kind: "problem";
  /** Its place. The first entry has 1, and each later one has one more. */
  seq: number;
  /** When it happened, or when Hive noticed it if nothing records that. */
  timestamp: Timestamp;
  /** Who did it, or whom it is about. */
  member: string | null;
  /** The id of the agent that did it, if that is not known to be a member. */
  subagent: string | null;
  /** What, and why. */
  problem: Problem;
  /**
   * The session whose transcript tells of it. In the root's timeline, only a problem with a
   * folder has none. In a team's, nor has what the team's own files tell of.
   */
  sessionId: string | null;
}

/** One thing that happened. Its `kind` says which fields it has. */
export type TimelineEntry =
  | MessageEntry
  | MessageStateChangedEntry
  | UserPromptEntry
  | AgentTextEntry
  | TextDeltaEntry
  | ToolStartedEntry
  | ToolEndedEntry
  | PermissionRequestedEntry
  | PermissionAnsweredEntry
  | TurnEndedEntry
  | RewoundEntry
  | CompactedEntry
  | SpendEntry
  | BackgroundStartedEntry
  | BackgroundEndedEntry
  | TaskAddedEntry
  | TaskChangedEntry
  | TaskRemovedEntry
  | MemberAddedEntry
  | MemberChangedEntry
  | MemberRemovedEntry
  | PresenceChangedEntry
  | TeamStartedEntry
  | ConfigChangedEntry
  | TeamEndedEntry
  | ProblemEntry;

/** A `TimelineEntry` as an argument, in which most fields may be left out. */
export type TimelineEntryInput =
  | Needing<MessageEntry, "kind" | "seq" | "timestamp" | "member" | "subagent" | "message">
  | Needing<
      MessageStateChangedEntry,
      "kind" | "seq" | "timestamp" | "member" | "subagent" | "messageSeq" | "messageId" | "state"
    >
  | Needing<UserPromptEntry, "kind" | "seq" | "timestamp" | "member" | "subagent" | "text">
  | Needing<AgentTextEntry, "kind" | "seq" | "timestamp" | "member" | "subagent" | "text">
  | Needing<TextDeltaEntry, "kind" | "seq" | "timestamp" | "member" | "subagent" | "text">
  | Needing<
      ToolStartedEntry,
      | "kind"
      | "seq"
      | "timestamp"
      | "member"
      | "subagent"
      | "toolUseId"
      | "tool"
      | "subject"
      | "input"
      | "isCut"
    >
  | Needing<
      ToolEndedEntry,
      | "kind"
      | "seq"
      | "timestamp"
      | "member"
      | "subagent"
      | "toolUseId"
      | "tool"
      | "result"
      | "isCut"
      | "isError"
      | "changedFiles"
    >
  | Needing<
      PermissionRequestedEntry,
      | "kind"
      | "seq"
      | "timestamp"
      | "member"
      | "subagent"
      | "toolUseId"
      | "requestId"
      | "tool"
      | "input"
    >
  | Needing<
      PermissionAnsweredEntry,
      | "kind"
      | "seq"
      | "timestamp"
      | "member"
      | "subagent"
      | "toolUseId"
      | "requestId"
      | "allowed"
      | "reason"
    >
  | Needing<
      TurnEndedEntry,
      "kind" | "seq" | "timestamp" | "member" | "subagent" | "outcome" | "text" | "error"
    >
  | Needing<RewoundEntry, "kind" | "seq" | "timestamp" | "member" | "subagent" | "cursor">
  | Needing<
      CompactedEntry,
      "kind" | "seq" | "timestamp" | "member" | "subagent" | "isAutomatic" | "tokensBefore"
    >
  | Needing<
      SpendEntry,
      | "kind"
      | "seq"
      | "timestamp"
      | "member"
      | "subagent"
      | "model"
      | "usage"
      | "fast"
      | "usOnly"
      | "inputAbove"
    >
  | Needing<BackgroundStartedEntry, "kind" | "seq" | "timestamp" | "member" | "subagent" | "task">
  | Needing<BackgroundEndedEntry, "kind" | "seq" | "timestamp" | "member" | "subagent" | "task">
  | Needing<TaskAddedEntry, "kind" | "seq" | "timestamp" | "member" | "subagent" | "task">
  | Needing<
      TaskChangedEntry,
      "kind" | "seq" | "timestamp" | "member" | "subagent" | "task" | "before"
    >
  | Needing<TaskRemovedEntry, "kind" | "seq" | "timestamp" | "member" | "subagent" | "task">
  | Needing<MemberAddedEntry, "kind" | "seq" | "timestamp" | "member" | "subagent" | "details">
  | Needing<
      MemberChangedEntry,
      "kind" | "seq" | "timestamp" | "member" | "subagent" | "details" | "before"
    >
  | Needing<MemberRemovedEntry, "kind" | "seq" | "timestamp" | "member" | "subagent" | "details">
  | Needing<PresenceChangedEntry, "kind" | "seq" | "timestamp" | "member" | "subagent" | "presence">
  | Needing<
      TeamStartedEntry,
      "kind" | "seq" | "timestamp" | "member" | "subagent" | "team" | "config"
    >
  | Needing<ConfigChangedEntry, "kind" | "seq" | "timestamp" | "member" | "subagent" | "config">
  | Needing<TeamEndedEntry, "kind" | "seq" | "timestamp" | "member" | "subagent">
  | Needing<ProblemEntry, "kind" | "seq" | "timestamp" | "member" | "subagent" | "problem">;
