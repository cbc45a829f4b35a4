// The browser example, in a real browser. `PICTURE=docs/browser.png node --test` of this file
// also takes the README's picture.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";

import { Hive, ScratchRoot } from "hive-node";
import { chromium } from "playwright-core";

import { NEEDS_PEERS, REPO, scratch } from "./support.mjs";

const folders = (process.env.PATH ?? "").split(delimiter);
const executablePath = folders.map((folder) => join(folder, "chromium")).find(existsSync);
const NEEDS_BROWSER = { skip: NEEDS_PEERS.skip || (!executablePath && "chromium is not on PATH") };
const HOSTILE = `<img src=x onerror="document.title='run'"></script><b>bold</b>`;

async function serve(t, root) {
  const env = { HOME: scratch(), USERPROFILE: scratch(), CLAUDE_CONFIG_DIR: root };
  const example = join(REPO, "hive-node/examples/browser.mjs");
  const server = spawn(process.execPath, [example], { env, stdio: ["ignore", "pipe", 2] });
  t.after(() => server.kill());
  const [address] = await once(createInterface(server.stdout), "line");
  return new URL(address);
}

test("it admits only whoever has its address", { timeout: 60_000 }, async (t) => {
  const url = await serve(t, scratch());
  const status = async (path) => (await fetch(new URL(path, url))).status;
  assert.equal(url.hostname, "127.0.0.1");
  for (const path of ["/", "/sessions", `/${crypto.randomUUID()}/feed`, "../%FF/sessions"]) {
    assert.equal(await status(path), 403, path);
  }
  const paths = ["", "sessions", "constructor", "conversation?id=../x", "search?limit=x"];
  assert.deepEqual(await Promise.all(paths.map(status)), [200, 200, 404, 400, 400]);
});

test("it tells of a dialog, which leaves no row", { timeout: 60_000 }, async (t) => {
  const root = scratch();
  const feed = await fetch(new URL("feed", await serve(t, root)));
  const record = { pid: process.pid, sessionId: crypto.randomUUID(), status: "waiting" };
  mkdirSync(join(root, "sessions"));
  writeFileSync(join(root, "sessions", `${process.pid}.json`), JSON.stringify(record));
  const { value } = await feed.body.getReader().read();
  assert.match(Buffer.from(value).toString(), /^data: changed/);
});

test("it lists, shows, searches and follows", { timeout: 120_000, ...NEEDS_BROWSER }, async (t) => {
  const root = new ScratchRoot();
  t.after(() => root.close());
  const hive = new Hive(root.path);
  const lead = await (await hive.createTeam("crew")).asLead();
  async function start(name, prompt, script) {
    const fake = root.fakeAgent(name);
    script(fake);
    const agent = await lead.spawn(name, { prompt });
    await lead.acknowledge(await lead.receive());
    return { fake, agent };
  }
  await start("docs", "Write the upgrade notes for the next release", (fake) => fake.say("Done"));
  const { fake, agent } = await start(
    "tests",
    "Why does the queue's test fail now and then?",
    (fake) => {
      fake.rename("Fix the flaky queue test");
      fake.think("It only fails under load, so two writers may race.");
      fake.callTool("Grep", { input: { pattern: "fn push" }, result: "src/queue.rs:41" });
      fake.callTool("Read", { input: { file_path: "src/queue.rs" }, result: "fn push(&self) {" });
      fake.say("It is a race condition: push reads the length before it takes the lock.");
    },
  );

  const args = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ];
  const env = { HOME: scratch(), TMPDIR: scratch(), PATH: process.env.PATH };
  const browser = await chromium.launch({ executablePath, args, env });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 960, height: 440 } });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  const shows = (place, text) => page.locator(place, { hasText: text }).first().waitFor();
  await page.goto(String(await serve(t, root.path)));
  await page.getByRole("button", { name: "Fix the flaky queue test" }).click();
  await shows("main p", "It is a race condition");
  await page.getByText("Grep fn push").click();

  fake.callTool("Edit", { input: { file_path: "src/queue.rs" } });
  fake.callTool("Bash", { input: { command: "cargo test queue" }, result: "200 runs passed" });
  fake.say("It takes the lock first now, and 200 runs in a row pass.");
  await agent.say("Fix it, and run the test many times");
  await lead.acknowledge(await lead.receive());
  await start("deploy", "Deploy the preview", (fake) =>
    fake.callTool("Bash", { input: { command: "make deploy" }, needsPermission: true }),
  );
  await shows("main p", "200 runs in a row pass");
  await shows("nav b", "permission Bash");
  assert.ok(await page.getByText("src/queue.rs:41").isVisible());
  if (process.env.PICTURE) await page.screenshot({ path: process.env.PICTURE });

  await start("hostile", HOSTILE, (fake) => {
    fake.callTool(HOSTILE, { input: { command: HOSTILE }, result: HOSTILE });
    fake.say(HOSTILE);
  });
  await shows("nav button", HOSTILE);
  await page.getByRole("searchbox").fill("ONERROR");
  await page.locator("nav button", { hasText: "tool_result" }).click();
  for (const place of ["main h3", "main summary", "main p"]) await shows(place, HOSTILE);

  const [{ path }] = await hive.sessions({ limit: 1 });
  appendFileSync(path, '{"type":"user","message":"torn\n');
  await shows("output", "no whole row");
  assert.deepEqual([await page.locator("img").count(), await page.title()], [0, "Sessions"]);
  assert.deepEqual(errors, []);
});
