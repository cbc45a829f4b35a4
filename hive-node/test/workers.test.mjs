import assert from "node:assert/strict";
import { test } from "node:test";

import { child, crew } from "./support.mjs";

/** A main thread that never loads the addon itself, so that a worker's end could unload it. */
function withWorkers(root, work, main) {
  const worker = `import { parentPort } from "node:worker_threads";
    import { Hive } from ${JSON.stringify(import.meta.resolve("hive-node"))};
    const team = await new Hive().team("crew");
    ${work}`;
  const source = `import { once } from "node:events";
    import { Worker } from "node:worker_threads";
    const url = new URL(${JSON.stringify(`data:text/javascript,${encodeURIComponent(worker)}`)});
    const start = () => new Worker(url, { execArgv: [] });
    ${main}`;
  const { status, signal, stdout, stderr } = child(source, { root });
  assert.deepEqual({ status, signal, stderr }, { status: 0, signal: null, stderr: "" });
  return stdout;
}

test("workers write at once, and post their results", async () => {
  const { hive } = await crew();
  const printed = withWorkers(
    hive.root,
    'parentPort.postMessage(await team.tasks.create("Build"));',
    `const posts = await Promise.all([1, 2, 3, 4].map(() => once(start(), "message")));
     console.log(posts.map(([task]) => task.id).sort().join());`,
  );
  assert.equal(printed, "1,2,3,4\n");
});

test("a worker that is terminated mid-wait frees what it held", async () => {
  const { hive } = await crew();
  // Each worker needs the relay and the file's turn, which the one before held to its end.
  withWorkers(
    hive.root,
    `let relay;
     while (!relay) relay = await team.relay().catch((error) => { if (error.code !== "conflict") throw error; });
     relay.nextBatch();
     (await team.watch()).poll();
     const held = () => new Promise(() => parentPort.postMessage("waiting"));
     team.updateJson("app.json", held, { timeout: Infinity });`,
    `for (let round = 0; round < 5; round++) {
       const worker = start();
       await once(worker, "message");
       await worker.terminate();
     }`,
  );
});
