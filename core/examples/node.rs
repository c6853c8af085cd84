//! A node with one agent, driven by hand: no sockets, no heap and no clock.

use core::time::Duration;

use a2a_mote_core::model::{AgentId, Artifact, CallerId, Event, Part};
use a2a_mote_core::node::{AgentLimits, Limits, Node, Now, Progress};
use a2a_mote_core::wire::{Call, Credentials, Site, Version, Versions};

const REQUEST: &str = r#"{"jsonrpc":"2.0","id":1,"method":"SendStreamingMessage","params":
    {"message":{"messageId":"1","role":"ROLE_USER","parts":[{"text":"ping"}]}}}"#;

/// One agent, which anyone may call.
struct Open;

impl Site for Open {
    fn versions(&self) -> Versions {
        Versions::ALL
    }
    fn max_body(&self) -> usize {
        1024
    }
    fn agent(&self, _name: Option<&str>) -> Option<AgentId> {
        Some(AgentId(0))
    }
    fn authenticate(&self, _: Credentials<'_>) -> Option<CallerId> {
        Some(CallerId(0))
    }
    fn permits(&self, _: CallerId, _: AgentId) -> bool {
        true
    }
    fn input_modes(&self, _: AgentId) -> impl Iterator<Item = &str> {
        ["text/plain"].into_iter()
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A real host passes a secret, random seed, and reads a clock.
    let (mut memory, seed, now) = ([0; 8192], [7; 16], Now::new(Duration::ZERO, None));
    let mut node = Node::new(&mut memory[..], &Limits::new(4), &[AgentLimits::new(1)], seed)?;

    let call = Call::new(CallerId(0), AgentId(0), Version::V1_0, &[], &Open);
    let request = call.and_then(|call| call.read(REQUEST.as_bytes(), &Open));
    let mut reply = node.handle(&request.map_err(|refusal| *refusal.error())?, now)?;

    while let Some(turn) = node.poll_turn(now) {
        node.update(&turn, &Event::artifact(Artifact::new(&[Part::text("pong")])), now)?;
        node.end_turn(turn, Ok(()), now);
    }

    // Any window will do, however large the task.
    let (mut window, mut progress) = ([0; 64], Progress::More);
    while progress == Progress::More {
        let len;
        (len, progress) = node.read(&mut reply, &mut window, now);
        print!("{}", String::from_utf8_lossy(&window[..len]));
        if reply.ends_event() {
            println!();
        }
    }
    node.close(reply);
    assert_eq!(progress, Progress::Done);
    Ok(())
}
