//! One task's rounds with the model. They break off when the caller must be asked, and go on in
//! the task's next turn.

use std::ops::ControlFlow::{self, Break, Continue};

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{Event, TaskState};

use super::calls::{Calls, ToolCall};
use super::completion::Round;
use super::config::Chat;
use super::conversation::Transcript;
use super::delegates::{Author, Delegates, Step};
use super::ending::Ending;
use super::files::{self, Kind};
use super::form::Form;
use super::handover::{Handed, files_in};
use super::images::{self, Image, Origin};
use super::parked::{self, FORGOTTEN, Question, Wait};
use super::report::AlreadyShown;
use super::request::Request;
use super::tools::{NO_SUCH_TOOL, Tools};
use super::{approval, report, verdict};
use crate::base::{Failure, List, Outcome, json, step_aside};
use crate::client::Answer;
use crate::hub::{Mandate, Turn};

const TOO_LONG_TO_WAIT: &str = "Error: this needs the user's answer, but the call and this task's \
    tool results are too long to be kept while they are asked. It counts as a no.";

/// `Break` when the task has come to wait for its caller.
type Flow = Result<ControlFlow<()>, Failure>;

pub(super) struct Dialogue<'a> {
    chat: &'a Chat,
    turn: &'a Turn,
    mandate: &'a Mandate,
    tools: &'a Tools,
    delegates: Delegates<'a>,
    transcript: Transcript,
    progress: Progress,
    handed: Handed,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    /// The length of the task's first message, as text.
    asked: usize,
    /// How many times the model has called its tools.
    rounds: u8,
    has_spoken: bool,
}

impl<'a> Dialogue<'a> {
    pub(super) async fn hold(chat: &Chat, turn: &Turn) -> Outcome {
        let mandate = Mandate::of(turn)?;
        let tools = Tools::new(turn, &mandate).await?;
        let dialogue = if turn.is_continuation() {
            Box::pin(Dialogue::resume(chat, turn, &mandate, &tools)).await?
        } else {
            Some(Dialogue::begin(chat, turn, &mandate, &tools).await?)
        };
        match dialogue {
            Some(dialogue) => dialogue.go_on().await,
            None => Ok(()),
        }
    }

    async fn begin(
        chat: &'a Chat,
        turn: &'a Turn,
        mandate: &'a Mandate,
        tools: &'a Tools,
    ) -> Result<Self, Failure> {
        let input = turn.input().await?;
        let message = input.view().message;
        let context = message.context_id.unwrap_or_default().to_string();
        let question = files::words(message.parts).collect::<String>();
        let mut images = Vec::new();
        for (place, part) in images::among(message.parts) {
            let (origin, allowance) = (Origin::Question(place), turn.allowance());
            images.push(Box::pin(Image::new(&part, origin, &allowance)).await?);
        }
        drop(input);

        let progress = Progress { asked: question.len(), ..Progress::default() };
        let mut transcript =
            Transcript::open(chat, turn, mandate, &context, (progress.asked, &images)).await?;
        transcript.ask(&question, images).await?;
        let delegates = Delegates::new(turn, mandate, &context);
        Ok(Self {
            chat,
            turn,
            mandate,
            tools,
            delegates,
            transcript,
            progress,
            handed: Handed::default(),
        })
    }

