//! Who may call.

use serde_json::json;

use crate::harness::{Folder, Mote, Request, assert_has, output, text};

const TWO_CALLERS: &str = r#"
callers.full.token = "full-token"
callers.narrow = { token = "narrow-token", agents = ["mirror"] }
agents.mirror.echo = true
agents.shout.exec = "tr a-z A-Z"
agents.hidden = { echo = true, publish = false }
"#;

#[test]
fn each_caller_has_its_own_agents_and_tasks() {
    let mote = Folder::new().with("mote.toml", TWO_CALLERS).serve(&[], &[("MOTE_LOG", "trace")]);
    let (full, narrow) = (mote.with_token("full-token"), mote.with_token("narrow-token"));
    let to = |agent: &str, method, params| {
        Request::rpc(method, &params).at(&format!("POST /agents/{agent}/a2a"))
    };
    assert_eq!(
        output(&full.request(to("shout", "SendMessage", text("hi"))).result()["task"]),
        "HI"
    );
    assert_eq!(narrow.request(to("shout", "SendMessage", text("hi"))).status, 403);
    assert_eq!(
        mote.with_token("wrong-token").request(to("mirror", "SendMessage", text("hi"))).status,
        401
    );
    assert_eq!(full.request(to("hidden", "SendMessage", text("hi"))).status, 404);
    assert_eq!(full.request(Request::rpc("SendMessage", &text("no root"))).status, 404);

    let task = json!({"id": narrow.request(to("mirror", "SendMessage", text("hi"))).result()["task"]["id"]});
    assert_eq!(full.request(to("mirror", "GetTask", task)).json()["error"]["code"], -32001);
    assert_eq!(mote.request(Request::new("GET /agents", "")).json().as_array().unwrap().len(), 2);
    assert!(!(mote.log() + &mote.banner).contains("-token"));
}

#[test]
fn without_callers_neither_a_page_nor_a_proxy_gets_in() {
    let mote = Mote::exec("cat");
    let with =
        |name, value| mote.request(Request::rpc("ListTasks", &json!({})).with(name, value)).status;
    let foreign = [
        ("Host", "evil.example"),
        ("Host", "localhost.evil.example:8420"),
        ("Host", "127.0.0.1@evil.example"),
        ("Origin", "https://evil.example"),
        ("Origin", "http://localhost:3000"),
        ("Origin", "null"),
        ("X-Forwarded-For", "192.0.2.1"),
        ("Forwarded", "for=192.0.2.1"),
    ];
    assert_eq!(foreign.map(|(name, value)| with(name, value)), [403; 8]);
    assert_eq!(
        [with("Host", "[::1]:1"), with("Host", "LOCALHOST:1"), with("Origin", "http://localhost")],
        [200; 3]
    );
    assert_eq!(
        mote.request(Request::new("GET /agents", "").with("Host", "evil.example")).status,
        403
    );
}

#[test]
fn exposure_without_callers_must_be_asked_for() {
    let public =
        || Folder::new().with("mote.toml", "server.public_url = 'https://pi.example/base/'");
    for (folder, listen) in [(Folder::new(), "0.0.0.0:0"), (public(), "127.0.0.1:0")] {
        let refused = folder.run(&["serve", "--echo", "--listen", listen]);
        assert_eq!(refused.status.code(), Some(2));
        assert_has(String::from_utf8_lossy(&refused.stderr), "--allow-anonymous");
    }
    let mote = public().serve(&["--echo", "--allow-anonymous"], &[]);
    let card = mote
        .request(Request::new("GET /.well-known/agent-card.json", "").with("Host", "pi.example"))
        .json();
    assert_eq!(card["supportedInterfaces"][0]["url"], "https://pi.example/base/a2a");
    assert_has(mote.log(), "anyone who can reach");
}

#[test]
fn a_card_with_an_internal_address_is_warned_of() {
    let mote = Mote::configured(
        "server.public_url = 'http://192.168.1.9:8420'\ncallers.a.token = 't'\nagents.a.echo = true",
    );
    assert_has(mote.log(), "the card shows the internal address 192.168.1.9");
}
