//! A caller's `jwt`: what a token must say to be that caller's.

use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::json::Value;
use a2a_mote_core::model::Subject;
use ring::digest::{SHA256, digest};

use super::fault::Fault;
use super::source::KeySource;
use crate::base::{JsonObject, SetupError, Span, Table};
use crate::client::oauth::read_scopes;
use crate::format::oauth::{Claims, text};

/// How far the clocks of an issuer and a node may differ, unless the config says.
pub(super) const LEEWAY: Duration = Duration::from_secs(60);
const MAX_LEEWAY: Duration = Duration::from_hours(1);
/// The start of 2025. A machine with no battery starts before it, and would take any old token.
const EARLIEST_CLOCK: i64 = 1_735_689_600;

const KEYS: &[&str] = &[
    "issuer",
    "issuer_aliases",
    "audience",
    "audience_claim",
    "scopes",
    "claims",
    "subject_claim",
    "leeway",
    "keys_url",
    "keys_file",
    "ca",
    "allow_http",
];

#[derive(Clone)]
pub(crate) struct Rules {
    pub(super) issuer: String,
    aliases: Vec<String>,
    /// Any one will do.
    pub(super) audiences: Vec<String>,
    audience_claim: String,
    /// All are needed.
    pub(super) scopes: Vec<String>,
    /// A JSON object.
    claims: String,
    subject_claim: String,
    leeway: Duration,
    pub(super) source: Arc<KeySource>,
}

/// Whether both ask the same of a token.
impl PartialEq for Rules {
    fn eq(&self, other: &Self) -> bool {
        (&self.issuer, &self.audiences, &self.scopes, &self.claims)
            == (&other.issuer, &other.audiences, &other.scopes, &other.claims)
    }
}

impl Rules {
    pub(in crate::hub) fn read(caller: &Table<'_>) -> Result<Option<Self>, SetupError> {
        let table = caller.table("jwt")?;
        if !table.exists() {
            return Ok(None);
        }
        table.allow_only(KEYS)?;
        let issuer = table.require::<String>("issuer")?.trim().to_owned();
        let audiences = match table.get::<String>("audience") {
            Ok(one) => Vec::from_iter(one),
            Err(_) => table.get_or_default("audience")?,
        };
        if audiences.is_empty() || audiences.iter().any(String::is_empty) {
            return Err(table.error(
                "jwt needs an `audience`, or a token that is meant for any other service would do here",
            ));
        }
        let leeway = table.get("leeway")?.map_or(LEEWAY, |Span(leeway)| leeway);
        if leeway > MAX_LEEWAY {
            return Err(table.error_at("leeway", "leeway must be an hour at most"));
        }
        let claim = |key, usual: &str| table.get(key).map(|it| it.unwrap_or(usual.to_owned()));
        Ok(Some(Self {
            source: Arc::new(KeySource::read(&table, &issuer)?),
            issuer,
            aliases: table.get_or_default("issuer_aliases")?,
            audiences,
            audience_claim: claim("audience_claim", "aud")?,
            scopes: read_scopes(&table)?,
            claims: table.get("claims")?.map_or("{}".to_owned(), |JsonObject(json)| json),
            subject_claim: claim("subject_claim", "sub")?,
            leeway,
        }))
    }

    /// How many scopes and claims it asks for.
    pub(super) fn demands(&self) -> usize {
        fn count(rule: Value<'_>) -> usize {
            if rule.is_object() { rule.members().map(|(_, inner)| count(inner)).sum() } else { 1 }
        }
        self.scopes.len() + self.claim_rules().map_or(0, count)
    }

    fn claim_rules(&self) -> Option<Value<'_>> {
        Value::parse(self.claims.as_bytes()).ok()
    }

    pub(super) fn is_issuer(&self, named: &str) -> bool {
        self.issuer == named || self.aliases.iter().any(|alias| alias == named)
    }

    /// For a token whose signature is good. `now` is in seconds since 1970.
    pub(super) fn subject_of(&self, claims: Claims<'_>, now: i64) -> Result<Subject, Fault> {
        self.check_times(claims, now)?;
        let require = |holds: bool, fault| if holds { Ok(()) } else { Err(fault) };
        let is_for_us = self.audiences.iter().any(|own| claims.has(&self.audience_claim, own));
        require(is_for_us, Fault::Audience)?;
        // Its holder should have to prove a key, and nothing here would ask for that.
        require(claims.0.get("cnf").is_none(), Fault::Bound)?;
        let subject = text(claims.0, &self.subject_claim).and_then(|name| self.subject(&name));
        let subject = subject.ok_or(Fault::NoSubject)?;
        require(self.scopes.iter().all(|scope| claims.has_scope(scope)), Fault::Scope)?;
        require(self.claim_rules().is_some_and(|rules| claims.meet(rules)), Fault::Claim)?;
        Ok(subject)
    }

    fn check_times(&self, claims: Claims<'_>, now: i64) -> Result<(), Fault> {
        if now < EARLIEST_CLOCK {
            return Err(Fault::ClockUnset);
        }
        let leeway = self.leeway.as_secs().cast_signed();
        let expiry = claims.time("exp").flatten().ok_or(Fault::BadTimes)?;
        for start in ["nbf", "iat"].into_iter().filter_map(|claim| claims.time(claim)) {
            let start = start.ok_or(Fault::BadTimes)?;
            if start > now + leeway {
                return Err(Fault::Early(start.abs_diff(now)));
            }
        }
        if expiry <= now - leeway { Err(Fault::Expired(expiry.abs_diff(now))) } else { Ok(()) }
    }

    /// A name is unique only at its issuer. Saved tasks go by this digest, so it must never change.
    fn subject(&self, name: &str) -> Option<Subject> {
        let whole = [self.issuer.as_bytes(), &[0], name.as_bytes()].concat();
        Subject::from_digest(digest(&SHA256, &whole).as_ref())
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::base::Source;

    const NOW: i64 = 2_000_000_000;

    fn judge(times: &str, now: i64) -> Result<Subject, Fault> {
        let config = "jwt = { issuer = 'https://id.example', audience = 'mote' }";
        let source = Source::parse(config, Path::new("mote.toml")).unwrap();
        let claims = format!(r#"{{"sub": "ann", "aud": "mote", {times}}}"#);
        let claims = Claims(Value::parse(claims.as_bytes()).unwrap());
        Rules::read(&source.root()).unwrap().unwrap().subject_of(claims, now)
    }

    #[test]
    fn times_have_their_leeway_and_no_more() {
        for (times, fault) in [
            (r#""exp": 1999999941"#, None),
            (r#""exp": 1999999940"#, Some(Fault::Expired(60))),
            (r#""exp": 2000000100.5, "nbf": 2000000060"#, None),
            (r#""exp": 3e9, "iat": 2000000061"#, Some(Fault::Early(61))),
            (r#""exp": -1e999"#, Some(Fault::Expired(NOW.abs_diff(i64::MIN)))),
            (r#""exp": 3e9, "nbf": null"#, Some(Fault::BadTimes)),
        ] {
            assert_eq!(judge(times, NOW).err(), fault, "{times}");
        }
    }

    #[test]
    fn a_clock_that_was_never_set_lets_no_old_token_in() {
        assert_eq!(judge(r#""exp": 1600000000"#, 90), Err(Fault::ClockUnset));
    }

    #[test]
    fn a_subjects_digest_is_the_one_that_databases_hold() {
        let subject = judge(r#""exp": 3e9"#, NOW).unwrap();
        assert_eq!(subject.to_string(), "ef5e352d5603301c9ea60c40ad0a12be");
    }
}
