//! What a send's flags and stdin become.

use serde_json::{Value as Json, json};

use super::{call, card, done};
use crate::harness::{Folder, Stub};

fn sent(folder: &Folder, flags: &str) -> Json {
    let stub = Stub::agent(card, done);
    folder.call(&format!("send {flags} -a {}", stub.url())).text();
    stub.calls()[0].body["params"]["message"]["parts"].take()
}

#[test]
fn parts_keep_the_order_of_their_flags() {
    let folder = Folder::new().with("a.PNG", [0xff, 0]).with("stdin", "{\n\"n\": 1\n}");
    let flags = "--file a.PNG --text -x --media-type text/markdown two words --data - \
        --file https://files.example/b.pdf?v=1";
    let expected = json!([
        {"raw": "/wA=", "filename": "a.PNG", "mediaType": "image/png"},
        {"text": "-x", "mediaType": "text/markdown"},
        {"text": "two words"},
        {"data": {"n": 1}},
        {"url": "https://files.example/b.pdf?v=1", "mediaType": "application/pdf"},
    ]);
    assert_eq!(sent(&folder, flags), expected);
}

#[test]
fn stdin_is_read_only_if_it_is_named_or_there_is_nothing_else() {
    let folder = Folder::new().with("stdin", "piped\n");
    assert_eq!(sent(&folder, "--wait"), json!([{"text": "piped\n"}]));
    assert_eq!(sent(&folder, "typed"), json!([{"text": "typed"}]));
    assert_eq!(sent(&folder, "--text first -"), json!([{"text": "first"}, {"text": "piped\n"}]));
    assert_eq!(sent(&folder, "--file -")[0]["raw"], "cGlwZWQK");
}

#[test]
fn an_empty_task_id_does_not_start_a_new_task() {
    let stub = Stub::agent(card, done);
    call(&stub, "send hi --task-id= -o json").failed(2, "A2ACLI_ERR_USAGE");
    assert_eq!(stub.connections(), 0);
}

#[test]
fn stream_conflicts_with_the_async_flag_but_overrides_its_variable() {
    let (stub, folder) = (Stub::agent(card, done), Folder::new());
    call(&stub, "send hi --stream --async -o json").failed(2, "A2ACLI_ERR_USAGE");
    let mut command = folder.command(&["send", "hi", "--stream", "-a", &stub.url()]);
    assert!(command.env("A2ACLI_ASYNC", "1").output().unwrap().status.success());
}

#[test]
fn bad_parts_are_refused_before_anything_is_sent() {
    let (stub, folder) = (Stub::agent(card, done), Folder::new().with("stdin", [0xff]));
    let folder = folder.with("broken.json", "{");
    for flags in ["-", "- --file -", "--data broken.json", "--file absent", "hi --metadata [1]"] {
        let ran = folder.call(&format!("send {flags} -o json -a {}", stub.url()));
        ran.failed(2, "A2ACLI_ERR_USAGE");
    }
    assert_eq!(stub.connections(), 0);
}
