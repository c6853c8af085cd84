//! Dropped connections.

use serde_json::json;

use super::{call, card, done, methods, streamed, streaming_card, task};
use crate::harness::{
    Cutter, Folder, Mote, Ran, Reply, Stub, assert_has, eventually, output, state,
};

/// It writes each word when the test has made a file of that name.
const COUNTER: &str = "for word in one two three; do until [ -e $word ]; do sleep 0.02; done; printf \"$word \"; done";
const WHOLE: &str = "one two three ";

#[derive(Clone, Copy, PartialEq)]
enum Meanwhile {
    Runs,
    Finishes,
}

/// Sends through a link that breaks inside the second word's event.
fn cut(flags: &str, meanwhile: Meanwhile) -> Ran {
    let mote = Mote::exec(COUNTER);
    let link = Cutter::start(mote.address, "two");
    let release = |word| std::fs::write(mote.folder.path(word), "").unwrap();
    let line = format!("send go -a {} --endpoint {}/a2a {flags}", mote.address, link.url());
    let ran = std::thread::scope(|scope| {
        let client = scope.spawn(|| Folder::new().call(&line));
        release("one");
        eventually("the first word has passed", || link.has_passed("one "));
        release("two");
        eventually("the link is cut", || link.is_down());
        if meanwhile == Meanwhile::Finishes {
            release("three");
            let stored = || mote.call("ListTasks", &json!({}))["tasks"][0].take();
            eventually("the task is over", || state(&stored()) == "COMPLETED");
        }
        link.mend();
        eventually("the client has caught up", || link.has_passed("one two "));
        release("three");
        client.join().unwrap()
    });
    assert_eq!(mote.call("ListTasks", &json!({}))["totalSize"], 1);
    ran
}

#[test]
fn a_cut_stream_ends_with_the_whole_answer_once_in_every_dialect() {
    for meanwhile in [Meanwhile::Runs, Meanwhile::Finishes] {
        for (version, binding) in
            [("1.0", "jsonrpc"), ("1.0", "rest"), ("0.3", "jsonrpc"), ("0.3", "rest")]
        {
            let flags = format!("--stream -o json --a2a-version {version} --transport {binding}");
            let events = cut(&flags, meanwhile).events();
            assert_eq!(streamed(&events), WHOLE, "{flags}: {events:?}");
            assert_eq!(state(&events.last().unwrap()["statusUpdate"]), "COMPLETED");
        }
    }
}

#[test]
fn a_cut_shows_neither_in_text_nor_in_a_blocking_send() {
    for meanwhile in [Meanwhile::Runs, Meanwhile::Finishes] {
        assert_has(cut("--stream", meanwhile).text(), &format!("Text:\n{WHOLE}\n"));
        assert_eq!(output(&cut("-o json", meanwhile).json()["task"]), WHOLE);
    }
}

#[test]
fn a_retry_repeats_the_request_with_its_message_id() {
    let mut troubles = [Reply::HANG_UP, Reply::new(503, "").with("Retry-After", "0")].into_iter();
    let stub = Stub::agent(card, move |seen| troubles.next().unwrap_or_else(|| done(seen)));
    assert_has(call(&stub, "send hi").text(), "done");
    let [first, second, third] = stub.calls().try_into().unwrap();
    assert!(first.body["params"]["message"]["messageId"].as_str().is_some_and(|id| !id.is_empty()));
    assert_eq!([&second.body, &third.body], [&first.body; 2]);
}

#[test]
fn retries_are_few_and_only_for_what_may_pass() {
    for (status, tries) in [(503, 4), (500, 1), (413, 1)] {
        let stub =
            Stub::agent(card, move |_| Reply::new(status, "<html>").with("Retry-After", "0"));
        assert_eq!(
            call(&stub, "send hi -o json").failed(1, "A2ACLI_ERR_INTERNAL")["a2aCode"],
            status
        );
        assert_eq!(stub.calls().len(), tries);
    }
}

#[test]
fn an_agent_that_cannot_stream_is_polled() {
    let mut polls = [task("WORKING", "né"), task("COMPLETED", "née")].into_iter();
    let stub = Stub::agent(card, move |seen| match seen.method() {
        "SendMessage" => Reply::result(&json!({"task": task("WORKING", "n")})),
        _ => Reply::result(&polls.next().unwrap()),
    });
    assert_eq!(streamed(&call(&stub, "send hi --stream -o json").events()), "née");
    assert_eq!(methods(&stub), ["SendMessage", "GetTask", "GetTask"]);
}

#[test]
fn an_artifact_that_was_rewritten_meanwhile_comes_as_a_replacement() {
    let stub = Stub::agent(streaming_card, |seen| match seen.method() {
        "SendStreamingMessage" => Reply::events(&[json!({"task": task("WORKING", "draft")})]),
        "SubscribeToTask" => Reply::error(-32004, "it is over"),
        _ => Reply::result(&task("COMPLETED", "final text")),
    });
    let [_, update, _] = call(&stub, "send hi --stream -o json").events().try_into().unwrap();
    assert_eq!(update["artifactUpdate"]["append"], json!(null));
    assert_eq!(streamed(&[update]), "final text");
}
