//! Making a client ready for its first turn.

use super::{
    client::Client,
    command::{BUDGET_FLAG, Invocation},
    connection::ClientConnection,
    spend::{RecordedTokens, SpendCounter},
};
use crate::{error::Result, format::stream::input::Control, store::Operation};

impl<C: Send + 'static> Client<C> {
    /// Starts it, with that marker on its processes. It has spent `recorded` and `dollars` so far.
    pub(crate) fn start(
        op: Operation<'_>,
        invocation: &Invocation,
        marker: &str,
        (recorded, dollars): (RecordedTokens, f64),
        dollars_left: Option<f64>,
    ) -> Result<Self> {
        let (mut connection, mut greeting) =
            ClientConnection::start(op, invocation.command(), marker)?;
        connection.check_definitions(op, &greeting, &invocation.limits)?;
        let cost = connection.cost(op)?;
        // Such a client has to hold itself to the budget (see "no running cost" in `releases`).
        if let (None, Some(dollars)) = (cost, dollars_left) {
            connection.end()?;
            let mut command = invocation.command();
            command.arg(format!("{BUDGET_FLAG}={dollars}"));
            (connection, greeting) = ClientConnection::start(op, command, marker)?;
        }
        connection.keep_auto_mode_out_of_plans(op, &greeting)?;
        // A wrapper can have started the real client before the wrapper was stamped.
        connection.process.note_descendants()?;
        if greeting.lacks_login {
            connection.check_login(op)?;
        }
        connection.request(Control::McpStatus);
        let spend = SpendCounter::new(recorded, dollars, cost);
        Ok(Self::new(connection, spend, invocation.limits.is_empty()))
    }
}