    /// Takes the caller's answer, and ends the round that it was in. None if the task waits again.
    async fn resume(
        chat: &'a Chat,
        turn: &'a Turn,
        mandate: &'a Mandate,
        tools: &'a Tools,
    ) -> Result<Option<Self>, Failure> {
        let held = parked::fetch(turn).await?;
        let note = Value::parse(&held).map_err(|_| FORGOTTEN)?;
        let wait = Wait::read(note, turn.hub(), &turn.crew);
        parked::spend(turn, wait.as_ref())?;
        let kept = |key| note.get("dialogue").and_then(|it| it.get(key)).ok_or(FORGOTTEN);
        let progress = Progress {
            asked: kept("asked")?.as_json().parse()?,
            rounds: kept("rounds")?.as_json().parse()?,
            has_spoken: kept("hasSpoken")?.as_json().parse()?,
        };
        let context = turn.input().await?.view().message.context_id.unwrap_or_default().to_string();
        let mut transcript =
            Transcript::open(chat, turn, mandate, &context, (progress.asked, &[])).await?;
        transcript.restore(kept("transcript")?).await?;
        let handed = kept("handed")?.elements().filter_map(|it| it.as_json().parse().ok());
        let handed = Handed(handed.collect());
        let mut calls = Calls::new(turn.allowance());
        for call in kept("calls")?.elements() {
            calls.take(call).await?;
        }
        let delegates = Delegates::new(turn, mandate, &context);
        let mut dialogue =
            Self { chat, turn, mandate, tools, delegates, transcript, progress, handed };
        dialogue.find_images().await?;
        let step = dialogue.take_answer(wait).await?;
        if dialogue.take_step(step, &calls.list).await?.is_break() {
            return Ok(None);
        }
        drop(held);
        let rest = calls.list.get(1..).unwrap_or_default();
        Ok(dialogue.make_calls(rest).await?.is_continue().then_some(dialogue))
    }

    /// Reads the images from before the wait out of the task. The model is told of any that is not found.
    async fn find_images(&mut self) -> Outcome {
        let (turn, missing) = (self.turn, self.transcript.missing_images());
        if missing.is_empty() {
            return Ok(());
        }
        let (own, id) =
            (turn.hub().client_of_turn(self.mandate, turn.agent()), turn.task()?.id().to_string());
        let Ok(stored) = own.get(&id, None).await else { return Ok(()) };
        let task = stored.task()?;
        for origin in missing {
            step_aside(stored.body.len()).await;
            if let Some(part) = origin.find(&task) {
                self.transcript.show(turn, &part, origin).await?;
            }
        }
        Ok(())
    }

    async fn go_on(mut self) -> Outcome {
        let (chat, turn, tools, mut form) = (self.chat, self.turn, self.tools, Form::default());
        loop {
            let Progress { rounds: number, has_spoken, .. } = self.progress;
            let may_call = !tools.is_empty() && number < chat.rounds;
            let round = Round { number, follows_text: has_spoken, may_call };
            let request = Request { chat, turn, transcript: &self.transcript, tools, round };
            let completion = request.complete(&mut form).await?;
            self.progress.has_spoken |= completion.has_words();
            // A call acts on the world, so one from a reply that may have gone wrong is not run.
            if completion.calls.list.is_empty() || completion.ending >= Ending::Unknown {
                return verdict::finish(turn, &completion, self.progress.has_spoken);
            }
            if number >= chat.rounds {
                let why =
                    format!("the model still wanted tools after {number} rounds (chat.rounds)");
                return Err(why.into());
            }
            self.progress.rounds += 1;
            self.transcript.add_calls(&completion).await?;
            if self.make_calls(&completion.into_calls()).await?.is_break() {
                return Ok(());
            }
        }
    }

    async fn make_calls(&mut self, calls: &[ToolCall]) -> Flow {
        for (place, call) in calls.iter().enumerate() {
            let step = match self.tools.order(call) {
                Ok(order) => self.delegates.order(order, Author::Model).await,
                Err(mistake) => Step::Told(mistake.to_owned()),
            };
            if self.take_step(step, &calls[place..]).await?.is_break() {
                return Ok(Break(()));
            }
        }
        self.transcript.end_round().await?;
        Ok(Continue(()))
    }

