//! A person who signs in by the device flow, and stays so between commands.

use std::collections::BTreeSet;
use std::fs;
use std::net::SocketAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::json;

use super::node;
use crate::harness::issuer::Issuer;
use crate::harness::{Folder, Mote, Reply, Stub, assert_has, output, said, text};

struct Person {
    home: Folder,
    issuer: Issuer,
    _far: Option<Mote>,
}

impl Person {
    fn new() -> Self {
        let issuer = Issuer::start();
        let far = node(&issuer, "");
        Self::calling(far.address, issuer, Some(far))
    }

    fn calling(address: SocketAddr, issuer: Issuer, _far: Option<Mote>) -> Self {
        let oauth = format!("{{ issuer = '{}', client_id = 'cli' }}", issuer.url());
        let peer = format!("peers.far = {{ url = '{address}', oauth = {oauth} }}");
        let home = Folder::new().with("mote.toml", format!("agents.relay.remote = 'far'\n{peer}"));
        Self { home, issuer, _far }
    }

    /// Whether it worked, and what it said on stderr.
    fn send(&self) -> (bool, String) {
        let mut command = self.home.command(&["send", "-a", "far", "--timeout", "60s", "hi"]);
        let output = command.env("XDG_CACHE_HOME", self.home.path("cache")).output().unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    }

    fn is_asked_to_sign_in(&self) -> bool {
        let (has_worked, stderr) = self.send();
        assert!(has_worked, "{stderr}");
        stderr.contains("WXYZ")
    }

    fn cached(&self) -> PathBuf {
        let files = Vec::from_iter(fs::read_dir(self.home.path("cache/mote/tokens")).unwrap());
        let [file] = files.try_into().unwrap();
        file.unwrap().path()
    }

    fn will_hear(&self, error: &str) {
        self.issuer.script().answers.push_back((400, json!({"error": error})));
    }
}

#[test]
fn one_sign_in_serves_later_commands_and_is_kept_privately() {
    let person = Person::new();
    person.will_hear("authorization_pending");
    let (has_worked, stderr) = person.send();
    assert!(has_worked && stderr.contains("WXYZ") && !stderr.contains('\u{1b}'), "{stderr}");
    assert!(!person.is_asked_to_sign_in());
    assert_eq!(person.issuer.requests("/token").len(), 2);
    let modes = [person.cached(), person.home.path("cache/mote/tokens")]
        .map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o600, 0o700]);

    fs::write(person.cached(), "{\"access_").unwrap();
    assert!(person.is_asked_to_sign_in());
}

#[test]
fn an_old_token_is_refreshed_until_the_issuer_refuses_that() {
    let person = Person::new();
    person.issuer.script().expires_in = 9;
    assert_eq!([(); 3].map(|()| person.is_asked_to_sign_in()), [true, false, false]);
    assert_eq!(person.issuer.requests("/token")[2].form()["refresh_token"], "refresh-2");
    person.will_hear("invalid_grant");
    assert!(person.is_asked_to_sign_in());
}

#[test]
fn slow_down_adds_five_seconds_to_each_pause() {
    let (person, began) = (Person::new(), Instant::now());
    person.will_hear("slow_down");
    assert!(person.is_asked_to_sign_in());
    assert!(began.elapsed() >= Duration::from_secs(1 + 6));
}

#[test]
fn a_refusal_or_an_expired_code_ends_the_wait() {
    let person = Person::new();
    for (error, cause) in [("access_denied", "access_denied"), ("expired_token", "expired")] {
        person.will_hear(error);
        let (has_worked, stderr) = person.send();
        assert!(!has_worked && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn a_node_asks_nobody_to_sign_in_but_uses_its_users_sign_in() {
    let person = Person::new();
    let cache = person.home.path("cache");
    let mote = person.home.clone().serve(&[], &[("XDG_CACHE_HOME", cache.to_str().unwrap())]);
    assert_has(said(&mote.send(&text("hi"))), "needs a person to sign in");
    assert!(person.issuer.requests("/device").is_empty());
    assert!(person.is_asked_to_sign_in());
    assert_eq!(output(&mote.send(&text("hi"))), "hi");
}

#[test]
fn commands_that_start_together_never_spend_one_refresh_token_twice() {
    let person = Person::new();
    person.issuer.script().expires_in = 9;
    assert!(person.is_asked_to_sign_in());
    let send = || {
        let mut command = person.home.command(&["send", "-a", "far", "hi"]);
        command.env("XDG_CACHE_HOME", person.home.path("cache"));
        std::thread::spawn(move || command.output().unwrap().status.success())
    };
    assert!([(); 8].map(|()| send()).into_iter().all(|it| it.join().unwrap()));
    let asked = person.issuer.requests("/token");
    let spent = BTreeSet::from_iter(asked[1..].iter().map(|it| it.form()["refresh_token"].clone()));
    assert_eq!((asked.len(), spent.len()), (9, 8));
}

#[test]
fn a_cached_token_that_a_private_card_refuses_is_renewed() {
    let issuer = Issuer::start();
    let agent = Stub::start(|seen| match seen.header("authorization") {
        None | Some("Bearer revoked") => Reply::new(401, ""),
        Some(_) if seen.line.starts_with("GET") => {
            Reply::new(200, super::calling::card(&seen.base))
        }
        Some(_) => {
            Reply::result(&json!({"message": {"messageId": "m", "parts": [{"text": "hi"}]}}))
        }
    });
    let person = Person::calling(agent.address(), issuer, None);
    assert!(person.is_asked_to_sign_in());
    let revoked = json!({"access_token": "revoked", "refresh_token": "refresh-1", "saved_at": 1});
    fs::write(person.cached(), revoked.to_string()).unwrap();
    assert!(!person.is_asked_to_sign_in());
}

#[test]
fn the_order_of_scopes_makes_no_other_sign_in() {
    let person = Person::new();
    let config = fs::read_to_string(person.home.path("mote.toml")).unwrap();
    let asked = ["'a', 'b'", "'b', 'a'"].map(|scopes| {
        let config = config.replace("client_id", &format!("scopes = [{scopes}], client_id"));
        fs::write(person.home.path("mote.toml"), config).unwrap();
        person.is_asked_to_sign_in()
    });
    assert_eq!(asked, [true, false]);
}
