// Checked by tsc against the built declarations, and never run.
import { Hive, HiveError, runHook, tool } from "hive-node";
import type { ErrorCode, Json, Listing, Message, Receipt, Task, Usage } from "hive-node";
import { z } from "zod";

type Same<A, B> =
  (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function exactly<Wanted>(): <T>(
  value: T,
  ...check: Same<T, Wanted> extends true ? [] : [never]
) => void;

const team = await new Hive(new URL("file:///root"), { durability: "off" }).createTeam("review");
exactly<Receipt>()(await team.send("bob", { type: "shutdown_request" }, { sender: "user" }));
exactly<Listing<Message>>()(await team.inbox("bob").unread());
exactly<Task | null>()(await team.tasks.claimNext("bob", { where: (task) => task.blocks.length }));
exactly<Record<string, Usage>>()(await team.usage());
exactly<{ runs: number }>()(
  await team.updateJson<{ runs: number }>("app.json", (old) => ({ runs: (old?.runs ?? 0) + 1 })),
);

for (const { payload } of await team.inbox("bob").messages()) {
  if (payload?.type === "permission_request") exactly<string>()(payload.toolName);
  // @ts-expect-error Only some payloads have a tool.
  console.log(payload?.toolName);
}

using watcher = await team.watch({ polling: true });
for await (const event of watcher) {
  if (event.kind === "task_changed") exactly<Task>()(event.before);
}

for await (const entry of await team.timeline({ journal: "review.jsonl" })) {
  if (entry.kind === "message") exactly<string>()(entry.message.sender);
  // @ts-expect-error Only some entries have a text.
  console.log(entry.text);
}

for (const turn of await (await new Hive().session("s1")).conversation({ last: 1 })) {
  for (const item of turn.items) if (item.kind === "tool") exactly<string | null>()(item.subagent);
}

await using me = await team.join("linter");
const wake = await me.wait({ timeout: 5, signal: AbortSignal.timeout(5) });
if (wake?.kind === "task") exactly<Task>()(wake.task);

await me.ask("bob", "Safe?").catch((error: unknown) => {
  if (error instanceof HiveError) exactly<ErrorCode>()(error.code);
});

const schema = z.object({ count: z.int() });
const double = tool(({ count }) => exactly<number>()(count), { name: "double", schema });
exactly<{ count: number }>()((await new Hive().run("Count", { schema, tools: [double] })).value);
await using agent = await new Hive().spawn({ gate: (hook) => void hook.event });
exactly<{ count: number }>()((await agent.stream("Count", { schema }).result()).value);
exactly<Json>()((await agent.run("Count", { schema: { type: "object" } })).value);
const counter = await new Hive().spawn({ schema });
exactly<{ count: number }>()((await counter.run("Count")).value);
exactly<string>()((await counter.run("Name", { schema: z.string() })).value);
const member = await (await team.asLead()).spawn("bob", { schema });
exactly<{ count: number }>()((await member.stream("Count").result()).value);

// @ts-expect-error There is no such option.
await team.send("bob", "hi", { form: "user" });
// @ts-expect-error An approval needs its request's id.
await team.send("bob", { type: "shutdown_approved" });
// @ts-expect-error Hive writes only the client's statuses.
await team.tasks.update("1", { status: "done" });
// @ts-expect-error Blocking needs a reason.
await runHook(() => ({ kind: "block" }));
