import type { Member, Message, Problem, Task, Timestamp } from "./values";

/** One member's state. */
export interface Presence {
  name: string;
  state: "active" | "idle" | "terminated";
  /** The sign that the state rests on. */
  evidence: "roster" | "message" | "transcript" | "idle_notification" | "shutdown_approved";
  /** The time of that sign. */
  since: Timestamp | null;
}

/** One team, as a watcher has seen it. */
export interface TeamSnapshot {
  members: Member[];
  presence: Presence[];
  inboxes: Record<string, Message[]>;
  tasks: Task[];
}

/** Everything that a watcher has seen. */
export interface Snapshot {
  teams: Record<string, TeamSnapshot>;
  /** The task lists that belong to none of those teams. */
  taskLists: Record<string, Task[]>;
  problems: Problem[];
}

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

/** Something can no longer be read. It is reported once, and watching goes on. */
export interface ProblemFound {
  kind: "problem";
  team: string | null;
  problem: Problem;
}

/** One change. */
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
  | ProblemFound;
