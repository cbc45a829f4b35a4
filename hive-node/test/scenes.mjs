// Every call once. calls.test.mjs plays these, and holds the results to their types.
import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

import {
  Hive,
  ScratchRoot,
  backgroundKind,
  cost,
  costReport,
  modelCost,
  parseHook,
  pricesFromLitellm,
  reportToMarkdown,
  runReportToMarkdown,
  userLine,
} from "hive-node";

import { REPO, STUB_CLIENT, crew, recorded, scratch, texts } from "./support.mjs";

const { equal, deepEqual, match, ok, rejects } = assert;

export const PAYLOADS = [
  { type: "task_assignment", taskId: "1", subject: "Build" },
  { type: "idle_notification", summary: "done" },
  { type: "shutdown_request", reason: "done" },
  { type: "shutdown_approved", requestId: "r" },
  { type: "shutdown_rejected", requestId: "r", reason: "busy" },
  { type: "plan_approval_request", planContent: "plan" },
  { type: "plan_approval_response", requestId: "r", approved: true },
  { type: "permission_request", toolName: "Bash", input: { snake_case: [1] } },
  { type: "permission_response", requestId: "r", allowed: false, error: "no" },
  { type: "teammate_terminated", message: "gone" },
  { type: "unknown", typeName: "mine", fields: { a_b: 1 } },
];

async function teams() {
  const hive = new Hive(pathToFileURL(scratch()));
  const team = await hive.createTeam("crew", { leadSessionId: "s1", cwd: hive.root });
  deepEqual(await hive.teams(), ["crew"]);
  equal((await hive.team("crew")).path, join(hive.root, "teams", "crew"));
  equal((await hive.teamForSession("s1")).name, (await hive.teamForDirectory(hive.root)).name);
  deepEqual((await team.addMember("bob", { extra: { a_b: 1 } })).extra.a_b, 1);
  deepEqual(await team.updateConfig({ description: "new" }), await team.config());
  const bob = await team.updateMember("bob", { color: "red" });
  deepEqual([...(await team.members())], [await team.lead(), await team.member("bob")]);
  equal(bob.color, "red");
  equal(await team.isLeadAlive(), null);
  const now = new Date(Date.now() + 86_400_000);
  equal((await team.presence({ now, activeWithin: 1000 }))[1].state, "idle");
  equal(await team.readJson("app.json"), null);
  await team.updateJson("app.json", async () => ({ runs: [] }));
  await team.updateJson("app.json", (state) => void state.runs.push(1));
  deepEqual(await team.readJson("app.json"), { runs: [1] });
  deepEqual(await team.removeMember("bob"), []);
  equal(await team.delete({ force: true }), undefined);
}

async function mail() {
  const { team, inbox } = await crew();
  const receipt = await team.send("bob", "one", { sender: "me", summary: "s", id: "m1" });
  await team.sendMany("bob", ["two", { text: "three", sender: "you" }]);
  await team.broadcast("four");
  deepEqual(texts(await inbox.unread()), ["one", "two", "three", "four"]);
  equal(await team.messageState(receipt), "queued");
  equal(await inbox.markRead(new Set(["m1"])), 1);
  equal(await team.waitUntilTaken(receipt), "taken");
  await rejects(team.waitUntilSeen(receipt, { timeout: 0 }), { code: "timeout" });
  deepEqual(texts(await inbox.prune({ keep: 0 })), ["one"]);
  await team.sendMany("bob", PAYLOADS);
  for (const [index, { payload }] of (await inbox.messages()).slice(3).entries()) {
    deepEqual({ ...payload, ...PAYLOADS[index] }, payload);
  }
  deepEqual(await team.inboxes(), ["bob", "team-lead"]);
}

