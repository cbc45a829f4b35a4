// One work of `jobs.py` or `runs.py`, with Hive.
import { Hive, tool } from "../../target/hive-node/index.js";
import { measure, megabytes } from "./measure.mjs";

const [work, root, program] = process.argv.slice(2);
const hive = new Hive(root);
const { z } = work === "tools" ? await import("zod") : {};

const works = {
  question: async () => ({ answer: (await hive.run("Go", { program })).text }),

  async tools() {
    let answer = 0;
    const add = ({ a, b }) => (answer++, a + b);
    const schema = z.object({ a: z.int(), b: z.int() });
    await hive.run("Go", { program, tools: [tool(add, { description: "Adds.", schema })] });
    return { answer };
  },

  async deltas() {
    const agent = await hive.spawn({ program });
    let answer = 0;
    for await (const entry of agent.stream("Go")) answer += entry.kind === "text_delta";
    await agent.stop();
    return { answer };
  },

  async tasks() {
    await (
      await (await hive.team("bench")).asLead()
    ).runTasks({ cwd: ".", program, allow: ["Bash"] });
  },

  async crowd() {
    const spawn = () => hive.spawn({ program, timeout: 300_000 });
    const agents = await Promise.all(Array.from({ length: 50 }, spawn));
    const sizes = [];
    let answer = 0;
    while (sizes.length < 20) {
      const results = await Promise.all(agents.map((agent) => agent.run("Go")));
      answer += results.filter((result) => result.text === "ok").length;
      sizes.push(megabytes("VmRSS"));
    }
    await Promise.all(agents.map((agent) => agent.stop()));
    return { answer, early: sizes[3], late: sizes.at(-1) };
  },
};
await measure(works[work]);
