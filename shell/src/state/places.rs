//! What the file holds for each of the node's places, and what is to be deleted from it.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use a2a_mote_core::node::Changes;

use super::file::PieceKey;

/// How far a task's pieces go.
#[derive(Clone, Copy)]
pub(super) struct Series {
    /// The key for its next piece.
    pub(super) next_key: PieceKey,
    pub(super) changes: Changes,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// It stays when the task goes, so that the next task's row lands in the same page.
    pub(super) row: i64,
    pub(super) has_row: bool,
    /// That of the task which is here, or on its way here.
    pub(super) generation: u64,
    /// As its row has it. None for a task that its row holds whole.
    pub(super) series: Option<Series>,
}

#[derive(Default)]
pub(super) struct Places {
    all: Vec<Place>,
    pub(super) last_row: i64,
    /// A key in the latest series.
    pub(super) last_key: i64,
    pub(super) rows_to_delete: VecDeque<i64>,
    /// Pieces that no row will name once those are deleted.
    pub(super) litter: VecDeque<RangeInclusive<PieceKey>>,
    /// How much of that, from the front, may follow the pieces of a task that goes on.
    pub(super) litter_in_the_way: usize,
}

impl Places {
    pub(super) fn get(&mut self, place: usize) -> &mut Place {
        if self.all.len() <= place {
            self.all.resize(place + 1, Place::default());
        }
        &mut self.all[place]
    }

    /// Has the place's task deleted, and makes way for the next.
    pub(super) fn hand_over(&mut self, place: usize, generation: u64) {
        let old = *self.get(place);
        self.rows_to_delete.extend(old.has_row.then_some(old.row));
        self.litter.extend(
            old.series.map(|it| it.next_key.first_of_series()..=it.next_key.end_of_series()),
        );
        self.last_row += i64::from(old.row == 0);
        let row = if old.row == 0 { self.last_row } else { old.row };
        *self.get(place) = Place { row, generation, ..Place::default() };
    }

    /// Has these pieces deleted before any is written.
    pub(super) fn discard(&mut self, keys: RangeInclusive<PieceKey>) {
        self.litter.push_back(keys);
        self.litter_in_the_way = self.litter.len();
    }

    pub(super) fn new_series(&mut self) -> PieceKey {
        let first = PieceKey(self.last_key).end_of_series().next();
        self.last_key = first.0;
        first
    }

    pub(super) fn is_tidy(&self) -> bool {
        self.rows_to_delete.is_empty() && self.litter.is_empty()
    }
}
