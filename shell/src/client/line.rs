//! Calls that share one connection, and are never retried.

use a2a_mote_core::wire::client::Ask;

use super::call::PATIENCE;
use super::{Answer, CallError, Client};
use crate::net::Connection;

pub(crate) struct Line {
    client: Client,
    /// Taken for each call, so that one which fails or is abandoned leaves nothing half read.
    connection: Option<Connection>,
}

impl Line {
    pub(crate) fn new(client: Client) -> Self {
        Self { client, connection: None }
    }

    /// Passes on the reply, or each event of a stream up to its end.
    pub(crate) async fn call(
        &mut self,
        ask: &Ask<'_>,
        mut on_answer: impl FnMut(&Answer) -> Result<(), CallError>,
    ) -> Result<(), CallError> {
        let (client, protocol) = (&self.client, self.client.protocol());
        let (url, outgoing) = client.prepare(ask, protocol).await?;
        let to = client.link.caller.destination(&url, client.link.trust);
        let mut connection = if let Some(mut kept) = self.connection.take()
            && kept.is_open(PATIENCE).await
        {
            kept
        } else {
            client.link.caller.connector.open(to).await?
        };
        let response = connection.send(to, outgoing, PATIENCE).await?;
        let (first, mut rest) = client.receive(response, protocol, PATIENCE).await?;
        on_answer(&first)?;
        drop(first);
        while let Some(events) = &mut rest
            && let Some(body) = events.next(PATIENCE).await?
        {
            on_answer(&Answer { body, protocol })?;
        }
        self.connection = Some(connection);
        Ok(())
    }
}
