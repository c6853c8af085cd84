//! Writing `session/update`, in lines that a host will take.

use a2a_mote_core::model::Part;

use super::Adapter;
use crate::base::{Items, json};
use crate::format::acp::content::{Accepts, Block};
use crate::format::acp::schema::CLIENT_METHOD_NAMES as METHODS;
use crate::format::rpc::{self, Frame};

/// Buzz takes lines of 10 MB, and a node by default of 8 MiB.
const MAX_LINE: usize = 8 * 1024 * 1024;
/// Longer text is split.
const MAX_TEXT: usize = 64 * 1024;

const MESSAGE: &str = "agent_message_chunk";
/// A host declares nothing about what it can show.
const EVERYTHING: Accepts = Accepts { image: true, audio: true, embedded: true };

#[derive(Clone, Copy)]
pub(super) struct Updates<'a> {
    adapter: &'a Adapter,
    session: &'a str,
}

impl<'a> Updates<'a> {
    pub(super) fn new(adapter: &'a Adapter, session: &'a str) -> Self {
        Self { adapter, session }
    }

    pub(super) fn text(self, text: &str) {
        self.chunks(MESSAGE, text);
    }

    pub(super) fn thought(self, text: &str) {
        self.chunks("agent_thought_chunk", text);
    }

    pub(super) fn file(self, part: &Part<'_>) {
        let Some(block) = Block::of(*part, EVERYTHING) else { return };
        if self.frame(MESSAGE, Some(block)).len() <= MAX_LINE {
            return self.send(MESSAGE, Some(block));
        }
        self.text(&format!(
            "\n[A file of over {MAX_LINE} encoded bytes was left out; `mote task download` gets it.]\n"
        ));
    }

    /// An update that changes nothing, so a host shows nothing.
    pub(super) fn keep_alive(self) {
        self.send("session_info_update", None);
    }

    fn chunks(self, kind: &str, text: &str) {
        let text = self.adapter.settings.peer.without_secrets(text.to_owned());
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let (chunk, later) = rest.split_at(rest.floor_char_boundary(MAX_TEXT));
            self.send(kind, Some(Block::text(chunk)));
            rest = later;
        }
    }

    fn send(self, kind: &str, content: Option<Block<'_>>) {
        self.adapter.outbox.send(&self.frame(kind, content));
    }

    fn frame(self, kind: &str, content: Option<Block<'_>>) -> Frame<impl Items> {
        let update = json!({"sessionUpdate": kind, "content"?: content});
        let params = json!({"sessionId": self.session, "update": update});
        rpc::notification(METHODS.session_update, params)
    }
}