async function tasks() {
  const { hive, team } = await crew();
  const board = team.tasks;
  const first = await board.create("Design", { activeForm: "Designing", metadata: { a_b: 1 } });
  const second = await board.create("Build", { blockedBy: [first.id] });
  deepEqual([first.metadata, await hive.taskLists()], [{ a_b: 1 }, ["crew"]]);
  deepEqual([...(await board.list())], [...(await board.ready()), ...(await board.blocked())]);
  deepEqual(await hive.taskList("crew").get(second.id), (await board.listAll())[1]);
  match(await board.toMermaid(), /Design/);
  await board.assign("1", "bob");
  equal((await board.update("1", { subject: "Plan", owner: undefined })).owner, "bob");
  equal((await board.update("1", { owner: null })).owner, null);
  equal(await board.claimNext("bob", { where: async () => false }), null);
  await board.release((await board.claimNext("bob")).id);
  await board.claim("1", "bob");
  equal((await board.releaseAll("bob")).length, 1);
  equal((await board.complete("1")).status, "completed");
  deepEqual([(await board.delete("2")).subject, await board.clear()], ["Build", 1]);
}

async function watching() {
  const hive = new Hive(scratch());
  const watcher = await hive.watch();
  let team;
  const changes = {
    team_added: async () => (team = await hive.createTeam("crew")),
    member_added: () => team.addMember("bob"),
    member_changed: () => team.updateMember("bob", { model: "opus" }),
    message_added: () => team.send("bob", "hi", { id: "m1" }),
    message_read: () => team.inbox("bob").markRead(["m1"]),
    message_taken: () => team.inbox("bob").prune(),
    presence_changed: () => team.send("team-lead", "hi", { sender: "bob" }),
    task_added: () => team.tasks.create("Build"),
    task_changed: () => team.tasks.complete("1"),
    task_removed: () => team.tasks.delete("1"),
    problem: () => writeFileSync(team.inbox("bob").path, "[oops"),
    member_removed: () => team.removeMember("bob"),
    team_removed: async () => {
      deepEqual(Object.keys((await watcher.snapshot()).teams), ["crew"]);
      await team.delete();
    },
  };
  for (const [kind, change] of Object.entries(changes)) {
    await change();
    for (let events = []; !events.some((event) => event.kind === kind);) {
      events = await watcher.poll({ timeout: 60_000 });
      ok(events.length > 0, kind);
    }
  }
  watcher[Symbol.dispose]();

  ({ team } = await crew());
  for (const place of [team, team.tasks]) {
    const own = await place.watch({ polling: true, pollInterval: 10 });
    ok(own.isPolling);
    await team.tasks.create("Ship");
    for await (const event of own) if (event.kind === "task_added") break;
    ok(own.isClosed);
  }
}

async function following() {
  const { hive, team } = await crew();
  const journal = join(scratch(), "crew.jsonl");
  const receipt = await team.send("bob", "hi", { extra: { a_b: 1 } });
  const first = await team.timeline({ journal, polling: true, pollInterval: 10 });
  const { seq, kind, message } = (await first.poll()).at(-1);
  deepEqual([kind, message.id, message.extra], ["message", receipt.id, { a_b: 1 }]);
  await team.tasks.create("Build");
  match(reportToMarkdown(await first.report()), /\| Build \|/);
  first[Symbol.dispose]();
  await team.delete({ force: true });
  const [rest, kinds] = [await hive.resumeTimeline(pathToFileURL(journal), { after: seq }), []];
  for await (const entry of rest) kinds.push(`${entry.kind} ${rest.hasEnded}`);
  deepEqual([kinds, rest.isClosed], [["task_added false", "team_ended true"], false]);
  deepEqual(await rest.report(), await hive.journalReport(journal));

  const stored = join(REPO, "hive-core/tests/transcripts/fixtures/journals/version-1.jsonl");
  equal(new Set((await hive.readJournal(stored)).map((entry) => entry.kind)).size, 23);
  const [model] = Object.keys((await hive.journalReport(stored)).total.usage.models);
  const prices = { [model]: { input: 0, output: 1e6, cacheCreation: 0, cacheRead: 0 } };
  const { total } = await hive.journalReport(stored, { prices });
  ok(total.cost.total > 0 && total.cost.total === total.usage.outputTokens);
}

const next = async (participant) => (await participant.receive())[0];

