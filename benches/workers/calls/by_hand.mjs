// The few lines that a user would write in place of a call. by_hand.py says what they leave out.
import { mkdir, readFile, readdir, rename, rmdir, writeFile } from "node:fs/promises";

const read = async (path) => JSON.parse(await readFile(path, "utf8"));
const names = async (folder) => (await readdir(folder)).filter((it) => it[0] !== ".").toSorted();
const jsonNames = async (folder) => (await names(folder)).filter((it) => it.endsWith(".json"));
const readAll = async (folder) =>
  Promise.all((await jsonNames(folder)).map((name) => read(`${folder}/${name}`)));

async function rows(path) {
  const lines = (await readFile(path, "utf8")).split("\n");
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

async function locked(path, work) {
  await mkdir(`${path}.lock`);
  const result = await work();
  await rmdir(`${path}.lock`);
  return result;
}

async function write(path, value) {
  await writeFile(`${path}.tmp`, JSON.stringify(value, null, 2));
  await rename(`${path}.tmp`, path);
}

const change = (path, edit) =>
  locked(path, async () => {
    const value = await read(path);
    const result = edit(value);
    await write(path, value);
    return result;
  });

const message = (text) => ({ from: "user", text, timestamp: new Date(), read: false });

async function tokens(path) {
  const responses = (await rows(path)).filter((row) => row.type === "assistant");
  const spent = new Map(responses.map((it) => [it.message.id, it.message.usage.output_tokens]));
  return [...spent.values()].reduce((sum, count) => sum + count, 0);
}

export function calls(root) {
  const [team, tasks, projects] = [`${root}/teams/crew`, `${root}/tasks/crew`, `${root}/projects`];
  const [config, inbox] = [`${team}/config.json`, `${team}/inboxes/bob.json`];
  const members = async () => (await read(config)).members;
  const update = (id, changes) => change(`${tasks}/${id}.json`, (it) => Object.assign(it, changes));
  const openTasks = async (isBlocked) => {
    const open = (await readAll(tasks)).filter((task) => task.status !== "completed");
    const ids = new Set(open.map((task) => task.id));
    return open.filter((task) => task.blockedBy.some((id) => ids.has(id)) === isBlocked);
  };
  return {
    "Hive.teams": () => names(`${root}/teams`),
    "Hive.task_lists": () => names(`${root}/tasks`),
    "Hive.team": () => read(config),
    "Hive.live_sessions": () => readAll(`${root}/sessions`),
    "Hive.read_transcript": rows,
    "Hive.read_journal": async (path) => (await rows(path)).slice(1),
    "Hive.usage_by_session": async () => {
      const spent = {};
      for (const project of await names(projects)) {
        for (const name of await names(`${projects}/${project}`)) {
          spent[name] = await tokens(`${projects}/${project}/${name}`);
        }
      }
      return spent;
    },
    "Recorded.usage": async () =>
      tokens(`${projects}/-project-0/${(await read(config)).leadSessionId}.jsonl`),
    "Team.config": () => read(config),
    "Team.members": members,
    "Team.member": async (name) => (await members()).find((it) => it.name === name),
    "Team.lead": async () => (await members())[0],
    "Team.inboxes": () => names(`${team}/inboxes`),
    "Team.read_json": (name) => read(`${team}/${name}`),
    "Team.sent_messages": () => read(`${team}/sentMessages.json`),
    "Team.update_config": (changes) => change(config, (it) => Object.assign(it, changes)),
    "Team.update_member": (_, changes) =>
      change(config, (it) => Object.assign(it.members[1], changes)),
    "Team.update_json": (name, edit) => change(`${team}/${name}`, edit),
    "Team.send": (_, text) => change(inbox, (all) => all.push(message(text))),
    "Team.send_many": (_, texts) =>
      change(inbox, (all) => texts.map((text) => all.push(message(text)))),
    "Inbox.messages": () => read(inbox),
    "Inbox.unread": async () => (await read(inbox)).filter((row) => !row.read),
    "Inbox.mark_read": (ids) =>
      change(inbox, (all) => {
        const chosen = new Set(ids);
        for (const row of all) row.read ||= chosen.has(row.msg_id);
      }),
    "Inbox.prune": () =>
      change(inbox, (all) => {
        const before = all.splice(0);
        all.push(...before.filter((row) => !row.read));
        return before.filter((row) => row.read);
      }),
    "TaskList.get": (id) => read(`${tasks}/${id}.json`),
    "TaskList.list": () => readAll(tasks),
    "TaskList.list_all": () => readAll(tasks),
    "TaskList.ready": () => openTasks(false),
    "TaskList.blocked": () => openTasks(true),
    "TaskList.create": (subject) =>
      locked(`${tasks}/.lock`, async () => {
        const id = String(Math.max(...(await jsonNames(tasks)).map((it) => parseInt(it))) + 1);
        const task = { id, subject, description: "", status: "pending", blocks: [], blockedBy: [] };
        await write(`${tasks}/${id}.json`, task);
      }),
    "TaskList.update": update,
    "TaskList.claim": (id, owner) => update(id, { owner }),
    "TaskList.release": (id) => update(id, { owner: undefined }),
    "TaskList.complete": (id) => update(id, { status: "completed" }),
    "Module.parse_payload": (text) => JSON.parse(text),
    "Module.parse_hook": (text) => JSON.parse(text),
    "Module.user_line": (content) =>
      `${JSON.stringify({ type: "user", message: { role: "user", content } })}\n`,
  };
}
