//! Reading other agents' cards: from 0.1 to 1.0, and mixtures of them.

use super::{Binding, Protocol};
use crate::json::{Text, Value};
use crate::model::{Error, ErrorKind};
#[cfg(feature = "skills")]
use crate::skill::{SCHEMAS_URI, TypedSkill};
use crate::wire::Version;
use crate::wire::read::{Member, pick};

/// Another agent's card. Whatever is missing or malformed in it, beyond the name, reads as absent.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RemoteCard<'a> {
    /// The agent's name.
    pub name: Text<'a>,
    /// What it does.
    pub description: Text<'a>,
    /// The agent's own version.
    pub version: Text<'a>,
    /// Whether it streams.
    pub streaming: bool,
    /// Whether it sends push notifications.
    pub push: bool,
    /// Whether it has an extended card.
    pub extended_card: bool,
    json: Value<'a>,
}

/// One way to reach an agent.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Interface<'a> {
    /// Where.
    pub url: Text<'a>,
    /// The binding, as the card names it.
    pub binding: Text<'a>,
    /// The version, as the card names or implies it.
    pub version: Text<'a>,
    /// To be sent with every request.
    pub tenant: Option<Text<'a>>,
}

/// One thing that another agent can do.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RemoteSkill<'a> {
    /// Its name, or else its id.
    pub name: Text<'a>,
    /// What it does.
    pub description: Text<'a>,
}

