//! Setting an agent up for Nostr. What needs a relay is in `tests/interop/nostr`.

use std::os::unix::fs::PermissionsExt;

use crate::harness::Folder;

/// The pair of BIP-340's first test vector.
const SECRET: &str = "0000000000000000000000000000000000000000000000000000000000000003";
const PUBLIC: &str = "f9308a019258c31049344f85f89d5229b531c845836f99b08601f113bce036f9";

const STATE: &str = "server.state_dir = 'state'\n";
const AGENT: &str = "agents.a.echo = true
agents.a.nostr = { relay = 'ws://127.0.0.1:1', channels = ['c'], authors = ['*'], key_file = 'key' }
";

#[test]
fn a_key_is_made_once_and_only_its_public_half_is_shown() {
    let folder = Folder::new().with("known", SECRET).with("bad", "s3cret");
    assert_eq!(folder.call("nostr-key known").text().lines().nth(1), Some(PUBLIC));

    let made = folder.call("nostr-key key");
    assert!(made.text().starts_with("npub1"));
    assert!(!format!("{made:?}").contains(folder.read("key").trim()));
    assert_eq!(folder.path("key").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(folder.call("nostr-key key").text(), made.text());

    let refused = folder.call("nostr-key bad");
    assert!(refused.stderr.contains("is not a Nostr secret key"), "{refused:?}");
    assert!(!refused.stderr.contains("s3cret"));
    assert_eq!(folder.read("bad"), "s3cret");
}

#[test]
fn each_mistake_is_named_and_no_secret_is_shown() {
    let mistakes = [
        (STATE, "", "needs server.state_dir"),
        ("ws://", "http://", "must start with wss:// or ws://"),
        ("['c']", "[]", "1 to 64 channels"),
        ("['c']", "['#general']", "takes ids"),
        ("authors = ['*'],", "", "nostr.authors must list"),
        ("['*']", "['*', 's3cret']", "entry 1 of nostr.authors"),
        ("['*']", "['s3cret']", "is not a public key"),
        (", key_file = 'key'", "", "mote nostr-key FILE"),
        ("key_file = 'key'", "key = 's3cret'", "is not a Nostr secret key"),
        (STATE, &(STATE.to_owned() + &AGENT.replace(".a.", ".b.")), "the same Nostr key"),
    ];
    for (right, wrong, cause) in mistakes {
        let config = format!("{STATE}{AGENT}").replace(right, wrong);
        let folder = Folder::new().with("key", SECRET).with("mote.toml", config);
        let refused = folder.call("serve --listen 127.0.0.1:0");
        assert_eq!(refused.status, Some(2), "{refused:?}");
        assert!(refused.stderr.contains(cause), "{refused:?}");
        assert!(!refused.stderr.contains("s3cret") && !refused.stderr.contains(SECRET));
    }
}

#[cfg(feature = "setup")]
#[test]
fn only_a_node_that_uses_nostr_has_a_ceiling_for_it() {
    let part = |agent| {
        let folder = Folder::new().with("key", SECRET).with("mote.toml", format!("{STATE}{agent}"));
        let checked = folder.call("check");
        checked.text().lines().find(|line| line.contains("nostr")).map(str::to_owned)
    };
    assert!(part(AGENT).unwrap().ends_with("4.4 MiB"));
    assert!(part("agents.a.echo = true").unwrap().ends_with(" 0.0 MiB"));
}
