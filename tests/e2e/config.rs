//! `mote.toml`

use serde_json::json;

use crate::harness::{Folder, Mote, Request, assert_has, output, text};

fn refusal(folder: &Folder) -> String {
    let output = folder.run(&["serve", "--listen", "127.0.0.1:0"]);
    assert_eq!(output.status.code(), Some(2));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn each_mistake_is_named_and_no_secret_is_shown() {
    let mistakes = [
        ("[server]\n\nlisen = 'x'", "line 3: unknown field `lisen`"),
        ("[server]\nlisten =\u{a0}'x'", "line 2: there is a no-break space"),
        ("[limits]\nstore = 'lots'", "line 2: expected a size"),
        ("[limits]\nkeep_parked = '5'", "line 2: expected a time with its unit"),
        ("[limits]\nrequest = '9 MiB'", "at least twice limits.request"),
        (
            "limits.store = '1 MiB'\nagents.a.echo = true",
            "raise limits.store or lower limits.tasks",
        ),
        ("[server]\nversions = ['1.0']\ndefault_version = '0.3'", "line 3: default_version"),
        ("server.public_url = 'https://me:s3cret@pi.example'", "public_url must be like"),
        ("server.root = 'b'\nagents.a.echo = true", "server.root"),
        ("\n[agents.a]\ndescription = 'x'", "line 2: agent `a`: set exactly one of"),
        ("[agents.'a b']\necho = true", "letters, digits"),
        ("[callers.a]\ntoken = 's3cret", "line 2"),
        ("[callers.a]\ntoken = 53073", "a secret must be in quotes"),
        ("[callers.a]\ntoken = 's3cret'\ntoken_env = 'X'", "set only one of"),
        ("[callers.a]\ntoken_env = 's3cret'", "`token_env` names is not set"),
        ("[callers.a]\ntoken_file = 'absent'", "cannot read ./absent"),
        ("callers.a.token = 's3cret'\ncallers.b.token = 's3cret'", "also that of `a`"),
        ("callers.a = { token = 's3cret', agents = ['b'] }\nagents.a.echo = true", "no such agent"),
        ("", "no agent to serve"),
    ];
    for (config, cause) in mistakes {
        let message = refusal(&Folder::new().with("mote.toml", config));
        assert_has(&message, cause);
        assert!(!message.contains("s3cret") && !message.contains("53073"), "{message}");
    }
}

#[test]
fn files_work_however_an_editor_saved_them() {
    let config =
        "[callers.a]\ntoken_file = 'a.token'\n\n[agents.a]\nexec = '''\nprintf a\nprintf b\n'''\n";
    let windows = format!("\u{feff}{}", config.replace('\n', "\r\n"));
    for (config, token) in [
        (config, "t0ken"),
        (&windows, "\u{feff}t0ken\r\n"),
        (&config.replace(" = ", "\t=  "), " t0ken \n\n"),
    ] {
        let mote = Folder::new().with("mote.toml", config).with("a.token", token).serve(&[], &[]);
        assert_eq!(output(&mote.with_token("t0ken").send(&text(""))), "ab");
    }
    let utf16: Vec<_> = "t0ken".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_has(
        refusal(&Folder::new().with("mote.toml", config).with("a.token", utf16)),
        "save it as UTF-8",
    );
}

#[test]
fn paths_and_commands_are_relative_to_the_file() {
    let home = Folder::new()
        .with("node.toml", "callers.a.token_file = 'a.token'\nagents.a.exec = 'cat note'")
        .with("a.token", "t")
        .with("note", "here");
    let mote = Folder::new().serve(&["--config", home.path("node.toml").to_str().unwrap()], &[]);
    assert_eq!(output(&mote.with_token("t").send(&text(""))), "here");
}

#[test]
fn the_card_and_the_versions_follow_the_config() {
    let mote = Mote::configured(
        r#"server.versions = ["1.0"]
        [agents.a]
        echo = true
        description = 'Says "it"'
        provider = { organization = "Lab", url = "https://lab.example" }
        skills = [{ id = "say", description = "Says", examples = ["hi"] }]"#,
    );
    let card = mote
        .request(Request::new("GET /.well-known/agent-card.json", "").without("A2A-Version"))
        .json();
    assert_eq!(
        (&card["description"], &card["provider"]["organization"]),
        (&json!("Says \"it\""), &json!("Lab"))
    );
    assert_eq!(
        card["skills"],
        json!([{"id": "say", "name": "say", "description": "Says", "tags": ["say"], "examples": ["hi"]}])
    );
    assert!(!card["supportedInterfaces"].to_string().contains("\"0.3"));
    let refused = mote.request(Request::rpc("tasks/get", &json!({"id": "x"}))).json();
    assert_eq!(refused["error"]["message"], "unsupported A2A version; supported versions: 1.0");
}
