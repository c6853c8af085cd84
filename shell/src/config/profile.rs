//! An agent's card, owned.

use a2a_mote_core::json::{Text, Value};
use a2a_mote_core::model::{Card, Extension, Provider, Skill};
use serde::Deserialize;

use super::Exec;
use crate::delegation::{self, Passes};

pub(crate) struct Profile {
    pub(crate) name: String,
    /// Whether the agent has routes.
    pub(crate) publish: bool,
    pub(crate) push: bool,
    pub(crate) passes: Passes,
    pub(crate) on_finish: Option<Exec>,
    #[cfg(feature = "nostr")]
    pub(crate) nostr: Option<std::sync::Arc<super::Nostr>>,
    pub(crate) tenant: Option<String>,
    pub(crate) description: String,
    pub(super) version: String,
    pub(crate) input_modes: Vec<String>,
    pub(super) output_modes: Vec<String>,
    pub(super) skills: Vec<SkillTable>,
    pub(crate) extensions: Vec<ExtensionTable>,
    pub(super) provider: Option<ProviderTable>,
    pub(super) documentation_url: Option<String>,
    pub(crate) icon_url: Option<String>,
    pub(crate) extended: Option<ExtendedTable>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SkillTable {
    id: String,
    name: Option<String>,
    description: String,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    examples: Vec<String>,
    #[serde(default)]
    input_modes: Vec<String>,
    #[serde(default)]
    output_modes: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExtensionTable {
    pub(crate) uri: String,
    description: Option<String>,
    #[serde(default)]
    pub(crate) required: bool,
    params: Option<JsonObject>,
}

/// A TOML table, held as JSON.
#[derive(Deserialize)]
#[serde(from = "toml::Table")]
pub(super) struct JsonObject(pub(super) String);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ProviderTable {
    organization: String,
    url: String,
}

/// What callers with credentials see besides.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ExtendedTable {
    description: Option<String>,
    skills: Vec<SkillTable>,
}

impl Profile {
    /// The caller that owns the tasks from its channels. No name in a config can have a colon.
    #[cfg(feature = "nostr")]
    pub(crate) fn own_caller(&self) -> Option<String> {
        self.nostr.as_ref().map(|_| format!("nostr:{}", self.name))
    }

    pub(crate) fn skill_descriptions(&self) -> impl Iterator<Item = &str> {
        self.skills.iter().map(|skill| skill.description.as_str())
    }

    /// Lends the profile as the core's borrowed view, with one more extension.
    pub(crate) fn with_card<R>(
        &self,
        extended: bool,
        more: Extension<'_>,
        use_card: impl FnOnce(&Card<'_>) -> R,
    ) -> R {
        let extended = self.extended.as_ref().filter(|_| extended);
        let own = self.skills.iter().chain(extended.iter().flat_map(|extended| &extended.skills));
        let lists: Vec<_> = own
            .clone()
            .map(|skill| {
                [&skill.tags, &skill.examples, &skill.input_modes, &skill.output_modes]
                    .map(|list| lent(list))
            })
            .collect();
        // The skill that stands for the whole agent stays, when the extended card adds to it.
        let implied = self.skills.is_empty().then(|| Skill::new(&self.name, &self.description));
        let skills: Vec<_> = implied
            .into_iter()
            .chain(own.zip(&lists).map(|(skill, lists)| skill.view(lists)))
            .collect();
        let extensions: Vec<_> =
            self.extensions.iter().map(ExtensionTable::view).chain([more]).collect();
        let (input_modes, output_modes) = (lent(&self.input_modes), lent(&self.output_modes));

        let mut card = Card::new(
            &self.name,
            extended
                .and_then(|extended| extended.description.as_ref())
                .unwrap_or(&self.description),
        );
        card.version = &self.version;
        (card.input_modes, card.output_modes) = (&input_modes, &output_modes);
        (card.skills, card.extensions) = (&skills, &extensions);
        card.provider = self
            .provider
            .as_ref()
            .map(|provider| Provider::new(&provider.organization, &provider.url));
        card.documentation_url = self.documentation_url.as_deref();
        card.icon_url = self.icon_url.as_deref();
        use_card(&card)
    }
}

impl SkillTable {
    fn view<'a>(
        &'a self,
        [tags, examples, input_modes, output_modes]: &'a [Vec<&str>; 4],
    ) -> Skill<'a> {
        let mut skill = Skill::new(&self.id, &self.description);
        skill.name = self.name.as_deref().unwrap_or(&self.id);
        (skill.tags, skill.examples) = (tags, examples);
        (skill.input_modes, skill.output_modes) = (input_modes, output_modes);
        skill
    }
}

