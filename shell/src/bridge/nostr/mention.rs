//! Which events are answered. The relay is asked for no others, but is not trusted to comply.

use super::config::Settings;
use super::event::{self, Event};
use super::keys::from_hex;

/// In bytes. It is the most that Buzz's clients send.
pub(super) const MAX_TEXT: usize = 64 * 1024;
/// In seconds. Buzz takes no event from further ahead.
const MAX_AHEAD: i64 = 900;

pub(super) struct Mention {
    pub(super) id: String,
    pub(super) channel: String,
    /// The event that began its thread, which may be itself.
    pub(super) root: String,
    pub(super) author: String,
    pub(super) created_at: i64,
    /// If it is longer than [`MAX_TEXT`], only enough to show that.
    pub(super) text: String,
}

impl Mention {
    /// Makes every check but that of the signature, cheapest first.
    pub(super) fn screen(event: &Event<'_>, config: &Settings) -> Result<Self, &'static str> {
        if event.kind != event::CHAT {
            return Err("it is not a chat message");
        }
        if event.author == config.key.public {
            return Err("it is the agent's own");
        }
        if !config.answers(&event.author) {
            return Err("its author is not among `authors`");
        }
        let channel = event.tags("h").next().map(|(channel, _)| channel);
        let channel = config.channels.iter().find(|ours| Some(ours.as_str()) == channel);
        let channel = channel.ok_or("it is not in one of `channels`")?;
        let own = config.key.public.hex();
        if !event.tags("p").any(|(mentioned, _)| mentioned == own) {
            return Err("it does not mention the agent");
        }
        if event.created_at > event::now() + MAX_AHEAD {
            return Err("it is dated in the future, or this machine's clock is behind");
        }
        if !event.has_true_id() {
            return Err("its id is not its hash");
        }
        let mut text = String::new();
        for letter in event.content.chars() {
            text.push(letter);
            if text.len() > MAX_TEXT {
                break;
            }
        }
        Ok(Self {
            id: hex::encode(event.id),
            channel: channel.clone(),
            root: hex::encode(root(event).unwrap_or(event.id)),
            author: event.author.hex(),
            created_at: event.created_at,
            text,
        })
    }

    /// The author names the root, so without the channel a thread elsewhere could be joined.
    pub(super) fn context(&self) -> String {
        format!("{}:{}", self.channel, self.root)
    }
}

/// As Buzz reads it: a direct reply marks only its parent, and a lone `root` marker is no reply.
fn root(event: &Event<'_>) -> Option<[u8; 32]> {
    let marked = |wanted| {
        event
            .tags("e")
            .filter(|(_, marker)| *marker == Some(wanted))
            .find_map(|(id, _)| from_hex(id))
    };
    marked("reply").map(|parent| marked("root").unwrap_or(parent))
}
