// Makes the calls that a test writes to it. See `driver.py`.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

import { z } from "zod";

import { Hive, HookOutcome, tool } from "../../../hive-node/dist/index.js";

const tell = (line) => console.log(JSON.stringify(line));
const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

const Report = z
  .object({ name: z.string(), count: z.int().refine((it) => it % 2 === 0, "the count is odd") })
  .transform(({ name, count }) => ({ typed: `${name}:${count}` }));

function stock({ part, boxes }) {
  if (part === "broken") throw new Error("the shelf has collapsed");
  return { total: boxes * 12 };
}

async function slow(_, { signal }) {
  tell({ note: "slow" });
  await once(signal, "abort");
  tell({ note: "slow cancelled" });
}

const schema = z.object({ part: z.string(), boxes: z.int() });
const tools = [
  tool(stock, { description: "Counts a part.", schema }),
  tool(slow, { schema: z.object({}) }),
];

async function gate({ event, input }) {
  const name = input.tool_name ?? "";
  const about = JSON.stringify([input.tool_input, input.last_assistant_message]);
  tell({ note: `${event} ${name}${input.agent_id ? " by a subagent" : ""}`.trim() });
  if (about.includes(`CRASH ${event}`)) throw new Error("the gate broke");
  if (about.includes(`HANG ${event}`)) await setTimeout(600_000, undefined, { ref: false });
  if (about.includes(`BLOCK ${event}`)) return HookOutcome.block("not like that");
  if (about.includes(`HALT ${event}`)) return HookOutcome.stop("enough");
  if (event === "PermissionRequest" && (about.includes("WELCOME") || name === "AskUserQuestion"))
    return HookOutcome.approve({ answers: { "Which?": "B" } });
}

const hive = new Hive(process.argv[2]);
const handles = { hive, lead: await (await hive.team("ops")).asLead() };

async function make({ call: path, first = [], typed, ...given }, signal) {
  const [on, call] = path.split(".");
  const options = {};
  for (const [name, value] of Object.entries(given))
    options[camel(name)] = name.endsWith("timeout") ? value * 1000 : value;
  if (options.tools) options.tools = tools;
  if (options.gate) options.gate = gate;
  if (call === "run_tasks") options.onEntry = (entry) => tell({ entry });
  if (options.check)
    options.check = (folder) => (existsSync(`${folder}/bad`) ? "bad is there" : true);
  if (typed) options.schema = Report;
  if (call === "stream") {
    const stream = handles.agent.stream(...first, options);
    for await (const entry of stream.events({ signal })) tell({ entry });
    return stream.result();
  }
  const value = await handles[on][camel(call)](...first, { ...options, signal });
  return call === "spawn" ? (handles.agent = value).status : (value ?? null);
}

let controller;
for await (const line of createInterface(process.stdin)) {
  if (line === "cancel") controller.abort();
  else
    make(JSON.parse(line), (controller = new AbortController()).signal).then(
      (value) => tell({ value }),
      (error) => tell({ error }),
    );
}