fn text(member: Member<'_>) -> Option<Text<'_>> {
    member.text().ok().flatten()
}

fn inside(member: Member<'_>) -> Value<'_> {
    member.any().unwrap_or(Value::NULL)
}

impl Interface<'_> {
    /// None for a binding or version that this crate does not speak.
    pub fn protocol(&self) -> Option<Protocol> {
        self.with_binding(Binding::named(self.binding)?)
    }

    /// Like [`protocol`](Self::protocol), for a host that has gRPC if this build does.
    #[doc(hidden)]
    pub fn any_protocol(&self) -> Option<Protocol> {
        let is_grpc = crate::GRPC && self.binding.reads_as(Binding::Grpc.as_str());
        if is_grpc { self.with_binding(Binding::Grpc) } else { self.protocol() }
    }

    fn with_binding(&self, binding: Binding) -> Option<Protocol> {
        let named = self.version.as_str()?.trim_start_matches('v');
        // Before 0.3 the cards differed more than the calls did.
        let version = if named.starts_with("0.") { Version::V0_3 } else { named.parse().ok()? };
        Some(Protocol { version, binding })
    }
}

impl<'a> RemoteCard<'a> {
    /// Reads a card: an object with a name, and an address or else capabilities.
    pub fn read(json: Value<'a>) -> Result<Self, Error> {
        let [name, description, version, capabilities, extended_0_3] = pick(
            json,
            &[
                "name",
                "description",
                "version",
                "capabilities",
                "supportsAuthenticatedExtendedCard",
            ],
        );
        let [streaming, push, extended] =
            pick(inside(capabilities), &["streaming", "pushNotifications", "extendedAgentCard"]);
        let is_set = |member: Member<'_>| member.boolean() == Ok(Some(true));
        let card = Self {
            name: text(name).unwrap_or_default(),
            description: text(description).unwrap_or_default(),
            version: text(version).unwrap_or_default(),
            streaming: is_set(streaming),
            push: is_set(push),
            extended_card: is_set(extended) || is_set(extended_0_3),
            json,
        };
        let is_card = inside(capabilities).is_object()
            || json.get("url").is_some()
            || card.interfaces().next().is_some();
        if card.name.is_empty() || !is_card {
            let message = "not an agent card: it needs a name, and a url or supportedInterfaces";
            return Err(Error::new(ErrorKind::InvalidAgentResponse, message));
        }
        Ok(card)
    }

    /// Its interfaces, best first: those in 1.0's form, then those in the older one.
    pub fn interfaces(&self) -> impl Iterator<Item = Interface<'a>> + Clone + use<'a> {
        self.with_or_without_url().filter(|interface| !interface.url.is_empty())
    }

    fn with_or_without_url(&self) -> impl Iterator<Item = Interface<'a>> + Clone + use<'a> {
        let [listed, additional, version, versions] = pick(
            self.json,
            &["supportedInterfaces", "additionalInterfaces", "protocolVersion", "protocolVersions"],
        );
        let stated = text(version).or_else(|| inside(versions).elements().next()?.as_text());
        let new = inside(listed)
            .elements()
            .map(move |json| interface(json, stated.unwrap_or(Text::new("1.0"))));
        let is_old = inside(listed).elements().next().is_none() || self.json.get("url").is_some();
        let old = is_old.then_some(self.json).into_iter().chain(inside(additional).elements());
        new.chain(old.map(move |json| interface(json, stated.unwrap_or(Text::new("0.3")))))
    }

    /// The interface to use: of the first of `bindings` that it offers, else any; in `version`, else
    /// the newest; and of those, the one that it lists first. Its URL is empty only if the card gives
    /// none at all.
    pub fn choose(
        &self,
        version: Option<Version>,
        bindings: &[Binding],
    ) -> Option<(Interface<'a>, Protocol)> {
        self.choose_by(Interface::protocol, version, bindings)
    }

    /// Like [`choose`](Self::choose). Protobuf carries less than JSON, so gRPC is the last resort.
    #[doc(hidden)]
    pub fn choose_any(
        &self,
        version: Option<Version>,
        bindings: &[Binding],
    ) -> Option<(Interface<'a>, Protocol)> {
        self.choose_by(Interface::any_protocol, version, bindings)
    }

    fn choose_by(
        &self,
        protocol: fn(&Interface<'a>) -> Option<Protocol>,
        version: Option<Version>,
        bindings: &[Binding],
    ) -> Option<(Interface<'a>, Protocol)> {
        let has_url = self.interfaces().next().is_some();
        self.with_or_without_url()
            .filter(|interface| !(has_url && interface.url.is_empty()))
            .filter_map(|interface| Some((interface, protocol(&interface)?)))
            .filter(|(_, protocol)| version.is_none_or(|pinned| pinned == protocol.version))
            .min_by_key(|(_, protocol)| {
                let preference = bindings.iter().position(|&binding| binding == protocol.binding);
                let unasked = bindings.len() + usize::from(protocol.binding.is_grpc());
                (preference.unwrap_or(unasked), core::cmp::Reverse(protocol.version))
            })
    }

    /// Its skills.
    pub fn skills(&self) -> impl Iterator<Item = RemoteSkill<'a>> + use<'a> {
        inside(pick(self.json, &["skills"])[0]).elements().map(|skill| {
            let [name, id, description] = pick(skill, &["name", "id", "description"]).map(text);
            RemoteSkill {
                name: name.or(id).unwrap_or_default(),
                description: description.unwrap_or_default(),
            }
        })
    }

    /// Those of its skills that have a schema. Their arguments are for the agent to check.
    #[cfg(feature = "skills")]
    pub fn typed_skills(&self) -> impl Iterator<Item = TypedSkill<'a>> + use<'a> {
        let [capabilities, skills] = pick(self.json, &["capabilities", "skills"]).map(inside);
        let schemas = inside(pick(capabilities, &["extensions"])[0]).elements().find_map(|it| {
            let [uri, params] = pick(it, &["uri", "params"]);
            (text(uri)? == SCHEMAS_URI).then(|| inside(params))
        });
        let schemas = schemas.unwrap_or(Value::NULL).members();
        schemas.filter(|(_, schema)| schema.is_object()).map(move |(id, schema)| {
            let description = skills.elements().find_map(|skill| {
                let [own_id, description] = pick(skill, &["id", "description"]).map(text);
                description.filter(|_| own_id == Some(id))
            });
            TypedSkill::unchecked(id, description.unwrap_or_default(), schema)
        })
    }

    /// The URIs of its extensions, each with whether a caller must use it.
    pub fn extensions(&self) -> impl Iterator<Item = (Text<'a>, bool)> + use<'a> {
        let capabilities = inside(pick(self.json, &["capabilities"])[0]);
        inside(pick(capabilities, &["extensions"])[0]).elements().filter_map(|extension| {
            let [uri, required] = pick(extension, &["uri", "required"]);
            Some((text(uri)?, required.boolean() == Ok(Some(true))))
        })
    }

    /// The names of its security schemes.
    pub fn security_schemes(&self) -> impl Iterator<Item = Text<'a>> + use<'a> {
        let [schemes, authentication] = pick(self.json, &["securitySchemes", "authentication"]);
        let in_0_1 = inside(pick(inside(authentication), &["schemes"])[0])
            .elements()
            .filter_map(Value::as_text);
        inside(schemes).members().map(|(name, _)| name).chain(in_0_1)
    }

    /// Where an API key goes, if it takes one: `header`, `query` or `cookie`, and under what name.
    pub fn api_key(&self) -> Option<(Text<'a>, Text<'a>)> {
        inside(pick(self.json, &["securitySchemes"])[0]).members().find_map(|(_, scheme)| {
            let scheme = pick(scheme, &["apiKeySecurityScheme"])[0].any().unwrap_or(scheme);
            let [location, within, name] = pick(scheme, &["location", "in", "name"]).map(text);
            location.or(within).zip(name)
        })
    }
}

fn interface<'a>(json: Value<'a>, implied: Text<'a>) -> Interface<'a> {
    let [url, binding, transport, preferred, version, tenant] = pick(
        json,
        &["url", "protocolBinding", "transport", "preferredTransport", "protocolVersion", "tenant"],
    )
    .map(text);
    let binding =
        binding.or(transport).or(preferred).unwrap_or(Text::new(Binding::JsonRpc.as_str()));
    Interface { url: url.unwrap_or_default(), binding, version: version.unwrap_or(implied), tenant }
}
