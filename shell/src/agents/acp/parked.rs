//! Prompts between two turns, while their callers decide. Each has a session, which bounds them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::task::AbortHandle;

use super::permission::Question;
use super::prompt::Prompt;
use super::sessions::Session;
use crate::base::{Outcome, lock};
use crate::hub::Turn;

/// A parked prompt's session cannot be evicted, so one caller must not park them all.
const MAX_BY_CALLER: usize = 8;

#[derive(Default)]
pub(super) struct Parked(Mutex<Vec<Waiting>>);

struct Waiting {
    task: String,
    prompt: Prompt,
    question: Question,
    timer: AbortHandle,
}

impl Parked {
    /// Refuses a new prompt that would wait behind a question, and so waste a turn.
    pub(super) fn admit(&self, session: &Session) -> Result<(), String> {
        let all = lock(&self.0);
        let mut own = all.iter().filter(|it| it.prompt.session().caller == session.caller);
        if own.clone().count() >= MAX_BY_CALLER {
            return Err(format!(
                "{MAX_BY_CALLER} of your tasks are waiting for permission; answer or cancel one first"
            ));
        }
        match own.find(|waiting| std::ptr::eq(waiting.prompt.session(), session)) {
            Some(Waiting { task, .. }) => Err(format!(
                "task {task} in this context is waiting for permission; answer it or cancel it first"
            )),
            None => Ok(()),
        }
    }

    /// Ends the turn with the question. The prompt is cancelled if no answer comes within `patience`.
    pub(super) fn ask(
        self: &Arc<Self>,
        turn: &Turn,
        task: String,
        (prompt, question): (Prompt, Question),
        patience: Duration,
    ) -> Outcome {
        // Held from before the caller can know, so that an answer or a cancel finds the prompt.
        let mut all = lock(&self.0);
        question.put(turn)?;
        let (parked, lapsing) = (Arc::clone(self), task.clone());
        let timer = tokio::spawn(async move {
            tokio::time::sleep(patience).await;
            drop(parked.take(&lapsing));
        });
        all.push(Waiting { task, prompt, question, timer: timer.abort_handle() });
        Ok(())
    }

    pub(super) fn take(&self, task: &str) -> Option<(Prompt, Question)> {
        let mut all = lock(&self.0);
        // A caller may spell a UUID in either case.
        let at = all.iter().position(|waiting| waiting.task.eq_ignore_ascii_case(task))?;
        let Waiting { prompt, question, timer, .. } = all.swap_remove(at);
        timer.abort();
        Some((prompt, question))
    }
}
