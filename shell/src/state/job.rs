//! Saving one task: a small one whole in its row, and a larger one by its changes, a piece at a time.

use a2a_mote_core::model::Webhook;
use a2a_mote_core::node::{Progress, Save};
use a2a_mote_core::wire::client::write_webhook;

use super::file::{PieceKey, Row, TaskFile};
use super::places::{Places, Series};
use crate::base::{Json, List, Verbatim, json};
use crate::hub::{Hub, Locked, Principal};

/// Up to this size, writing a task again costs less than a second table would.
const MAX_WHOLE: usize = 2 * 1024;
pub(super) const MAX_PIECE: usize = 32 * 1024;

pub(super) struct Job {
    pub(super) save: Save,
    /// How far its pieces go, with those of the open transaction. None if it has written none.
    pub(super) written: Option<Series>,
    /// The same, as of the last commit.
    pub(super) committed: Option<Series>,
}

pub(super) enum Stepped {
    More,
    /// Its row is written, and names this series.
    Done(Option<Series>),
    /// Its task has been evicted, so its place comes again.
    Gone,
}

impl Job {
    /// Writes one piece or row, and adds its length to `spent`.
    pub(super) fn step(
        &mut self,
        (hub, file, places): (&Hub, &TaskFile, &mut Places),
        buffer: &mut [u8; MAX_PIECE],
        spent: &mut usize,
    ) -> rusqlite::Result<Stepped> {
        let place = *places.get(self.save.place());
        let mut series = match self.written.or(place.series) {
            Some(series) => series,
            None => {
                if let Some(len) =
                    hub.with(|locked| self.read_whole(locked, &mut buffer[..MAX_WHOLE]))
                {
                    let besides = self.put_row(hub, file, place.row, &buffer[..len], None)?;
                    *spent += len + besides.unwrap_or(0);
                    return Ok(besides.map_or(Stepped::More, |_| Stepped::Done(None)));
                }
                let first = hub.with(|locked| locked.node.first_changes(&self.save));
                let Some(changes) = first else { return Ok(Stepped::Gone) };
                Series { next_key: places.new_series(), changes }
            }
        };
        let (len, progress) =
            hub.with(|it| it.node.read_changes(&self.save, &mut series.changes, buffer));
        if progress == Progress::Cut {
            return Ok(Stepped::Gone);
        }
        if len > 0 {
            let key = series.next_key;
            (series.next_key, *spent) = (key.next(), *spent + len);
            // Even if the write fails, so that a large task is seen to be the cause.
            self.written = Some(series);
            file.put_piece(key, &buffer[..len])?;
        }
        if progress != Progress::Done {
            return Ok(Stepped::More);
        }
        let besides =
            self.put_row(hub, file, place.row, &[], Some(PieceKey(series.next_key.0 - 1)))?;
        *spent += besides.unwrap_or(0);
        Ok(besides.map_or(Stepped::More, |_| Stepped::Done(Some(series))))
    }

    /// None unless it fits.
    fn read_whole(
        &self,
        Locked { node, now, .. }: &mut Locked,
        buffer: &mut [u8],
    ) -> Option<usize> {
        let mut reply = node.open_save(&self.save, *now)?;
        let (len, progress) = node.read(&mut reply, buffer, *now);
        node.close(reply);
        (progress == Progress::Done).then_some(len)
    }

    /// Returns the length of what it holds besides `task`. None if it must wait for a newer save.
    fn put_row(
        &self,
        hub: &Hub,
        file: &TaskFile,
        number: i64,
        task: &[u8],
        last_piece: Option<PieceKey>,
    ) -> rusqlite::Result<Option<usize>> {
        let (Some(saved), directory, mut note) = (self.save.task(), hub.directory(), Vec::new())
        else {
            return Ok(None);
        };
        let webhooks = hub.with(|locked| {
            locked.node.copy_saved_note(&self.save, &mut |bytes| note.extend_from_slice(bytes));
            (!locked.node.is_superseded(&self.save)).then(|| webhooks(locked, &self.save))
        });
        let Some(webhooks) = webhooks else { return Ok(None) };
        let (caller, subject) = (saved.caller, saved.subject);
        let name = directory.caller(caller).map_or("", |caller| &caller.name);
        let row = Row {
            number,
            caller: &Principal { caller, subject }.named(name),
            agent: &directory.profile(saved.agent).name,
            saved,
            webhooks: &webhooks,
            note: str::from_utf8(&note).ok().filter(|note| !note.is_empty()),
            task,
            last_piece,
        };
        file.put_row(&row).map(|()| Some(webhooks.len() + note.len()))
    }
}

fn webhooks(locked: &Locked, save: &Save) -> String {
    let one = |number| {
        let (mut copy, mut config) = (Vec::new(), Vec::new());
        let (version, owed) = locked
            .node
            .copy_saved_webhook(save, number, &mut |bytes| copy.extend_from_slice(bytes))?;
        write_webhook("", &Webhook::from_copy(&copy), &mut |bytes| config.extend_from_slice(bytes));
        Some(json!({"version": version.as_str(), "owed": owed, "config": Verbatim(config)}))
    };
    List((0..).map_while(one)).to_json()
}
