//! Finding a card.

use super::{call, card, done};
use crate::harness::{Folder, Reply, Stub, assert_has};

#[test]
fn the_older_path_is_tried_next() {
    // Some sites answer every unknown path with their home page.
    for status in [404, 200] {
        let stub = Stub::start(move |seen| match seen.line.as_str() {
            "GET /base/.well-known/agent.json" => Reply::new(200, card(&seen.base)),
            _ => Reply::new(status, "<html>"),
        });
        let ran = Folder::new().call(&format!("card get -a {}/base/", stub.url()));
        assert_has(ran.text(), "Name: stub\n");
        assert_eq!(stub.seen()[0].line, "GET /base/.well-known/agent-card.json");
    }
}

#[test]
fn a_site_without_a_card_is_told_from_one_with_a_bad_card() {
    let site = Stub::start(|seen| match seen.line.as_str() {
        "GET /" => Reply::new(200, "<html>".repeat(100_000)),
        _ => Reply::new(404, ""),
    });
    call(&site, "card get -o json").failed(3, "A2ACLI_ERR_CARD_NOT_FOUND");
    for bad in ["{}".to_owned(), " ".repeat(300_000)] {
        let stub = Stub::start(move |_| Reply::new(200, &bad));
        call(&stub, "card get -o json").failed(1, "A2ACLI_ERR_CARD_INVALID");
    }
}

#[test]
fn a_file_that_is_not_a_card_is_called_that() {
    let others: [&[u8]; 5] = [b"", b"# Notes", b"[1]", br#"{"name":"package"}"#, b"\x89PNG\xff"];
    for content in others {
        let ran = Folder::new().with("file", content).call("card get -a ./file -o json");
        assert_has(&ran.failed(1, "A2ACLI_ERR_CARD_INVALID")["message"], "not an agent card");
    }
    Folder::new().call("card get -a ./absent -o json").failed(3, "A2ACLI_ERR_CARD_NOT_FOUND");
}

#[test]
fn a_card_in_a_file_may_name_loopback() {
    let stub = Stub::start(done);
    let folder = Folder::new().with("card.json", format!("\u{feff}{}", card(&stub.url())));
    assert_has(folder.call("send hi -a file:card.json").text(), "done");
}

#[test]
fn a_card_that_says_0_0_0_0_gets_an_offer_of_endpoint_that_works() {
    let stub =
        Stub::agent(|url| card(&format!("{}/rpc", url.replace("127.0.0.1", "0.0.0.0"))), done);
    let offer = format!("--endpoint {}/rpc", stub.url());
    assert_has(&call(&stub, "send hi -o json").failed(3, "A2ACLI_ERR_UNREACHABLE")["hint"], &offer);
    assert!(stub.calls().is_empty());
    assert_has(call(&stub, &format!("send hi {offer}")).text(), "done");
}

#[test]
fn a_redirect_is_resolved_against_the_page_that_gave_it() {
    for (location, target) in
        [("?v=2", "/x/y/q.json?v=2"), ("../card.json", "/x/card.json"), ("./a/../b", "/x/y/b")]
    {
        let stub = Stub::start(move |seen| match seen.line.strip_prefix("GET ").unwrap() {
            "/x/y/q.json" => Reply::new(302, "").with("Location", location),
            asked if asked == target => Reply::new(200, card(&seen.base)),
            _ => Reply::new(404, ""),
        });
        let ran = Folder::new().call(&format!("card get -a {}/x/y/q.json", stub.url()));
        assert_has(ran.text(), "Name: stub\n");
    }
}