async function talking() {
  const { team } = await crew();
  const [lead, me] = [await team.asLead(), await team.join("linter")];
  const answer = me.ask(lead.name, "Safe?");
  await lead.reply(await next(lead), "Yes");
  equal((await answer).text, "Yes");

  const approval = me.requestPlanApproval("plan");
  await lead.approvePlan(await next(lead), { permissionMode: "acceptEdits" });
  equal((await approval).permissionMode, "acceptEdits");
  const rejection = me.requestPlanApproval("plan");
  await lead.rejectPlan(await next(lead), "Shorter");
  equal((await rejection).feedback, "Shorter");

  await me.send("team-lead", { type: "permission_request", toolName: "Bash" });
  await lead.allow(await next(lead), { input: { command: "ls" } });
  await me.send("team-lead", { type: "permission_request", toolName: "Bash" });
  await lead.deny(await next(lead), "No");
  equal(await me.acknowledge((await me.wait()).messages), 2);
  await me[Symbol.asyncDispose]();
  await rejects(team.member("linter"), { code: "not_found" });
}

async function working() {
  const team = await new Hive(scratch()).createTeam("crew", { leadSessionId: "s1" });
  const [lead, me] = [await team.asLead(), await team.join("linter")];
  equal(await me.wait({ timeout: 0 }), null);
  await team.tasks.create("Lint");
  equal((await me.wait({ where: (task) => task.subject })).task.id, "1");
  await me.complete((await me.claimNext()).id);
  await me.notifyIdle();
  await lead.waitUntilDone({ ids: ["1"] });
  await lead.waitUntilIdle();
  const refusal = lead.requestShutdown("linter");
  await me.rejectShutdown(await next(me), "Busy");
  deepEqual(await refusal, { approved: false, reason: "Busy" });
  const consent = lead.requestShutdown("linter", { reason: "Done" });
  await me.approveShutdown(await next(me));
  ok((await consent).approved);
  equal((await me.wait()).kind, "removed");
  deepEqual(await lead.reclaimTasks(), []);
  equal((await lead.register("dan", { program: "never-run" })).command[0], "never-run");
}

async function running() {
  const team = await new Hive(scratch()).createTeam("crew", { cwd: scratch() });
  const lead = await team.asLead();
  await lead.setBudget({ tokens: 10_000, dollars: 9.5 });
  const program = STUB_CLIENT;
  const ann = await lead.spawn("ann", { prompt: "ASK", program, env: { snake_case: "b" } });
  const [request] = await lead.receive();
  deepEqual([ann.name, ann.state, ann.exit, ann.problems], ["ann", "waiting", null, []]);
  ok((await lead.allow(request, { always: true })).text.includes('"permission_updates":[7]'));
  await lead.waitUntilIdle();
  await ann.say("HOLD");
  deepEqual([await ann.interrupt(), await ann.stop(), ann.pid], [true, [], null]);
  await (await lead.agent("ann")).resume({ env: {}, dollarBudget: 5, trustFolder: true });
  deepEqual(await team.agents(), [ann.status]);
  const { tokens, dollarBudget } = await team.spend();
  deepEqual([tokens, dollarBudget], [ann.status.tokens, 9.5]);
  await lead[Symbol.asyncDispose]();
  deepEqual([ann.state, ann.exit.reason, await lead.close()], ["stopped", "stopped", undefined]);
}

async function relaying() {
  const { team } = await crew();
  const relay = await team.relay();
  equal(await relay.nextBatch({ timeout: 0 }), null);
  await team.send("team-lead", "Done", { sender: "bob" });
  await relay.acknowledge(structuredClone(await relay.nextBatch()));
  equal(await relay.say("Go on"), userLine("Go on"));
  relay[Symbol.dispose]();
  deepEqual(texts(await team.sentMessages()), ["Done", "Go on"]);
}

async function transcripts() {
  const hive = recorded();
  const team = await hive.team("alpha");
  for (const source of [team, await hive.session((await team.config()).leadSessionId)]) {
    const [entry] = await source.history({ last: 1, since: new Date(0) });
    equal((await source.history({ after: entry.cursor })).length, 0);
    deepEqual(await source.usage(), (await source.usageReport()).members);
    ok((await hive.readTranscript((await source.transcripts())[0].path)).rows.length);
    const timeline = await source.timeline();
    ok((await timeline.poll()).some((entry) => entry.kind === "turn_ended"));
    timeline.close();
    equal((await source.backgroundTracker().poll({ timeout: 0 })).length, 2);
  }
  const { bob } = await team.usage();
  const [[model, spent]] = Object.entries(bob.models);
  const price = { input: 1e6, output: 0, cacheCreation: 0, cacheRead: 0 };
  deepEqual([cost(bob, { [model]: price }), modelCost(spent, price)], [8144, 8144]);
}

