//! Where a record may come from and lead to, and who gets the token. Every address is a stub's.
//! The unit tests of `net` script the answers of DNS.

use super::*;

const BEARER: &str = "--bearer secret-1";

/// The same stub, by a spelling that resolvers accept and that mote does not take for loopback.
fn as_if_afar(url: &str) -> String {
    url.replace("127.0.0.1", "127.1")
}

fn tokens(stub: &Stub) -> Vec<bool> {
    stub.seen().iter().map(|seen| format!("{seen:?}").contains("secret-1")).collect()
}

#[test]
fn a_record_may_not_cross_a_network_unencrypted_though_a_card_may() {
    let get = |shelf: &Stub, flags: &str| {
        Folder::new()
            .call(&format!("card get -o json -a {}/r.json{flags}", as_if_afar(&shelf.url())))
    };
    assert_eq!(get(&serving(card(UNCALLED)), "").json(), card(UNCALLED));
    let shelf = serving(with_card(card(UNCALLED)));
    assert_forbidden(&get(&shelf, ""), "must come over HTTPS");

    // Whoever can change the first step chooses the last.
    let location = shelf.url();
    let detour = Stub::start(move |_| Reply::new(302, "").with("Location", &location));
    let allow = format!(" --allow {}", shelf.address());
    assert_forbidden(&get(&detour, &allow), "must come over HTTPS");
}

#[test]
fn a_fetched_record_leads_to_no_private_agent() {
    let agent = Stub::start(done);
    let shelf = serving(with_card(card(&agent.url().replace("127.0.0.1", "localhost"))));
    assert_forbidden(&from_url(&shelf, "send hi"), "not a public address");
    assert_eq!(agent.connections(), 0);
    assert_has(from_url(&shelf, &format!("send hi --allow {}", agent.address())).text(), "done");
}

#[test]
fn a_fetched_record_leads_to_no_private_artifact() {
    let payload = card(UNCALLED).to_string();
    let store = serving(&payload);
    let shelf = serving(linked(&payload, &[store.url()]));
    assert_forbidden(&from_url(&shelf, "card get"), "not a public address");
    assert_eq!(store.connections(), 0);
    let allowed = from_url(&shelf, &format!("card get --allow {}", store.address()));
    assert_eq!(allowed.json(), card(UNCALLED));
}

#[test]
fn an_artifacts_redirect_is_not_trusted_as_the_file_is() {
    let payload = card(UNCALLED).to_string();
    let store = serving(&payload);
    let location = store.url();
    let detour = Stub::start(move |_| Reply::new(307, "").with("Location", &location));
    let ran = from_file(linked(&payload, &[detour.url()]), "card get");
    assert_forbidden(&ran, "not a public address");
    assert_eq!(store.connections(), 0);
}

#[test]
fn the_token_goes_to_the_endpoint_and_not_to_the_record_or_what_it_names() {
    let (named, endpoint) = (Stub::start(done), Stub::start(done));
    let shelf = serving(with_card(card(&named.url())));
    let line = format!("send hi {BEARER} --allow {}", named.address());
    from_url(&shelf, &line).text();
    from_file(with_card(card(&named.url())), &line).text();
    // This URL could be an agent's own, so only the endpoint tells mote that it is not.
    Folder::new().call(&format!("{line} --endpoint {} -a {}", endpoint.url(), shelf.url())).text();
    assert_eq!([&shelf, &named, &endpoint].map(tokens), [&[false; 2][..], &[false; 2], &[true]]);
}

#[test]
fn a_record_cannot_draw_the_token_to_another_path_on_its_own_host() {
    let host = Stub::start(|seen| match seen.line.as_str() {
        "GET /r.json" => json_reply(with_card(card(&format!("{}/other", seen.base)))),
        _ => Reply::new(401, ""),
    });
    let ran = from_url(&host, &format!("send hi {BEARER}"));
    assert_has(&ran.failed(4, "A2ACLI_ERR_CREDENTIALS_MISSING")["hint"], "--endpoint");
    assert_eq!(tokens(&host), [false, false]);
}

#[test]
fn an_artifact_gets_no_token_even_on_the_endpoints_host() {
    let payload = card(UNCALLED).to_string();
    let served = payload.clone();
    let host = Stub::start(move |seen| match seen.line.as_str() {
        "GET /artifact" => json_reply(&served),
        _ => done(seen),
    });
    let record = linked(&payload, &[format!("{}/artifact", host.url())]);
    from_file(record, &format!("send hi {BEARER} --endpoint {}/rpc", host.url())).text();
    assert_eq!(tokens(&host), [false, true]);
}

#[test]
fn a_private_record_is_fetched_with_the_token_that_was_given_with_its_url() {
    let shelf = Stub::start(|seen| match seen.header("authorization") {
        Some(_) => json_reply(with_card(card(UNCALLED))),
        None => Reply::new(401, ""),
    });
    assert_eq!(from_url(&shelf, &format!("card get {BEARER}")).json(), card(UNCALLED));
    assert_eq!(tokens(&shelf), [false, true]);
}
