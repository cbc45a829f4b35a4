// Results are plain objects that survive `structuredClone`. What a file lacks is `null`.

import type { ErrorCode, Failure } from "./errors";
import type { Payload } from "./payloads";

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

/** An instant as `Date.prototype.toISOString` spells it. */
export type Timestamp = string;

/** One of the known words, or one that another app or a later client has added. */
export type OpenSet<Known extends string> = Known | (string & {});

/** A file, or one row of a file, that could not be read. */
export interface Problem {
  code: ErrorCode;
  path: string;
  /** The row's position, counted from 0, if the rest of the file is fine. */
  row: number | null;
  reason: string;
  remedy: string;
}

/** An array of the readable entries, with the others as `problems`. */
export interface Listing<T> extends Array<T> {
  problems: Problem[];
}

/** A member of a team. */
export interface Member {
  name: string;
  agentId: string | null;
  agentType: string | null;
  model: string | null;
  prompt: string | null;
  color: string | null;
  planModeRequired: boolean;
  joinedAt: Timestamp | null;
  tmuxPaneId: string | null;
  cwd: string | null;
  backendType: string | null;
  /** Whether it is in a turn. This does not say whether it is alive. */
  isActive: boolean | null;
  extra: JsonObject;
}

/** A team's config. Old and foreign configs may lack anything but the members. */
export interface TeamConfig {
  name: string | null;
  description: string | null;
  createdAt: Timestamp | null;
  leadAgentId: string | null;
  leadSessionId: string | null;
  members: Member[];
  extra: JsonObject;
}

/** A message in an inbox. */
export interface Message {
  id: string;
  sender: string;
  text: string;
  summary: string | null;
  timestamp: Timestamp | null;
  color: string | null;
  read: boolean;
  /** The typed form of the text, if that is a JSON object with a `type`. */
  payload: Payload | null;
  extra: JsonObject;
  /** Whether the client would act on it, rather than show it to a model as prose. */
  isControl: boolean;
}

/** Proof that a message is in the inbox. */
export interface Receipt {
  id: string;
  recipient: string;
  sender: string;
  text: string;
  timestamp: Timestamp;
  /** The id that the answer will carry, if the message is a typed request. */
  requestId: string | null;
  /** Whether a message with this id was there already, so that nothing was written. */
  duplicate: boolean;
}

/** How a broadcast went for one recipient. */
export type Delivery =
  | { recipient: string; receipt: Receipt; error: null }
  | { recipient: string; receipt: null; error: Failure };

/** The statuses that the client has. */
export type TaskStatus = "pending" | "in_progress" | "completed";

/** A task on a task list. */
export interface Task {
  id: string;
  subject: string;
  description: string;
  activeForm: string | null;
  status: OpenSet<TaskStatus>;
  owner: string | null;
  blocks: string[];
  blockedBy: string[];
  /** The only place for an app's own data that the client keeps. */
  metadata: JsonObject;
  /** Other top-level keys. Hive keeps them, but the client drops them on its next update. */
  extra: JsonObject;
  /** Changes whenever the file's content does. */
  revision: string;
  /** Whether it is the client's own bookkeeping. */
  isInternal: boolean;
}
