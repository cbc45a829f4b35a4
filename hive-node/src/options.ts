import type { CallOptions } from "./handle";
import type { PayloadInput } from "./payloads";
import type { JsonObject } from "./values";

/** A path, or a `file:` URL. */
export type PathLike = string | URL;

/** The details of a new team, or the changes to an existing one. */
export interface TeamOptions extends CallOptions {
  description?: string;
  leadSessionId?: string;
  /** The lead's working directory. */
  cwd?: PathLike;
  /** Other keys, as they are spelled in the file. `null` removes one. */
  extra?: JsonObject;
}

/** The details of a new member, or the changes to an existing one. */
export interface MemberOptions extends CallOptions {
  agentType?: string;
  model?: string;
  prompt?: string;
  color?: string;
  planModeRequired?: boolean;
  cwd?: PathLike;
  isActive?: boolean;
  /** Other keys, as they are spelled in the file. `null` removes one. */
  extra?: JsonObject;
}

/** What a message can carry beside its text. */
export interface MessageOptions {
  /** A few words that the client shows as a preview. */
  summary?: string;
  /** A colour other than the one that the roster gives the sender. */
  color?: string;
  /** An id of the caller's. Sending it again does nothing while the first is still in the file. */
  id?: string;
  /** Keys of the caller's for the row. */
  extra?: JsonObject;
}

/** Who sends, and to whom it may. */
export interface Addressing {
  /** The default is `user`. */
  sender?: string;
  /** Whether to deliver even to a name that is not in the roster. */
  allowUnknown?: boolean;
}

/** One message of `sendMany`. */
export interface Draft extends MessageOptions {
  text: string | PayloadInput;
  sender?: string;
}
