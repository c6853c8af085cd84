//! Embeds the server with an agent of its own: `cargo run --example shout`.

use a2a_mote::{Agent, Card, Config, Outcome, Server, Turn};

struct Shout;

impl Agent for Shout {
    async fn run(&self, turn: &Turn) -> Outcome {
        let text = turn.input().await?.text();
        Ok(turn.write(&text.to_uppercase())?)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), a2a_mote::SetupError> {
    let card = Card::new("shout", "Says it louder");
    let server = Server::builder(Config::default()).agent(&card, Shout).bind().await?;
    println!("{server}");
    server.run_until(tokio::signal::ctrl_c()).await;
    Ok(())
}
