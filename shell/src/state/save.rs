//! The thread that writes. Each commit is short, and callers take turns within it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use a2a_mote_core::node::Save;

use super::batch::{Batch, MAX_BYTES, Rota};
use super::file::TaskFile;
use super::job::{Job, MAX_PIECE};
use super::places::{Places, Series};
use crate::base::Backoff;
use crate::hub::Hub;

/// The pause before a failing disk is tried again.
const RETRY: Duration = Duration::from_secs(1);
/// Trying a large task again wears the disk. So it waits ever longer, unless room has come free.
const LARGE_RETRY: Backoff = Backoff::new(Duration::from_secs(4), Duration::from_hours(1));

pub(super) struct Writer {
    hub: Arc<Hub>,
    file: TaskFile,
    places: Places,
    /// By place.
    jobs: BTreeMap<usize, Job>,
    rota: Rota,
    /// The jobs that wait for room, by place.
    deferred: BTreeMap<usize, Deferral>,
    /// An emptied place, by which the node learns how a commit without jobs went.
    emptied: Option<Save>,
    buffer: Box<[u8; MAX_PIECE]>,
    has_complained: bool,
}

struct Deferral {
    failures: u32,
    /// None while it is being tried again.
    until: Option<Instant>,
    /// What there was when it failed. None until its pieces have been deleted.
    room: Option<u64>,
}

impl Writer {
    pub(super) fn new(hub: &Arc<Hub>, mut file: TaskFile, places: Places) -> Self {
        if !file.is_current {
            // On a full disk the tasks are served all the same, and the next commit tries again.
            let _ = file.transaction(|_| Ok(()));
        }
        let (jobs, rota, deferred, emptied) = Default::default();
        let (hub, buffer) = (Arc::clone(hub), Box::new([0; _]));
        let mut writer = Self {
            hub,
            file,
            places,
            jobs,
            rota,
            deferred,
            emptied,
            buffer,
            has_complained: false,
        };
        // If the tasks that the restart has failed cannot be saved, the first request should know.
        writer.take_saves();
        if !writer.rota.is_empty() {
            writer.commit_or_refuse();
        }
        writer
    }

    pub(super) fn run(&mut self, stop: &AtomicBool) {
        loop {
            let is_stopping = stop.load(Ordering::Acquire);
            self.take_saves();
            self.retry_deferred();
            let has_work =
                !self.rota.is_empty() || self.emptied.is_some() || !self.places.is_tidy();
            match (has_work.then(|| self.commit_or_refuse()), is_stopping) {
                (Some(true), _) => {}
                (_, true) => return,
                (Some(false), false) => std::thread::sleep(RETRY),
                (None, false) if self.deferred.is_empty() => std::thread::park(),
                (None, false) => std::thread::park_timeout(RETRY),
            }
        }
    }

    /// All at once, so that no task grows on disk before what was evicted for it has gone.
    fn take_saves(&mut self) {
        let hub = Arc::clone(&self.hub);
        hub.with(|locked| {
            std::iter::from_fn(|| locked.node.poll_save()).for_each(|save| self.take(save))
        });
    }

    fn take(&mut self, save: Save) {
        let place = save.place();
        if self.places.get(place).generation != save.generation() {
            self.discard_pieces(place);
            self.jobs.remove(&place);
            self.deferred.remove(&place);
            self.places.hand_over(place, save.generation());
        }
        if save.task().is_none() {
            self.emptied = Some(save);
        } else if let Some(job) = self.jobs.get_mut(&place) {
            job.save = save;
        } else {
            self.jobs.insert(place, Job { save, written: None, committed: None });
            self.enqueue(place);
        }
    }

    fn enqueue(&mut self, place: usize) {
        let Some(task) = self.jobs.get(&place).and_then(|job| job.save.task()) else { return };
        match self.rota.iter_mut().find(|(caller, _)| *caller == task.caller) {
            Some((_, queue)) => queue.push_back(place),
            None => self.rota.push_back((task.caller, [place].into())),
        }
    }

    /// Has the pieces deleted that a job has written beyond those which its row names.
    fn discard_pieces(&mut self, place: usize) {
        let Some(job) = self.jobs.get_mut(&place) else { return };
        job.written = None;
        let Some(Series { next_key, .. }) = job.committed.take() else { return };
        let first =
            self.places.get(place).series.map_or(next_key.first_of_series(), |it| it.next_key);
        self.places.discard(first..=first.end_of_series());
    }

