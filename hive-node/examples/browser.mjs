// Serves a page that lists, shows, searches and follows your sessions: `node browser.mjs`.

import { randomUUID, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";

import { Hive, HiveError } from "hive-node";

const [secret, nonce] = [randomUUID(), randomUUID()];
// Agents write most of what it shows, so that goes in only as text nodes, never as HTML.
const PAGE = `<!doctype html><title>Sessions</title><style nonce="${nonce}">
  body { margin: 0; height: 100vh; display: grid; grid: 100% / 22em 1fr; font: 14px/1.4 sans-serif }
  aside, main { overflow: auto; padding: 1em; overflow-wrap: anywhere } aside { background: #f3f1ec }
  input, button { box-sizing: border-box; width: 100%; padding: .5em; font: inherit }
  button { border: 0; background: none; text-align: left; cursor: pointer }
  button:hover, h3 { background: #f7e6b8 } h3 { padding: .5em; font-size: 1em }
  h3, p, pre { white-space: pre-wrap } small { display: block } small, details { color: #655 }
  b, output { color: #a30 }
  /* This keeps the newest turn in view. */
  main { display: flex; flex-direction: column-reverse } article { margin-bottom: auto }
</style><aside><input type="search" placeholder="Search"><output></output><nav></nav></aside>
<main><article></article></main><script type="module" nonce="${nonce}">
  const [input, output, nav, article] = document.querySelectorAll("input, output, nav, article");
  const view = { limit: 50, id: "", last: 20, before: "" };
  const make = (tag, ...parts) => {
    const element = document.createElement(tag);
    element.append(...parts.filter(Boolean));
    return element;
  };
  const button = (change, ...parts) => Object.assign(make("button", ...parts), {
    onclick: () => { Object.assign(view, change); refresh(); },
  });
  const open = (id, before, subagent) => ({ id, before, subagent, last: 20 });
  const dated = (time, ...more) => make("small", [new Date(time).toLocaleString(), ...more].join(" "));
  const session = ({ id, title, updatedAt, startedAt, branch, attention }) =>
    button(open(id), title ?? "(empty)", dated(updatedAt ?? startedAt, branch),
      attention && make("b", attention.kind, " ", attention.tool));
  const hit = (it) => button(open(it.sessionId, it.cursor), it.snippet, dated(it.timestamp, it.kind));
  const item = (it) => it.kind === "text" ? make("p", it.text) : make("details",
    make("summary", it.tool ?? it.kind, " ", it.subject),
    make("pre", it.result?.text ?? it.text ?? it.summary),
    it.subagent && button(open(view.id, "", it.subagent), "Open the subagent"));
  const turn = (it) => make("section", make("h3", it.prompt), ...it.items.map(item), make("b", it.error));
  async function show(place, route, query, render) {
    const given = Object.entries(query).filter(([, value]) => value);
    const reply = await (await fetch(route + "?" + new URLSearchParams(given))).json();
    output.append(...reply.problems.map((problem) => make("p", problem)));
    const made = render(reply.entries), old = [...place.children];
    // What has not changed stays, so that it stays unfolded.
    place.replaceChildren(...made.map((it, at) => it.textContent === old[at]?.textContent &&
      it.tagName === "SECTION" ? old[at] : it));
  }
  let queue = Promise.resolve(), isQueued = false;
  function refresh() {
    if (isQueued) return;
    isQueued = true;
    queue = queue.then(async () => {
      isQueued = false;
      output.replaceChildren();
      const { limit, ...page } = view, phrase = input.value;
      await show(nav, phrase ? "search" : "sessions", { limit, phrase }, (all) => all
        .map(phrase ? hit : session).concat(all.length < limit ? [] : button({ limit: limit * 2 }, "More")));
      if (page.id) await show(article, "conversation", page, (all) =>
        (all.length < page.last ? [] : [button({ last: page.last * 2 }, "Earlier")]).concat(all.map(turn)));
    }).catch((error) => output.replaceChildren(error.message));
  }
  const feed = new EventSource("feed");
  input.oninput = feed.onopen = feed.onmessage = refresh;
</script>`;

const hive = new Hive();
/** @typedef {Record<string, string | undefined>} Query */
/** @type {Record<string, (query: Query, signal: AbortSignal) => Promise<import("hive-node").Listing<unknown>>>} */
const CALLS = {
  sessions: ({ limit = "50" }, signal) => hive.sessions({ limit: +limit, signal }),
  search: ({ phrase = "", limit = "50" }, signal) => hive.search(phrase, { limit: +limit, signal }),
  conversation: async ({ id = "", last = "20", before, subagent }, signal) =>
    (await hive.session(id)).conversation({ last: +last, before, subagent, signal }),
};
/** @type {Set<import("node:http").ServerResponse>} */
const listeners = new Set();

const server = createServer(async (request, response) => {
  const [, key = "", route = "", query] =
    /^\/([\w-]{36})\/(\w*)\??(.*)/.exec(request.url ?? "") ?? [];
  if (!key || !timingSafeEqual(Buffer.from(key), Buffer.from(secret))) {
    return response.writeHead(403).end();
  }
  const policy = `default-src 'nonce-${nonce}'; connect-src 'self'; frame-ancestors 'none'`;
  const start = (type = "application/json", status = 200) =>
    response.writeHead(status, {
      "content-type": `${type}; charset=utf-8`,
      "content-security-policy": policy,
      "cache-control": "no-store",
    });
  if (route === "") return start("text/html").end(PAGE);
  if (route === "feed") {
    listeners.add(response.on("close", () => listeners.delete(response)));
    return start("text/event-stream").flushHeaders();
  }
  const [call, cancel] = [CALLS[route], new AbortController()];
  if (!call || !Object.hasOwn(CALLS, route)) return response.writeHead(404).end();
  response.on("close", () => cancel.abort());
  try {
    const found = await call(Object.fromEntries(new URLSearchParams(query)), cancel.signal);
    const problems = found.problems.map(({ path, reason }) => `${path}: ${reason}`);
    start().end(JSON.stringify({ entries: [...found], problems }));
  } catch (error) {
    const problems = [error instanceof HiveError ? error.message : String(error)];
    start(undefined, 400).end(JSON.stringify({ entries: [], problems }));
  }
});

// A dialog or an exit leaves no row in a transcript, so only the watcher tells of those.
const feeds = [await hive.timeline({ fromNow: true }), await hive.watch({ liveSessions: true })];
server.listen(0, "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`http://127.0.0.1:${port}/${secret}/`);
});
feeds.forEach(async (feed) => {
  while (!feed.isClosed) {
    await feed.poll();
    for (const listener of listeners) listener.write("data: changed\n\n");
  }
});
