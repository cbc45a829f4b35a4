//! Making sure, before a client's first turn, that it will keep to the limits that it was given.

use super::{
    client::Client,
    command::{has_flag, values_of},
};
use crate::{
    error::{Error, ErrorKind, Result, list_or_none},
    format::{
        launch::plan_settings,
        stream::{control::ControlAnswer, input::Control},
    },
    model::{LEAD, Member},
    store::Operation,
};

/// The client's own definition that limits nothing.
const GENERAL_PURPOSE: &str = "general-purpose";

/// The agent definitions that it is started with.
fn definitions<'a>(member: &'a Member, args: &'a [String]) -> impl Iterator<Item = &'a str> {
    let in_args = values_of(args, "--agent").chain(values_of(args, "--agent-type"));
    member.agent_type.as_deref().into_iter().chain(in_args).filter(|name| *name != LEAD)
}

/// Whether its caller has taken any tools away from it.
pub(super) fn has_tool_list(member: &Member, args: &[String]) -> bool {
    let flags = ["--tools", "--disallowedTools", "--disallowed-tools"];
    definitions(member, args).next().is_some() || flags.iter().any(|flag| has_flag(args, flag))
}

impl Client {
    /// The client takes an unknown definition for none, and then has every tool.
    pub(super) fn check_definitions(
        &mut self,
        op: Operation<'_>,
        greeting: &ControlAnswer,
        member: &Member,
        args: &[String],
    ) -> Result<()> {
        for wanted in definitions(member, args).filter(|name| *name != GENERAL_PURPOSE) {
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
            if !has_flag(args, "--tools") && self.has_no_version(op, greeting)? {
                let reason = format!(
                    "this release would ignore the `tools` of the agent definition {wanted:?}"
                );
                let remedy = "Update the client, or name the tools with `--tools` in `args`";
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
