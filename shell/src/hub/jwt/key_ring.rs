//! One issuer's keys. Requests only read them and ask for new ones; a single loop does the fetching.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::fault::Fault;
use super::rules::LEEWAY;
use super::source::{Fetched, KeySource, Keys};
use crate::base::{Backoff, Bucket, Failure, Printable, Rate, jittered, lock};
use crate::format::oauth::{Jwt, Verified};
use crate::net::Connector;

/// However many tokens ask for them.
const FETCHES: Rate = Rate { count: 3, period: Duration::from_secs(30) };
/// A key that the issuer has withdrawn is believed for this long at most, while the issuer answers.
const REFRESH: Duration = Duration::from_mins(10);
const RETRY: Backoff = Backoff::new(Duration::from_secs(10), Duration::from_mins(5));
/// How long a request waits for a fetch.
const PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct KeyRing {
    /// For the log.
    issuer: String,
    pub(super) source: Arc<KeySource>,
    /// The last that were had. No failure takes them away. The ring from before a reload has the
    /// same, since its last fetch may end after this one was made.
    keys: Arc<Mutex<Option<Keys>>>,
    state: Mutex<State>,
    wanted: Notify,
    fetched: Notify,
}

struct State {
    fetches: Bucket,
    /// Or is about to be.
    is_fetching: bool,
    /// What the issuer's clock said, and when.
    date: Option<(SystemTime, Instant)>,
}

impl KeyRing {
    /// `before` is the one that it replaces on a reload, which may come while the issuer is down.
    pub(super) fn new(issuer: &str, source: &Arc<KeySource>, before: Option<&Self>) -> Self {
        let keys = match (&source.first_keys, before) {
            (None, Some(before)) => Arc::clone(&before.keys),
            (first, _) => Arc::new(Mutex::new(first.clone())),
        };
        let state = State { fetches: Bucket::whole(Instant::now()), is_fetching: true, date: None };
        let (issuer, source, state) = (issuer.to_owned(), Arc::clone(source), Mutex::new(state));
        Self { issuer, source, keys, state, wanted: Notify::new(), fetched: Notify::new() }
    }

    pub(super) fn verify(&self, jwt: &Jwt<'_>) -> Result<(), Fault> {
        let keys = lock(&self.keys).clone();
        match jwt.verify(&keys.ok_or(Fault::NoKeys)?) {
            Verified::Yes => Ok(()),
            Verified::NoSuchKey => Err(Fault::UnknownKey),
            Verified::WrongSignature => Err(Fault::Signature),
        }
    }

    /// Has the keys fetched as soon as the rate allows. Returns whether that is now.
    pub(super) fn ask_for_keys(&self) -> bool {
        let mut state = lock(&self.state);
        if !state.is_fetching {
            self.wanted.notify_one();
            state.is_fetching = state.fetches.wait(FETCHES, Instant::now()).is_none();
        }
        state.is_fetching
    }

    /// Waits a while for the fetch that is under way, if one is.
    pub(super) async fn settle(&self) {
        let fetched = self.fetched.notified();
        if lock(&self.state).is_fetching {
            let _ = timeout(PATIENCE, fetched).await;
        }
    }

    /// How far this machine's clock is from the issuer's, if that is too far.
    pub(super) fn drift(&self) -> Option<Duration> {
        let (date, then) = lock(&self.state).date?;
        let drift = date.checked_add(then.elapsed())?.elapsed().unwrap_or_else(|it| it.duration());
        Some(drift).filter(|&drift| drift > LEEWAY)
    }

    /// For as long as it is polled.
    pub(super) async fn keep_fresh(self: Arc<Self>, connector: Arc<Connector>) {
        let (mut endpoint, mut failures) = (None, 0_u32);
        loop {
            let wait = lock(&self.state).fetches.wait(FETCHES, Instant::now());
            sleep(wait.unwrap_or_default()).await;
            self.begin_fetch();
            let fetched = self.source.fetch(&connector, &mut endpoint).await;
            let pause = if fetched.is_ok() { REFRESH } else { jittered(RETRY, failures) };
            let had_failed = failures > 0;
            failures = if fetched.is_ok() { 0 } else { failures.saturating_add(1) };
            self.end_fetch(fetched, had_failed);
            if timeout(pause, self.wanted.notified()).await.is_err() {
                // The issuer may have moved its keys.
                endpoint = None;
            }
        }
    }

    fn begin_fetch(&self) {
        let mut state = lock(&self.state);
        state.fetches.spend(FETCHES, Instant::now());
        state.is_fetching = true;
        // This one serves all who have asked so far.
        pin!(self.wanted.notified()).enable();
    }

    fn end_fetch(&self, fetched: Result<Fetched, Failure>, had_failed: bool) {
        let (issuer, was_adrift) = (Printable(&self.issuer), self.drift().is_some());
        let mut state = lock(&self.state);
        match fetched {
            Ok(Fetched { keys, date }) => {
                let level = if had_failed { log::Level::Info } else { log::Level::Debug };
                log::log!(level, "jwt: {issuer}: has {} keys", keys.len());
                *lock(&self.keys) = Some(keys);
                state.date = date.map(|date| (date, Instant::now()));
            }
            Err(why) => {
                let level = if had_failed { log::Level::Debug } else { log::Level::Warn };
                let meanwhile = match *lock(&self.keys) {
                    Some(_) => "those that it had stay in use",
                    None => "its tokens get 503",
                };
                let why = Printable(why);
                log::log!(level, "jwt: {issuer}: cannot get its keys, so {meanwhile}: {why}");
            }
        }
        state.is_fetching = false;
        drop(state);
        if let Some(seconds) = self.drift().filter(|_| !was_adrift).map(|it| it.as_secs()) {
            log::warn!(
                "jwt: {issuer}: this machine's clock is {seconds} s from the issuer's, so good tokens may be refused; set the clock, or wait for NTP to set it"
            );
        }
        self.fetched.notify_waiters();
    }
}
