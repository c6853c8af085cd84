//! What goes into one commit.

use std::collections::{BTreeMap, VecDeque};

use a2a_mote_core::model::CallerId;
use rusqlite::Result;

use super::file::TaskFile;
use super::job::{Job, MAX_PIECE, Stepped};
use super::places::{Places, Series};
use crate::hub::Hub;

/// One commit adds no more than this. It deletes up to twice as many rows, so never falls behind.
pub(super) const MAX_BYTES: usize = 256 * 1024;
const MAX_STEPS: usize = 128;
const MAX_DELETIONS: usize = 2 * MAX_STEPS;

/// The places that have jobs, in a queue for each caller. Some may have none any more.
pub(super) type Rota = VecDeque<(CallerId, VecDeque<usize>)>;

/// How things will stand if the commit succeeds.
pub(super) struct Batch {
    pub(super) rota: Rota,
    /// How many of each, from the front.
    pub(super) rows_deleted: usize,
    pub(super) litter_cleared: usize,
    /// The places whose rows have been written.
    pub(super) done: Vec<(usize, Option<Series>)>,
}

impl Batch {
    pub(super) fn new(rota: Rota) -> Self {
        Self { rota, rows_deleted: 0, litter_cleared: 0, done: Vec::new() }
    }

    pub(super) fn delete_pieces(&mut self, file: &TaskFile, places: &Places) -> Result<()> {
        self.rows_deleted = places.rows_to_delete.len().min(MAX_DELETIONS);
        // A row must never outlast its pieces.
        let mut left =
            if self.rows_deleted == places.rows_to_delete.len() { MAX_DELETIONS } else { 0 };
        for keys in &places.litter {
            left -= file.delete_pieces(keys, left)?;
            if left == 0 {
                break;
            }
            self.litter_cleared += 1;
        }
        Ok(())
    }

    /// It comes last, because writing over a row changes fewer pages than deleting it first would.
    pub(super) fn delete_rows(&self, file: &TaskFile, places: &mut Places) -> Result<()> {
        let rewritten = Vec::from_iter(self.done.iter().map(|&(place, _)| places.get(place).row));
        let rows = places.rows_to_delete.iter().take(self.rows_deleted);
        rows.filter(|row| !rewritten.contains(row)).try_for_each(|&row| file.delete_row(row))
    }

    /// Whether jobs may write now. Evicted tasks must go first, and so must pieces whose keys a job would use again.
    pub(super) fn has_made_way(&self, places: &Places) -> bool {
        self.rows_deleted == places.rows_to_delete.len()
            && self.litter_cleared >= places.litter_in_the_way
    }

    pub(super) fn add(
        &mut self,
        (hub, file, places): (&Hub, &TaskFile, &mut Places),
        jobs: &mut BTreeMap<usize, Job>,
        buffer: &mut [u8; MAX_PIECE],
    ) -> Result<()> {
        let mut spent = 0;
        for _ in 0..MAX_STEPS {
            let Some((caller, mut queue)) = self.rota.pop_front() else { break };
            if let Some(place) = queue.pop_front()
                && self.done.iter().all(|done| done.0 != place)
                && let Some(job) = jobs.get_mut(&place)
            {
                match job.step((hub, file, places), buffer, &mut spent)? {
                    Stepped::More => queue.push_back(place),
                    Stepped::Done(series) => self.done.push((place, series)),
                    Stepped::Gone => {}
                }
            }
            self.rota.extend((!queue.is_empty()).then_some((caller, queue)));
            if spent >= MAX_BYTES {
                break;
            }
        }
        Ok(())
    }
}
