//! An agent that answers with what it was sent.

use a2a_mote_core::model::{Artifact, Event};

use crate::base::{Outcome, SetupError, Table};
use crate::hub::{Agent, Blueprint, Plug, Turn};

pub(crate) const PLUG: Plug = Plug::Agent { keys: &["echo"], read };

fn read(_: &str, table: &Table<'_>) -> Result<Option<Blueprint>, SetupError> {
    let is_chosen: bool = table.get_or_default("echo")?;
    Ok(is_chosen.then(|| Blueprint::new(Echo, "Answers with what it was sent")))
}

struct Echo;

impl Agent for Echo {
    async fn run(&self, turn: &Turn) -> Outcome {
        let input = turn.input().await?;
        Ok(turn.update(&Event::artifact(Artifact::new(input.view().message.parts)))?)
    }
}
