//! The calls of the test kit.

use std::{path::PathBuf, time::Duration};

use hive_core::{FakeAgent, FakeCallOptions, FakeSpend, LiveSession, Problem, ScratchRoot, Value};

use crate::args::{Deadline, Next};

calls! {
    /// A temporary root for a test, in which fake agents stand in for the client. It closes at the
    /// end of a block that manages it.
    ///
    /// Under it, `run` and `spawn` start the fake agent of the agent's name, whatever its `program` says.
    SCRATCH_ROOT = ScratchRoot(scratch: &ScratchRoot) [python_repr: Some("<ScratchRoot at {self.path}>")] {
        /// The folder, which any `Hive` can open.
        Property path() -> PathBuf => scratch.path().into(),
        /// The fake agent of that name. Asking again gives the same agent.
        Now fake_agent(name: String) -> FakeAgent => scratch.fake_agent(&name)?,
        /// Stops its fake agents, and removes the folder. Closing twice is no error.
        Io close() -> () [closes: true] => scratch.close()?,
    }
}

calls! {
    /// An agent that takes mail as the current client does, and follows a script in place of a model.
    ///
    /// Each of `say`, `send`, `call_tool` and their kin adds one response to the script, and returns
    /// at once. A message starts a turn, which plays responses until one ends it. With none left,
    /// the agent stays at work until it is given more.
    ///
    /// It runs once it is spawned, has joined a team or has started a session.
    FAKE_AGENT = FakeAgent(fake: &FakeAgent) [python_repr: Some("<FakeAgent {self.name!r}>")] {
        /// Its name, as a member or a session.
        Property name() -> String => fake.name().into(),
        /// The text of each message, prompt and objection of a gate that it has been shown, oldest first.
        Getter heard() -> Vec<String> => fake.heard(),
        /// What it could not do as scripted, such as send to a name that nobody has.
        Getter problems() -> Vec<Problem> => fake.problems(),
        /// Ends its turn with that text.
        Now say(text: String) -> () => _ = fake.say(&text),
        /// Ends its turn with that value, for a job that has a schema. It does not check the value.
        Now deliver(value: Value) -> () => _ = fake.deliver(value),
        /// Has it end each turn with that text, whenever its script has run out.
        Now keep_saying(text: String) -> () => _ = fake.keep_saying(&text),
        /// Thinks that, and goes on with its turn.
        Now think(text: String) -> () => _ = fake.think(&text),
        /// Has its context compacted to that summary, and goes on with its turn.
        Now compact(summary: String) -> () => _ = fake.compact(&summary),
        /// Gives its session that title, as its user can, and goes on with its turn.
        Now rename(title: String) -> () => _ = fake.rename(&title),
        /// Takes back its last turn, so that its next prompt replaces that. Add it between two turns.
        Now rewind() -> () => _ = fake.rewind(),
        /// Sends a message to a member or, from a session, to an address or a listed name.
        Now send(to: String, text: String) -> () => _ = fake.send(&to, &text),
        /// Sends a message to whoever wrote to it last.
        Now reply(text: String) -> () => _ = fake.reply(&text),
        /// Calls a tool. `SendMessage`, `TaskCreate`, `TaskUpdate` and the program's own
        /// `mcp__hive__NAME` take effect, and give results of their own. No other tool is run.
        Now call_tool(tool: String, options: FakeCallOptions) -> ()
            => _ = fake.call_tool_with(&tool, options),
        /// Calls `Write`, and really writes that file, with its folders. The path is relative to its own
        /// folder.
        Now write_file(path: PathBuf, text: String) -> () => _ = fake.write_file(path, &text),
        /// Agrees to the last shutdown request that it has heard, and exits.
        Now approve_shutdown() -> () => _ = fake.approve_shutdown(),
        /// Refuses the last shutdown request that it has heard. Its turn goes on.
        Now reject_shutdown(reason: String) -> () => _ = fake.reject_shutdown(&reason),
        /// Ends its turn as the API's refusal of a request does. The HTTP `status` is 400 by default,
        /// 401 for a wrong key, or 429 for a rate limit that has outlasted the client's own tries.
        Now fail(error: String, status: Option<u64>) -> () => _ = match status {
            Some(status) => fake.fail_with(&error, status),
            None => fake.fail(&error),
        },
        /// Ends its turn as a hook does that says not to continue.
        Now halt() -> () => _ = fake.halt(),
        /// Has the API turn it away for that long. A spawned agent's status shows the wait.
        Now hit_rate_limit(wait: Duration) -> () => _ = fake.hit_rate_limit(wait),
        /// Has its client die in mid-turn, with that text on its standard error.
        Now crash(error: String) -> () => _ = fake.crash(&error),
        /// Sets what each response spends that is added from now on.
        Now spend(spend: FakeSpend) -> () => _ = fake.spend(spend)?,
        /// Runs it as a teammate in a terminal, and adds it to that team unless it is a member.
        Io join(team: String) -> () => fake.join(&team)?,
        /// Runs it as a session that peers can message, in `cwd` or else the current folder. It
        /// fails as `unsupported` on Windows.
        Io start_session(cwd: Next<PathBuf>) -> LiveSession => match cwd.0 {
            Some(cwd) => fake.start_session_with(cwd)?,
            None => fake.start_session()?,
        },
        /// Has its client exit, as if its user had quit. It can then be started again.
        Io quit() -> () => fake.quit()?,
        /// Waits until it has been shown a message that contains `text`, and gives the first such one.
        Wait wait_until_heard(text: String, timeout: Deadline) -> String
            => fake.wait_until_heard(&text, timeout.0)?,
    }
}
