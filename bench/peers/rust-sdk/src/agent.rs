//! The agent. It echoes, except that a task opened with `ask` waits for input (and echoes that),
//! and one opened with `hang` works until it is cancelled.

use std::future::ready;

use a2a::{
    A2AError, Artifact, Message, Part, Role, StreamResponse, Task, TaskState, TaskStatus,
    TaskStatusUpdateEvent,
};
use a2a_server::{AgentExecutor, ExecutorContext};
use futures::stream::{self, BoxStream, StreamExt};

use crate::chunks::Script;

type Events = BoxStream<'static, Result<StreamResponse, A2AError>>;

pub struct Echo;

impl AgentExecutor for Echo {
    fn execute(&self, mut context: ExecutorContext) -> Events {
        let Some(message) = context.message.take() else {
            return stream::once(ready(Err(A2AError::internal("no message")))).boxed();
        };
        let is_first_turn = message.task_id.is_none();
        let mut task = task_with(&message, context);
        if let Some(script) = message.text().and_then(Script::read) {
            task.status = status(TaskState::Working);
            let last = StreamResponse::StatusUpdate(TaskStatusUpdateEvent {
                task_id: task.id.clone(),
                context_id: task.context_id.clone(),
                status: status(TaskState::Completed),
                metadata: None,
            });
            let chunks = script.play(task.id.clone(), task.context_id.clone());
            return only(StreamResponse::Task(task))
                .chain(chunks.map(Ok))
                .chain(only(last))
                .boxed();
        }
        match message.text() {
            Some("ask") if is_first_turn => {
                task.status = question(&task);
                only(StreamResponse::Task(task))
            }
            Some("hang") if is_first_turn => {
                task.status = status(TaskState::Working);
                let never = stream::pending();
                only(StreamResponse::Task(task)).chain(never).boxed()
            }
            _ => {
                // The SDK copies and stores the task for each event, so one event is cheapest.
                task.status = status(TaskState::Completed);
                task.artifacts = Some(vec![output(message.parts)]);
                only(StreamResponse::Task(task))
            }
        }
    }

    fn cancel(&self, context: ExecutorContext) -> Events {
        only(StreamResponse::StatusUpdate(TaskStatusUpdateEvent {
            task_id: context.task_id,
            context_id: context.context_id,
            status: status(TaskState::Canceled),
            metadata: None,
        }))
    }
}

/// The task, with `message` last in its history. The SDK hands that over for a plain send, but for
/// a streaming one it gives the task as it was before the turn, if there was one.
fn task_with(message: &Message, context: ExecutorContext) -> Task {
    let mut task = context.stored_task.unwrap_or_else(|| Task {
        id: context.task_id,
        context_id: context.context_id,
        status: status(TaskState::Submitted),
        artifacts: None,
        history: None,
        metadata: None,
    });
    let history = task.history.get_or_insert_default();
    if history.last().is_none_or(|last| last.message_id != message.message_id) {
        history.extend(task.status.message.take());
        history.push(message.clone());
    }
    task
}

fn only(event: StreamResponse) -> Events {
    stream::once(ready(Ok(event))).boxed()
}

/// The SDK fills in the timestamp.
fn status(state: TaskState) -> TaskStatus {
    TaskStatus { state, message: None, timestamp: None }
}

fn question(task: &Task) -> TaskStatus {
    let message = Message {
        task_id: Some(task.id.clone()),
        context_id: Some(task.context_id.clone()),
        ..Message::new(Role::Agent, vec![Part::text("What shall I echo?")])
    };
    TaskStatus { message: Some(message), ..status(TaskState::InputRequired) }
}

pub fn output(parts: Vec<Part>) -> Artifact {
    Artifact {
        artifact_id: "output".into(),
        name: None,
        description: None,
        parts,
        metadata: None,
        extensions: None,
    }
}
