// Creates tasks and claims them all: `claims.mjs ROOT COUNT together|sequential`.
import { Hive } from "../target/hive-node/index.js";

const [root, count, manner] = process.argv.slice(2);
const tasks = new Hive(root).taskList("crowd");
const numbers = Array.from({ length: Number(count) }, (_, number) => number);
for (const number of numbers) await tasks.create(`Task ${number}`);

const started = performance.now();
const claims = [];
for (const number of numbers) {
  claims.push(tasks.claimNext(`worker-${number}`));
  if (manner === "sequential") await claims.at(-1);
}
const ids = new Set((await Promise.all(claims)).map((task) => task.id));
const ms = performance.now() - started;
if (ids.size !== numbers.length) throw new Error("a task was claimed twice");
console.log(JSON.stringify({ ms, megabytes: (process.resourceUsage().maxRSS * 1024) / 1e6 }));