async function wholeRoot() {
  const hive = recorded();
  const { total } = await (await hive.team("alpha")).usageReport();
  rmSync(join(hive.root, "teams"), { recursive: true });
  const [lead, dan] = await hive.sessions();
  deepEqual([dan.team, dan.member, lead.team, lead.member], ["alpha", "dan", "alpha", "team-lead"]);
  const spent = await hive.usageBySession();
  equal(spent[dan.id].inputTokens + spent[lead.id].inputTokens, total.inputTokens);

  const fast = {
    input_tokens: 10,
    speed: "fast",
    cache_creation: { ephemeral_1h_input_tokens: 1 },
  };
  const rows = [
    { type: "assistant", message: { id: "1", model: "big", usage: fast } },
    { type: "assistant", message: { id: "2", model: "odd", usage: {} } },
    { type: "cost-state", totalCostUSD: 0.5 },
  ];
  const lines = rows.map((row) => `${JSON.stringify(row)}\n`);
  writeFileSync(join(dirname(lead.path), "new.jsonl"), lines.join(""));
  const big = {
    input_cost_per_token: 1,
    output_cost_per_token: 1,
    cache_creation_input_token_cost_above_1hr: 4,
    input_cost_per_token_above_200k_tokens: 2,
    provider_specific_entry: { fast: 3 },
  };
  const usage = (await hive.usageBySession()).new;
  const { models, unpriced } = costReport(usage, pricesFromLitellm(JSON.stringify({ big })));
  deepEqual([models, Object.keys(unpriced), usage.clientCost], [{ big: 42 }, ["odd"], 0.5]);

  for (const name of ["one", "two"]) await hive.createTeam(name, { cwd: hive.root });
  const error = await hive.teamForDirectory(hive.root).catch((error) => error);
  deepEqual(error.candidates, ["one", "two"]);
  deepEqual(error.toJSON().candidates, error.candidates);
}

async function browsing() {
  const hive = new Hive(scratch());
  const made = join(REPO, "hive-core/tests/transcripts/fixtures/browsed");
  cpSync(made, join(hive.root, "projects/p"), { recursive: true });
  const [info] = await hive.sessions({ limit: 5 });
  deepEqual([info.title, (await hive.sessions({ after: info.cursor })).length], ["Mine", 0]);
  const session = await hive.session(info.id);
  const [{ items, cursor, timestamp }] = await session.conversation({ last: 1 });
  equal(items.map((it) => it.kind).join(" "), "image thinking tool prompt compaction notice text");
  equal((await session.conversation({ before: cursor })).length, 0);
  equal((await session.content(items[0].cursor)).images[0].mediaType, "image/png");
  equal((await session.context({ window: 100 })).fraction, 0.3);
  match((await session.changes())[0].diff, /\+new\n$/);
  const [hit] = await hive.search("GRÜN", { kinds: ["tool_result"], since: new Date(timestamp) });
  deepEqual([hit.sessionId, hit.cursor], [info.id, items[2].result.cursor]);
  const prices = { m: { input: 1e6, output: 0, cacheCreation: 0, cacheRead: 0 } };
  const [day] = await hive.usage({ by: ["day"], timeZone: "-05:00", prices });
  deepEqual([day.day, day.cost], ["2026-02-28", 80]);

  const [feed, news] = [await hive.timeline(), await hive.timeline({ fromNow: true })];
  const kinds = (await feed.poll()).map((entry) => entry.kind);
  ok(kinds.includes("rewound") && kinds.includes("compacted"));
  deepEqual(await news.poll({ timeout: 0 }), []);
  for (const timeline of [feed, news]) timeline.close();
  const record = { pid: process.pid, sessionId: info.id, status: "waiting" };
  mkdirSync(join(hive.root, "sessions"));
  writeFileSync(join(hive.root, `sessions/${process.pid}.json`), JSON.stringify(record));
  equal((await hive.sessions())[0].attention.kind, "permission");
}

