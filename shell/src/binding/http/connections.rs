//! The table of open connections: who has a seat, who waits for one, and their deadlines.
//!
//! Only a seat has buffers. A socket that has yet to send a whole head, or is only being drained
//! before it closes, stands in the lobby, where it costs next to nothing and keeps nobody out.
//!
//! One sweep keeps every deadline, so a request costs a few atomic stores and no timer.

use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::crowding;
use super::entry::{Entry, Flag};
use crate::base::lock;

/// Seats beyond the limit on requests in progress. So there is always one that can give way,
/// and a caller over its share is told so instead of left waiting.
pub(super) const SPARE: usize = 4;

/// How long a connection may go without completing a request's head.
const IDLE_LIMIT: Duration = Duration::from_secs(60);
/// The same, while more stand in the lobby than there are seats.
const CROWDED_IDLE_LIMIT: Duration = Duration::from_secs(2);
/// How long a client may take none of a reply.
pub(super) const WRITE_LIMIT: Duration = Duration::from_secs(30);
/// How long a full lobby lets a socket be silent, or one from a stranger's address wait for a seat.
const LOBBY_GRACE: Duration = Duration::from_millis(500);
/// Once it has had to close one, it takes the silent for a flood until it has closed none for this long.
const FLOOD_MEMORY: Duration = Duration::from_secs(5);
/// How many addresses are remembered that callers have come from.
const MAX_KNOWN: usize = 64;
const CROWD_POLL: Duration = Duration::from_millis(10);
const SWEEP: Duration = Duration::from_secs(1);

/// Each list is oldest first.
#[derive(Default)]
struct Table {
    standing: VecDeque<Arc<Entry>>,
    /// These have a request to make. They too are in the lobby.
    waiting: VecDeque<Arc<Entry>>,
    seated: Vec<Arc<Entry>>,
    /// By address: how many are in the lobby, and how many seated.
    in_lobby: BTreeMap<IpAddr, usize>,
    seats: BTreeMap<IpAddr, usize>,
    /// The latest first.
    known: VecDeque<IpAddr>,
    last_silent_closed: Option<Instant>,
}

pub(super) struct Connections {
    table: Mutex<Table>,
    most_seated: usize,
    most_in_lobby: usize,
    /// Some connection waits for a seat.
    is_crowded: Flag,
    /// And none can be closed for it, so a caller's should close after its reply.
    wants_a_callers_seat: Flag,
    opened: Notify,
    crowded: Notify,
    left_lobby: Notify,
}

fn take_out(list: &mut VecDeque<Arc<Entry>>, entry: &Arc<Entry>) -> bool {
    list.iter().position(|other| Arc::ptr_eq(other, entry)).and_then(|at| list.remove(at)).is_some()
}

fn count_down(counts: &mut BTreeMap<IpAddr, usize>, network: IpAddr) {
    if let Some(count @ 2..) = counts.remove(&network) {
        counts.insert(network, count - 1);
    }
}

impl Table {
    fn seats_of(&self, entry: &Entry) -> usize {
        self.seats.get(&entry.network).copied().unwrap_or(0)
    }

    fn stand(&mut self, entry: &Arc<Entry>) {
        *self.in_lobby.entry(entry.network).or_default() += 1;
        self.standing.push_back(Arc::clone(entry));
    }

    fn remove(&mut self, entry: &Arc<Entry>) {
        if entry.is_seated.take() {
            self.seated.retain(|other| !Arc::ptr_eq(other, entry));
            count_down(&mut self.seats, entry.network);
            if entry.caller().is_some() && self.known.front() != Some(&entry.network) {
                self.known.retain(|&other| other != entry.network);
                self.known.truncate(MAX_KNOWN - 1);
                self.known.push_front(entry.network);
            }
        } else if take_out(&mut self.standing, entry) || take_out(&mut self.waiting, entry) {
            count_down(&mut self.in_lobby, entry.network);
        }
    }

    /// Seats the oldest connection of the address that has the fewest seats, and of those, a caller's.
    fn seat_next(&mut self) -> bool {
        let is_one_address = self.in_lobby.len() == 1;
        let places = (0..self.waiting.len()).take(if is_one_address { 1 } else { usize::MAX });
        let order = |entry: &Entry| (self.seats_of(entry), !self.known.contains(&entry.network));
        let next = places.min_by_key(|&at| order(&self.waiting[at]));
        let Some(entry) = next.and_then(|at| self.waiting.remove(at)) else { return false };
        count_down(&mut self.in_lobby, entry.network);
        *self.seats.entry(entry.network).or_default() += 1;
        entry.idle.restart();
        entry.is_seated.set(true);
        entry.wake();
        self.seated.push(entry);
        true
    }

    /// The one that a full lobby closes: of the address that has the most there.
    fn least_needed_in_lobby(&mut self) -> Option<Arc<Entry>> {
        let (&network, _) = self.in_lobby.iter().max_by_key(|&(_, count)| count)?;
        let (now, is_its) = (Instant::now(), |entry: &&Arc<Entry>| entry.network == network);
        // At a caller's address, a socket that is slow to speak may be that caller's.
        let is_flood = !self.known.contains(&network)
            && self.last_silent_closed.is_some_and(|then| now - then < FLOOD_MEMORY);
        // Even in a flood, one that has only just come may have a head that nobody has looked at yet.
        let grace = if is_flood { CROWD_POLL } else { LOBBY_GRACE };
        let may_go =
            |entry: &&Arc<Entry>| entry.was_answered.is_set() || entry.idle.until(now) >= grace;
        if let Some(entry) = self.standing.iter().filter(is_its).find(may_go).cloned() {
            self.last_silent_closed =
                (!entry.was_answered.is_set()).then_some(now).or(self.last_silent_closed);
            return Some(entry);
        }
        let oldest = self.waiting.iter().find(is_its).filter(|_| !self.known.contains(&network));
        oldest.filter(|entry| entry.idle.until(now) >= LOBBY_GRACE).cloned()
    }

