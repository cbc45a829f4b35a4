import { nativeModule } from "./addon";
import { callNow } from "./call";
import { type CallOptions, Handle, type WaitOptions } from "./handle";
import type { OpenSet, Timestamp } from "./values";

export type BackgroundKind = OpenSet<
  | "local_bash"
  | "local_agent"
  | "remote_agent"
  | "in_process_teammate"
  | "local_workflow"
  | "monitor_mcp"
  | "dream"
>;

export type BackgroundState = OpenSet<
  "pending" | "running" | "paused" | "completed" | "failed" | "killed"
>;

/** One run of a background command or agent. These are not the task list. */
export interface BackgroundTask {
  id: string;
  runId: string | null;
  kind: BackgroundKind;
  state: BackgroundState;
  description: string | null;
  toolUseId: string | null;
  startedAt: Timestamp | null;
  endedAt: Timestamp | null;
  progressTokens: number | null;
  toolUses: number | null;
  durationMs: number | null;
  activity: string | null;
  outputFile: string | null;
  summary: string | null;
  result: string | null;
  /** Whether it has completed, failed or been killed. */
  hasEnded: boolean;
}

/** Up to 1 MiB of a background task's output. */
export interface BackgroundOutput {
  text: string;
  nextOffset: number;
  /** The task has ended, and this is the last of its output. */
  finished: boolean;
}

/** What a model is told when a background task ends. */
export interface TaskNotification {
  taskId: string;
  state: BackgroundState;
  summary: string;
  toolUseId: string | null;
  outputFile: string | null;
  result: string | null;
  progressTokens: number | null;
  toolUses: number | null;
  durationMs: number | null;
}

/** The kind that a background task's id stands for. */
export function backgroundKind(id: string): BackgroundKind {
  return callNow(nativeModule, "background_kind", { id });
}

/** The notifications in a text, in any release's spelling. */
export function parseNotifications(text: string): TaskNotification[] {
  return callNow(nativeModule, "parse_notifications", { text });
}

/** The tag, escaped so that no field can close it or forge another. */
export function notificationToText(
  notification: Pick<TaskNotification, "taskId" | "state" | "summary"> & Partial<TaskNotification>,
): string {
  return callNow(nativeModule, "notification_to_text", { notification });
}

/** Follows background tasks through transcripts, through lines that it is fed, or both. */
export class BackgroundTracker extends Handle {
  /** Takes whole lines of a headless client's output or of a transcript. */
  feed(lines: string): void {
    this.now("feed", { lines });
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
