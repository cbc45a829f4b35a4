//! Making a client ready for its first turn.

use super::Client;
use crate::{
    agent::{
        command::{BUDGET_FLAG, Invocation},
        connection::ClientConnection,
        spend::{RecordedTokens, SpendCounter},
    },
    error::{Error, ErrorKind, Result},
    format::{
        releases,
        stream::{control::ControlAnswer, input::Control, schema::SCHEMA_FLAG},
    },
    store::Operation,
};

impl Client {
    /// Starts it, with that marker on its processes. It has spent `recorded` and `dollars` so far.
    pub(in crate::agent) fn start(
        op: Operation<'_>,
        invocation: &Invocation,
        marker: &str,
        (recorded, dollars): (RecordedTokens, f64),
        dollars_left: Option<f64>,
    ) -> Result<Self> {
        let connection = ClientConnection::start(op, invocation, marker)?;
        let mut client = Self::new(connection, SpendCounter::new(recorded, dollars), invocation);
        let mut greeting = client.greet(op, invocation)?;
        // Such a client has to hold itself to the budget (see "no running cost" in `releases`).
        if let Some(dollars) = dollars_left.filter(|_| !client.spend.tells_cost) {
            let mut command = invocation.command();
            command.arg(format!("{BUDGET_FLAG}={dollars}"));
            client.connection.start_again(op, command, marker)?;
            greeting = client.greet(op, invocation)?;
        }
        client.make_ready(op, &greeting)?;
        Ok(client)
    }

    /// Replaces its process with one that goes on in that session.
    pub(in crate::agent) fn restart(
        &mut self,
        op: Operation<'_>,
        invocation: &Invocation,
        marker: &str,
        session: &str,
    ) -> Result<()> {
        self.connection.start_again(op, invocation.command(), marker)?;
        self.spend.note_session(session);
        self.awaited.clear();
        let greeting = self.greet(op, invocation)?;
        self.make_ready(op, &ControlAnswer { lacks_login: false, ..greeting })
    }

    /// Its release. The older ones are asked for that only when it matters.
    pub(in crate::agent) fn release(&mut self, op: Operation<'_>) -> Result<&str> {
        if self.version.is_empty() {
            self.version = match self.connection.ask(op, Control::Version)? {
                Ok(answer) => answer.version.unwrap_or_default(),
                Err(_) => releases::UNNAMED.into(),
            };
        }
        Ok(&self.version)
    }

    pub(in crate::agent) fn check_takes_schemas(&mut self, op: Operation<'_>) -> Result<()> {
        if releases::can_ignore_a_schema(self.release(op)?) {
            let reason = "this release can ignore a schema, and not say so";
            return Err(Error::new(ErrorKind::Unsupported, reason, "Update the client"));
        }
        Ok(())
    }

    /// Waits until it answers, and checks that it will keep to what it was given.
    fn greet(&mut self, op: Operation<'_>, invocation: &Invocation) -> Result<ControlAnswer> {
        let greeting = self.connection.greet(op, &invocation.introduction).map_err(|error| {
            match invocation.schema.is_some() && error.reason().contains(SCHEMA_FLAG) {
                true => Error::invalid(error.reason(), "Mend the schema"),
                false => error,
            }
        })?;
        self.version = greeting.version.clone().unwrap_or_default();
        self.connection.check_definitions(op, &greeting, &invocation.limits)?;
        if self.gate.is_some() {
            self.check_calls_the_gate(op, &greeting)?;
        }
        if invocation.schema.is_some() {
            self.check_takes_schemas(op)?;
        }
        self.schema.clone_from(&invocation.schema);
        self.spend.note_start(self.connection.cost(op)?);
        Ok(greeting)
    }

    fn check_calls_the_gate(&mut self, op: Operation<'_>, greeting: &ControlAnswer) -> Result<()> {
        // See "open gate" in `releases`.
        let (reason, remedy) = if !greeting.fails_closed {
            (
                "this release would run a tool although the gate has failed",
                "Update the client, or use `allow` and `deny` in place of the `gate`",
            )
        } else if self.connection.ask(op, Control::Hooks)?.is_ok_and(|hooks| !hooks.is_bare) {
            return Ok(());
        } else {
            ("a bare client would never call the gate", "Leave out --bare and CLAUDE_CODE_SIMPLE")
        };
        Err(Error::new(ErrorKind::Unsupported, reason, remedy))
    }

    fn make_ready(&mut self, op: Operation<'_>, greeting: &ControlAnswer) -> Result<()> {
        self.connection.keep_auto_mode_out_of_plans(op, greeting)?;
        // A wrapper can have started the real client before the wrapper was stamped.
        self.connection.process.note_descendants()?;
        if greeting.lacks_login {
            self.connection.check_login(op)?;
        }
        self.connection.request(Control::McpStatus);
        Ok(())
    }
}
