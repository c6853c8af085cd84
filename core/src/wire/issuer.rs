//! An issuer of tokens, as a card lists it.

use crate::json::Writer;

/// An issuer whose tokens identify callers.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct ListedIssuer<'a> {
    /// The name of its security scheme.
    pub name: &'a str,
    /// Where it describes itself. One that does not is listed as a bearer scheme.
    pub discovery_url: Option<&'a str>,
    /// A token needs all the scopes of any one of these.
    pub scopes: &'a [&'a [&'a str]],
}

impl ListedIssuer<'_> {
    pub(super) fn write_scheme(&self, legacy: bool, json: &mut Writer<'_>) {
        let (variant, kind, members): (_, _, &[_]) = match self.discovery_url {
            Some(url) => {
                ("openIdConnectSecurityScheme", "openIdConnect", &[("openIdConnectUrl", url)])
            }
            None => {
                ("httpAuthSecurityScheme", "http", &[("scheme", "Bearer"), ("bearerFormat", "JWT")])
            }
        };
        let write_members =
            |json: &mut Writer<'_>| members.iter().for_each(|(key, text)| json.member(key, text));
        json.key(self.name).object(|json| {
            json.key(variant).object(write_members);
            if legacy {
                json.member("type", kind);
                write_members(json);
            }
        });
    }

    /// As 0.3's `security` has them, or else as 1.0's `securityRequirements`.
    pub(super) fn write_requirements(&self, legacy: bool, list: &mut Writer<'_>) {
        for scopes in self.scopes {
            list.object(|json| {
                if legacy {
                    return json.key(self.name).texts(scopes);
                }
                json.key("schemes").object(|json| {
                    json.key(self.name).object(|json| {
                        if !scopes.is_empty() {
                            json.key("list").texts(scopes);
                        }
                    })
                });
            });
        }
    }
}
