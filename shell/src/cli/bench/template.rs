//! One request, written once and sent with a new id each time. It is never retried.

use std::sync::Arc;

use a2a_mote_core::wire::client::Ask;
use bytes::Bytes;

use crate::base::Url;
use crate::client::{Answer, Attempt, CallError, Client, Http, Opened, PATIENCE};
use crate::net::{Connection, Outgoing};

pub(super) struct Template {
    client: Client,
    http: Arc<Http>,
    url: Url,
    outgoing: Outgoing,
    /// Where in the body its message's id is.
    id_at: Option<usize>,
}

fn attempt<'a>(client: &'a Client, ask: &'a Ask<'a>) -> Attempt<'a> {
    let (protocol, allowance) = (client.protocol(), &client.allowance);
    Attempt { ask, protocol, allowance, patience: PATIENCE, trace: client.trace }
}

impl Template {
    pub(super) async fn new(
        client: Client,
        http: Arc<Http>,
        ask: &Ask<'_>,
        id: &str,
    ) -> Result<Self, CallError> {
        let (url, mut outgoing) = http.prepare(attempt(&client, ask)).await?;
        // Its room is for those that are sent.
        outgoing.body = Bytes::copy_from_slice(&outgoing.body);
        let id_at = outgoing.body.windows(id.len()).position(|it| it == id.as_bytes());
        Ok(Self { client, http, url, outgoing, id_at })
    }

    /// Passes on the reply, or each event of a stream up to its end. `id` is as long as the first.
    /// The connection is taken meanwhile, so that a call which fails leaves nothing half read.
    pub(super) async fn call(
        &self,
        kept: &mut Option<Connection>,
        (ask, id): (&Ask<'_>, &str),
        mut on_answer: impl FnMut(&Answer) -> Result<(), CallError>,
    ) -> Result<(), CallError> {
        let (attempt, mut outgoing) = (attempt(&self.client, ask), self.outgoing.clone());
        if let Some(at) = self.id_at {
            let pieces = [&outgoing.body[..at], id.as_bytes(), &outgoing.body[at + id.len()..]];
            let body =
                attempt.allowance.written(|out| pieces.iter().for_each(|it| out(it))).await?;
            outgoing.body = Bytes::from_owner(body);
        }
        let (Opened { first, mut rest }, connection) =
            self.http.exchange_on(kept.take(), (&self.url, outgoing), attempt).await?;
        on_answer(&first)?;
        drop(first);
        while let Some(events) = &mut rest
            && let Some(body) = events.next(PATIENCE).await?
        {
            on_answer(&Answer { body, protocol: attempt.protocol })?;
        }
        *kept = Some(connection);
        Ok(())
    }
}
