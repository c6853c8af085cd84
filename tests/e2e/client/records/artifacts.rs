//! An artifact is what its record declares, or it is refused.

use ring::digest::SHA512;

use super::*;

fn payload() -> String {
    card(UNCALLED).to_string()
}

/// Of the same size.
fn forged() -> String {
    payload().replace("stub", "fake")
}

fn changed(mut artifact: Json, key: &str, value: Json) -> Json {
    artifact[key] = value;
    with_artifact(artifact)
}

#[test]
fn each_form_of_artifact_is_preferred_to_card_data() {
    let (payload, store) = (payload(), serving(payload()));
    let change = |key, value| changed(inline(&payload), key, value).to_string();
    let pretty = format!("{:#}", card(UNCALLED));
    for record in [
        with_artifact(inline(&payload)).to_string(),
        change("media_type", json!("application/a2a-agent-card+json")),
        change("size", json!(payload.len().to_string())),
        change("digest", json!(format!("sha512:{}", hex(&SHA512, &payload)))),
        format!("{:#}", with_artifact(artifact(&payload, "json", card(UNCALLED)))),
        with_artifact(artifact(&pretty, "json", json!("@"))).to_string().replace("\"@\"", &pretty),
        linked(&payload, &[store.url()]).to_string(),
    ] {
        assert_eq!(from_file(&record, "card get").json(), card(UNCALLED), "{record}");
    }
}

#[test]
fn a_wrong_digest_is_refused_in_each_form() {
    let store = serving(forged());
    for (key, value) in [
        ("data", json!(BASE64.encode(forged()))),
        ("json", serde_json::from_str(&forged()).unwrap()),
        ("urls", json!([store.url()])),
    ] {
        assert_invalid(&with_artifact(artifact(&payload(), key, value)), "declared digest");
    }
}

#[test]
fn a_wrong_size_is_refused_though_the_digest_is_right() {
    let (payload, store) = (payload(), serving(payload()));
    for size in [payload.len() - 1, payload.len() + 1] {
        for artifact in [inline(&payload), artifact(&payload, "urls", json!([store.url()]))] {
            assert_invalid(&changed(artifact, "size", json!(size)), "declared size");
        }
    }
    let flood = serving(" ".repeat(300_000));
    assert_invalid(&linked(&payload, &[flood.url()]), "declared size");
}

#[test]
fn an_artifact_too_large_for_a_card_is_not_fetched() {
    let store = serving(payload());
    let artifact = artifact(&payload(), "urls", json!([store.url()]));
    assert_invalid(&changed(artifact, "size", json!(300_000)), "larger than the limit");
    assert_eq!(store.connections(), 0);
}

#[test]
fn a_media_type_that_is_not_json_is_refused() {
    assert_invalid(
        &changed(inline(&payload()), "media_type", json!("text/html")),
        "a card is JSON",
    );
}

#[test]
fn an_artifact_served_as_another_media_type_is_refused() {
    let typed = Stub::start(|_| Reply::new(200, payload()).with("Content-Type", "text/html"));
    let untyped = Stub::start(|_| Reply::new(200, payload()));
    for store in [typed, untyped] {
        assert_invalid(&linked(&payload(), &[store.url()]), "declared media type");
    }
}

#[test]
fn a_malformed_artifact_is_refused_and_card_data_does_not_stand_in() {
    for (key, value, why) in [
        ("digest", Json::Null, "needs a digest"),
        ("digest", json!("md5:00"), "needs a digest"),
        ("digest", json!("sha256:"), "declared digest"),
        ("size", Json::Null, "needs a size"),
        ("size", json!(-1), "needs a size"),
        ("media_type", Json::Null, "needs a media_type"),
        ("data", json!("not base64"), "base64"),
        ("data", Json::Null, "needs data, json, or"),
        ("json", card(UNCALLED), "not both"),
    ] {
        assert_invalid(&changed(inline(&payload()), key, value), why);
    }
    assert_invalid(&with_artifact(json!(7)), "artifact needs");
}

#[test]
fn the_next_url_is_tried_after_an_absence_but_never_after_a_mismatch() {
    let (good, bad) = (serving(payload()), serving(forged()));
    assert_invalid(&linked(&payload(), &[bad.url(), good.url()]), "declared digest");
    let mut both = inline(&payload());
    both["urls"] = json!([good.url()]);
    assert_invalid(&changed(both, "data", json!(BASE64.encode(forged()))), "declared digest");
    assert_eq!(good.connections(), 0);

    let (absent, broken) = (Stub::start(|_| Reply::new(404, "")), Stub::start(|_| Reply::HANG_UP));
    let urls = ["oci://store.invalid/a".to_owned(), absent.url(), broken.url(), good.url()];
    assert_eq!(from_file(linked(&payload(), &urls), "card get").json(), card(UNCALLED));
}

#[test]
fn only_a_few_urls_are_tried_and_card_data_does_not_stand_in() {
    let absent = Stub::start(|_| Reply::new(404, ""));
    let ran = from_file(linked(&payload(), &vec![absent.url(); 9]), "card get");
    assert_has(&ran.failed(3, "A2ACLI_ERR_CARD_NOT_FOUND")["message"], "HTTP 404");
    assert_eq!(absent.seen().len(), 4);
}
