import { nativeModule } from "./addon";
import { BackgroundTracker } from "./background";
import { callNow } from "./call";
import { type CallOptions, Handle } from "./handle";
import type { Payload } from "./payloads";
import type { JsonObject, Listing, Problem, Timestamp } from "./values";

/** Unread in the inbox, read or drained, or in the recipient's transcript. */
export type MessageState = "queued" | "taken" | "seen";

/** One message to one recipient. */
export interface HistoryEntry {
  id: string;
  sender: string;
  recipient: string;
  text: string;
  summary: string | null;
  color: string | null;
  timestamp: Timestamp | null;
  payload: Payload | null;
  state: MessageState;
  /** Its place, for `after` and `before`. */
  cursor: string;
}

/** Which part of a history to give. An entry must meet every condition. */
export interface HistoryQuery extends CallOptions {
  sender?: string;
  recipient?: string;
  /** Only what this name sent or was sent. */
  member?: string;
  /** Only texts that hold this, in any case. */
  contains?: string;
  since?: Date | Timestamp;
  until?: Date | Timestamp;
  /** Whether to leave out payloads, such as idle notifications. */
  proseOnly?: boolean;
  /** Only what follows the entry with this cursor. */
  after?: string;
  /** Only what precedes the entry with this cursor. */
  before?: string;
  /** At most this many, from the oldest. */
  limit?: number;
  /** At most this many, from the newest. */
  last?: number;
}

/** One transcript file. */
export interface Transcript {
  path: string;
  role: "lead" | "teammate" | "subagent" | "unknown";
  member: string | null;
  sessionId: string;
  /** The id of an agent that runs inside another's process. */
  agentId: string | null;
}

/** A stretch of a transcript. */
export interface TranscriptRows {
  rows: JsonObject[];
  nextOffset: number;
  /** The offset no longer fitted the file, so the rows are from its start. */
  restarted: boolean;
  problems: Problem[];
}

/** What was spent on one model. */
export interface ModelUsage {
  requests: number;
  inputTokens: number;
  outputTokens: number;
  cacheCreationInputTokens: number;
  cacheReadInputTokens: number;
}

/** One tool call, with the first line of what it was about. */
export interface Activity {
  tool: string;
  subject: string | null;
  timestamp: Timestamp | null;
}

/** What one agent, or a group of them, has spent and done. */
export interface Usage extends ModelUsage {
  models: Record<string, ModelUsage>;
  /** The latest input plus all output: the client's figure, which is not spend. */
  progressTokens: number;
  toolUses: number;
  /** The last five tool calls, oldest first. */
  activities: Activity[];
}

/** What a whole team has spent. */
export interface UsageReport {
  members: Record<string, Usage>;
  /** The helpers that members started. They are not counted under the members. */
  subagents: Usage;
  unattributed: Usage;
  total: Usage;
  problems: Problem[];
}

/** What a million tokens of one model cost, in any currency. */
export interface Price {
  input: number;
  output: number;
  cacheCreation: number;
  cacheRead: number;
}

/** What that usage cost. A model's price also holds for its dated releases. */
export function cost(usage: Usage, prices: Record<string, Price>): number {
  return callNow(nativeModule, "cost", { usage, prices });
}

/** What the use of one model cost at that price. */
export function modelCost(usage: ModelUsage, price: Price): number {
  return callNow(nativeModule, "model_cost", { usage, price });
}

/** The calls that a team and a session share. A later call reads only what is new. */
export abstract class Recorded extends Handle {
  /** Who told whom what, oldest first. */
  history(query?: HistoryQuery): Promise<Listing<HistoryEntry>> {
    return this.call("history", {}, query);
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

  /** A tracker that follows the transcripts from their start. */
  backgroundTracker(): BackgroundTracker {
    return new BackgroundTracker(this.now("background_tracker"));
  }
}

/** A session and its teammates, as the transcripts alone tell them. */
export class Session extends Recorded {
  /** The session's id. */
  readonly id: string = this.now("id");
}
