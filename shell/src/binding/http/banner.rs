//! What the operator is told at start.

use std::fmt;
use std::net::SocketAddr;

use a2a_mote_core::wire::Version;

use super::HttpServer;
use crate::base::Json;
use crate::base::features::{CONSOLE, SKILLS};
use crate::hub::{Directory, FLEET, WebApp};
use crate::net::is_public;

const SAMPLE_1_0: &str = r#"{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"1","role":"ROLE_USER","parts":[{"text":"hello"}]}}}"#;
const SAMPLE_0_3: &str = r#"{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":{"messageId":"1","role":"user","parts":[{"kind":"text","text":"hello"}]}}}"#;

impl fmt::Display for HttpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (directory, address) = (self.hub.directory(), self.front.listening.address);
        let host = format!("localhost:{}", address.port());
        let others = directory.published().filter(|&agent| Some(agent) != directory.root);
        let agents = directory.root.into_iter().chain(others);
        let first = agents.clone().next().map(|agent| directory.profile(agent).typed_skills());
        let urls: Vec<_> =
            agents.map(|agent| self.front.url(&directory, agent, Some(&host))).collect();
        for url in &urls {
            writeln!(f, "card: {url}/.well-known/agent-card.json")?;
        }
        let fleet = format!("{}/{FLEET}", self.front.base_url(Some(&host)));
        if directory.access.is_gateway {
            writeln!(f, "fleet: {fleet}/UNIT/AGENT")?;
        }
        writeln!(f, "memory ceiling: {}", self.hub.ceiling)?;
        if let Some(WebApp { name, .. }) = self.web_app.filter(|_| CONSOLE) {
            writeln!(f, "{name}: {}/{name}", self.front.base_url(Some(&host)))?;
        }
        if let Some(address) = self.front.grpc_address(Some(&host)) {
            writeln!(f, "grpc: {address}")?;
        }
        write!(f, "listening: {address}")?;

        let token = if directory.anonymous().is_some() {
            ""
        } else {
            r#" -H "Authorization: Bearer $TOKEN""#
        };
        let url = match urls.first() {
            Some(url) => url,
            None if directory.access.is_gateway => return write!(f, "\ntry: curl {fleet}{token}"),
            None => return Ok(()),
        };
        let (version, sample) = if directory.access.versions.contains(Version::V1_0) {
            (Version::V1_0, SAMPLE_1_0)
        } else {
            (Version::V0_3, SAMPLE_0_3)
        };
        // An agent with typed skills would refuse a greeting. A `'` would end the shell's quotes.
        let call = first.filter(|_| SKILLS).and_then(|skills| skills.first()?.example());
        let text = call.as_deref().unwrap_or("hello").to_json().replace('\'', "\\u0027");
        let sample = sample.replace(r#""hello""#, &text);
        write!(
            f,
            "\ntry: curl {url}/a2a{token} -H 'A2A-Version: {version}' -H 'Content-Type: application/json' -d '{sample}'"
        )
    }
}

/// `shown` is the host of `public_url`.
pub(super) fn warn(directory: &Directory, address: SocketAddr, shown: Option<&str>) {
    if directory.is_local_only() {
        log::warn!(
            "no auth: any program on this machine can run the agents; add [callers.NAME] to require a token"
        );
    } else if directory.anonymous().is_some() {
        log::warn!("no auth: anyone who can reach {address} can run the agents");
    }
    let listening = address.ip();
    match shown {
        None if listening.is_unspecified() => {
            log::warn!(
                "the card shows whichever address a client used, which may be an internal one; set server.public_url"
            );
        }
        None if !listening.is_loopback() && !is_public(listening) => {
            log::warn!(
                "the card shows the internal address {listening}; for callers elsewhere, set server.public_url"
            );
        }
        Some(host)
            if host == "localhost"
                || host
                    .trim_matches(['[', ']'])
                    .parse()
                    .is_ok_and(|address| !is_public(address)) =>
        {
            log::warn!(
                "the card shows the internal address {host}, which callers elsewhere cannot reach"
            );
        }
        _ => {}
    }
}
