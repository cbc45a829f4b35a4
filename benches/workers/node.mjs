// Runs one Node contender for the harness. harness/worker.py describes the protocol.
import { readFile, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { agentSdk, browsing } from "./browsing.mjs";

const [name, root] = process.argv.slice(2);
const TEAM = "bench";
const SENDER = "team-lead";
const RECIPIENT = "bob";
const SUMMARY = "Status";
const DESCRIPTION = "Made by the benchmark";

const texts = (messages) => messages.map((message) => message.text);
const subjects = (tasks) => tasks.map((task) => task.subject);
const unreadOf = (rows) => rows.filter((row) => !row.read);
const newRow = (text) => ({
  from: SENDER,
  text,
  summary: SUMMARY,
  timestamp: new Date().toISOString(),
  read: false,
});

// Each of these loads its library, and gives the function that opens a handle.

async function hive() {
  const { Hive } = await import("../target/hive-node/index.js");
  return async () => {
    const opened = new Hive(root, { durability: "off" });
    const team = await opened.team(TEAM);
    const inbox = team.inbox(RECIPIENT);
    return {
      ...browsing(opened),
      send: async (text) => {
        await team.send(RECIPIENT, text, { sender: SENDER, summary: SUMMARY });
      },
      unread: async () => texts(await inbox.unread()),
      mark_read: async () => {
        const unread = await inbox.unread();
        await inbox.markRead(unread.map((message) => message.id));
        return texts(unread);
      },
      create: async (text) => [(await team.tasks.create(text, { description: DESCRIPTION })).id],
      list: async () => subjects(await team.tasks.list()),
      claim: async () => [(await team.tasks.claimNext(RECIPIENT)).id],
      count_turns: async (wanted) => {
        const timeline = await team.timeline({ journal: "backlog.jsonl" });
        let turns = 0;
        while (turns < Number(wanted)) {
          const entries = await timeline.poll({ timeout: 30_000 });
          if (entries.length === 0) break;
          turns += entries.filter((entry) => entry.kind === "turn_ended").length;
        }
        timeline.close();
        return [String(turns)];
      },
    };
  };
}

async function controller() {
  const peer = await import("claude-code-controller");
  return () => {
    const tasks = new peer.TaskManager(TEAM, peer.silentLogger);
    let scanned;
    return {
      send: (text) => peer.writeInbox(TEAM, RECIPIENT, newRow(text)),
      unread: async () => texts(unreadOf(await peer.readInbox(TEAM, RECIPIENT))),
      mark_read: async () => texts(await peer.readUnread(TEAM, RECIPIENT)),
      create: async (subject) => {
        await (scanned ??= tasks.init()); // Only creating needs this scan for the next id.
        return [await tasks.create({ subject, description: DESCRIPTION })];
      },
      list: async () => subjects(await tasks.list()),
    };
  };
}

async function baseline(retries) {
  const { lock } = (await import("proper-lockfile")).default;
  const inbox = join(root, "teams", TEAM, "inboxes", `${RECIPIENT}.json`);
  const list = join(root, "tasks", TEAM);
  const load = async (path) => JSON.parse(await readFile(path, "utf8"));
  const save = (path, value) => writeFile(path, JSON.stringify(value, null, 2));
  const taskIds = async () =>
    (await readdir(list)).filter((file) => file.endsWith(".json")).map((file) => parseInt(file));

  async function locked(path, work) {
    const release = await lock(path, { retries: { retries, minTimeout: 5, maxTimeout: 100 } });
    try {
      return await work();
    } finally {
      await release();
    }
  }

  return () => ({
    send: (text) =>
      locked(inbox, async () => {
        const rows = await load(inbox);
        rows.push(newRow(text));
        await save(inbox, rows);
      }),
    unread: async () => texts(unreadOf(await load(inbox))),
    mark_read: () =>
      locked(inbox, async () => {
        const rows = await load(inbox);
        const unread = unreadOf(rows);
        for (const row of unread) row.read = true;
        await save(inbox, rows);
        return texts(unread);
      }),
    create: (subject) =>
      locked(join(list, ".lock"), async () => {
        const id = String(Math.max(...(await taskIds())) + 1);
        const rest = { description: DESCRIPTION, status: "pending", blocks: [], blockedBy: [] };
        await save(join(list, `${id}.json`), { id, subject, ...rest });
        return [id];
      }),
    list: async () => {
      const ids = (await taskIds()).sort((a, b) => a - b);
      return subjects(await Promise.all(ids.map((id) => load(join(list, `${id}.json`)))));
    },
  });
}

async function burst(handle, { text, count, seconds, pause }) {
  const deadline = performance.now() + seconds * 1000;
  const reply = { ms: 0, values: [], errors: 0 };
  for (let number = 0; number < count && performance.now() < deadline; number++) {
    const before = performance.now();
    try {
      await handle.send(`${text} ${number}`);
      reply.values.push(`${text} ${number}`);
    } catch {
      reply.errors++;
    }
    reply.ms = Math.max(reply.ms, performance.now() - before);
    if (pause) await sleep(pause * 1000);
  }
  return reply;
}

const open = await {
  hive,
  "agent-sdk": agentSdk,
  "claude-code-controller": controller,
  baseline: () => baseline(600), // Patient, so that under contention it does all of the work.
  client: () => baseline(10), // Gives up after 0.7 s, as the client does.
}[name]();

let handle;
for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  const started = performance.now();
  if (request.fresh || !handle) handle = await open();
  let reply = { ms: 0, values: [] };
  if (request.op === "burst") {
    reply = await burst(handle, request);
  } else if (request.op !== "open") {
    const values = (await handle[request.op](request.text)) ?? [];
    reply = { ms: performance.now() - started, values };
  }
  console.log(JSON.stringify(reply));
}