    fn retry_deferred(&mut self) {
        // The room is measured once its own pieces have gone.
        if self.deferred.is_empty() || !self.places.is_tidy() {
            return;
        }
        let (room, now) = (self.file.room(), Instant::now());
        let due = self.deferred.iter_mut().filter_map(|(&place, deferral)| {
            let has_room =
                room > deferral.room.get_or_insert(room).saturating_add(MAX_BYTES as u64);
            deferral.until.take_if(|until| has_room || *until <= now).map(|_| place)
        });
        Vec::from_iter(due).into_iter().for_each(|place| self.enqueue(place));
    }

    /// False if the disk takes nothing at all.
    fn commit_or_refuse(&mut self) -> bool {
        let outcome = self.commit(true).or_else(|_| {
            // A failure empties the log, and deleting frees pages.
            while !self.places.is_tidy() {
                self.commit(false).map_err(|(error, _)| (error, None))?;
            }
            self.commit(true)
        });
        let is_alive = match outcome {
            Ok(()) => {
                if self.deferred.is_empty() && std::mem::take(&mut self.has_complained) {
                    log::info!("tasks are being saved again");
                }
                true
            }
            Err((error, Some(largest))) => {
                log::error!(
                    "cannot save tasks as large as one that is waiting, so it is refused: {error}"
                );
                self.defer(largest);
                true
            }
            Err((error, None)) => {
                if !std::mem::replace(&mut self.has_complained, true) {
                    log::error!("cannot save tasks, so new work is refused until it can: {error}");
                }
                self.refuse_all();
                false
            }
        };
        self.hub.note_startable();
        is_alive
    }

    fn defer(&mut self, place: usize) {
        self.discard_pieces(place);
        self.rota.iter_mut().for_each(|(_, queue)| queue.retain(|&other| other != place));
        let failures = self.deferred.get(&place).map_or(0, |earlier| earlier.failures + 1);
        let until = Some(Instant::now() + LARGE_RETRY.pause(failures, 0));
        self.deferred.insert(place, Deferral { failures, until, room: None });
        self.has_complained = true;
        if let Some(job) = self.jobs.get(&place) {
            self.hub.with(|locked| locked.node.defer_save(&job.save));
        }
    }

    fn refuse_all(&mut self) {
        let queued = self.rota.drain(..).flat_map(|(_, queue)| queue);
        let mut saves = Vec::from_iter(self.emptied.take());
        for place in Vec::from_iter(queued) {
            self.discard_pieces(place);
            self.deferred.remove(&place);
            saves.extend(self.jobs.remove(&place).map(|job| job.save));
        }
        self.hub
            .with(|locked| saves.into_iter().for_each(|save| locked.node.end_save(save, false)));
    }

    /// After a failure, gives the place of the largest task that is part of the way through its pieces.
    fn commit(&mut self, may_add: bool) -> Result<(), (rusqlite::Error, Option<usize>)> {
        let mut batch = Batch::new(self.rota.clone());
        let Self { hub, file, places, jobs, buffer, has_complained, .. } = self;
        let outcome = file.transaction(|file| {
            if *has_complained {
                file.touch()?;
            }
            batch.delete_pieces(file, places)?;
            if may_add && batch.has_made_way(places) {
                batch.add((hub, file, places), jobs, buffer)?;
            }
            batch.delete_rows(file, places)
        });
        if let Err(error) = outcome {
            let largest = self.largest_unfinished(&batch);
            self.jobs.values_mut().for_each(|job| job.written = job.committed);
            return Err((error, largest));
        }
        self.settle(batch);
        Ok(())
    }

    fn largest_unfinished(&mut self, batch: &Batch) -> Option<usize> {
        let pieces = self.jobs.iter().filter_map(|(&place, job)| {
            let Series { next_key, .. } = job.written?;
            let first =
                self.places.get(place).series.map_or(next_key.first_of_series(), |it| it.next_key);
            let is_small =
                next_key.0 - first.0 == 1 && batch.done.iter().any(|done| done.0 == place);
            (!is_small).then_some((next_key.0 - first.0, place))
        });
        pieces.max().map(|(_, place)| place)
    }

    fn settle(&mut self, batch: Batch) {
        self.places.rows_to_delete.drain(..batch.rows_deleted);
        self.places.litter.drain(..batch.litter_cleared);
        self.places.litter_in_the_way =
            self.places.litter_in_the_way.saturating_sub(batch.litter_cleared);
        self.rota = batch.rota;
        self.jobs.values_mut().for_each(|job| job.committed = job.written);
        let mut saves = Vec::from_iter(self.emptied.take());
        for (place, series) in batch.done {
            let stored = self.places.get(place);
            (stored.has_row, stored.series) = (true, series);
            self.deferred.remove(&place);
            saves.extend(self.jobs.remove(&place).map(|job| job.save));
        }
        self.hub.with(|locked| saves.into_iter().for_each(|save| locked.node.end_save(save, true)));
    }
}
