//! What a member's client is started with: its command, and what is left of its budgets.

use std::path::PathBuf;

use super::SpawnedMember;
use crate::{
    agent::{Allowance, ClientSetup, INSTRUCTIONS_FILE, Invocation},
    error::Result,
    format::{
        agents::AgentRecord,
        launch::{member_flags, member_variables},
    },
    layout::documents::Unparsed,
    model::{AgentFunctions, Budget, LEAD, Member, TeamConfig, Variables},
    store::{Operation, Write, writer_lock_for},
};

impl SpawnedMember {
    pub(super) fn invocation(
        &self,
        op: Operation<'_>,
        config: &TeamConfig,
        member: &Member,
        record: &AgentRecord,
        (env, functions): &(Variables, AgentFunctions),
    ) -> Result<Invocation> {
        let (settings, team) = (&record.settings, &self.files.name);
        let is_lead = config.is_led_by(&member.name);
        let lead_session = config.lead_session_id.as_deref().filter(|_| !is_lead);
        let setup = ClientSetup {
            record,
            cwd: member.cwd.as_deref(),
            env,
            functions,
            flags: member_flags(team, member, lead_session, settings.permission_mode.as_deref())?,
            variables: member_variables(team, self.files.task_list_name(), member).into(),
            // The usual type of a team's lead names no definition.
            definition: member.agent_type.as_deref().filter(|name| !(is_lead && *name == LEAD)),
            must_plan: member.plan_mode_required,
            is_member: true,
            store_instructions: &|text| self.store_instructions(op, text),
        };
        Invocation::new(op, &setup)
    }

    fn store_instructions(&self, op: Operation<'_>, text: &str) -> Result<PathBuf> {
        let folder = self.files.instructions(self.name());
        let path = folder.join(INSTRUCTIONS_FILE);
        self.files.write(op, Write::unsynced(&writer_lock_for(&path)), |plan| {
            plan.need_folder(folder.parent().unwrap_or(&folder));
            plan.need_folder(&folder);
            self.files.assume_alive(plan)?;
            let loaded = plan.load::<Unparsed>(&path)?;
            plan.put(&loaded.file, &[text])
        })?;
        Ok(folder)
    }

    /// It counts every agent that the team has had.
    pub(super) fn team_allowance(
        &self,
        op: Operation<'_>,
        record: &AgentRecord,
    ) -> Result<Allowance> {
        let spend = self.files.load_agents(op)?.spend_with(Some(record));
        let budget = Budget { tokens: spend.token_budget, dollars: spend.dollar_budget };
        let (tokens, dollars) = (spend.tokens, spend.dollars.0);
        Ok(Allowance { whose: "the team's", budget, tokens, dollars })
    }
}
