// Prints what a team has done, and then what it does until it ends: `node feed.mjs TEAM`.

import { Hive, HiveError } from "hive-node";

/** @param {import("hive-node").TimelineEntry} entry */
function describe(entry) {
  const who = entry.member ?? entry.subagent;
  switch (entry.kind) {
    case "team_started":
      return `Following ${entry.team}`;
    case "member_added":
      return `${who} joined`;
    case "member_removed":
      return `${who} left`;
    case "presence_changed":
      return `${who} is ${entry.presence.state}`;
    case "message": {
      const { recipient, text, payload, isControl } = entry.message;
      return `${who} → ${recipient}: ${isControl ? `[${payload?.type}]` : text}`;
    }
    case "user_prompt":
      return `The user types to ${who}: ${entry.text}`;
    case "agent_text":
      return `${who} says: ${entry.text}`;
    case "tool_started":
      return `${who} calls ${entry.tool} ${entry.subject ?? ""}`;
    case "turn_ended":
      return entry.error && `${who} failed: ${entry.error}`;
    case "task_added":
    case "task_changed": {
      const { id, subject, status, owner } = entry.task;
      return `#${id} ${subject}: ${status}${owner ? ` (${owner})` : ""}`;
    }
    case "task_removed":
      return `#${entry.task.id} ${entry.task.subject}: deleted`;
    case "team_ended":
      return "The team has ended";
    case "problem":
      return `cannot read ${entry.problem.path}: ${entry.problem.reason}`;
    default:
      return undefined;
  }
}

/** @param {string} name */
async function follow(name) {
  const team = await new Hive().team(name);
  for await (const entry of await team.timeline()) {
    const line = describe(entry);
    // Agents write this text, so it must not reach the terminal as escape codes.
    if (line) console.log(line.replaceAll(/\p{Cc}+/gu, " "));
  }
}

const [name, ...surplus] = process.argv.slice(2);
if (name === undefined || surplus.length > 0) {
  console.error("usage: node feed.mjs TEAM");
  process.exit(2);
}
try {
  await follow(name);
} catch (error) {
  if (!(error instanceof HiveError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