    async fn take_answer<'w>(&self, wait: Option<Wait<'w>>) -> Result<Step<'w>, Failure> {
        let Some(wait) = wait else {
            let note =
                "The agent that this waited for is no longer a delegate, so nothing was run.";
            self.turn.say(TaskState::Working, note)?;
            return Ok(Step::Told(NO_SUCH_TOOL.to_owned()));
        };
        if !self.turn.has_callers_word() {
            self.withdraw(&wait);
            return Ok(Step::Told(approval::NOT_THE_CALLER.to_owned()));
        }
        let input = self.turn.input().await?;
        let answer = input.view().message.parts;
        Ok(match wait {
            Wait::Answer(question) => self.delegates.answer(&question, answer).await,
            Wait::Approval(order) => match approval::objection(answer) {
                Some(objection) => {
                    // A model may claim otherwise, so the caller is told by mote too.
                    let name = &self.turn.hub().profile(order.agent).name;
                    let note = format!("The answer was not yes, so {name} was not run.");
                    self.turn.say(TaskState::Working, &note)?;
                    Step::Told(objection)
                }
                None => self.delegates.order(order, Author::Caller).await,
            },
        })
    }

    /// The step is that of the first of `calls`. The others are the rest of its round.
    async fn take_step(&mut self, step: Step<'_>, calls: &[ToolCall]) -> Flow {
        let result = match step {
            Step::Told(words) => words,
            Step::Answered(answer, earlier) => Box::pin(self.take_result(answer, earlier)).await?,
            Step::NeedsApproval(order) => {
                if Box::pin(self.park(Wait::Approval(order), calls)).await? {
                    return Box::pin(approval::ask(self.turn, order)).await.map(Break);
                }
                TOO_LONG_TO_WAIT.to_owned()
            }
            Step::AsksCaller(agent, answer) => {
                step_aside(answer.body.len()).await;
                let (task, name) = (answer.task()?, &self.turn.hub().profile(agent).name);
                // The caller may need them to decide. Those of the question itself go with it.
                let mut made = task;
                made.status.message = None;
                for file in files_in(&Event::Task(made)) {
                    self.handed.give(self.turn, file, &Event::Task(made))?;
                }
                if Box::pin(self.park(Wait::Answer(Question::of(agent, &task)), calls)).await? {
                    return Box::pin(approval::pass_up(self.turn, name, &task)).await.map(Break);
                }
                TOO_LONG_TO_WAIT.to_owned()
            }
        };
        self.transcript.add_result(calls.first().ok_or(FORGOTTEN)?, &result).await?;
        Ok(Continue(()))
    }

    /// Gives the answer's files to the caller, and to the model those that it can take.
    async fn take_result(
        &mut self,
        answer: Answer,
        earlier: AlreadyShown,
    ) -> Result<String, Failure> {
        step_aside(answer.body.len()).await;
        let (turn, event, mut shown) = (self.turn, answer.event()?, Vec::new());
        let modes = &turn.crew.profile.input_modes;
        for (place, file) in files_in(&event).enumerate() {
            let origin = Origin::Artifact(self.handed.give(turn, file, &event)?);
            let is_taken = Kind::of(&file) == Kind::Image && files::is_among(&file, modes);
            if is_taken && self.transcript.show(turn, &file, origin).await? {
                shown.push(place);
            }
            step_aside(answer.body.len()).await;
        }
        Ok(report::of(&event, earlier, &shown))
    }

    /// False if the dialogue is too large to be kept. Then nothing waits.
    async fn park(&self, wait: Wait<'_>, calls: &[ToolCall]) -> Result<bool, Failure> {
        let Progress { asked, rounds, has_spoken } = self.progress;
        let dialogue = json!({
            "asked": asked,
            "rounds": u32::from(rounds),
            "hasSpoken": has_spoken,
            "transcript": self.transcript.kept(),
            "handed": List(&self.handed.0),
            "calls": List((0..calls.len()).map(|index| calls[index].as_piece(index))),
        });
        let is_kept = parked::keep(self.turn, &wait, dialogue).await?;
        if !is_kept {
            self.withdraw(&wait);
        }
        Ok(is_kept)
    }

    fn withdraw(&self, wait: &Wait<'_>) {
        if let Wait::Answer(question) = wait {
            question.withdraw(self.turn.hub(), self.mandate.principal());
        }
    }
}
