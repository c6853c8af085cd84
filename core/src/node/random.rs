//! Ids and retry keys, both hashed under the node's secret seed.

use core::hash::Hasher;

use siphasher::{sip, sip128};
use twox_hash::XxHash64;

use crate::json::{Out, Text};
use crate::model::{Body, Emit, Field, Message, TaskId};

pub(super) struct Random {
    seed: [u8; 16],
    drawn: u64,
}

impl Random {
    pub(super) const fn new(seed: [u8; 16]) -> Self {
        Self { seed, drawn: 0 }
    }

    /// SipHash is a pseudorandom function, so one id says nothing about the next.
    pub(super) fn id(&mut self) -> TaskId {
        self.drawn += 1;
        let hash = sip128::SipHasher24::new_with_key(&self.seed).hash(&self.drawn.to_le_bytes());
        TaskId::from_random(hash.as_bytes())
    }

    pub(super) fn hash(&self, text: Text<'_>) -> u64 {
        let mut hasher = sip::SipHasher13::new_with_key(&self.seed);
        text.write_canonical(&mut |bytes| hasher.write(bytes));
        hasher.finish()
    }

    /// Draws the same ids again, so it is only for hashing.
    pub(super) const fn for_hashing(&self) -> Self {
        Self::new(self.seed)
    }

    /// Most of the work of a retry key, so by a quicker hash. A sender can make two texts that have
    /// the same, which under one message id only has its second message taken for its first.
    pub(super) fn parts_key(&self, message: &Message<'_>) -> u64 {
        let mut hasher = XxHash64::with_seed(u128::from_le_bytes(self.seed) as u64);
        feed(&|emit| message.parts.fields(emit), &mut |bytes| hasher.write(bytes));
        hasher.finish()
    }

    /// Equal for a send and its retry, in any dialect. Never 0.
    pub(super) fn retry_key(&self, message: &Message<'_>, parts_key: u64) -> u64 {
        let ids = [
            (Field::MessageId, message.id),
            (Field::TaskId, message.task_id),
            // A task has one context, so naming it as well makes no difference.
            (Field::ContextId, message.context_id.filter(|_| message.task_id.is_none())),
        ];
        let fields = |emit: Emit<'_>| {
            ids.iter()
                .for_each(|&(field, id)| id.into_iter().for_each(|id| emit(field, Body::Id(id))));
        };
        let mut hasher = sip::SipHasher13::new_with_key(&self.seed);
        hasher.write_u64(parts_key);
        feed(&fields, &mut |bytes| hasher.write(bytes));
        hasher.finish().max(1)
    }
}

#[inline(never)]
fn feed(fields: &dyn Fn(Emit<'_>), hash: Out<'_>) {
    fields(&mut |field, body| {
        // No UTF-8 holds 0xff, so a body cannot pass for the start of a field.
        hash(&[0xff, field as u8]);
        if let Body::Text(text) = body { Body::Id(text) } else { body }.write(hash);
    });
}
