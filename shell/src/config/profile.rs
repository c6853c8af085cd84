//! An agent's card, owned.

use a2a_mote_core::model::{Card, Provider, Skill};
use serde::Deserialize;

pub(crate) struct Profile {
    pub(crate) name: String,
    /// Whether the agent has routes.
    pub(crate) publish: bool,
    pub(crate) description: String,
    pub(super) version: String,
    pub(crate) input_modes: Vec<String>,
    pub(super) output_modes: Vec<String>,
    pub(super) skills: Vec<SkillTable>,
    pub(super) provider: Option<ProviderTable>,
    pub(super) documentation_url: Option<String>,
    pub(super) icon_url: Option<String>,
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

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ProviderTable {
    organization: String,
    url: String,
}

impl Profile {
    /// Lends the profile as the core's borrowed view.
    pub(crate) fn with_card<R>(&self, use_card: impl FnOnce(&Card<'_>) -> R) -> R {
        let lists: Vec<_> = (self.skills.iter())
            .map(|skill| {
                [&skill.tags, &skill.examples, &skill.input_modes, &skill.output_modes]
                    .map(|list| lent(list))
            })
            .collect();
        let skills: Vec<_> = (self.skills.iter().zip(&lists))
            .map(|(owned, [tags, examples, input_modes, output_modes])| {
                let mut skill = Skill::new(&owned.id, &owned.description);
                skill.name = owned.name.as_deref().unwrap_or(&owned.id);
                (skill.tags, skill.examples) = (tags, examples);
                (skill.input_modes, skill.output_modes) = (input_modes, output_modes);
                skill
            })
            .collect();
        let (input_modes, output_modes) = (lent(&self.input_modes), lent(&self.output_modes));

        let mut card = Card::new(&self.name, &self.description);
        card.version = &self.version;
        (card.input_modes, card.output_modes, card.skills) = (&input_modes, &output_modes, &skills);
        card.provider = self
            .provider
            .as_ref()
            .map(|provider| Provider::new(&provider.organization, &provider.url));
        card.documentation_url = self.documentation_url.as_deref();
        card.icon_url = self.icon_url.as_deref();
        use_card(&card)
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
        let provider = |provider: Provider<'_>| ProviderTable {
            organization: provider.organization.to_owned(),
            url: provider.url.to_owned(),
        };
        Self {
            name: card.name.to_owned(),
            publish: true,
            description: card.description.to_owned(),
            version: card.version.to_owned(),
            input_modes: owned(card.input_modes),
            output_modes: owned(card.output_modes),
            skills: card.skills.iter().map(skill).collect(),
            provider: card.provider.map(provider),
            documentation_url: card.documentation_url.map(str::to_owned),
            icon_url: card.icon_url.map(str::to_owned),
        }
    }
}

fn lent(list: &[String]) -> Vec<&str> {
    list.iter().map(String::as_str).collect()
}

fn owned(list: &[&str]) -> Vec<String> {
    list.iter().copied().map(str::to_owned).collect()
}
