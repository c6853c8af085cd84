//! mote calling mote over gRPC.

use serde_json::json;

use super::{echoing, serving};
use crate::harness::{Folder, Mote, Ran, assert_has, output, text};

const VERSIONS: [&str; 2] = ["1.0", "0.3"];

fn call(mote: &Mote, version: &str, line: &str) -> Ran {
    let to = format!("-a {} --transport grpc --a2a-version {version}", mote.address);
    mote.folder.call(&format!("{line} {to}"))
}

#[test]
fn text_data_and_a_large_file_come_back_whole() {
    let (mote, mut random) = (echoing(), fastrand::Rng::with_seed(1));
    let photo = Vec::from_iter((0..1_500_000).map(|_| random.u8(..)));
    let data = json!({"zeros": vec![0; 3000], "deep": [[{"a": null}], 1.5, -7, true, "é\n\"😀"]});
    let folder = mote.folder.clone().with("in.png", &photo).with("data.json", data.to_string());
    for version in VERSIONS {
        let ran = call(&mote, version, "send é\"\\😀 --raw --debug");
        assert_eq!(ran.text().trim_end(), "é\"\\😀");
        assert_has(ran.stderr, &format!("using A2A {version} over GRPC"));
        let sent = call(&mote, version, "send --data data.json -o json").json();
        assert_eq!(sent["task"]["artifacts"][0]["parts"][0]["data"], data);
        for how in ["--stream", "--no-stream"] {
            let saved = format!("{version}{how}");
            call(&mote, version, &format!("send --file in.png {how} --save {saved}")).text();
            let file = std::fs::read_dir(folder.path(&saved)).unwrap().next().unwrap().unwrap();
            assert!(std::fs::read(file.path()).unwrap() == photo);
        }
    }
}

#[test]
fn errors_keep_their_kind() {
    let mote = echoing();
    let id = mote.send(&text("hi"))["id"].as_str().unwrap().to_owned();
    for version in VERSIONS {
        let error = |line: &str| call(&mote, version, &format!("{line} -o json")).stdout;
        assert_has(error("task get nothing"), "TaskNotFoundError");
        assert_has(error(&format!("task cancel {id}")), "TaskNotCancelableError");
    }
    assert_has(call(&mote, "1.0", "task list").text(), &id);
    assert_has(call(&mote, "0.3", "task list").stderr, "cannot list tasks over gRPC");
}

#[test]
fn a_remote_agent_calls_with_its_token_and_tenant() {
    let far = serving("callers.near.token = 't'\nagents = { a.echo = true, b.exec = 'rev' }");
    let peer = format!("url = 'http://{}/agents/b', transport = 'grpc', token = 't'", far.address);
    let near = Mote::configured(&format!("peers.far = {{ {peer} }}\nagents.a.remote = 'far'"));
    assert_eq!(output(&near.send(&text("olleh"))).trim(), "hello");
}

#[test]
fn a_call_that_cannot_name_its_tenant_does_not_go_to_the_root() {
    let far = serving("server.root = 'a'\nagents = { a.echo = true, b.exec = 'rev' }");
    let url = format!("http://{}", far.address);
    let interface =
        json!({"url": url, "protocolBinding": "GRPC", "protocolVersion": "1.0", "tenant": "b"});
    let card = json!({"name": "b", "supportedInterfaces": [interface]});
    let folder = Folder::new().with("card.json", card.to_string());
    assert_eq!(folder.call("send -a ./card.json --raw ab").text().trim(), "ba");
    assert_has(folder.call("send -a ./card.json --a2a-version 0.3 ab").stderr, "tenant");
    let by_path = format!("send --transport grpc --endpoint {url}/agents/b ab");
    assert_has(folder.call(&by_path).stderr, "gRPC has no paths");
    let ran =
        folder.call(&format!("send --transport grpc --a2a-version 0.3 -a {url}/agents/b --raw ab"));
    assert_eq!(ran.text().trim(), "ba");
    assert_has(ran.stderr, "lists no gRPC for A2A 0.3");
}

#[cfg(feature = "tls")]
#[test]
fn it_goes_over_tls_as_the_card_did() {
    let config = "server = { grpc = true, tls = { cert = 'server.pem', key = 'server.key' } }
                  agents.a.echo = true";
    let mote = Folder::new().with_certificate("server").with("mote.toml", config).serve(&[], &[]);
    let url = format!("https://localhost:{}", mote.address.port());
    let ran = mote
        .folder
        .call(&format!("send hi --raw -a {url} --ca server.pem --transport grpc --debug"));
    assert_eq!(ran.text().trim(), "hi");
    assert_has(ran.stderr, &format!("over GRPC at {url}"));
}

#[cfg(feature = "bench")]
#[test]
fn the_bench_loads_it() {
    let mote = echoing();
    for operation in ["send", "stream"] {
        call(&mote, "1.0", &format!("bench {operation} --duration 300ms --expect-echo")).text();
    }
    assert_ne!(mote.call("ListTasks", &json!({}))["totalSize"], 0);
}
