//! An agent made of an OpenAI-compatible chat completions endpoint.

mod completion;
mod config;
mod conversation;
mod provider;
mod tools;

use a2a_mote_core::model::{Content, Error, ErrorKind, Event, Message, Part, TaskState};
use completion::Completion;
use config::Chat;
use conversation::{FILE, Transcript};
use tools::Tools;

use crate::base::{Outcome, SetupError, Table};
use crate::format::words;
use crate::hub::{Agent, Blueprint, BufferUse, Mandate, Needs, Plug, Reach, Turn};

const CUT_SHORT: &str = "the answer was cut short at the model's limit on tokens";

pub(crate) const PLUG: Plug = Plug::Agent { keys: &["chat"], read };

fn read(_: &str, agent: &Table<'_>) -> Result<Option<Blueprint>, SetupError> {
    let table = agent.table("chat")?;
    Ok(table.exists().then(|| Chat::read(&table)).transpose()?.map(|chat| Blueprint {
        reach: Reach::Itself,
        needs: Needs {
            per_turn: chat.conversation + tools::MEMORY,
            calls_out: true,
            buffers: BufferUse::Conversation(
                chat.conversation + chat.prompt.as_ref().map_or(0, String::len),
            ),
            ..Needs::default()
        },
        input_modes: Some(["text/*", "application/json"].map(String::from).into()),
        ..Blueprint::new(chat, "Answers with a language model")
    }))
}

impl Agent for Chat {
    fn check(&self, message: &Message<'_>) -> Result<(), Error> {
        let is_words = |part: Part<'_>| matches!(part.content, Content::Text(_) | Content::Data(_));
        if !message.parts.iter().all(is_words) {
            let why = "this agent takes text and data, and no files";
            return Err(Error::new(ErrorKind::ContentTypeNotSupported, why));
        }
        if words::of_parts(message.parts, FILE).map(char::len_utf8).sum::<usize>()
            > self.conversation
        {
            let why = "the message is longer than the limit of {} bytes; send less, or raise chat.conversation";
            return Err(Error::new(ErrorKind::TooLarge, why).with_number(self.conversation));
        }
        Ok(())
    }

    async fn run(&self, turn: &Turn) -> Outcome {
        tokio::select! {
            biased;
            () = turn.stopped() => Ok(()),
            outcome = self.converse(turn) => outcome,
        }
    }
}

impl Chat {
    async fn converse(&self, turn: &Turn) -> Outcome {
        let mandate = Mandate::of(turn)?;
        let (mut transcript, context) = Transcript::open(self, turn, &mandate).await?;
        let tools = Tools::new(turn, &mandate, &context).await;
        let mut has_spoken = false;
        for round in 0..=self.rounds {
            let mut completion = Completion::new(turn, has_spoken);
            let request =
                self.request(turn, &transcript, &tools.members(round < self.rounds)).await?;
            self.complete(turn, request, &mut completion).await?;
            has_spoken |= !completion.text.is_empty();
            if completion.calls.is_empty() || completion.is_cut_short {
                return finish(turn, has_spoken, completion.is_cut_short);
            }
            if round < self.rounds {
                transcript.add_calls(&completion).await?;
                for call in &completion.calls {
                    transcript.add_result(call, &tools.call(call).await).await?;
                }
            }
        }
        Err(format!("the model still wanted tools after {} rounds (chat.rounds)", self.rounds)
            .into())
    }
}

fn finish(turn: &Turn, has_spoken: bool, is_cut_short: bool) -> Outcome {
    if !has_spoken {
        let why = "the model reached its limit on tokens before it answered";
        return Err(if is_cut_short { why } else { "the model gave an empty answer" }.into());
    }
    turn.end_output()?;
    if is_cut_short {
        return Ok(turn.say(TaskState::Completed, CUT_SHORT)?);
    }
    Ok(turn.update(&Event::status(TaskState::Completed, None))?)
}
