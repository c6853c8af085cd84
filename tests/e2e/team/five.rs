//! The five agents of the example: in one process, and in five.

use std::collections::BTreeMap;

use super::model::{KEY, team_player};
use crate::harness::{Folder, Mote, Request, Stub, old_text, output, text};

const EXAMPLE: &str = include_str!("../../../examples/five-agents.toml");
const ANSWER: &str = "lead(researcher(critic(why?)) writer(editor(why?)))";

#[test]
fn one_request_passes_through_five_agents_in_one_process() {
    let model = Stub::start(team_player);
    let config = EXAMPLE.replace("https://models.example", &model.url());
    let mote = Folder::new().with("mote.toml", config).serve(&[], &[("MODEL_KEY", KEY)]);
    assert_eq!(output(&mote.send(&text("why?"))), ANSWER);
}

#[test]
fn the_same_five_do_the_job_as_five_nodes_with_a_token_each_and_mixed_versions() {
    let model = Stub::start(team_player);
    let example = EXAMPLE.replace("https://models.example", &model.url());
    let mut nodes = BTreeMap::<&str, Mote>::new();
    // Each comes after its delegates, whose addresses it needs.
    for (name, version) in [
        ("critic", "0.3"),
        ("editor", "1.0"),
        ("researcher", "1.0"),
        ("writer", "0.3"),
        ("lead", "0.3"),
    ] {
        let header = format!("[agents.{name}]");
        let table = example.split("\n\n").find(|table| table.starts_with(&header)).unwrap();
        let mut config =
            format!("server.versions = ['{version}']\ncallers.boss.token = '{name}-token'\n");
        for (peer, node) in nodes.iter().filter(|(peer, _)| table.contains(&format!("\"{peer}\"")))
        {
            config +=
                &format!("peers.{peer} = {{ url = '{}', token = '{peer}-token' }}\n", node.address);
        }
        let folder = Folder::new().with("mote.toml", config + table);
        nodes.insert(name, folder.serve(&[], &[("MODEL_KEY", KEY)]));
    }
    let lead = nodes["lead"].with_token("lead-token");
    let task = lead.request(Request::rpc("message/send", &old_text("why?"))).result();
    assert_eq!(output(&task), ANSWER);
    assert!(model.seen().iter().all(|seen| !format!("{seen:?}").contains("-token")));
}