    fn all(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.standing.iter().chain(&self.waiting).chain(&self.seated)
    }
}

impl Connections {
    pub(super) fn new(limit: usize, lobby: usize) -> Self {
        Self {
            table: Mutex::default(),
            most_seated: limit + SPARE,
            most_in_lobby: lobby,
            is_crowded: Flag::default(),
            wants_a_callers_seat: Flag::default(),
            opened: Notify::new(),
            crowded: Notify::new(),
            left_lobby: Notify::new(),
        }
    }

    /// Returns when there is a descriptor for one more.
    pub(super) async fn make_way(&self) {
        loop {
            {
                let mut table = lock(&self.table);
                if table.standing.len() + table.waiting.len() < self.most_in_lobby {
                    return;
                }
                table.least_needed_in_lobby().inspect(|entry| entry.close());
            }
            let _ = timeout(CROWD_POLL, self.left_lobby.notified()).await;
        }
    }

    pub(super) fn add(&self, network: IpAddr) -> Arc<Entry> {
        let entry = Entry::new(network);
        lock(&self.table).stand(&entry);
        self.opened.notify_one();
        entry
    }

    pub(super) async fn take_seat(&self, entry: &Arc<Entry>) {
        self.change(|table| {
            take_out(&mut table.standing, entry);
            table.waiting.push_back(Arc::clone(entry));
        });
        poll_fn(|_| if entry.is_seated.is_set() { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    pub(super) fn leave_seat(&self, entry: &Arc<Entry>) {
        entry.idle.restart();
        self.change(|table| {
            table.remove(entry);
            table.stand(entry);
        });
    }

    pub(super) fn remove(&self, entry: &Arc<Entry>) {
        self.change(|table| table.remove(entry));
    }

    /// Makes a change, and gives out the seats that are then free.
    fn change(&self, change: impl FnOnce(&mut Table)) {
        let table = &mut *lock(&self.table);
        change(table);
        while table.seated.len() < self.most_seated && table.seat_next() {}
        let is_crowded = !table.waiting.is_empty();
        if is_crowded && !self.is_crowded.is_set() {
            self.crowded.notify_one();
        }
        self.is_crowded.set(is_crowded);
        self.left_lobby.notify_one();
    }

    /// Whether the connection should close after this reply, for one that waits. A caller's that
    /// was here before the crowd is the last to be asked.
    pub(super) fn should_give_way(&self, entry: &Entry, is_brief: bool) -> bool {
        let is_established = || entry.caller().is_some() && entry.was_answered.is_set();
        self.is_crowded.is_set()
            && (!is_established() || is_brief && self.wants_a_callers_seat.take())
    }

    /// Closes seated connections for those that wait, for as long as it is polled. The spare seats
    /// see to it that there is always one.
    pub(super) async fn usher(&self) {
        loop {
            self.crowded.notified().await;
            while self.is_crowded.is_set() {
                self.clear_seats(&lock(&self.table));
                sleep(CROWD_POLL).await;
            }
        }
    }

    fn clear_seats(&self, table: &Table) {
        let closing = table.seated.iter().filter(|entry| entry.is_closing.is_set()).count();
        let wanted = table.waiting.len().saturating_sub(closing);
        let neediest = table.waiting.iter().map(|entry| table.seats_of(entry)).min().unwrap_or(0);
        let needy = table.waiting.iter().filter(|entry| table.seats_of(entry) == neediest).count();
        let expendable = crowding::expendable(&table.seated, neediest, Instant::now());
        expendable.iter().take(wanted.min(needy)).for_each(|entry| entry.close());
        let is_short = expendable.len() < wanted && crowding::strangers_are_few(&table.seated);
        self.wants_a_callers_seat.set(is_short);
    }

    /// Closes connections that pass a deadline and wakes the busy ones to check their own, for as long as it is polled.
    pub(super) async fn sweep(&self) {
        loop {
            // An idle node does not wake at all.
            if lock(&self.table).all().next().is_none() {
                self.opened.notified().await;
            }
            sleep(SWEEP).await;
            let (table, now) = (lock(&self.table), Instant::now());
            let is_overdue = |entry: &&Arc<Entry>| {
                entry.idle.until(now) > IDLE_LIMIT || entry.blocked.until(now) > WRITE_LIMIT
            };
            table.all().filter(is_overdue).for_each(|entry| entry.close());
            let surplus =
                table.standing.iter().take(table.standing.len().saturating_sub(self.most_seated));
            surplus
                .filter(|entry| entry.idle.until(now) > CROWDED_IDLE_LIMIT)
                .for_each(|entry| entry.close());
            table.seated.iter().filter(|entry| !entry.idle.is_on()).for_each(|entry| entry.wake());
        }
    }

    pub(super) fn are_all_idle(&self) -> bool {
        lock(&self.table).seated.iter().all(|entry| entry.idle.is_on() && !entry.blocked.is_on())
    }

    pub(super) fn close_all(&self) {
        lock(&self.table).all().for_each(|entry| entry.close());
    }
}
