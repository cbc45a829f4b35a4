// Leads three real agents through a task graph, with nobody watching, and prints the report.
//
//     node coordinator.mjs TEAM "Add a --json flag" --allow Bash --dollars 5
//
// They work in the current folder, may edit it, and spend your tokens. All that the coordinator knows
// is in the team's files, so if it is killed, run the same command again and it goes on.

import { parseArgs } from "node:util";

import { Hive, HiveError, reportToMarkdown } from "hive-node";

/** @import { AgentStatus, Lead, Message, Task, Team } from "hive-node" */

const WORKERS = ["worker-1", "worker-2", "worker-3"];
const STUDIES = ["code", "tests", "docs"].map((part) => ({
  subject: `Study the ${part}`,
  job: `Find what must change in the ${part}. Edit nothing.`,
  after: [],
}));
const PLAN = [
  ...STUDIES,
  { subject: "Implement", job: "Make the change.", after: STUDIES.map((it) => it.subject) },
  {
    subject: "Verify",
    job: "Test the change, and say what is wrong with it. Edit nothing.",
    after: ["Implement"],
  },
];
const MOST_CRASHES = 3;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    program: { type: "string", default: "claude" },
    allow: { type: "string", multiple: true, default: [] },
    dollars: { type: "string", default: "10" },
    "tokens-each": { type: "string", default: "100000000" },
    patience: { type: "string", default: "900" },
  },
});

/**
 * @param {string} reason
 * @returns {never}
 */
function fail(reason) {
  console.error(reason);
  process.exit(1);
}

/** @param {"dollars" | "tokens-each" | "patience"} name */
function amount(name) {
  const value = Number(options[name]);
  return value >= 0 ? value : fail(`--${name} needs a number`);
}

/**
 * The team with its tasks, as far as an earlier run has not made them.
 * @param {string} name
 * @param {string} goal
 */
async function openTeam(name, goal) {
  const hive = new Hive();
  const isOld = (await hive.teams()).includes(name);
  const team = await (isOld ? hive.team(name) : hive.createTeam(name, { description: goal }));
  if ((await team.config())?.description !== goal) {
    fail(`The team ${name} has another goal. Choose another name`);
  }
  const ids = new Map((await team.tasks.list()).map((task) => [task.subject, task.id]));
  for (const { subject, job, after } of PLAN.filter((step) => !ids.has(step.subject))) {
    const description = `The goal: ${goal}\n${job}`;
    const blockedBy = after.flatMap((each) => ids.get(each) ?? []);
    ids.set(subject, (await team.tasks.create(subject, { description, blockedBy })).id);
  }
  return team;
}

class Coordinator {
  /** @type {Map<string, number>} */
  crashes = new Map();
  patience = amount("patience") * 1000;

  /** @param {Lead} lead */
  constructor(lead) {
    this.lead = lead;
    this.team = lead.team;
  }

  async startWorkers() {
    await this.lead.setBudget({ dollars: amount("dollars") });
    const [known, tokenBudget] = [await this.team.agents(), amount("tokens-each")];
    for (const name of WORKERS) {
      const earlier = known.find((it) => it.name === name);
      if (earlier) {
        const agent = await this.lead.agent(name);
        await (earlier.tokens < tokenBudget ? agent.resume({ tokenBudget }) : agent.stop());
      } else {
        const { program } = options;
        await this.lead.spawn(name, { program, permissionMode: "acceptEdits", tokenBudget });
      }
      for (const { path, reason } of (await this.lead.agent(name)).problems) {
        console.error(`${name}: ${path}: ${reason}`);
      }
    }
  }

  /** Whether every task got done before the last worker stopped. */
  async run() {
    while ((await this.team.tasks.list()).some((task) => task.status !== "completed")) {
      // Read before the mail, so that the notice of each worker who is idle has been handled.
      const workers = await this.team.agents();
      const mail = await this.lead.receive({ timeout: 200 });
      if (mail.length > 0) {
        for (const message of mail) await this.handle(message);
      } else if (workers.every((it) => it.state === "stopped")) {
        return false;
      } else {
        for (const worker of workers) await this.supervise(worker);
      }
    }
    return true;
  }

