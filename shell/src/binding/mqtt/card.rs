//! An agent's card, as it is retained on the broker.

use a2a_mote_core::model::{AgentId, Card, Extension};
use a2a_mote_core::wire::mqtt::EXTENSION_URI;
use a2a_mote_core::wire::{Listing, Version};
use bytes::Bytes;

use super::Settings;
use crate::client::CHUNKS_URI;
use crate::hub::{Directory, Profile};

/// MQTT's own limit.
const MAX_WILL: usize = u16::MAX as usize;
/// Its URL, security schemes, extensions and signatures.
const FRONT: usize = 4 * 1024;

/// It is held as published, and written again to see whether it has changed.
pub(super) fn memory(profile: &Profile) -> usize {
    let mut len = FRONT + profile.room_to_grow();
    profile.with_card(true, &[], &profile.typed_skills(), |card| {
        Listing::new(card, "mqtt").write(Version::V1_0, &mut |bytes| len += bytes.len());
    });
    3 * len
}

#[derive(Clone, Copy)]
pub(super) struct Cards<'a> {
    pub(super) settings: &'a Settings,
    pub(super) directory: &'a Directory,
    pub(super) agent: AgentId,
}

impl Cards<'_> {
    /// A signature differs each time, so this is what tells whether the card has changed.
    pub(super) fn unsigned(self, is_extended: bool) -> Vec<u8> {
        let profile = self.directory.profile(self.agent);
        let mut own = Extension::new(EXTENSION_URI);
        own.description = Some("Numbers its replies, and says while it works that it does");
        let offers_chunks = self.directory.may_stream_whole(self.agent)
            && profile.extensions.iter().all(|declared| declared.uri != CHUNKS_URI);
        let more = Vec::from_iter(
            offers_chunks.then(|| Extension::new(CHUNKS_URI)).into_iter().chain([own]),
        );
        profile.with_card(is_extended, &more, &profile.shown_skills(), |card| self.write(card))
    }

    pub(super) fn signed(self, card: &[u8]) -> Bytes {
        let signer = self.settings.signer.as_ref();
        signer.map_or_else(|| card.to_vec(), |signer| signer.sign(card.to_vec(), card)).into()
    }

    /// The whole card if it fits, and else one with only its name and address.
    pub(super) fn will(self, whole: &Bytes) -> Bytes {
        if whole.len() <= MAX_WILL {
            return whole.clone();
        }
        let name = &self.directory.profile(self.agent).name;
        self.signed(&self.write(&Card::new(name, "Its whole card is there when it is online")))
    }

    fn write(self, card: &Card<'_>) -> Vec<u8> {
        let (account, profile) = (&self.settings.account, self.directory.profile(self.agent));
        let url =
            format!("{}/{}/{}/{}", account.broker.url(), account.org, account.unit, profile.name);
        let mut listing = Listing::new(card, &url);
        listing.tenant = profile.tenant.as_deref();
        listing.bearer = self.directory.callers.iter().any(|caller| caller.token.is_some());
        (listing.push, listing.extended_card) = (profile.push, profile.extended.is_some());
        let mut json = Vec::new();
        self.directory.issuers.listed(|issuers| {
            let listing = listing.with_issuers(issuers);
            listing.write(Version::V1_0, &mut |bytes| json.extend_from_slice(bytes));
        });
        json
    }
}
