// Has real agents study, implement and verify a goal, on a branch of the current repository.
// They spend up to $5 each. If it is interrupted, the same command goes on.

import { Hive, runReportToMarkdown } from "hive-node";

const STEPS = ["Study it, and edit nothing", "Implement it, with tests", "Verify it, and mend it"];

/** @param {import("hive-node").TimelineEntry} entry */
function onEntry(entry) {
  const { subject, run } = entry.kind === "task_changed" ? entry.task : {};
  if (run) console.error(`${subject}: ${run.stage}, $${run.dollars.toFixed(2)}`);
}

/** @type {(reason: string) => never} */
const fail = (reason) => (console.error(reason), process.exit(1));

const [name = "", goal = "", ...check] = process.argv.slice(2);
if (check.length === 0) fail('usage: [PROGRAM=claude] coordinator.mjs TEAM "Add a flag" npm test');
const hive = new Hive();
const isOld = (await hive.teams()).includes(name);
const team = await (isOld ? hive.team(name) : hive.createTeam(name, { description: goal }));
if ((await team.config())?.description !== goal) fail(`The team ${name} has another goal`);
for (const [done, step] of [...STEPS.entries()].slice((await team.tasks.list()).length)) {
  const blockedBy = done ? [String(done)] : [];
  await team.tasks.create(step, { description: `The goal: ${goal}`, blockedBy });
}

const agents = { program: process.env["PROGRAM"], permissionMode: "acceptEdits", dollarBudget: 5 };
const [lead, allow] = [await team.asLead(), [`Bash(${check.join(" ")}:*)`]];
const report = await lead.runTasks({ cwd: ".", check, allow, onEntry, ...agents });
console.log(runReportToMarkdown(report));
process.exitCode = report.failed.length > 0 ? 1 : 0;
