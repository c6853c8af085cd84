//! Callers who are asked for approval, and who show photos to a model.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::model::{ErrorKind, Message, Part, Role, TaskState};
use a2a_mote_core::wire::client::SendOptions;
use fastrand::Rng;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::callers::{Caller, shown};
use super::world::{Order, World};
use crate::base::lock;
use crate::client::{Answer, CallError};
use crate::hub::Hub;

pub(super) const AGENTS: [&str; 4] = [
    "guarded = { exec = 'guarded', approve = true",
    "asker = { chat = MODEL, delegates = ['guarded']",
    "senior = { chat = MODEL, delegates = ['asker']",
    "seer = { chat = MODEL, input_modes = ['text/*', 'image/*'], delegates = ['guarded', 'file']",
];

/// By the `route` of their orders, which is each one's own.
pub(super) type Errands = BTreeMap<usize, Errand>;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Errand {
    has_photo: bool,
    is_approved: bool,
    /// Whether a model was told that its call had failed.
    has_failed: bool,
    runs: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reply {
    Yes,
    YesTwice,
    YesThenCancel,
    No,
    Cancel,
    Never,
}

impl World {
    fn errand<R>(&self, order: Order, work: impl FnOnce(&mut Errand) -> R) -> R {
        work(lock(&self.errands).entry(order.route).or_default())
    }

    pub(super) fn note_guarded_run(&self, order: Order) {
        let errand = self.errand(order, |errand| {
            errand.runs += 1;
            *errand
        });
        if !errand.is_approved || errand.runs > 1 {
            lock(&self.faults).push(format!("{order:?} ran without a yes of its own: {errand:?}"));
        }
    }

    /// `result` is that of the model's call, once it has made one.
    pub(super) fn note_round(&self, order: Order, shows_photo: bool, result: Option<&str>) {
        let has_photo = self.errand(order, |errand| {
            errand.has_failed |= result.is_some_and(|it| it != order.answer());
            errand.has_photo
        });
        if has_photo && result.is_none() && !shows_photo {
            lock(&self.faults).push(format!("{order:?} reached the model without its photo"));
        }
    }
}

impl Caller {
    pub(super) async fn run_errands(self, mut rng: Rng) {
        let (this, mut errands) = (Arc::new(self), JoinSet::new());
        for number in 0..12 {
            // `seer` calls `file` for an even one.
            let route = 1000 * usize::from(this.id.0) + 2 * number + rng.usize(..2);
            let answer = [50, this.setup.request / 20][rng.usize(..2)];
            let order = Order { millis: rng.u64(..2000), answer, route };
            errands.spawn(Arc::clone(&this).run_errand(order, rng.fork()));
            sleep(Duration::from_millis(rng.u64(..3).pow(8) * 30)).await;
        }
        errands.join_all().await;
    }

    async fn run_errand(self: Arc<Self>, order: Order, mut rng: Rng) {
        use Reply::{Cancel, Never, No, Yes, YesThenCancel, YesTwice};
        let agent = rng.choice(["asker", "senior", "seer"]).unwrap();
        // The largest can never be shown.
        let size = self.setup.request / 16 * rng.choice([0, 1, 3, 6, 11]).unwrap();
        let (text, photo) = (order.text(20), vec![7; size + 1]);
        let parts = [Part::text(&text), Part::raw(&photo, "image/jpeg")];
        let parts = &parts[..if agent == "seer" { 2 } else { 1 }];
        self.world.errand(order, |errand| errand.has_photo = agent == "seer");
        let sent = self
            .send_message(agent, Message::new(Role::User, parts), &SendOptions::default())
            .await;
        let Some(asked) = excused(agent, sent) else { return };
        let task = asked.task().unwrap();
        if task.status.state == TaskState::Completed {
            let needs_no_yes = agent == "seer" && order.route.is_multiple_of(2);
            return assert!(needs_no_yes || self.world.errand(order, |it| it.has_failed));
        }
        assert!(shown(&asked).contains(&text), "{agent} asked {}", shown(&asked));
        sleep(Duration::from_millis(rng.u64(..10_000))).await;

        let (id, reply) = (
            task.id.to_string(),
            rng.choice([Yes, Yes, YesTwice, YesThenCancel, No, Cancel, Never]).unwrap(),
        );
        self.world
            .errand(order, |it| it.is_approved = matches!(reply, Yes | YesTwice | YesThenCancel));
        let say = async |word| {
            let parts = [Part::text(word)];
            let mut message = Message::new(Role::User, &parts);
            message.task_id = Some(id.as_str().into());
            self.send_message(agent, message, &SendOptions::default()).await
        };
        let cancel = async |after| {
            sleep(Duration::from_millis(after)).await;
            self.client(agent).cancel(&id).await
        };
        let ended = match reply {
            Yes => say("yes").await,
            No => say("not now").await,
            YesTwice => match tokio::join!(say("yes"), say("yes")) {
                (Err(_), second) => second,
                (first, _) => first,
            },
            YesThenCancel => {
                return drop(tokio::join!(say("yes"), cancel(rng.u64(..=order.millis))));
            }
            Cancel => return drop(excused(agent, cancel(0).await)),
            Never => return,
        };
        let Some(ended) = excused(agent, ended) else { return };
        assert_eq!(ended.task().unwrap().status.state, TaskState::Completed, "{}", shown(&ended));
        let errand = self.world.errand(order, |errand| *errand);
        assert!(errand.has_failed || errand.runs == 1, "{order:?} was lost: {errand:?}");
    }
}

/// The ledger keeps a delegate's task that waits, until it needs the room. Only the tasks at the top
/// are cancelled here, so one that is left without them shows as a leak.
pub(super) fn cancel_unanswered(hub: &Hub) {
    let senior = hub.directory().find_agent("senior");
    let settled = hub.with(|it| Vec::from_iter(it.node.settled(usize::MAX, it.now)));
    for (_, task) in settled.iter().filter(|(_, task)| task.state.is_interrupted()) {
        if Some(task.agent) == senior {
            hub.abandon(task.caller.into(), task.agent, &task.id().to_string());
        }
    }
}

/// None if it failed for lack of room, and said so.
fn excused(agent: &str, outcome: Result<Answer, CallError>) -> Option<Answer> {
    match outcome {
        Ok(answer) if answer.task().unwrap().status.state == TaskState::Failed => {
            let excuses = ["limits.buffers", "limits.processes", "large bodies are in flight"];
            let why = shown(&answer);
            assert!(excuses.iter().any(|it| why.contains(it)), "{agent} failed: {why}");
            None
        }
        Ok(answer) => Some(answer),
        Err(error) => {
            let is_excused = matches!(error.kind(), Some(ErrorKind::Busy | ErrorKind::TooLarge));
            assert!(is_excused, "{agent}: {error}");
            None
        }
    }
}
