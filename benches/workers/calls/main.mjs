// Makes any call from Node. harness/calls/remote.py describes the protocol.
import { createInterface } from "node:readline";

import * as hive from "../../target/hive-node/index.js";
import { calls } from "./by_hand.mjs";

const byHand = calls(process.argv[2]);
const kept = new Map();
const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const countUp = (state) => void (state.count += 1);

// The functions that are not exports of the same name.
const functions = {
  ...hive,
  ...hive.HookOutcome,
  open: (options) => (({ root, ...rest }) => new hive.Hive(root, rest))(options),
  makeScratchRoot: () => new hive.ScratchRoot(),
  hookHive: (hook) => hook.hive(),
  hookTeam: (hook) => hook.team(),
  hookTask: (hook) => hook.task(),
  hookLiveSession: (hook) => hook.liveSession(),
  hookResponseTo: (hook, outcome) => hook.response(outcome),
};

function resolve(value) {
  if (Array.isArray(value)) return value.map(resolve);
  if (value?.kept === undefined) return value;
  const steps = value.pointer.split("/").slice(1);
  return steps.reduce((whole, step) => whole[step], kept.get(value.kept));
}

function prepare({ on, call, names, args, options, by_hand: lines, is_property: isProperty }) {
  const given = args.map((value, place) => (names[place] === "edit" ? countUp : resolve(value)));
  const named = Object.entries(options).map(([name, value]) => [name, resolve(value)]);
  if (named.length > 0) given.push(Object.fromEntries(named));
  const [target, name] = [on === null ? functions : kept.get(on), camel(call)];
  if (lines) return () => byHand[lines](...given);
  return isProperty ? () => target[name] : () => target[name](...given);
}

for await (const line of createInterface({ input: process.stdin })) {
  if (!line) {
    kept.clear();
    console.log('{"ms":0}');
    continue;
  }
  const request = JSON.parse(line);
  const run = prepare(request);
  const started = performance.now();
  let value = run();
  if (value instanceof Promise) value = await value;
  const ms = performance.now() - started;
  kept.set(request.keep, value);
  const [list, name] = [value?.rows ?? value, value?.constructor?.name];
  const size = Array.isArray(list) ? list.length : null;
  const path = request.call === "path" ? value : null;
  console.log(JSON.stringify({ ms, size, path, handle: name in hive ? name : null }));
}
