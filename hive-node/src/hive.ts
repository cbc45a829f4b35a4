import { nativeModule } from "./addon";
import { gather } from "./arguments";
import { BackgroundTracker } from "./background";
import { callNow } from "./call";
import type { Finding, RepairReport } from "./doctor";
import { wrongType } from "./errors";
import { type CallOptions, Handle } from "./handle";
import type { PathLike, TeamOptions } from "./options";
import { Session, type TranscriptRows } from "./story";
import { TaskList } from "./tasks";
import { Team } from "./team";
import { type WatchOptions, Watcher } from "./watcher";

export interface HiveOptions {
  /** How long a call may wait for locks, in milliseconds. The default is 15,000. */
  timeout?: number;
  /** Which writes are synced to the disk: tasks and configs (the default), everything, or nothing. */
  durability?: "standard" | "full" | "off";
  /** The default is 64 MiB. */
  maxFileBytes?: number;
  /** The default is 1 MiB. */
  maxMessageBytes?: number;
  /** How deeply JSON may nest. The default is 128. */
  maxDepth?: number;
}

/** A Claude Code root folder. Opening and reading write nothing, except to mend a torn config. */
export class Hive extends Handle {
  /** The root's absolute path. */
  readonly root: string = this.now("root");

  /** Opens `root`, else `CLAUDE_CONFIG_DIR`, else `~/.claude`. */
  constructor(root?: PathLike, options?: HiveOptions) {
    const [args, signal] = gather({ root }, options);
    if (signal) throw wrongType("unknown option `signal`. Give it to each call instead");
    super(callNow(nativeModule, "open", args));
  }

  /** The names of the teams, sorted. */
  teams(options?: CallOptions): Promise<string[]> {
    return this.call("teams", {}, options);
  }

  /** Opens a team by its name, or by the name of one of its folders. */
  async team(name: string, options?: CallOptions): Promise<Team> {
    return new Team(await this.call("team", { name }, options));
  }

  /** Creates a team whose only member is `team-lead`. Use lower-case letters, digits and `-`. */
  async createTeam(name: string, options?: TeamOptions): Promise<Team> {
    return new Team(await this.call("create_team", { name }, options));
  }

  /** The team that works in that folder, or the nearest above it. `ambiguous` if several do. */
  async teamForDirectory(directory: PathLike, options?: CallOptions): Promise<Team> {
    return new Team(await this.call("team_for_directory", { directory }, options));
  }

  /** The team that this session leads. */
  async teamForSession(sessionId: string, options?: CallOptions): Promise<Team> {
    return new Team(await this.call("team_for_session", { sessionId }, options));
  }

  /** The names of the task lists, sorted. */
  taskLists(options?: CallOptions): Promise<string[]> {
    return this.call("task_lists", {}, options);
  }

  /** A task list by name. If it does not exist, it is empty, and its first task creates it. */
  taskList(name: string): TaskList {
    return new TaskList(this.now("task_list", { name }));
  }

  /** Watches every team and task list. The root need not exist yet. */
  async watch(options?: WatchOptions): Promise<Watcher> {
    return new Watcher(await this.call("watch", {}, options));
  }

  /** Opens a session by its id, whether or not it has or still has a team. */
  async session(id: string, options?: CallOptions): Promise<Session> {
    return new Session(await this.call("session", { id }, options));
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
    return new BackgroundTracker(this.now("background_tracker"));
  }

  /** Everything that is damaged, or that the client would drop or hide. It changes nothing. */
  doctor(options?: CallOptions): Promise<Finding[]> {
    return this.call("doctor", {}, options);
  }

  /** Mends the repairable findings, keeping copies under `hive-backups` in the root. */
  repair(options?: CallOptions & { dryRun?: boolean }): Promise<RepairReport> {
    return this.call("repair", {}, options);
  }
}
