//! Making sure, before a client's first turn, that it will keep to the limits that it was given.

use super::{
    command::{has_flag, values_of},
    connection::ClientConnection,
};
use crate::{
    error::{Error, ErrorKind, Result, list_or_none},
    format::{
        agents::AgentSettings,
        launch::plan_settings,
        stream::{control::ControlAnswer, input::Control},
    },
    store::Operation,
};

/// The client's own definition that limits nothing.
const GENERAL_PURPOSE: &str = "general-purpose";

/// How its caller has limited an agent's tools.
pub(super) struct ToolLimits {
    /// The agent definitions that it is started with.
    definitions: Vec<String>,
    has_own_list: bool,
    has_denied_tools: bool,
}

impl ToolLimits {
    pub(super) fn of(definition: Option<&str>, settings: &AgentSettings) -> Self {
        let AgentSettings { args, work, .. } = settings;
        let in_args = values_of(args, "--agent").chain(values_of(args, "--agent-type"));
        Self {
            definitions: definition.into_iter().chain(in_args).map(str::to_owned).collect(),
            has_own_list: work.builtin_tools.is_some() || has_flag(args, "--tools"),
            has_denied_tools: !work.deny.is_empty()
                || has_flag(args, "--disallowedTools")
                || has_flag(args, "--disallowed-tools"),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.definitions.is_empty() && !self.has_own_list && !self.has_denied_tools
    }
}

impl ClientConnection {
    /// The client takes an unknown definition for none, and then has every tool.
    pub(super) fn check_definitions(
        &mut self,
        op: Operation<'_>,
        greeting: &ControlAnswer,
        limits: &ToolLimits,
    ) -> Result<()> {
        for wanted in limits.definitions.iter().filter(|name| *name != GENERAL_PURPOSE) {
            if let Some(known) = &greeting.agent_types
                && !known.iter().any(|name| name == wanted)
            {
                let reason = format!(
                    "the client has no agent definition {wanted:?} (it has: {})",
                    list_or_none(known)
                );
                let remedy = "Check `agent_type`. A folder's own definitions need it to be trusted";
                return Err(Error::new(ErrorKind::NotFound, reason, remedy));
            }
            if !limits.has_own_list && self.has_no_version(op, greeting)? {
                let reason = format!(
                    "this release would ignore the `tools` of the agent definition {wanted:?}"
                );
                let remedy = "Update the client, or name the tools as `builtin_tools`";
                return Err(Error::new(ErrorKind::Unsupported, reason, remedy));
            }
        }
        Ok(())
    }

    /// Any agent can enter plan mode by itself. A second `--settings` would replace the caller's, or
    /// be replaced by it.
    pub(super) fn keep_auto_mode_out_of_plans(
        &mut self,
        op: Operation<'_>,
        greeting: &ControlAnswer,
    ) -> Result<()> {
        match self.ask(op, Control::AddSettings(&plan_settings()))? {
            // The oldest releases have neither that request nor auto mode.
            Err(words) if !self.has_no_version(op, greeting)? => {
                Err(self.refusal("refused to keep auto mode out of plan mode", &words))
            }
            _ => Ok(()),
        }
    }

    /// See "no version" in `releases`.
    fn has_no_version(&mut self, op: Operation<'_>, greeting: &ControlAnswer) -> Result<bool> {
        Ok(greeting.version.is_none() && self.ask(op, Control::Version)?.is_err())
    }
}
