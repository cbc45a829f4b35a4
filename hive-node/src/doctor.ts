import type { Failure } from "./errors";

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
  | "future_time";

/** One thing that is wrong. */
export interface Finding {
  kind: FindingKind;
  path: string;
  /** The row's position, counted from 0, if it is about one row. */
  row: number | null;
  reason: string;
  /** What to do about it, or what repair does. */
  remedy: string;
  /** Whether repair mends it. The others need a person's decision. */
  repairable: boolean;
}

/** The repair of one finding. */
export interface Repair {
  finding: Finding;
  /** Where the file is kept as it was before. */
  backup: string | null;
  error: Failure | null;
}

/** What a repair did, or in a dry run would do. */
export interface RepairReport {
  repairs: Repair[];
  /** The findings that are left. */
  remaining: Finding[];
}
