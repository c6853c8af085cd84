//! Connections that are kept for the next call.

use std::collections::BTreeSet;

use super::{card, done};
use crate::harness::{Mote, Reply, Seen, Stub, assert_has, output, said, state, text};

fn relay_to(stub: &Stub) -> Mote {
    let url = stub.url();
    Mote::configured(&format!(
        "peers = {{ a = {{ url = '{url}', token = 'a' }}, b = {{ url = '{url}', token = 'b' }} }}
         agents = {{ a.remote = 'a', b.remote = 'b' }}"
    ))
}

fn kept(seen: &Seen) -> Reply {
    done(seen).keeping()
}

#[test]
fn calls_share_a_connection_only_under_the_same_credentials() {
    let stub = Stub::agent(card, kept);
    let mote = relay_to(&stub);
    for agent in ["a", "b"].repeat(10) {
        assert_eq!(output(&mote.agent(agent).send(&text("hi"))), "done");
    }
    let calls = stub.calls();
    let ports = BTreeSet::from_iter(calls.iter().map(|it| it.port));
    let pairs = BTreeSet::from_iter(calls.iter().map(|it| (it.port, it.header("authorization"))));
    assert_eq!((calls.len(), pairs.len()), (20, ports.len()));
    assert!(ports.len() < 10, "{ports:?}");
}

#[test]
fn a_server_that_closes_without_warning_gets_each_message_once() {
    let stub = Stub::agent(card, |seen| done(seen).unannounced());
    let mote = relay_to(&stub);
    let tasks = [(); 20].map(|()| mote.agent("a").send(&text("hi")));
    // One that is written just as the server closes fails, and is not read.
    let (done, failed): (Vec<_>, _) = tasks.iter().partition(|task| state(task) == "COMPLETED");
    assert!(done.len() >= 10 && stub.calls().len() == done.len());
    failed.iter().for_each(|task| assert_has(said(task), "may have arrived"));
}

#[test]
fn a_message_on_a_kept_connection_that_then_breaks_is_not_sent_again() {
    let mut ports = BTreeSet::new();
    let stub = Stub::agent(card, move |seen| match ports.insert(seen.port) {
        true => kept(seen),
        false => Reply::HANG_UP,
    });
    let mote = relay_to(&stub);
    let tasks = [(); 6].map(|()| mote.agent("a").send(&text("hi")));
    assert_eq!(stub.calls().len(), tasks.len());
    let failed = tasks.iter().find(|task| state(task) == "FAILED").unwrap();
    assert_has(said(failed), "may have arrived");
}

#[cfg(feature = "tls")]
#[test]
fn a_second_connection_resumes_the_session_and_its_client_certificate() {
    use crate::harness::{Folder, eventually};

    let far = "server.tls = { cert = 'server.pem', key = 'server.key' }
               callers.near.cert = 'client.pem'
               agents.a.exec = 'touch $$.here; until [ $(ls *.here | wc -l) -gt 1 ]; do sleep 0.02; done; cat'";
    let folder = Folder::new().with_certificate("server").with_certificate("client");
    let far = folder.clone().with("mote.toml", far).serve(&[], &[]);
    let [ca, cert, key] = ["server.pem", "client.pem", "client.key"].map(|it| folder.path(it));
    let near = format!(
        "peers.far = {{ url = 'https://localhost:{}', ca = {ca:?}, cert = {cert:?}, key = {key:?} }}
         agents.a.remote = 'far'",
        far.address.port()
    );
    let near = Folder::new().with("mote.toml", near).serve(&[], &[("MOTE_LOG", "debug")]);
    near.submit(text("first"));
    eventually("the first is running", || {
        let files = std::fs::read_dir(folder.path("")).unwrap().flatten();
        files.map(|file| file.path()).any(|path| path.extension().is_some_and(|it| it == "here"))
    });
    assert_eq!(output(&near.send(&text("second"))), "second");
    eventually("it says so", || near.log().contains("resumed a TLS session"));
}