  /** @param {Message} message */
  async handle(message) {
    const { sender: name, payload } = message;
    const task = await this.taskOf(name);
    if (payload?.type === "permission_request") {
      const { toolName, safetyWarning } = payload;
      const refusal = safetyWarning
        ? `Only a person may allow that: ${safetyWarning}`
        : `Nobody is there to allow ${toolName}. Do without it`;
      const answer =
        options.allow.includes(toolName) && !safetyWarning
          ? this.lead.allow(message)
          : this.lead.deny(message, refusal);
      // The request is withdrawn if its worker has just been interrupted or has crashed.
      await answer.catch((error) => error.code === "conflict" || Promise.reject(error));
    } else if (payload?.type === "teammate_terminated") {
      console.error(JSON.stringify(payload.message));
    } else if (payload?.type === "idle_notification") {
      if (payload.idleReason === "available" && task) {
        const metadata = { report: payload.result };
        await this.team.tasks.update(task.id, { status: "completed", metadata });
        console.error(`${name} has finished ${JSON.stringify(task.subject)}`);
      } else if (payload.idleReason === "failed") {
        const reason = JSON.stringify(payload.failureReason);
        console.error(`${name} has failed, so its task goes to another: ${reason}`);
        await (await this.lead.agent(name)).stop();
      }
    }
    await this.lead.acknowledge(message);
  }

  /** @param {AgentStatus} worker */
  async supervise({ name, state }) {
    const agent = await this.lead.agent(name);
    if (state === "crashed") {
      const crashes = (this.crashes.get(name) ?? 0) + 1;
      this.crashes.set(name, crashes);
      await (crashes > MOST_CRASHES ? agent.stop() : agent.resume());
    } else if (state === "idle" && (await this.team.inbox(name).unread()).length === 0) {
      // One that still has a task was interrupted or resumed, and hears of it again.
      const task = (await this.taskOf(name)) ?? (await this.team.tasks.claimNext(name));
      if (task) await this.lead.send(name, await this.briefing(task));
    } else if (state === "working" && (await this.silenceOf(name)) > this.patience) {
      console.error(`${name} has been silent for too long, and is interrupted`);
      await agent.interrupt();
    }
  }

  /** @param {string} name */
  async taskOf(name) {
    const tasks = await this.team.tasks.list();
    return tasks.find((task) => task.owner === name && task.status === "in_progress");
  }

  /** @param {Task} task */
  async briefing(task) {
    const earlier = await Promise.all(task.blockedBy.map((id) => this.team.tasks.get(id)));
    const reports = earlier.map((it) => `${it.subject}: ${it.metadata.report}`);
    const order =
      "If you have started on it, go on, and avoid slow commands. End with your report.";
    return [`Your task: ${task.subject}`, task.description, ...reports, order].join("\n\n");
  }

  /** @param {string} name */
  async silenceOf(name) {
    const since = (await this.team.presence()).find((it) => it.name === name)?.since;
    return since ? Date.now() - Date.parse(since) : 0;
  }
}

/** @param {Team} team */
async function coordinate(team) {
  const coordinator = new Coordinator(await team.asLead());
  const done = coordinator.startWorkers().then(() => coordinator.run());
  const isDone = await done.finally(() => coordinator.lead.close());

  const timeline = await team.timeline();
  await timeline.poll({ timeout: 0 });
  console.log(reportToMarkdown(await timeline.report()));
  timeline.close();
  if (!isDone)
    fail("No worker is left. Run it again to go on, with larger budgets if they are spent");
  console.log((await team.tasks.list()).at(-1)?.metadata.report);
  await team.delete({ force: true });
}

const [name, goal, ...surplus] = positionals;
if (!name || !goal || surplus.length > 0) {
  fail(`usage: node coordinator.mjs TEAM GOAL [--program PATH] [--allow TOOL]...
       [--dollars AMOUNT] [--tokens-each COUNT] [--patience SECONDS]`);
}
try {
  await coordinate(await openTeam(name, goal));
} catch (error) {
  if (!(error instanceof HiveError)) throw error;
  fail(error.message);
}
