//! The calling side, with a recorded card and reply in place of a network.

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{Content, Event, Message, Part, Role};
use a2a_mote_core::wire::client::{Ask, RemoteCard, SendOptions};

/// This agent speaks only 0.3. Nothing below depends on that.
const CARD: &str = r#"{"name":"pong","url":"http://pi.example/a2a","protocolVersion":"0.3.0"}"#;
const REPLY: &str = r#"{"jsonrpc":"2.0","id":"1","result":{"kind":"message","messageId":"2",
    "role":"agent","parts":[{"kind":"text","text":"pong"}]}}"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let card = RemoteCard::read(Value::parse(CARD.as_bytes())?)?;
    let (interface, protocol) = card.choose(None, &[]).ok_or("no interface that we speak")?;

    let (parts, options) = ([Part::text("ping")], SendOptions::default());
    let mut message = Message::new(Role::User, &parts);
    message.id = Some("1".into());
    let ask = Ask::Send(&message, &options);

    // A real host writes these to a socket.
    let mut print = |bytes: &[u8]| print!("{}", String::from_utf8_lossy(bytes));
    print!("{} {}", protocol.verb(&ask), interface.url);
    protocol.write_path(&ask, None, &mut print);
    println!("\nA2A-Version: {}\n", protocol.version);
    protocol.write_body(&ask, None, &mut print);

    let result = protocol.result(200, REPLY.as_bytes()).map_err(|_| "the agent refused")?;
    let Event::Message(answer) = protocol.event(result)? else {
        return Err("the agent started a task; follow it with Ask::Get".into());
    };
    for part in answer.parts.iter() {
        if let Content::Text(text) = part.content {
            println!("\n\n{} says: {text}", card.name);
        }
    }
    Ok(())
}