async function background() {
  const hive = recorded();
  const tracker = hive.backgroundTracker();
  const stream = readFileSync(join(hive.root, "stream.jsonl"), "utf8");
  tracker.feed(stream.replaceAll("/home/dev", hive.root.replaceAll("\\", "/")));
  const [command, agent] = await tracker.tasks();
  deepEqual(await tracker.poll(), [agent, command]);
  deepEqual(await tracker.get(command.id), await tracker.wait(command.id));
  equal(backgroundKind(command.id), command.kind);
  const scratchpad = join(command.outputFile, "../../scratchpad");
  for (const path of [scratchpad, dirname(command.outputFile)])
    mkdirSync(path, { recursive: true });
  writeFileSync(command.outputFile, "one two");
  equal((await tracker.output(command.id, { offset: 4 })).text, "two");
  equal(await tracker.scratchpad(), scratchpad);
}

async function messaging() {
  const { hive, team } = await crew();
  await team.updateConfig({ leadSessionId: "s1" });
  const record = join(hive.root, `sessions/${process.pid}.json`);
  const watcher = await hive.watch({ liveSessions: true });
  const fields = { sessionId: "s1", name: "api", cwd: hive.root, startedAt: Date.now() };
  mkdirSync(dirname(record));
  writeFileSync(record, JSON.stringify({ pid: process.pid, version: "2.1.150", ...fields }));
  const { session } = (await watcher.poll({ timeout: 0 })).find((it) => it.session);
  watcher.close();
  deepEqual([...(await hive.liveSessions())], [session]);
  deepEqual(await hive.liveSession("api"), await hive.liveSessionForDirectory(hive.root));
  deepEqual(await team.liveSession(), session);
  const hook = { session_id: "s1", transcript_path: join(hive.root, "projects/p/s1.jsonl") };
  deepEqual(
    await parseHook(JSON.stringify({ hook_event_name: "Stop", ...hook })).liveSession(),
    session,
  );

  const me = await hive.peer("ci");
  await rejects(me.send(session, "The build is red"), { code: "unsupported" });
  await rejects(me.send(team, "The build is red"), TypeError);
  rmSync(record);
  const editor = await hive.peer("editor", { listed: true });
  const asked = me.ask("editor", "Is it safe?", { token: "t" });
  const receipt = await editor.reply((await editor.receive())[0], "Yes");
  deepEqual([(await asked).text, await editor.waitUntilSeen(receipt)], ["Yes", "seen"]);

  const numbers = Array.from({ length: 50 }, (_, number) => `${number}`);
  await Promise.all(numbers.map((text) => me.send(editor.address, text)));
  deepEqual(texts(await editor.receive()), numbers);
  await rejects(editor.receive({ signal: AbortSignal.timeout(10) }), { code: "cancelled" });

  const unread = await me.send(editor.address, "Never read");
  editor.close();
  deepEqual(
    [await me.messageState(unread), await me.dropReason(unread)],
    ["dropped", "session_ended"],
  );
  me[Symbol.dispose]();
  ok(me.isClosed);
}

async function doctoring() {
  const { hive, team, inbox } = await crew();
  writeFileSync(inbox.path, "[oops");
  equal((await team.broadcast("hi")).at(-1).error.code, "corrupt");
  const [finding] = await hive.doctor();
  deepEqual((await hive.repair({ dryRun: true })).repairs[0].finding, finding);
  equal(readFileSync((await hive.repair()).repairs[0].backup, "utf8"), "[oops");
  writeFileSync(inbox.path, "[5]");
  equal((await inbox.messages()).problems[0].row, 0);
}

