// Runs one real agent from Node, and prints what it saw. The argument is the client's program.
import { existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { Hive } from "hive-node";

const timeout = 60_000;
const lead = await (await new Hive().createTeam("ops")).asLead();
const options = { program: process.argv[2], permissionMode: "default", prompt: "@@bob@@ go" };
const bob = await lead.spawn("bob", options);

const [request] = await lead.receive({ timeout });
await lead.allow(request);
while (!existsSync("asleep")) await setTimeout(20);
await setTimeout(300);
const seen = [request.payload.toolName, await bob.interrupt()];
const ask = async (text) => (await lead.ask("bob", text, { acceptFinalText: true, timeout })).text;
seen.push(await ask("Go on"));

// The client writes its transcript a moment after the turn.
while ((await lead.team.usage()).bob.requests < 2) await setTimeout(20);
process.kill(bob.pid, "SIGKILL");
while (bob.pid !== null) await setTimeout(20);
seen.push(bob.state);
await bob.resume();
seen.push(await ask("Which word?"));
await lead.close();
console.log(JSON.stringify([...seen, bob.state]));
