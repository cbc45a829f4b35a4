// Prints what happens in a live team until it ends: `node feed.mjs TEAM`.

import { Hive, HiveError } from "hive-node";

/** @param {import("hive-node").WatchEvent} event */
function describe(event) {
  switch (event.kind) {
    case "member_added":
      return `${event.member.name} joined`;
    case "member_removed":
      return `${event.member.name} left`;
    case "presence_changed":
      return `${event.presence.name} is ${event.presence.state}`;
    case "message_added": {
      const { sender, text, payload, isControl } = event.message;
      return `${sender} → ${event.inbox}: ${isControl ? `[${payload?.type}]` : text}`;
    }
    case "task_added":
    case "task_changed": {
      const { id, subject, status, owner } = event.task;
      return `#${id} ${subject}: ${status}${owner ? ` (${owner})` : ""}`;
    }
    case "task_removed":
      return `#${event.task.id} ${event.task.subject}: deleted`;
    case "problem":
      return `cannot read ${event.problem.path}: ${event.problem.reason}`;
    default:
      return undefined;
  }
}

/** @param {string} name */
async function follow(name) {
  const team = await new Hive().team(name);
  const watcher = await team.watch();
  console.log(`Following ${team.name}`);
  for await (const event of watcher) {
    if (event.kind === "team_removed") break;
    const line = describe(event);
    // Agents write this text, so it must not reach the terminal as escape codes.
    if (line) console.log(line.replaceAll(/\p{Cc}+/gu, " "));
  }
  console.log("The team has ended");
}

if (process.argv.length !== 3) {
  console.error("usage: node feed.mjs TEAM");
  process.exit(2);
}
try {
  await follow(process.argv[2]);
} catch (error) {
  if (!(error instanceof HiveError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
