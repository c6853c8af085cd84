//! Writing an agent's card.

use core::fmt::Write;
use core::hash::Hasher;

use super::client::Binding;
use super::{Version, Versions};
use crate::json::{Out, Text, Writer};
use crate::model::{Card, Skill};

/// A card, with what the node adds: where the agent is, and how to call it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Listing<'a> {
    /// What the agent says about itself.
    pub card: &'a Card<'a>,
    /// The agent's base URL, without a final slash.
    pub url: &'a str,
    /// The versions served.
    pub versions: Versions,
    /// Whether callers need a bearer token.
    pub bearer: bool,
}

impl<'a> Listing<'a> {
    /// An agent at `url` that serves every version, to anyone.
    pub const fn new(card: &'a Card<'a>, url: &'a str) -> Self {
        Self { card, url, versions: Versions::ALL, bearer: false }
    }

    /// Writes the card. The one for 1.0 is pure; the one for 0.3 suits clients of both versions.
    pub fn write(&self, version: Version, out: Out<'_>) {
        let Card { name, description, .. } = *self.card;
        let legacy = version == Version::V0_3;
        Writer::new(out).object(|json| {
            json.member("name", name);
            json.member("description", description);
            json.member("version", self.card.version);
            self.interfaces(legacy, json);
            self.origin(json);
            json.key("capabilities").object(|json| {
                json.key("streaming").boolean(true);
                json.key("pushNotifications").boolean(false);
            });
            self.security(legacy, json);
            json.key("defaultInputModes").texts(self.card.input_modes);
            json.key("defaultOutputModes").texts(self.card.output_modes);
            json.key("skills").array(|list| match self.card.skills {
                [] => skill(&Skill::new(name, description), list),
                skills => skills.iter().for_each(|one| skill(one, list)),
            });
        });
    }

    /// An entity tag that changes whenever the card does.
    pub fn etag(&self, version: Version) -> impl AsRef<str> + use<> {
        let mut hasher = siphasher::sip::SipHasher13::new();
        self.write(version, &mut |bytes| hasher.write(bytes));
        let mut tag = heapless::String::<20>::new();
        // Sixteen digits and four other bytes always fit.
        let _ = write!(tag, "W/\"{:016x}\"", hasher.finish());
        tag
    }

    fn endpoint(&self, json: &mut Writer<'_>) {
        json.key("url").joined(&[Text::new(self.url), Text::new("/a2a")]);
    }

    fn interfaces(&self, legacy: bool, json: &mut Writer<'_>) {
        json.key("supportedInterfaces").array(|list| {
            for (version, binding) in
                self.versions.iter().flat_map(|v| Binding::ALL.map(|b| (v, b)))
            {
                list.object(|json| {
                    self.endpoint(json);
                    json.member("protocolBinding", binding.as_str());
                    json.member("protocolVersion", version.as_str());
                });
            }
        });
        if legacy {
            json.member("protocolVersion", "0.3.0");
            self.endpoint(json);
            json.member("preferredTransport", Binding::JsonRpc.as_str());
            json.key("additionalInterfaces").array(|list| {
                for binding in Binding::ALL {
                    list.object(|json| {
                        self.endpoint(json);
                        json.member("transport", binding.as_str());
                    });
                }
            });
        }
    }

    fn origin(&self, json: &mut Writer<'_>) {
        if let Some(provider) = self.card.provider {
            json.key("provider").object(|json| {
                json.member("organization", provider.organization);
                json.member("url", provider.url);
            });
        }
        for (key, url) in
            [("documentationUrl", self.card.documentation_url), ("iconUrl", self.card.icon_url)]
        {
            url.inspect(|url| json.member(key, url));
        }
    }

    fn security(&self, legacy: bool, json: &mut Writer<'_>) {
        if !self.bearer {
            return;
        }
        json.key("securitySchemes").object(|json| {
            json.key("bearer").object(|json| {
                json.key("httpAuthSecurityScheme").object(|json| json.member("scheme", "Bearer"));
                if legacy {
                    json.member("type", "http");
                    json.member("scheme", "bearer");
                }
            });
        });
        json.key("securityRequirements").array(|list| {
            list.object(|json| {
                json.key("schemes").object(|json| json.key("bearer").object(|_| {}))
            });
        });
        if legacy {
            json.key("security").array(|list| list.object(|json| json.key("bearer").texts(&[])));
        }
    }
}

fn skill(skill: &Skill<'_>, list: &mut Writer<'_>) {
    list.object(|json| {
        json.member("id", skill.id);
        json.member("name", skill.name);
        json.member("description", skill.description);
        json.key("tags").texts(if skill.tags.is_empty() {
            core::slice::from_ref(&skill.id)
        } else {
            skill.tags
        });
        let lists = [
            ("examples", skill.examples),
            ("inputModes", skill.input_modes),
            ("outputModes", skill.output_modes),
        ];
        for (key, texts) in lists.into_iter().filter(|(_, texts)| !texts.is_empty()) {
            json.key(key).texts(texts);
        }
    });
}
