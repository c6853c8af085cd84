//! Signed cards, and `card get --verify`.

use rcgen::{PKCS_ECDSA_P256_SHA256, PKCS_ED25519, SignatureAlgorithm};

use crate::harness::{Folder, Mote, Ran, Request, assert_has};

const CONFIG: &str = r#"
server.signing.key = "ours.key"
callers.member.token = "member-token"
agents.a = { echo = true, description = "Grüße, 世界 🌍", extended.description = "For members" }
"#;

const KINDS: [&SignatureAlgorithm; 2] = [&PKCS_ECDSA_P256_SHA256, &PKCS_ED25519];

fn serve(kind: &'static SignatureAlgorithm) -> Mote {
    let folder = Folder::new().with_key("ours", kind).with_key("other", kind);
    folder.with("mote.toml", CONFIG).serve(&[], &[])
}

fn get(mote: &Mote, flags: &str) -> Ran {
    mote.folder.call(&format!("card get -a {} {flags}", mote.address))
}

#[test]
fn a_card_verifies_with_its_key_and_no_other() {
    for mote in KINDS.map(serve) {
        assert_has(get(&mote, "--verify ours.pub").text(), "Signature: verified");
        assert_has(get(&mote, "--verbose").text(), "Signature: not checked");
        get(&mote, "--verify other.pub -o json").failed(1, "A2ACLI_ERR_CARD_INVALID");

        let extended = get(&mote, "--extended --bearer member-token --verify ours.pub -o json");
        assert_eq!(extended.json()["description"], "For members");
    }
}

#[test]
fn a_changed_card_fails_in_either_version() {
    for mote in KINDS.map(serve) {
        let verify = |card: &str| {
            std::fs::write(mote.folder.path("card.json"), card).unwrap();
            mote.folder.call("card get -a ./card.json --verify ours.pub -o json")
        };
        for version in ["1.0", "0.3"] {
            let card = mote.request(Request::card(version)).body;
            assert_eq!(verify(&card).json()["description"], "Grüße, 世界 🌍");
            for (from, to) in [("Grüße", "Grüsse"), ("/a2a", "/b2b"), ("signatures", "unsigned")]
            {
                verify(&card.replace(from, to)).failed(1, "A2ACLI_ERR_CARD_INVALID");
            }
        }
    }
}

#[test]
fn a_new_key_changes_the_entity_tag() {
    let etag = |kind| {
        let config = format!("server.public_url = 'http://localhost'\n{CONFIG}");
        let mote = Folder::new().with_key("ours", kind).with("mote.toml", config).serve(&[], &[]);
        mote.request(Request::card("1.0")).header("etag").unwrap().to_owned()
    };
    assert_ne!(etag(&PKCS_ED25519), etag(&PKCS_ED25519));
}