async function faking() {
  const root = new ScratchRoot();
  const hive = new Hive(root.path);
  const lead = await (await hive.createTeam("crew")).asLead();
  const bob = root.fakeAgent("bob");
  bob.spend({ inputTokens: 7, outputTokens: 3, dollars: 0.5 });
  bob.callTool("Bash", { input: { a_b: 1 }, result: "out", isError: true, needsPermission: true });
  assert.throws(() => bob.callTool("Bash", { needs_permission: true }), TypeError);
  bob.send("nobody", "Lost");
  bob.reply("Found");
  bob.crash("Out of memory");
  const agent = await lead.spawn("bob", { prompt: "Look" });
  const [request] = await lead.receive();
  deepEqual([bob.name, bob.heard, request.payload.input], ["bob", ["Look"], { a_b: 1 }]);
  await lead.allow(request);
  while (!agent.exit) await lead.acknowledge(await lead.receive({ timeout: 50 }));
  deepEqual([agent.exit.stderr, agent.status.tokens], ["Out of memory", 30]);
  equal(bob.problems[0].code, "not_found");

  const cy = root.fakeAgent("cy");
  cy.callTool("Write", { safetyWarning: "A sensitive file" });
  cy.halt();
  cy.hitRateLimit(60_000);
  const other = await (await hive.createTeam("other")).asLead();
  const limited = await other.spawn("cy", { prompt: "Look" });
  const [flagged] = await other.receive();
  equal(flagged.payload.safetyWarning, "A sensitive file");
  await other.deny(flagged, "No");
  equal((await other.receive())[0].payload.idleReason, "failed");
  await other.send("cy", "Again");
  while (!limited.status.retry) await other.receive({ timeout: 5 });
  equal(limited.status.rateLimitedUntil, limited.status.retry.nextAt);

  const ann = root.fakeAgent("ann");
  await ann.join("crew");
  ann.rejectShutdown("Busy");
  ann.fail("Overloaded");
  ann.approveShutdown();
  equal((await lead.requestShutdown("ann")).reason, "Busy");
  ok((await lead.requestShutdown("ann")).approved);

  const api = root.fakeAgent("api");
  api.rename("Checks");
  api.think("Hm");
  api.say("No");
  api.rewind();
  api.compact("So far");
  api.keepSaying("Yes");
  const [session, me] = [await api.startSession({ cwd: root.path }), await hive.peer("ci")];
  equal((await me.ask(session, "Is it red?")).text, "No");
  equal((await me.ask(session, "Is it safe?")).text, "Yes");
  const [turn, ...more] = await (await hive.session(session.sessionId)).conversation();
  deepEqual([turn.items.map((item) => item.kind), more], [["compaction", "text"], []]);
  equal(await api.waitUntilHeard("safe"), "Is it safe?");
  me.close();
  await api.quit();
  await root[Symbol.asyncDispose]();
  ok(!existsSync(root.path));
}

async function asking() {
  const root = new ScratchRoot();
  const [hive, fake, program] = [new Hive(root.path), root.fakeAgent("agent"), "never-run"];
  fake.callTool("Bash", { needsPermission: true });
  fake.deliver({ a_b: 1 });
  const result = await hive.run("Count", { program, schema: { type: "object" } });
  deepEqual([result.value, result.denials[0].tool], [{ a_b: 1 }, "Bash"]);
  const agent = await hive.spawn({ program });
  fake.keepSaying("Two words");
  await agent.setModel("haiku");
  await agent.setPermissionMode("plan");
  deepEqual([(await agent.run("Go")).text, (await agent.context()).model], ["Two words", "haiku"]);
  const [stream, pieces] = [agent.stream("Again"), []];
  for await (const entry of stream) if (entry.kind === "text_delta") pieces.push(entry.text);
  deepEqual([pieces, (await stream.result()).tokens], [["Two ", "words"], 110]);
  stream[Symbol.dispose]();
  await agent[Symbol.asyncDispose]();
  deepEqual([stream.isClosed, agent.state], [true, "stopped"]);
  await root.close();
}

async function finishing() {
  const root = new ScratchRoot();
  const [team, fake] = [await new Hive(root.path).createTeam("ops"), root.fakeAgent("task-1")];
  await team.tasks.create("Build");
  fake.fail("No", { status: 404 });
  fake.writeFile("built", "yes");
  fake.say("Built");
  const [lead, options] = [await team.asLead(), { cwd: root.path, program: "never-run" }];
  ok((await lead.runTasks(options)).failed[0].failure.includes("404 No"));
  equal((await team.tasks.retry("1")).failure, null);
  const report = await lead.runTasks(options);
  deepEqual([report.completed[0].run.result, existsSync(`${root.path}/built`)], ["Built", true]);
  ok(runReportToMarkdown(report).includes("1 completed"));
  await root.close();
}

export const SCENES = [
  teams,
  mail,
  tasks,
  watching,
  following,
  talking,
  working,
  running,
  relaying,
  transcripts,
  wholeRoot,
  browsing,
  background,
  messaging,
  doctoring,
  faking,
  asking,
  finishing,
];
