//! The lines that a headless client reads and writes.
//!
//! The Agent SDK's `sdk.d.ts` has their types. They do not say the following, and `releases` has
//! what differs between releases.
//!
//! - A turn starts with a `system` row of subtype `init`, and ends with a `result`. A line that
//!   comes in mid-turn joins after the running tool call, and lines that wait start the next turn
//!   together. One with `"priority": "later"` waits for a turn of its own.
//! - Before a turn ends, only the `message_delta` events of `--include-partial-messages` have its
//!   output tokens.
//! - A failure of the API is a response with an `error`, such as `rate_limit`.
//! - A result's `permission_denials` has those of rules, hooks, the program and subagents.
//! - Without `--permission-mode`, the settings choose the mode. Plan mode leaves commands to auto
//!   mode unless `useAutoModeDuringPlan` is false.
//! - The client takes every path under `.claude` for sensitive, and asks before it writes there,
//!   except under `.claude/worktrees`.
//! - It exits after approving a shutdown. When its input ends, it finishes its turn, denies the
//!   tools that need a permission, and stays while a background command runs.
//! - `--resume` fails for a session that has had no turn. A resumed session keeps its first system
//!   prompt unless `initialize` has `systemPromptSnapshot: false`.
//!
//! Its program can give it three things.
//!
//! - Tools are an MCP server that `initialize` names in `sdkMcpServers`, and that the client calls
//!   with `mcp_message` requests. The handshake can come before the answer to `initialize`, and a
//!   turn waits 60 s for it. The client checks no arguments. It cancels a call with
//!   `notifications/cancelled`, and forgets the server at a resume.
//! - Hooks in `initialize` are called back, for subagents too. A `PreToolUse` that fails lets the
//!   tool run unless it has `onFailure: "block"`. A `Stop` that times out lets the turn end, and so
//!   does the ninth block in a row. With `--bare` the client says `hooks_applied` and calls none,
//!   which only `bareMode` in its `get_hooks_listing` shows. Every tested release keeps to a hook's
//!   `matcher`, and takes its `updatedInput` with an allowance.
//! - `--json-schema` adds the tool `StructuredOutput`, for as long as the process runs. The client
//!   exits on a keyword of a draft after 7. A turn without a value is a `success`, and a `Stop`
//!   hook cannot block one with a value.

pub(crate) mod control;
pub(crate) mod guard;
pub(crate) mod health;
#[cfg(feature = "processes")]
pub(crate) mod image;
pub(crate) mod input;
pub(crate) mod output;
pub(crate) mod result;
pub(crate) mod schema;
pub(crate) mod server;
