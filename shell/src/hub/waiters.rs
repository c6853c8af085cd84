//! Who waits for which task to change. There is at most one entry for each reader and turn.

use std::task::Waker;

use a2a_mote_core::node::Topic;

#[derive(Default)]
pub(super) struct Waiters {
    waiting: Vec<(Topic, u64, Waker)>,
    tickets_issued: u64,
}

/// Names one waiter's entry. Whoever holds one must [`Waiters::leave`] before dropping it.
#[derive(Default)]
pub(super) struct Ticket(Option<u64>);

impl Ticket {
    pub(super) fn is_used(&self) -> bool {
        self.0.is_some()
    }
}

impl Waiters {
    pub(super) fn wait(&mut self, ticket: &mut Ticket, topic: Topic, waker: &Waker) {
        self.leave(ticket);
        self.tickets_issued += 1;
        ticket.0 = Some(self.tickets_issued);
        self.waiting.push((topic, self.tickets_issued, waker.clone()));
    }

    pub(super) fn leave(&mut self, ticket: &mut Ticket) {
        // Tickets are issued in order and removal keeps it.
        if let Some(number) = ticket.0.take()
            && let Ok(at) = self.waiting.binary_search_by_key(&number, |&(_, number, _)| number)
        {
            self.waiting.remove(at);
        }
    }

    pub(super) fn wake(&mut self, changed: Topic) {
        // Nearly all wait for other tasks, and a search passes them faster than a removal does.
        let Some(first) = self.waiting.iter().position(|(topic, ..)| *topic == changed) else {
            return;
        };
        let end = self.waiting.iter().rposition(|(topic, ..)| *topic == changed).unwrap_or(first);
        self.waiting
            .extract_if(first..=end, |(topic, ..)| *topic == changed)
            .for_each(|(.., waker)| waker.wake());
    }
}
