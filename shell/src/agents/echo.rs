//! An agent that answers with what it was sent.

use a2a_mote_core::model::{Artifact, Event};

use super::{Agent, Outcome};
use crate::hub::Turn;

pub(super) struct Echo;

impl Agent for Echo {
    async fn run(&self, turn: &Turn) -> Outcome {
        let input = turn.input().await?;
        Ok(turn.update(&Event::artifact(Artifact::new(input.view().message.parts)))?)
    }
}
