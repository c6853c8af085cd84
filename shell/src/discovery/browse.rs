//! Asking the network for agents.

use std::collections::BTreeMap;
use std::time::Duration;

use mdns_sd::{Error, ServiceEvent, TryRecvError};
use tokio::time::{Instant, sleep};

use super::Found;
use super::daemon::{Daemon, POLL};
use super::record::SERVICE;

/// Time for two questions, a second apart, and their answers.
const WINDOW: Duration = Duration::from_secs(2);
const MAX_FOUND: usize = 256;

/// The agents that answer on any interface, in order of name.
pub(crate) async fn browse() -> Result<Vec<Found>, Error> {
    let daemon = Daemon::start()?;
    let events = daemon.tell(|thread| thread.browse(SERVICE)).await?;
    let (mut heard, mut complete) = (BTreeMap::new(), true);
    let deadline = Instant::now() + WINDOW;
    while complete && Instant::now() < deadline {
        match events.try_recv() {
            Ok(ServiceEvent::ServiceResolved(service)) => match Found::read(&service) {
                Some(found) if heard.len() < MAX_FOUND || heard.contains_key(&service.fullname) => {
                    heard.insert(service.fullname, found);
                }
                Some(_) => complete = false,
                None => log::debug!("{:?} announces no usable URL", service.fullname),
            },
            Ok(ServiceEvent::ServiceRemoved(_, instance)) => drop(heard.remove(&instance)),
            Ok(_) => {}
            Err(TryRecvError::Empty) => sleep(POLL).await,
            // The thread hangs up when its queue overflows.
            Err(TryRecvError::Disconnected) => complete = false,
        }
    }
    if !complete {
        log::warn!("too many agents answered; the list is cut short, at {MAX_FOUND} or fewer");
    }
    let mut found: Vec<_> = heard.into_values().collect();
    found.sort_by(|a, b| (&a.name, &a.link).cmp(&(&b.name, &b.link)));
    Ok(found)
}
