// The work of `runs.py`, with Sandcastle.
import { claudeCode, run } from "@ai-hero/sandcastle";
import { noSandbox } from "@ai-hero/sandcastle/sandboxes/no-sandbox";

import { measure } from "./measure.mjs";

await measure(async () => {
  for (let task = 0; task < 10; task++) {
    const [agent, branchStrategy] = [claudeCode("default"), { type: "merge-to-head" }];
    await run({ agent, sandbox: noSandbox(), prompt: "Go", branchStrategy });
  }
});
