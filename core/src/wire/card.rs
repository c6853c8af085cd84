//! Writing an agent's card.

use core::fmt::Write;
use core::hash::Hasher;

use super::client::Binding;
use super::head::API_KEY_HEADER;
use super::{ListedIssuer, Version, Versions};
use crate::json::{Out, Text, Writer};
use crate::model::{Card, Extension, Skill};

/// The profile has no name for itself. This is the one that its reference implementation uses.
const MQTT_BINDING: &str = "MQTTv5+JSONRPCv2";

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
    /// What 1.0 callers are to send as their tenant.
    pub tenant: Option<&'a str>,
    /// Whether a bearer token identifies a caller.
    pub bearer: bool,
    /// Whether an API key does.
    pub api_key: bool,
    /// Whether a client certificate does.
    pub mutual_tls: bool,
    /// Those whose tokens do.
    #[cfg(feature = "oauth")]
    pub(crate) issuers: &'a [ListedIssuer<'a>],
    /// Whether push notifications are sent.
    pub push: bool,
    /// Whether there is an extended card.
    pub extended_card: bool,
    #[doc(hidden)]
    pub grpc: Option<&'a GrpcListing<'a>>,
}

/// Where an agent is over gRPC.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct GrpcListing<'a> {
    /// `HOST:PORT`
    pub address: &'a str,
    /// What tells it from the others there.
    pub tenant: &'a str,
    /// Whether it gets the calls that have no tenant. No call in 0.3 has one.
    pub is_default: bool,
}

impl<'a> Listing<'a> {
    /// An agent at `url` that serves every version, to anyone.
    pub const fn new(card: &'a Card<'a>, url: &'a str) -> Self {
        Self {
            card,
            url,
            versions: Versions::ALL,
            tenant: None,
            bearer: false,
            api_key: false,
            mutual_tls: false,
            #[cfg(feature = "oauth")]
            issuers: &[],
            push: false,
            extended_card: false,
            grpc: None,
        }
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
            self.capabilities(legacy, json);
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

    fn grpc_in(&self, version: Version) -> Option<&GrpcListing<'_>> {
        self.grpc.filter(|grpc| crate::GRPC && (version == Version::V1_0 || grpc.is_default))
    }

    fn interfaces(&self, legacy: bool, json: &mut Writer<'_>) {
        json.key("supportedInterfaces").array(|list| {
            if crate::MQTT && self.url.starts_with("mqtt") {
                return list.object(|json| {
                    json.member("url", self.url);
                    json.member("protocolBinding", MQTT_BINDING);
                    json.member("protocolVersion", Version::V1_0.as_str());
                    self.tenant.inspect(|tenant| json.member("tenant", tenant));
                });
            }
            for (version, binding) in
                self.versions.iter().flat_map(|v| Binding::ALL.map(|b| (v, b)))
            {
                list.object(|json| {
                    self.endpoint(json);
                    json.member("protocolBinding", binding.as_str());
                    json.member("protocolVersion", version.as_str());
                    if let (Some(tenant), Version::V1_0) = (self.tenant, version) {
                        json.member("tenant", tenant);
                    }
                });
            }
            for version in self.versions.iter() {
                let Some(grpc) = self.grpc_in(version) else { continue };
                list.object(|json| {
                    json.member("url", grpc.address);
                    json.member("protocolBinding", Binding::Grpc.as_str());
                    json.member("protocolVersion", version.as_str());
                    if version == Version::V1_0 {
                        json.member("tenant", grpc.tenant);
                    }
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
                if let Some(grpc) = self.grpc_in(Version::V0_3) {
                    list.object(|json| {
                        json.member("url", grpc.address);
                        json.member("transport", Binding::Grpc.as_str());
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

    fn capabilities(&self, legacy: bool, json: &mut Writer<'_>) {
        json.key("capabilities").object(|json| {
            json.key("streaming").boolean(true);
            json.key("pushNotifications").boolean(self.push);
            if self.extended_card {
                json.key("extendedAgentCard").boolean(true);
            }
            if !self.card.extensions.is_empty() {
                json.key("extensions")
                    .array(|list| self.card.extensions.iter().for_each(|one| extension(one, list)));
            }
        });
        if legacy && self.extended_card {
            json.key("supportsAuthenticatedExtendedCard").boolean(true);
        }
    }

    /// Lists these issuers. Without the feature `oauth` there are none.
    #[doc(hidden)]
    pub const fn with_issuers(self, _issuers: &'a [ListedIssuer<'a>]) -> Self {
        Self {
            #[cfg(feature = "oauth")]
            issuers: _issuers,
            ..self
        }
    }

    const fn issuers(&self) -> &'a [ListedIssuer<'a>] {
        #[cfg(feature = "oauth")]
        return self.issuers;
        #[cfg(not(feature = "oauth"))]
        &[]
    }

    fn security(&self, legacy: bool, json: &mut Writer<'_>) {
        let offered = [self.bearer, self.api_key, self.mutual_tls];
        let schemes = || {
            SCHEMES.iter().zip(offered).filter(|&(_, offered)| offered).map(|(scheme, _)| scheme)
        };
        let issuers = self.issuers();
        if schemes().next().is_none() && issuers.is_empty() {
            return;
        }
        let members = |members: &[(&str, &str)], json: &mut Writer<'_>| {
            members.iter().for_each(|(key, text)| json.member(key, text))
        };
        json.key("securitySchemes").object(|json| {
            for scheme in schemes() {
                json.key(scheme.name).object(|json| {
                    json.key(scheme.variant).object(|json| members(scheme.members, json));
                    members(if legacy { scheme.legacy } else { &[] }, json);
                });
            }
            issuers.iter().for_each(|issuer| issuer.write_scheme(legacy, json));
        });
        // Any one of them will do.
        json.key("securityRequirements").array(|list| {
            schemes().for_each(|scheme| {
                list.object(|json| {
                    json.key("schemes").object(|json| json.key(scheme.name).object(|_| {}))
                })
            });
            issuers.iter().for_each(|issuer| issuer.write_requirements(false, list));
        });
        if legacy {
            json.key("security").array(|list| {
                schemes().for_each(|scheme| list.object(|json| json.key(scheme.name).texts(&[])));
                issuers.iter().for_each(|issuer| issuer.write_requirements(true, list));
            });
        }
    }
}

/// A security scheme, in 1.0's shape and in 0.3's.
struct Scheme {
    name: &'static str,
    variant: &'static str,
    members: &'static [(&'static str, &'static str)],
    legacy: &'static [(&'static str, &'static str)],
}

const SCHEMES: [Scheme; 3] = [
    Scheme {
        name: "bearer",
        variant: "httpAuthSecurityScheme",
        members: &[("scheme", "Bearer")],
        legacy: &[("type", "http"), ("scheme", "Bearer")],
    },
    Scheme {
        name: "apiKey",
        variant: "apiKeySecurityScheme",
        members: &[("location", "header"), ("name", API_KEY_HEADER)],
        legacy: &[("type", "apiKey"), ("in", "header"), ("name", API_KEY_HEADER)],
    },
    Scheme {
        name: "mtls",
        variant: "mtlsSecurityScheme",
        members: &[("description", "A client certificate")],
        legacy: &[("type", "mutualTLS")],
    },
];

/// Defaults are left out, as a card that is to be signed must have it.
fn extension(extension: &Extension<'_>, list: &mut Writer<'_>) {
    list.object(|json| {
        json.member("uri", extension.uri);
        extension.description.inspect(|description| json.member("description", description));
        if extension.required {
            json.key("required").boolean(true);
        }
        extension.params.inspect(|&params| json.key("params").json(params));
    });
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