impl ExtensionTable {
    pub(super) fn delegation() -> Self {
        let description =
            "Passes on the chain of agents that a task came through, and refuses a loop";
        let (uri, description) = (delegation::URI.to_owned(), Some(description.to_owned()));
        Self { uri, description, required: false, params: None }
    }

    fn view(&self) -> Extension<'_> {
        let mut extension = Extension::new(&self.uri);
        (extension.description, extension.required) = (self.description.as_deref(), self.required);
        extension.params =
            self.params.as_ref().and_then(|params| Value::parse(params.0.as_bytes()).ok());
        extension
    }
}

impl From<toml::Table> for JsonObject {
    fn from(table: toml::Table) -> Self {
        Self(json(&toml::Value::Table(table)))
    }
}

/// The TOML parser's limit on nesting bounds this recursion.
fn json(value: &toml::Value) -> String {
    let quoted = |text: &str| Text::new(text).quoted().to_string();
    match value {
        toml::Value::String(text) => quoted(text),
        toml::Value::Datetime(time) => quoted(&time.to_string()),
        toml::Value::Integer(number) => number.to_string(),
        toml::Value::Float(number) if number.is_finite() => number.to_string(),
        toml::Value::Float(_) => "null".to_owned(),
        toml::Value::Boolean(flag) => flag.to_string(),
        toml::Value::Array(items) => {
            format!("[{}]", items.iter().map(json).collect::<Vec<_>>().join(","))
        }
        toml::Value::Table(table) => {
            let members: Vec<_> = table
                .iter()
                .map(|(key, value)| format!("{}:{}", quoted(key), json(value)))
                .collect();
            format!("{{{}}}", members.join(","))
        }
    }
}

impl From<&Card<'_>> for Profile {
    fn from(card: &Card<'_>) -> Self {
        let skill = |skill: &Skill<'_>| SkillTable {
            id: skill.id.to_owned(),
            name: Some(skill.name.to_owned()),
            description: skill.description.to_owned(),
            tags: owned(skill.tags),
            examples: owned(skill.examples),
            input_modes: owned(skill.input_modes),
            output_modes: owned(skill.output_modes),
        };
        let extension = |extension: &Extension<'_>| ExtensionTable {
            uri: extension.uri.to_owned(),
            description: extension.description.map(str::to_owned),
            required: extension.required,
            params: extension.params.map(|params| JsonObject(params.as_json().to_owned())),
        };
        let provider = |provider: Provider<'_>| ProviderTable {
            organization: provider.organization.to_owned(),
            url: provider.url.to_owned(),
        };
        Self {
            name: card.name.to_owned(),
            publish: true,
            push: cfg!(feature = "push"),
            tenant: None,
            passes: Passes::Nothing,
            on_finish: None,
            #[cfg(feature = "nostr")]
            nostr: None,
            description: card.description.to_owned(),
            version: card.version.to_owned(),
            input_modes: owned(card.input_modes),
            output_modes: owned(card.output_modes),
            skills: card.skills.iter().map(skill).collect(),
            extensions: card.extensions.iter().map(extension).collect(),
            provider: card.provider.map(provider),
            documentation_url: card.documentation_url.map(str::to_owned),
            icon_url: card.icon_url.map(str::to_owned),
            extended: None,
        }
    }
}

fn lent(list: &[String]) -> Vec<&str> {
    list.iter().map(String::as_str).collect()
}

fn owned(list: &[&str]) -> Vec<String> {
    list.iter().copied().map(str::to_owned).collect()
}
