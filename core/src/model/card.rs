//! What an agent says about itself.

use crate::json::Value;

/// An agent's self-description. The node adds the addresses, versions and capabilities.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Card<'a> {
    /// A name for people.
    pub name: &'a str,
    /// What it does.
    pub description: &'a str,
    /// The agent's own version.
    pub version: &'a str,
    /// The media types it takes; `image/*` and `*/*` are allowed.
    pub input_modes: &'a [&'a str],
    /// The media types it produces.
    pub output_modes: &'a [&'a str],
    /// What it can do. With none, the card shows one skill made of the name and description.
    pub skills: &'a [Skill<'a>],
    /// The extensions it knows.
    pub extensions: &'a [Extension<'a>],
    /// Who runs it.
    pub provider: Option<Provider<'a>>,
    /// Where its manual is.
    pub documentation_url: Option<&'a str>,
    /// Where its icon is.
    pub icon_url: Option<&'a str>,
}

impl<'a> Card<'a> {
    /// An agent that takes any media type and produces text.
    pub const fn new(name: &'a str, description: &'a str) -> Self {
        Self {
            name,
            description,
            version: "1.0.0",
            input_modes: &["text/plain", "*/*"],
            output_modes: &["text/plain"],
            skills: &[],
            extensions: &[],
            provider: None,
            documentation_url: None,
            icon_url: None,
        }
    }
}

/// One thing that an agent can do.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Skill<'a> {
    /// Its id within the card.
    pub id: &'a str,
    /// A name for people.
    pub name: &'a str,
    /// What it does.
    pub description: &'a str,
    /// Keywords. With none, the card shows the id, since the protocol wants at least one.
    pub tags: &'a [&'a str],
    /// Requests that it would handle.
    pub examples: &'a [&'a str],
    /// The media types it takes, if not the card's.
    pub input_modes: &'a [&'a str],
    /// The media types it produces, if not the card's.
    pub output_modes: &'a [&'a str],
}

impl<'a> Skill<'a> {
    /// A skill named after its id.
    pub const fn new(id: &'a str, description: &'a str) -> Self {
        Self {
            id,
            name: id,
            description,
            tags: &[],
            examples: &[],
            input_modes: &[],
            output_modes: &[],
        }
    }
}

/// An addition to the protocol that an agent knows.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Extension<'a> {
    /// What names it.
    pub uri: &'a str,
    /// How the agent uses it.
    pub description: Option<&'a str>,
    /// Whether a request that does not name it is refused.
    pub required: bool,
    /// Its settings, a JSON object.
    pub params: Option<Value<'a>>,
}

impl<'a> Extension<'a> {
    /// An optional extension.
    pub const fn new(uri: &'a str) -> Self {
        Self { uri, description: None, required: false, params: None }
    }
}

/// Who runs an agent.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Provider<'a> {
    /// Their name.
    pub organization: &'a str,
    /// Their web site.
    pub url: &'a str,
}

impl<'a> Provider<'a> {
    /// A provider.
    pub const fn new(organization: &'a str, url: &'a str) -> Self {
        Self { organization, url }
    }
}
