//! From stored mentions to signed replies. Threads run side by side, and each in its own order.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::sleep;

use super::Member;
use super::event::{self, Signed};
use super::mention::Mention;
use super::reply::{self, Ending};
use super::tasks::FollowUp;
use crate::base::Failure;

/// The agent's own `concurrency` may let fewer of them run.
pub(super) const MAX_AT_ONCE: usize = 8;
/// After the database has failed.
const DISK_PAUSE: Duration = Duration::from_secs(5);
/// A reply mentions its asker, and two agents could do that to each other for ever. So after this
/// many recent replies to one author in one thread, it does not.
const MAX_EXCHANGES: i64 = 20;

pub(super) async fn keep_up(member: &Arc<Member>) {
    let (mut running, mut contexts) = (JoinSet::new(), HashMap::new());
    loop {
        // Until the backlog is in, the oldest mention is not known.
        while running.len() < MAX_AT_ONCE
            && *member.online.borrow()
            && !member.hub.draining.initialized()
        {
            let busy: Vec<String> = contexts.values().cloned().collect();
            match member.with_store(move |store| store.next_mention(&busy)).await {
                Ok(Some((mention, follow_up))) => {
                    let (context, member) = (mention.context(), Arc::clone(member));
                    let work = async move {
                        if let Err(why) = answer(&member, mention, follow_up).await {
                            back_off(&member, &why).await;
                        }
                    };
                    contexts.insert(running.spawn(work).id(), context);
                }
                Ok(None) => break,
                Err(why) => back_off(member, &why).await,
            }
        }
        tokio::select! {
            () = member.to_answer.notified() => {}
            Some(ended) = running.join_next_with_id() => {
                contexts.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
            }
        }
    }
}

async fn back_off(member: &Member, why: &Failure) {
    log::error!("{}: {why}; trying again in {} s", member.name, DISK_PAUSE.as_secs());
    sleep(DISK_PAUSE).await;
}

/// After an error the mention still waits, and sending it again joins its task.
async fn answer(
    member: &Member,
    mention: Mention,
    follow_up: Option<FollowUp>,
) -> Result<(), Failure> {
    let _stop_delay = member.hub.delay_stop();
    let follow_up = match follow_up {
        Some(follow_up) => follow_up,
        // Stored first: once the task has moved on, a second look would not find it waiting.
        None => {
            let (id, follow_up) = (mention.id.clone(), member.find_follow_up(&mention).await?);
            member
                .with_store(move |store| store.set_follow_up(&id, &follow_up).map(|()| follow_up))
                .await?
        }
    };
    let outcome =
        Ending { answer: member.send(&mention, &follow_up).await, posted: follow_up.posted };
    // A relay may refuse an event that has aged, so none is signed while it is away.
    let _ = member.online.subscribe().wait_for(|&online| online).await;

    let (config, stop_delay) = (Arc::clone(&member.config), member.hub.delay_stop());
    let stored = member.with_store(move |store| {
        let notifies = store.exchanges(&mention)? < MAX_EXCHANGES;
        // Clients sort by time, so the pieces are a second apart.
        let pieces = reply::pieces(outcome.words()).zip(event::now()..).enumerate();
        let replies = pieces.map(|(number, (piece, time))| {
            sign(&config.key, &mention, notifies && number == 0, time, &piece)
        });
        store.answer(&mention, replies, stop_delay)
    });
    stored.await.map(|()| member.to_post.notify_one())
}

fn sign(
    key: &super::Key,
    mention: &Mention,
    notifies: bool,
    time: i64,
    text: &str,
) -> Result<Signed, &'static str> {
    let Mention { id, channel, root, author, .. } = mention;
    let tags: [(&[&str], bool); 4] = [
        (&["h", channel], true),
        (&["e", root, "", "root"], root != id),
        (&["e", id, "", "reply"], true),
        (&["p", author], notifies),
    ];
    let tags: Vec<_> = tags.into_iter().filter_map(|(tag, wanted)| wanted.then_some(tag)).collect();
    Signed::new(key, time, event::CHAT, &tags, text)
}
