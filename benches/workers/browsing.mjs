// Reading a root's sessions, through Hive and through the Agent SDK.

export function browsing(hive) {
  let feed;
  return {
    sessions: async (limit) => {
      const sessions = await hive.sessions({ limit: Number(limit) });
      return [String(sessions.filter((session) => session.title).length)];
    },
    last_page: async (id) => {
      const session = await hive.session(id);
      return [String((await session.conversation({ last: 20 })).length)];
    },
    conversations: async (ids) => {
      let [calls, prompts] = [0, 0];
      for (const id of ids.split(" ")) {
        for (const turn of await (await hive.session(id)).conversation()) {
          const count = (kind) => turn.items.filter((item) => item.kind === kind).length;
          calls += count("tool");
          prompts += count("prompt") + (turn.prompt === null ? 0 : 1);
        }
      }
      return [String(calls), String(prompts)];
    },
    search: async (phrase) => [String((await hive.search(phrase)).length)],
    first_hits: async (phrase) => [String((await hive.search(phrase, { limit: 20 })).length)],
    usage_by_day: async () => {
      const days = await hive.usage({ by: ["day"] });
      return ["input", "output", "cacheCreationInput", "cacheReadInput"].map((counter) =>
        String(days.reduce((sum, day) => sum + day[`${counter}Tokens`], 0)),
      );
    },
    open_feed: async (start) => {
      feed = await hive.timeline({ fromNow: start === "now" });
      let count = 0;
      for (let more; (more = (await feed.poll({ timeout: 0 })).length);) count += more;
      return [String(count)];
    },
    await_feed: async (seconds) => [String((await feed.poll({ timeout: seconds * 1000 })).length)],
  };
}

export async function agentSdk() {
  const { getSessionMessages, listSessions } = await import("@anthropic-ai/claude-agent-sdk");
  return () => ({
    sessions: async (limit) => [String((await listSessions({ limit: Number(limit) })).length)],
    // It pages only from the start, so the last page takes all of them.
    last_page: async (id) => [String((await getSessionMessages(id)).length)],
    conversations: async (ids) => {
      let rows = 0;
      for (const id of ids.split(" ")) rows += (await getSessionMessages(id)).length;
      return [String(rows)];
    },
  });
}
