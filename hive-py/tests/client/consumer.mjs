// `consumer.py` in Node: `node consumer.mjs ROOT TEAM JOURNAL STORE`.

import { appendFileSync, readFileSync } from "node:fs";

import { Hive } from "hive-node";

const [root, team, journal, store] = process.argv.slice(2);
const hive = new Hive(root);
const last = readFileSync(store, "utf8").split("\n").at(-2);
const timeline = last
  ? await hive.resumeTimeline(journal, { after: JSON.parse(last).seq })
  : await (await hive.team(team)).timeline({ journal });
for await (const entry of timeline) appendFileSync(store, `${JSON.stringify(entry)}\n`);
