//! Where a request may go. Nothing here touches the network.

use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;

use super::{NetError, is_loopback_host, is_public};
use crate::base::{Origin, SetupError, canonical_host};

/// Who chose an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trust {
    /// The operator.
    Typed,
    /// A card in a local file.
    LocalFile,
    /// Anyone else: a model, a caller, a redirect, or a card that points elsewhere.
    Learnt,
}

/// An entry of `outbound.allow`.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Allowed {
    Endpoint(String, u16),
    Network(IpNet),
}

impl FromStr for Allowed {
    type Err = SetupError;

    fn from_str(text: &str) -> Result<Self, SetupError> {
        let endpoint = || {
            let (host, port) = text
                .trim()
                .rsplit_once(':')
                .filter(|(host, _)| !host.is_empty() && !host.contains('/'))?;
            Some(Self::Endpoint(canonical_host(host), port.parse().ok()?))
        };
        let parsed = text.trim().parse().ok().map(Self::Network).or_else(endpoint);
        let wanted = "must be HOST:PORT, or a range such as 192.168.1.0/24";
        parsed.ok_or_else(|| SetupError::new(format_args!("{text:?} {wanted}")))
    }
}

impl TryFrom<String> for Allowed {
    type Error = SetupError;

    fn try_from(text: String) -> Result<Self, SetupError> {
        text.parse()
    }
}

#[derive(Clone, Default)]
pub(crate) struct Policy {
    pub(crate) allowed: Vec<Allowed>,
}

impl Policy {
    /// Judges an origin before it is resolved, so that a name which cannot be allowed is not even looked up.
    pub(crate) fn check_name(&self, origin: &Origin, trust: Trust) -> Result<(), NetError> {
        if let Ok(address) = origin.host.parse() {
            return self.check(origin, trust, &[address]);
        }
        if is_loopback_host(&origin.host) {
            return self.check(origin, trust, &[IpAddr::from([127, 0, 0, 1])]);
        }
        if self.names(origin, trust) {
            return Ok(());
        }
        // A resolver would read `0x7f.1` or `2130706433` as an address.
        if origin
            .host
            .trim_end_matches('.')
            .rsplit('.')
            .next()
            .is_some_and(|last| last.starts_with(|c: char| c.is_ascii_digit()))
        {
            return Err(refusal(origin, "an address must be spelled in the usual way"));
        }
        let ranges = self.allowed.iter().any(|allowed| matches!(allowed, Allowed::Network(_)));
        if origin.tls || ranges { Ok(()) } else { Err(refusal(origin, NOT_HTTPS)) }
    }

    /// Judges every address that the origin resolved to. One bad answer refuses them all.
    pub(crate) fn check(
        &self,
        origin: &Origin,
        trust: Trust,
        addresses: &[IpAddr],
    ) -> Result<(), NetError> {
        let excepted = |address: IpAddr| {
            let in_range = |allowed: &Allowed| matches!(allowed, Allowed::Network(range) if range.contains(&address));
            self.allowed.iter().any(in_range)
                || (trust == Trust::LocalFile && address.is_loopback())
        };
        let mut doubtful = addresses
            .iter()
            .map(IpAddr::to_canonical)
            .filter(|&address| !self.names(origin, trust) && !excepted(address));
        match doubtful.find(|&address| !origin.tls || !is_public(address)) {
            None => Ok(()),
            Some(address) if is_public(address) => Err(refusal(origin, NOT_HTTPS)),
            Some(address) => Err(refusal(origin, &format!("{address} is not a public address"))),
        }
    }

    fn names(&self, origin: &Origin, trust: Trust) -> bool {
        let is_it = |allowed: &Allowed| matches!(allowed, Allowed::Endpoint(host, port) if origin.is_at(host, *port));
        trust == Trust::Typed || self.allowed.iter().any(is_it)
    }
}

const NOT_HTTPS: &str = "an address that you did not type must be HTTPS";

fn refusal(origin: &Origin, why: &str) -> NetError {
    let entry = origin.host_and_port();
    NetError::Refused(format!(
        "refused to connect to {origin}: {why}; to allow it, add {entry:?} to outbound.allow, or pass --allow"
    ))
}

#[cfg(test)]
mod tests {
    use super::Trust::{Learnt, LocalFile, Typed};
    use super::*;
    use crate::base::Url;

    fn judge(allow: &str, url: &str, trust: Trust, answers: &str) -> Result<(), String> {
        let policy = Policy {
            allowed: allow.split_whitespace().map(|entry| entry.parse().unwrap()).collect(),
        };
        let origin = url.parse::<Url>().map_err(|error| error.to_string())?.origin;
        let answers: Vec<_> =
            answers.split_whitespace().map(|address| address.parse().unwrap()).collect();
        let verdict =
            policy.check_name(&origin, trust).and_then(|()| policy.check(&origin, trust, &answers));
        verdict.map_err(|error| error.to_string())
    }

    #[test]
    fn the_rules() {
        let cases = [
            ("", "http://pi.local", Typed, "192.168.1.5", true),
            ("", "https://a.example", Learnt, "8.8.8.8 2606:4700::1", true),
            ("", "http://a.example", Learnt, "", false),
            ("", "http://8.8.8.8", Learnt, "", false),
            ("", "https://a.example", Learnt, "8.8.8.8 10.0.0.1", false),
            ("", "https://a.example", Learnt, "::ffff:169.254.169.254", false),
            ("", "https://[64:ff9b::a00:1]", Learnt, "", false),
            ("", "https://LOCALHOST", Learnt, "", false),
            ("", "http://localhost:1", LocalFile, "127.0.0.1 ::1", true),
            ("", "http://localhost:1", LocalFile, "10.0.0.1", false),
            ("", "https://10.0.0.1", LocalFile, "", false),
            ("127.0.0.1:9000", "http://localhost:9000", Learnt, "::1", true),
            ("127.0.0.1:9000", "http://localhost:9001", Learnt, "", false),
            ("127.0.0.1:9000", "http://127.0.0.2:9000", Learnt, "", false),
            ("Pi.local:80", "http://pi.LOCAL", Learnt, "192.168.1.5", true),
            ("192.168.1.0/24", "http://pi.local", Learnt, "::ffff:192.168.1.5", true),
            ("192.168.1.0/24", "http://pi.local", Learnt, "192.168.1.5 192.168.2.5", false),
            ("192.168.1.0/24", "http://a.example", Learnt, "8.8.8.8", false),
            ("", "https://a.example@10.0.0.1", Learnt, "", false),
            ("", "https://a.example:99999", Typed, "", false),
        ];
        for (allow, url, trust, answers, allowed) in cases {
            assert_eq!(
                judge(allow, url, trust, answers).is_ok(),
                allowed,
                "{url} as {answers} with {allow:?}"
            );
        }
    }

    #[test]
    fn numeric_spellings_are_refused_before_any_lookup() {
        for host in [
            "2130706433",
            "0x7f000001",
            "0x7f.1",
            "0177.0.0.1",
            "127.1",
            "0",
            "127.0.0.1.",
            "[::ffff:7f00:1]",
            "[0:0:0:0:0:0:0:1]",
        ] {
            assert!(judge("", &format!("https://{host}/"), Learnt, "").is_err(), "{host}");
        }
    }

    #[test]
    fn a_refusal_names_the_address_and_the_setting() {
        let refusal = judge("", "https://a.example/secret", Learnt, "10.0.0.1").unwrap_err();
        assert!(
            refusal.contains("10.0.0.1")
                && refusal.contains("\"a.example:443\" to outbound.allow")
                && !refusal.contains("secret")
        );
    }
}
